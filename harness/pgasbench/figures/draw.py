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

from pgasbench.figures.panels import PanelContext, draw_panel
from pgasbench.figures.sheets import FigureData, source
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
    panels = map_reduce(data.rows, lambda row: (row.quantity, row.panel))
    columns = min(len(panels), 2 if style.width >= TWO_COLUMNS else 1)
    height = min(TALLEST_PANEL, 0.75 * style.width / columns)
    if data.kind in ("bars", "stacked"):
        columns, bars = 1, max(len({id(row.outcome) for row in rows}) for rows in panels.values())
        height = 0.8 + BAR_HEIGHT * bars * max(1, TWO_COLUMNS / style.width)
    elif data.kind == "table":
        height = max(height, 0.2 * (len(data.rows) + 2))
    rows = math.ceil(len(panels) / columns)
    head = [] if style.bare else _wrapped(_head(data, style), style.width)
    foot = [] if style.bare else _wrapped(_foot(data), style.width)

    figure = Figure(layout="constrained")
    grid = figure.add_gridspec(1 + bool(head) + bool(foot), 1)
    body = figure.add_subfigure(grid[bool(head)])
    context = PanelContext(data, style, _letters(style.width / columns, _points("medium")))
    for index, ((_, title), drawn) in enumerate(panels.items(), start=1):
        axes = body.add_subplot(rows, columns, index)
        draw_panel(axes, context, drawn)
        axes.set_title(style.label(title), fontsize="medium", fontweight="normal")
    heights = [_height(head), rows * height + _legend(body, style), _height(foot)]
    grid.set_height_ratios([each for each in heights if each])
    figure.set_size_inches(style.width, sum(heights))
    for place, lines in ((0, head), (-1, foot)) if head else ():
        _write(figure.add_subfigure(grid[place]), lines)
    return figure


def _legend(figure: SubFigure, style: FigureStyle) -> float:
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
        for head, text, is_verdict in statements(verdict, data.figure):
            yield TextLine(f"{head}: {text}", weight="bold" if is_verdict else "normal")
        yield TextLine("")
    yield TextLine(source(data), GREY)


def _wrapped(paragraphs: Iterator[TextLine], width: float) -> list[TextLine]:
    return [
        each._replace(text=text)
        for each in paragraphs
        for text in textwrap.wrap(each.text, _letters(width, each.points, each.weight)) or [""]
    ]


def _write(figure: SubFigure, lines: Sequence[TextLine]) -> None:
    top, whole = 1.0, _height(lines)
    for line in lines:
        top -= line.inches / whole
        font = {"color": line.colour or ink(), "fontweight": line.weight, "fontsize": line.points}
        figure.text(0.012, top, line.text, font)


def _height(lines: Sequence[TextLine]) -> float:
    return sum(line.inches for line in lines) + 0.12 if lines else 0


def _letters(inches: float, points: float, weight: str = "normal") -> int:
    return max(8, int(72 * (inches - 0.25) / (LETTER_WIDTH[weight] * points)))


def _points(size: float | str) -> float:
    return FontProperties(size=size).get_size_in_points()
