"""Describe rows of the summary and samples frames as charts, and draw them for a notebook."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pgasbench.analysis import wording
from pgasbench.analysis.baseline import TWO_SIDED
from pgasbench.analysis.outcomes import natural_order
from pgasbench.analysis.statistics import Estimate
from pgasbench.base.errors import Refused
from pgasbench.plots.chart import (
    Band,
    BarChart,
    CurveChart,
    DataPoint,
    DataSeries,
    DotChart,
    MapChart,
    NumberAxis,
    RowAxis,
)
from pgasbench.plots.draw import draw_chart
from pgasbench.plots.parts import AT_ONE, phase_bar, speedup_cell
from pgasbench.plots.style import (
    DASHES,
    MARKERS,
    METRIC_AXES,
    STRIPE_COLOUR,
    Styles,
    phase_colours,
    stack_styles,
)
from pgasbench.results.columns import PHASE_PREFIX
from pgasbench.results.records import Mark, Value

MAX_UPRIGHT_CHARACTERS = 7
"""Longer labels of a horizontal axis are slanted."""
DOT_SIZE, CURVE_MARKER_SIZE, LAUNCH_SIZE = math.sqrt(30), 4, 4

Record = Mapping[Any, Any]
"""A row of a frame."""


def draw_comparison(axes: Axes, summary: pd.DataFrame, metric: str = "seconds") -> None:
    """Draw the cases of one setting: a point and interval for each variant and stack."""
    styles = _styles(_drawable(summary, metric))
    draw_chart(axes, comparison_chart(summary, metric, "variant", styles))


def draw_curves(axes: Axes, summary: pd.DataFrame, along: str, metric: str = "rate") -> None:
    """Draw a curve with intervals for each variant and stack, along a parameter or the layout."""
    frame = _drawable(summary, metric).dropna(subset=[along])
    values = sorted(set(frame[along].tolist()), key=natural_order)
    if not values:
        raise Refused(f"No row has a value for {metric} and {along}, so there is nothing to draw.")
    x, positions = parameter_axis(along, values, lambda value: str(value).removesuffix(".0"))
    draw_chart(axes, curve_chart(frame, x, along, positions, metric, _styles(frame)))


def draw_map(axes: Axes, summary: pd.DataFrame) -> None:
    """Draw the speed relative to the baseline, with a column per stack and a row per variant."""
    frame = _one_setting(_drawable(summary, "speedup"))
    cells = {
        (row["variant"], row["stack"]): speedup_cell(_estimate(row, "speedup"))
        for row in _records(frame)
    }
    stacks = list(_styles(frame))
    draw_chart(axes, MapChart(["Variant", *stacks], MapChart.grid(cells, stacks)))
    axes.set_xlabel(metric_axis(frame, "speedup").label)


def draw_phases(axes: Axes, summary: pd.DataFrame) -> None:
    """Draw a bar per variant and stack, divided into the time of each phase."""
    frame = _one_setting(_drawable(summary, "seconds"))
    times = frame.filter(regex=f"^{PHASE_PREFIX}").dropna(axis=1, how="all").fillna(0)
    times = times.rename(columns=lambda name: name.removeprefix(PHASE_PREFIX))
    colours = phase_colours(list(times.columns))
    bars = [
        phase_bar(name, {phase: Estimate(times[phase][row]) for phase in colours}, colours)
        for row, name in enumerate(_case_names(frame))
    ]
    x = NumberAxis("time per step, mean over ranks", wording.duration, log=False, grid=False)
    draw_chart(axes, BarChart(x, bars))


def draw_spread(axes: Axes, samples: pd.DataFrame) -> None:
    """Draw a row per variant and stack with a point for each launch, so that clusters show."""
    frame = _drawable(samples, "seconds")
    styles = _styles(frame)
    names, series = [], []
    for row, (name, launches) in enumerate(frame.groupby(_case_names(frame), sort=False)):
        style = replace(styles[launches["stack"].iloc[0]], dashes="", size=LAUNCH_SIZE, opacity=0.6)
        series.append(DataSeries([DataPoint(time, row) for time in launches["seconds"]], style))
        names.append(str(name))
    x = replace(METRIC_AXES["seconds"], grid=False)
    draw_chart(axes, DotChart(x, RowAxis.of(names), series))


def comparison_chart(summary: pd.DataFrame, metric: str, rows: str, styles: Styles) -> DotChart:
    """Describe a stripe for each value of the column `rows`, and in it a point for each case."""
    frame = _drawable(summary, metric)
    points: dict[str, list[DataPoint]] = {stack: [] for stack in sorted(set(frame["stack"]))}
    names, stripes, top = {}, [], 0
    for name, cases in frame.groupby(rows, sort=False):
        # Every point gets a line of its own, so that none can hide another.
        for line, row in enumerate(_records(cases), start=top + 1):
            value = _estimate(row, metric)
            points[row["stack"]].append(
                DataPoint(value.value, line, value.interval, _is_oversubscribed(row))
            )
        bottom = top + len(cases) + 1
        names[(top + bottom) / 2] = str(name)
        stripes.append(Band(top, bottom, STRIPE_COLOUR))
        top = bottom
    series = [
        DataSeries(of_stack, replace(styles[stack], dashes="", size=DOT_SIZE), stack)
        for stack, of_stack in points.items()
    ]
    return DotChart(
        replace(metric_axis(frame, metric), padding=1.1),
        RowAxis(names, (0, top)),
        series,
        x_bands=[AT_ONE] if metric == "speedup" else [],
        y_bands=stripes[::2],
    )


def curve_chart(
    summary: pd.DataFrame,
    x: NumberAxis,
    along: str,
    positions: Mapping[Value, float],
    metric: str,
    styles: Styles,
) -> CurveChart:
    """Describe a curve for each variant and stack. `positions` puts the column `along` on `x`."""
    frame = _drawable(summary, metric)
    frame = frame.assign(variant=frame.get("variant", ""))
    variants = list(frame["variant"].unique())
    series = []
    for (stack, variant), curve in frame.groupby(["stack", "variant"]):
        style = replace(styles[str(stack)], width=1.2, size=CURVE_MARKER_SIZE)
        label = str(stack)
        if len(variants) > 1:  # the colour is left to name the stack
            index = variants.index(variant)
            marker, dashes = MARKERS[index % len(MARKERS)], DASHES[index % len(DASHES)]
            style, label = replace(style, marker=marker, dashes=dashes), f"{variant} on {stack}"
        series.append(DataSeries(curve_points(curve, along, positions, metric), style, label))
    return CurveChart(x, metric_axis(frame, metric), series)


def curve_points(
    summary: pd.DataFrame, along: str, positions: Mapping[Value, float], metric: str
) -> list[DataPoint]:
    """Return a point for each row, from left to right."""
    points = []
    for row in _records(summary):
        y = _estimate(row, metric)
        points.append(
            DataPoint(positions[row[along]], y.value, y.interval, _is_oversubscribed(row))
        )
    return sorted(points, key=lambda point: point.x)


def parameter_axis(
    name: str, values: Sequence[Value], spell: Callable[[Value], str]
) -> tuple[NumberAxis, dict[Value, float]]:
    """Return an axis for these ordered values, and each one's position on it.

    Positive numbers get a logarithmic axis. Anything else is spaced evenly.
    """
    has_words = any(isinstance(value, str) for value in values)
    log = not has_words and min(map(float, values)) > 0
    positions = {value: float(value if log else index) for index, value in enumerate(values)}
    labels = {position: spell(value) for value, position in positions.items()}
    slanted = has_words or max(map(len, labels.values())) > MAX_UPRIGHT_CHARACTERS
    axis = NumberAxis(
        name, lambda at: labels.get(at, ""), log, list(labels), rotation=30 if slanted else 0
    )
    return axis, positions


def metric_axis(frame: pd.DataFrame, metric: str) -> NumberAxis:
    """Return a metric's axis, labelled with the frame's unit and baseline."""
    baselines = frame["baseline"].unique() if "baseline" in frame else [str(TWO_SIDED)]
    unit = ", ".join(frame["unit"].unique()) if "unit" in frame else ""
    axis = METRIC_AXES[metric]
    return replace(axis, label=axis.label.format(unit=unit, baseline=" or ".join(baselines)))


def _drawable(frame: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the rows that have the metric; refuse to set simulated ones among measured ones."""
    frame = frame.dropna(subset=[metric]).reset_index(drop=True)
    if "simulated" in frame and frame["simulated"].nunique() > 1:
        raise Refused(
            "These rows mix simulated and measured times. "
            'Draw frame.query("simulated") and frame.query("not simulated") apart.'
        )
    return frame


def _one_setting(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.empty or frame.duplicated(["variant", "stack"]).any():
        raise Refused(
            "This picture needs one timed row for each variant and stack. "
            "Select one pattern and setting with frame.query(...)."
        )
    return frame


def _records(frame: pd.DataFrame) -> Sequence[Record]:
    return frame.to_dict("records")


def _estimate(row: Record, metric: str) -> Estimate:
    low, high = row.get(f"{metric}_low", math.nan), row.get(f"{metric}_high", math.nan)
    interval = None if math.isnan(low) else (low, high)
    return Estimate(row[metric], interval, row.get("simulated", False))


def _is_oversubscribed(row: Record) -> bool:
    return Mark.OVERSUBSCRIBED in row["marks"].split("; ")


def _styles(frame: pd.DataFrame) -> Styles:
    return stack_styles(zip(frame["runtime"], frame["stack"], strict=True))


def _case_names(frame: pd.DataFrame) -> "pd.Series[str]":
    return frame["variant"].astype(str) + " on " + frame["stack"].astype(str)
