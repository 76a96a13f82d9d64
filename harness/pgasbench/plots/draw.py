"""Draw a chart on a matplotlib axes. Each kind is drawn here, and nowhere else."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.patches import Rectangle
from matplotlib.ticker import FixedLocator, Locator, NullLocator

from pgasbench.plots.chart import (
    Band,
    BarChart,
    Chart,
    CurveChart,
    DataSeries,
    DotChart,
    MapChart,
    NumberAxis,
    RowAxis,
)
from pgasbench.plots.ticks import SpacedLocator, round_log_ticks

BAR_HEIGHT = 0.6
SLANTED: dict[str, Any] = {"horizontalalignment": "right", "rotation_mode": "anchor"}


def draw_chart(axes: Axes, chart: Chart) -> None:
    """Draw all but the title, the caption and the legend, which belong to the layout."""
    match chart:
        case CurveChart():
            _draw_curves(axes, chart)
        case DotChart():
            _draw_dots(axes, chart)
        case BarChart():
            _draw_bars(axes, chart)
        case MapChart():
            _draw_map(axes, chart)
        case _:
            raise TypeError(f"No drawing for {type(chart).__name__}.")


def ink() -> str:
    """Return the colour of text in the matplotlib style that applies."""
    return to_hex(matplotlib.rcParams["text.color"])


def _draw_curves(axes: Axes, chart: CurveChart) -> None:
    if chart.x.log:
        axes.set_xscale("log")
    if chart.y.log:
        axes.set_yscale("log", nonpositive="mask")
    for series in chart.series:
        if series.style.dashes:
            _draw_line(axes, series)
        else:
            _draw_markers(axes, series)
        _draw_whiskers(axes, series)
    _draw_bands(axes, chart.x_bands, chart.y_bands)
    _set_axis(axes.xaxis, chart.x)
    _set_axis(axes.yaxis, chart.y)


def _draw_dots(axes: Axes, chart: DotChart) -> None:
    if chart.x.log:
        axes.set_xscale("log")
    for series in chart.series:
        whiskers = [(point.y, *point.interval) for point in series.points if point.interval]
        if whiskers:
            y, low, high = zip(*whiskers, strict=True)
            axes.hlines(y, low, high, series.style.colour)
        _draw_markers(axes, series)
    _draw_bands(axes, chart.x_bands, chart.y_bands)
    _set_axis(axes.xaxis, chart.x)
    _set_rows(axes, chart.y)


def _draw_bars(axes: Axes, chart: BarChart) -> None:
    in_legend = set()

    def once(label: str | None) -> str | None:
        if label in in_legend:
            return None
        in_legend.add(label)
        return label

    for row, bar in enumerate(chart.bars):
        left = 0.0
        for segment in bar.segments:
            length, label = segment.length.value, once(segment.label)
            axes.barh(row, length, BAR_HEIGHT, left, color=segment.colour, label=label)
            left += length
        if bar.interval:
            axes.hlines(row, *bar.interval, ink(), linewidth=1)
        if bar.model is not None:
            label = once(chart.model_label)
            axes.plot(bar.model, row, "D", color=ink(), markerfacecolor="white", label=label)
        if bar.text:
            axes.annotate(bar.text, (bar.end, row), (5, 0), textcoords="offset points", va="center")
    _set_axis(axes.xaxis, chart.x)
    axes.set_yticks(range(len(chart.bars)), [bar.name for bar in chart.bars], parse_math=False)
    axes.yaxis.set_inverted(True)


def _draw_map(axes: Axes, chart: MapChart) -> None:
    for row, cells in enumerate(chart.rows.values()):
        for column, cell in enumerate(cells):
            axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=cell.colour))
            if cell.text:
                axes.text(column, row, cell.text, ha="center", va="center")
    columns = chart.columns[1:]
    axes.set_xticks(range(len(columns)), columns, parse_math=False, rotation=30, **SLANTED)
    axes.set_xlim(-0.5, len(columns) - 0.5)
    _set_rows(axes, RowAxis.of(list(chart.rows)))


def _draw_line(axes: Axes, series: DataSeries) -> None:
    style, points = series.style, series.points
    x, y = [point.x for point in points], [point.y for point in points]
    line: dict[str, Any] = {
        "color": style.colour,
        "linestyle": style.dashes,
        "linewidth": style.width,
        "alpha": style.opacity,
        "label": series.label,
    }
    if series.steps:
        axes.step([x[0], *x], [0, *y], where="post", **line)
        _draw_markers(axes, series, in_legend=False)
    elif len({point.hollow for point in points}) > 1:  # a line's own markers are all alike
        axes.plot(x, y, **line, marker=style.marker, markersize=style.size)
        _draw_markers(axes, series, in_legend=False)
    else:
        face = "white" if points[0].hollow else style.colour
        axes.plot(x, y, **line, marker=style.marker, markersize=style.size, markerfacecolor=face)


def _draw_whiskers(axes: Axes, series: DataSeries) -> None:
    """Not with `vlines`: its rounding errors give a lone point's logarithmic axis no length."""
    whiskers = [
        [(point.x, end) for end in point.interval] for point in series.points if point.interval
    ]
    if whiskers:
        colour = series.style.colour
        lines = LineCollection(whiskers, colors=colour, linewidths=0.8, capstyle="projecting")
        axes.add_collection(lines, autolim=False)
        axes.update_datalim([end for whisker in whiskers for end in whisker])
        axes.autoscale_view()


def _draw_markers(axes: Axes, series: DataSeries, *, in_legend: bool = True) -> None:
    style, points = series.style, series.points
    axes.scatter(
        [point.x for point in points],
        [point.y for point in points],
        s=None if style.size is None else style.size**2,
        marker=style.marker,
        facecolors=["white" if point.hollow else style.colour for point in points],
        edgecolors=style.colour,
        alpha=style.opacity,
        zorder=3,
        label=series.label if in_legend else None,
    )


def _draw_bands(axes: Axes, x_bands: Sequence[Band], y_bands: Sequence[Band]) -> None:
    directions = (x_bands, axes.axvline, axes.axvspan), (y_bands, axes.axhline, axes.axhspan)
    for bands, draw_line, draw_stripe in directions:
        for band in bands:
            if band.low == band.high:
                draw_line(band.low, color=band.colour, linestyle=band.dashes, linewidth=1, zorder=1)
            else:
                draw_stripe(band.low, band.high, color=band.colour, linewidth=0, zorder=0)


def _set_axis(axis: Axis, described: NumberAxis) -> None:
    """Call it after the data are drawn, since the limits and ticks depend on them."""
    _set_limits(axis, described)
    if spell := described.spell:
        axis.set_major_formatter(lambda value, _: spell(value))
        if described.ticks:
            ticks: Locator = FixedLocator(described.ticks)
        else:
            ticks = round_log_ticks(axis) if described.log else axis.get_major_locator()
        axis.set_major_locator(SpacedLocator(ticks))
        axis.set_minor_locator(NullLocator())
    if described.font_size:
        axis.set_tick_params(labelsize=described.font_size)
    if described.rotation:
        axis.set_tick_params(labelrotation=described.rotation)
    if 0 < described.rotation < 90:
        for label in axis.get_ticklabels():
            label.set(**SLANTED)
    axis.set_label_text(described.label)
    if described.grid:
        axis.grid(visible=True)


def _set_limits(axis: Axis, described: NumberAxis) -> None:
    """Set limits only where needed: that stops autoscaling, which shared axes rely on."""
    axes = axis.axes
    set_limits = axes.set_xlim if axis is axes.xaxis else axes.set_ylim
    if described.limits:
        set_limits(described.limits)
    elif described.log:
        low, high = axis.get_view_interval()
        room = max(described.padding, math.sqrt(described.least_span * low / high))
        if room > 1:
            set_limits(low / room, high * room)


def _set_rows(axes: Axes, rows: RowAxis) -> None:
    axes.set_yticks(list(rows.names), list(rows.names.values()), parse_math=False)
    for position, label in zip(rows.names, axes.get_yticklabels(), strict=True):
        if rows.font_size:
            label.set_fontsize(rows.font_size)
        if position in rows.colours:
            label.set_color(rows.colours[position])
    top, bottom = rows.limits
    axes.set_ylim(bottom, top)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
