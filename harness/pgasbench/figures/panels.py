"""The kinds of panel. As in the report, hue is the runtime or the phase, and shade the stack."""

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator, PercentFormatter
from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.figures.look import Look, ink
from pgasbench.figures.sheets import Row, Sheet
from pgasbench.plots.style import (
    DASHES,
    GREY,
    MARKERS,
    PHASE_COLOURS,
    Styles,
    label_log_axis,
    stack_styles,
)
from pgasbench.plots.ticks import Spaced
from pgasbench.results.records import OVERSUBSCRIBED

LEAST_SPAN = 1.5
"""Of a vertical axis, top over bottom, so that a slight difference looks slight."""


@dataclass(frozen=True)
class Pen:
    """What all panels of a sheet share."""

    sheet: Sheet
    look: Look
    letters: int
    """Across a panel."""

    @cached_property
    def _stacks(self) -> Styles:
        outcomes = [row.outcome for row in self.sheet.rows if row.outcome]
        runs = {id(seen.run): seen.run for each in outcomes for seen in each.observations}
        return stack_styles((s.runtime, s.stack) for run in runs.values() for s in run.samples)

    @cached_property
    def _shapes(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((row.series, row.curve) for row in self.sheet.rows))

    def colour(self, row: Row) -> str:
        if row.planned:
            row = next(
                each for each in self.sheet.rows if each.series == row.series and each.outcome
            )
        return self._stacks[row.outcome.case.stack].colour if row.outcome else GREY

    def shape(self, row: Row) -> tuple[str, str]:
        """A marker and dashes, which tell a stack's curves apart."""
        index = self._shapes.index((row.series, row.curve))
        return MARKERS[index % len(MARKERS)], DASHES[index % len(DASHES)]

    def label(self, text: str, part: float = 0) -> str:
        """The user's own, wrapped to a part of the panel's width if one is given."""
        own = self.look.label(text)
        return textwrap.fill(own, max(8, round(part * self.letters))) if part else own


def _curves(axes: Axes, pen: Pen, rows: Sequence[Row]) -> None:
    for label, curve in map_reduce(rows, lambda row: row.label).items():
        first, x, y = curve[0], [row.x for row in curve], [row.y.value for row in curve]
        colour, (marker, dashes) = pen.colour(first), pen.shape(first)
        crowded = any(row.outcome and OVERSUBSCRIBED in row.outcome.marks for row in curve)
        if pen.sheet.figure.is_simulated:
            dashes = "--" if first.planned else "-"
        axes.plot(
            x,
            y,
            color=colour,
            linestyle=dashes,
            marker=marker,
            markerfacecolor="white" if crowded or first.planned else colour,
            label=pen.label(label),
        )
        for row in (row for row in curve if row.y.interval):
            axes.plot([row.x] * 2, row.y.interval or (), "-", color=colour, linewidth=0.8)
        if first.model is not None:
            model, name = [row.model or math.nan for row in curve], pen.label(f"Model of {label}")
            axes.plot(x, model, "-", label=name, color=colour, linewidth=5, alpha=0.25)
    _lay_out_x(axes, pen, [row.x for row in rows])
    axes.set_ylabel(pen.label(rows[0].quantity, min(0.65, 45 / pen.letters)))
    if pen.sheet.is_fraction(rows[0].quantity):
        axes.set_ylim(0, 1)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_yscale("log", nonpositive="mask")
        low, high = axes.get_ylim()
        if (widening := math.sqrt(LEAST_SPAN * low / high)) > 1:
            axes.set_ylim(low / widening, high * widening)
        label_log_axis(axes.yaxis, wording.count)


def _distribution(axes: Axes, pen: Pen, rows: Sequence[Row]) -> None:
    for label, curve in map_reduce(rows, lambda row: row.label).items():
        x, y = [row.x for row in curve], [row.y.value for row in curve]
        marker, dashes = pen.shape(curve[0])
        axes.step([x[0], *x], [0, *y], dashes, where="post", color=ink(), label=pen.label(label))
        axes.plot(x, y, marker, color=ink())
    axes.set(xscale="log", xlabel=pen.label(pen.sheet.x_label, 0.9))
    axes.set_ylabel(pen.label(rows[0].quantity, 0.65))
    label_log_axis(axes.xaxis, lambda size: f"{size:,.0f}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()


def _bars(axes: Axes, pen: Pen, rows: Sequence[Row]) -> None:
    for position, row in enumerate(rows):
        low, high = row.y.interval or (row.y.value, row.y.value)
        axes.barh(position, row.y.value, 0.6, color=pen.colour(row))
        axes.hlines(position, low, high, ink(), linewidth=1)
        if row.model is not None:
            axes.plot(
                row.model,
                position,
                "D",
                color=ink(),
                markerfacecolor="white",
                label=pen.label("Model"),
            )
        axes.annotate(
            wording.count(row.y.value),
            (max(high, row.model or 0), position),
            xytext=(5, 0),
            textcoords="offset points",
            va="center",
        )
    _lay_out_bars(axes, pen, [row.label for row in rows], rows[0].quantity)


def _stacked(axes: Axes, pen: Pen, rows: Sequence[Row]) -> None:
    phases = {each.name: each.phases[0] for each in pen.sheet.figure.described.series}
    bars = map_reduce(rows, lambda row: row.label.removesuffix(f" ({row.series})"))
    for position, parts in enumerate(bars.values()):
        left = 0.0
        for row in parts:
            colour = PHASE_COLOURS[phases[row.series]]
            axes.barh(position, row.y.value, 0.6, left, color=colour, label=pen.label(row.series))
            left += row.y.value
    _lay_out_bars(axes, pen, list(bars), rows[0].quantity)


def _table(axes: Axes, pen: Pen, rows: Sequence[Row]) -> None:
    """The last series is the total. Each size is a block of lines."""
    cells = []
    blocks = map_reduce(rows, lambda row: (row.outcome and row.outcome.case.stack, row.x))
    for (stack, size), block in blocks.items():
        for row in block:
            predicted, time = row.model or math.nan, row.y.value
            case = pen.label(f"{size:,.0f} on {stack}") if row is block[0] else ""
            numbers = f"{time / block[-1].y.value:.0%}", f"{predicted:.3g}", f"{time:.3g}"
            cells.append([case, pen.label(row.series), *numbers, f"{predicted / time:.2f}"])
    headers = [pen.sheet.x_label, "kernel", "%time", "pred.", "measured", "ratio"]
    table = axes.table(
        cells, colLabels=[*map(pen.label, headers)], edges="", bbox=axes.dataLim.unit()
    )
    table.auto_set_column_width(range(len(headers)))
    table.auto_set_font_size(False)
    table.set_fontsize(min(9, 1.75 * pen.look.width))
    for (line, _), cell in table.get_celld().items():
        cell.set_text_props(ha="right", fontweight="normal" if line else "bold")
        cell.visible_edges = "B" if line % len(pen.sheet.figure.described.series) == 0 else ""
    unit = pen.label(rows[0].quantity)
    axes.text(1, -0.02, unit, ha="right", va="top", color=GREY, transform=axes.transAxes)
    axes.axis("off")


KINDS: dict[str, Callable[[Axes, Pen, Sequence[Row]], None]] = {
    "curves": _curves,
    "distribution": _distribution,
    "bars": _bars,
    "stacked": _stacked,
    "table": _table,
}


def _lay_out_x(axes: Axes, pen: Pen, values: Iterable[float]) -> None:
    ticks = sorted(set(values))
    axes.set_xscale("log")
    axes.set_xlim(ticks[0] / 1.2, ticks[-1] * 1.2)
    axes.xaxis.set_major_formatter(lambda at, _: pen.sheet.spell_x(at))
    axes.xaxis.set_major_locator(Spaced(FixedLocator(ticks)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(pen.label(pen.sheet.x_label, 0.9))
    axes.grid()


def _lay_out_bars(axes: Axes, pen: Pen, labels: Sequence[str], quantity: str) -> None:
    axes.set_yticks(range(len(labels)), [pen.label(label, 0.42) for label in labels])
    axes.set_xlim(0, axes.dataLim.xmax * (1 + 10 / pen.letters))
    axes.invert_yaxis()
    axes.set_xlabel(pen.label(quantity, 0.55))
    axes.grid(axis="x")
