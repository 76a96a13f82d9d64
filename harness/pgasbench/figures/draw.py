"""Lay out a figure: its verdicts, a panel for each group of rows, the legend and the caption."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import FontProperties
from more_itertools import map_reduce

from pgasbench.figures.data import FigureData, source
from pgasbench.figures.panels import PanelContext, draw_panel
from pgasbench.figures.style import FigureStyle
from pgasbench.figures.verdict_words import headline, statements
from pgasbench.plots.draw import ink
from pgasbench.plots.style import GREY

TWO_COLUMNS, TALLEST_PANEL, BAR_HEIGHT = 6, 3.3, 0.33
"""In inches."""
CAPTION_POINTS = 7.8
LINE_SPACING = 1.4
LETTER_WIDTH = {"normal": 0.565, "bold": 0.64}
"""On average, as a share of the font's size."""


class TextLine(NamedTuple):
    text: str
    colour: str | None = None
    """By default the style's."""
    weight: str = "normal"
    points: float = CAPTION_POINTS

    @property
    def inches(self) -> float:
        return LINE_SPACING * self.points / 72


def draw_figure(data: FigureData, style: FigureStyle) -> Figure:
    figure = Figure(layout="constrained")
    if style.bare:
        body = figure.add_subfigure(figure.add_gridspec(1, 1)[0])
        figure.set_size_inches(style.width, _draw_panels(body, data, style))
        return figure
    head, foot = _wrapped(_head(data, style), style.width), _wrapped(_foot(data), style.width)
    grid = figure.add_gridspec(3, 1)
    body_height = _draw_panels(figure.add_subfigure(grid[1]), data, style)
    heights = [_height(head), body_height, _height(foot)]
    grid.set_height_ratios(heights)
    figure.set_size_inches(style.width, sum(heights))
    _write(figure.add_subfigure(grid[0]), head)
    _write(figure.add_subfigure(grid[2]), foot)
    return figure


def _draw_panels(figure: SubFigure, data: FigureData, style: FigureStyle) -> float:
    """Draw the panels and their legend, and return the height that they need, in inches."""
    panels = map_reduce(data.rows, lambda row: (row.quantity, row.panel))
    columns = min(len(panels), 2 if style.width >= TWO_COLUMNS else 1)
    height = min(TALLEST_PANEL, 0.75 * style.width / columns)
    if data.kind in ("bars", "stacked"):
        columns = 1
        bars = max(len({id(row.outcome) for row in rows}) for rows in panels.values())
        height = 0.8 + BAR_HEIGHT * bars * max(1, TWO_COLUMNS / style.width)
    elif data.kind == "table":
        height = max(height, 0.2 * (len(data.rows) + 2))
    grid_rows = math.ceil(len(panels) / columns)
    context = PanelContext(data, style, _letters(style.width / columns, _points("medium")))
    for index, ((_, title), rows) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(grid_rows, columns, index)
        draw_panel(axes, context, rows)
        axes.set_title(style.label(title), fontsize="medium", fontweight="normal")
    return grid_rows * height + _draw_legend(figure, style)


def _draw_legend(figure: SubFigure, style: FigureStyle) -> float:
    """Return its height in inches."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if not entries:
        return 0
    size = matplotlib.rcParams["legend.fontsize"]
    letters = _letters(style.width, _points(size))
    texts = [textwrap.fill(text, max(letters - 8, 8)) for text in entries]
    columns = max(1, letters // (max(map(len, entries)) + 8))
    figure.legend(entries.values(), texts, loc="outside lower center", ncols=columns)
    lines = math.ceil(sum(text.count("\n") + 1 for text in texts) / columns)
    return 0.25 + 1.6 * lines * _points(size) / 72


def _head(data: FigureData, style: FigureStyle) -> Iterator[TextLine]:
    yield TextLine(style.label(data.figure.heading), weight="bold", points=11)
    for result in data.verdicts:
        if result.here:
            yield TextLine(headline(result), weight="bold", points=8.5)
    if data.unseen:
        yield TextLine(data.unseen, GREY, points=8.5)


def _foot(data: FigureData) -> Iterator[TextLine]:
    for verdict in data.verdicts:
        for statement in statements(verdict, data.figure):
            yield TextLine(str(statement), weight="bold" if statement.is_verdict else "normal")
        yield TextLine("")
    yield TextLine(source(data), GREY)


def _wrapped(paragraphs: Iterator[TextLine], width: float) -> list[TextLine]:
    return [
        line._replace(text=text)
        for line in paragraphs
        for text in textwrap.wrap(line.text, _letters(width, line.points, line.weight)) or [""]
    ]


def _write(figure: SubFigure, lines: Sequence[TextLine]) -> None:
    top, whole = 1.0, _height(lines)
    for line in lines:
        top -= line.inches / whole
        font = {"color": line.colour or ink(), "fontweight": line.weight, "fontsize": line.points}
        figure.text(0.012, top, line.text, font)


def _height(lines: Sequence[TextLine]) -> float:
    return sum(line.inches for line in lines) + 0.12


def _letters(inches: float, points: float, weight: str = "normal") -> int:
    """Return how many letters of this font fit in a line."""
    return max(8, int(72 * (inches - 0.25) / (LETTER_WIDTH[weight] * points)))


def _points(size: float | str) -> float:
    return FontProperties(size=size).get_size_in_points()
