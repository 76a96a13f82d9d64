"""A figure's panels as charts. As in the report, hue is the runtime or phase, shade the stack."""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from matplotlib.axes import Axes
from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.figures.data import FigureData, FigureRow
from pgasbench.figures.style import FigureStyle
from pgasbench.plots.chart import (
    Bar,
    BarChart,
    Chart,
    CurveChart,
    DataPoint,
    DataSeries,
    NumberAxis,
    Segment,
    SeriesStyle,
)
from pgasbench.plots.draw import draw_chart, ink
from pgasbench.plots.style import DASHES, GREY, MARKERS, PHASE_COLOURS, Styles, stack_styles
from pgasbench.results.records import Mark

LEAST_SPAN = 1.5
"""Of a vertical axis, top over bottom, so that a slight difference looks slight."""
PERCENT = NumberAxis(spell="{:.0%}".format, log=False)


@dataclass(frozen=True)
class PanelContext:
    """What all panels of a figure share."""

    data: FigureData
    style: FigureStyle
    letters: int
    """How many fit across a panel."""

    @cached_property
    def _stacks(self) -> Styles:
        outcomes = [row.outcome for row in self.data.rows if row.outcome]
        runs = {id(seen.run): seen.run for outcome in outcomes for seen in outcome.observations}
        return stack_styles((s.runtime, s.stack) for run in runs.values() for s in run.samples)

    @cached_property
    def _curves(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((row.series, row.curve) for row in self.data.rows))

    def colour(self, row: FigureRow) -> str:
        """Return its stack's colour. A model's row has that of its simulated series."""
        if row.planned:
            row = next(r for r in self.data.rows if r.series == row.series and r.outcome)
        return self._stacks[row.outcome.case.stack].colour if row.outcome else GREY

    def series_style(self, row: FigureRow) -> SeriesStyle:
        """The marker and dashes tell a stack's curves apart."""
        index = self._curves.index((row.series, row.curve))
        marker, dashes = MARKERS[index % len(MARKERS)], DASHES[index % len(DASHES)]
        return SeriesStyle(self.colour(row), marker, dashes)

    def label(self, text: str, part: float = 0) -> str:
        """Return the user's name for a label, wrapped to a part of the panel's width if given."""
        own = self.style.label(text)
        return textwrap.fill(own, max(8, round(part * self.letters))) if part else own


def _curves(context: PanelContext, rows: Sequence[FigureRow]) -> CurveChart:
    series = []
    for label, curve in map_reduce(rows, lambda row: row.label).items():
        first, line = curve[0], context.series_style(curve[0])
        if context.data.figure.is_simulated:
            line = replace(line, dashes="--" if first.planned else "-")
        oversubscribed = any(
            row.outcome and Mark.OVERSUBSCRIBED in row.outcome.marks for row in curve
        )
        hollow = oversubscribed or first.planned is not None
        points = [DataPoint(row.x, row.y.value, row.y.interval, hollow) for row in curve]
        series.append(DataSeries(points, line, context.label(label)))
        if first.model is not None:
            model = [DataPoint(row.x, row.model or math.nan) for row in curve]
            faint = SeriesStyle(line.colour, dashes="-", width=5, opacity=0.25)
            series.append(DataSeries(model, faint, context.label(f"Model of {label}")))
    ticks = sorted({row.x for row in rows})
    limits = ticks[0] / 1.2, ticks[-1] * 1.2
    x = NumberAxis(
        context.label(context.data.x_label, 0.9), context.data.spell_x, ticks=ticks, limits=limits
    )
    y_label = context.label(rows[0].quantity, min(0.65, 45 / context.letters))
    if context.data.is_fraction(rows[0].quantity):
        y = replace(PERCENT, label=y_label, limits=(0, 1))
    else:
        y = NumberAxis(y_label, wording.count, least_span=LEAST_SPAN)
    return CurveChart(x, y, series)


def _distribution(context: PanelContext, rows: Sequence[FigureRow]) -> CurveChart:
    series = []
    for label, curve in map_reduce(rows, lambda row: row.label).items():
        points = [DataPoint(row.x, row.y.value) for row in curve]
        line = replace(context.series_style(curve[0]), colour=ink())
        series.append(DataSeries(points, line, context.label(label), steps=True))
    x = NumberAxis(context.label(context.data.x_label, 0.9), "{:,.0f}".format)
    return CurveChart(x, replace(PERCENT, label=context.label(rows[0].quantity, 0.65)), series)


def _bars(context: PanelContext, rows: Sequence[FigureRow]) -> BarChart:
    bars = [
        Bar(
            context.label(row.label, 0.42),
            [Segment(row.y, context.colour(row))],
            row.y.interval,
            row.model,
            wording.count(row.y.value),
        )
        for row in rows
    ]
    modelled = any(row.model is not None for row in rows)
    x = _bar_axis(context, bars, rows[0].quantity)
    return BarChart(x, bars, model_label=context.label("Model") if modelled else None)


def _stacked(context: PanelContext, rows: Sequence[FigureRow]) -> BarChart:
    """A bar for each case, in which each series is a phase."""
    spec = context.data.figure.spec
    colours = {series.name: PHASE_COLOURS[series.phases[0]] for series in spec.series}
    bars = []
    for name, parts in map_reduce(rows, lambda row: row.case_label).items():
        segments = [Segment(row.y, colours[row.series], context.label(row.series)) for row in parts]
        bars.append(Bar(context.label(name, 0.42), segments))
    return BarChart(_bar_axis(context, bars, rows[0].quantity), bars)


def _bar_axis(context: PanelContext, bars: Sequence[Bar], quantity: str) -> NumberAxis:
    """It leaves room for ten letters after the longest bar."""
    end = max(bar.end for bar in bars) * (1 + 10 / context.letters)
    return NumberAxis(context.label(quantity, 0.55), log=False, limits=(0, end))


CHARTS: dict[str, Callable[[PanelContext, Sequence[FigureRow]], Chart]] = {
    "curves": _curves,
    "distribution": _distribution,
    "bars": _bars,
    "stacked": _stacked,
}


def draw_panel(axes: Axes, context: PanelContext, rows: Sequence[FigureRow]) -> None:
    if context.data.kind == "table":
        _draw_table(axes, context, rows)
    else:
        draw_chart(axes, CHARTS[context.data.kind](context, rows))


def _draw_table(axes: Axes, context: PanelContext, rows: Sequence[FigureRow]) -> None:
    """The last series is the total. Each size is a block of lines."""
    cells = []
    blocks = map_reduce(rows, lambda row: (row.outcome and row.outcome.case.stack, row.x))
    for (stack, size), block in blocks.items():
        for row in block:
            predicted, time = row.model or math.nan, row.y.value
            case = context.label(f"{size:,.0f} on {stack}") if row is block[0] else ""
            numbers = f"{time / block[-1].y.value:.0%}", f"{predicted:.3g}", f"{time:.3g}"
            cells.append([case, context.label(row.series), *numbers, f"{predicted / time:.2f}"])
    headers = [context.data.x_label, "kernel", "%time", "pred.", "measured", "ratio"]
    table = axes.table(
        cells, colLabels=[*map(context.label, headers)], edges="", bbox=axes.dataLim.unit()
    )
    table.auto_set_column_width(range(len(headers)))
    table.auto_set_font_size(False)
    table.set_fontsize(min(9, 1.75 * context.style.width))
    for (line, _), cell in table.get_celld().items():
        cell.set_text_props(ha="right", fontweight="normal" if line else "bold")
        cell.visible_edges = "B" if line % len(context.data.figure.spec.series) == 0 else ""
    unit = context.label(rows[0].quantity)
    axes.text(1, -0.02, unit, ha="right", va="top", color=GREY, transform=axes.transAxes)
    axes.axis("off")
