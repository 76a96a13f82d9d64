"""Draw rows of a summary frame on a matplotlib axes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator

from pgasbench.analysis.baseline import TWO_SIDED
from pgasbench.analysis.outcomes import Outcome, natural_order
from pgasbench.analysis.wording import WHOLE
from pgasbench.base.errors import Refused
from pgasbench.plots.style import (
    DASHES,
    GREY,
    MARKERS,
    METRICS,
    StackStyle,
    Styles,
    label_log_axis,
    stack_styles,
)
from pgasbench.plots.ticks import Spaced
from pgasbench.results.records import OVERSUBSCRIBED

MAX_LEVEL_CHARACTERS = 7
REFERENCE_COLOUR = "#c4c4c4"


def draw_comparison(
    axes: Axes,
    frame: pd.DataFrame,
    metric: str = "seconds",
    rows: str = "variant",
    styles: Styles | None = None,
) -> None:
    """Draw cases of one problem: a band per value of `rows`, and in it a point for each stack."""
    frame = drawable(frame, metric)
    styles = styles or styles_of(frame)
    # Every point gets a line of its own, so that none can hide another.
    position = pd.Series(0.0, index=frame.index)
    top, ticks = 0.0, {}
    for number, (name, band) in enumerate(frame.groupby(rows, sort=False)):
        height = len(band) + 1
        position[band.index] = pd.Series(range(1, height), index=band.index) + top
        ticks[top + height / 2] = str(name)
        if number % 2 == 0:
            axes.axhspan(top, top + height, color="#f4f4f4", linewidth=0, zorder=0)
        top += height
    for stack, points in frame.groupby("stack"):
        style = styles[str(stack)]
        lines = position[points.index]
        axes.hlines(lines, points[f"{metric}_low"], points[f"{metric}_high"], style.colour)
        _draw_markers(axes, points, points[metric], lines, style, str(stack))
    axes.set_xscale("log")
    if metric == "speedup":
        axes.axvline(1, color=GREY, linewidth=1, zorder=1)
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.1, high * 1.1)
    label_log_axis(axes.xaxis, METRICS[metric].spell)
    axes.set_xlabel(label_of(frame, metric))
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set_ylim(top, 0)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def draw_curves(
    axes: Axes,
    frame: pd.DataFrame,
    along: str,
    metric: str = "rate",
    styles: Styles | None = None,
    *,
    reference: pd.DataFrame | None = None,
    values: list[Any] | None = None,
    spell: Callable[[Any], str] = str,
) -> None:
    """Draw along a parameter or the layout: a curve with its interval for each variant and stack.

    `reference` is drawn behind in grey. `values` are those of the axis, where panels share one.
    A value that `spell` calls "whole" goes to the right of all sizes.
    """
    frame = drawable(frame, metric)
    styles = styles or styles_of(frame)
    if frame.empty and values is None:
        raise Refused(f"No row has a value for {metric}, so there is nothing to draw.")
    if values is None:
        values = frame[along].tolist() + ([] if reference is None else reference[along].tolist())
    ordered = sorted(set(values), key=lambda value: (spell(value) == WHOLE, natural_order(value)))
    place = _lay_out_axis(axes, ordered, spell)
    if reference is not None:
        x = reference[along].map(place).sort_values()
        axes.plot(x, reference[metric][x.index], color=REFERENCE_COLOUR, linewidth=3.5, zorder=1)
    frame = frame.assign(variant=frame.get("variant", ""))
    variants = list(frame["variant"].unique())
    for (stack, variant), curve in frame.groupby(["stack", "variant"]):
        style, label = styles[str(stack)], str(stack)
        if variants[1:]:  # the colour is left to name the stack
            index, label = variants.index(variant), f"{variant} on {stack}"
            style = replace(
                style, marker=MARKERS[index % len(MARKERS)], dashes=DASHES[index % len(DASHES)]
            )
        x = curve[along].map(place).sort_values()
        points = curve.loc[x.index]
        axes.plot(x, points[metric], color=style.colour, linestyle=style.dashes, linewidth=1.2)
        axes.vlines(x, points[f"{metric}_low"], points[f"{metric}_high"], style.colour, linewidth=1)
        _draw_markers(axes, points, x, points[metric], style, label, area=14)
    axes.set_yscale("log")
    label_log_axis(axes.yaxis, METRICS[metric].spell)
    axes.set_xlabel(along)
    axes.set_ylabel(label_of(frame, metric))
    axes.grid(visible=True)


def draw_launches(axes: Axes, outcomes: Sequence[Outcome], styles: Styles) -> None:
    """Draw each launch of these cases: its time, over its case's median, by its core latency."""
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.seconds:
            points[outcome.case.stack] += [
                (each.core_latency, median(each.batches) / outcome.seconds.value)
                for each in outcome.timed_samples
                if each.core_latency > 0
            ]
    for stack, launches in points.items():
        x, y = [x for x, _ in launches], [y for _, y in launches]
        style = styles[stack]
        axes.scatter(x, y, s=14, marker=style.marker, color=style.colour, alpha=0.6, zorder=3)
    axes.axhline(1, color=GREY, linewidth=1, zorder=1)
    axes.set(xscale="log", yscale="log")
    axes.set(xlabel="core-to-core latency, one way", ylabel="time over the case's median")
    label_log_axis(axes.xaxis, METRICS["seconds"].spell)
    label_log_axis(axes.yaxis, METRICS["speedup"].spell)
    axes.grid(visible=True)


def _lay_out_axis(axes: Axes, values: list[Any], spell: Callable[[Any], str]) -> dict[Any, float]:
    """Return where each value goes: on a log axis where possible, or else evenly spaced."""
    words = any(isinstance(value, str) for value in values)
    if not words and min(values) > 0:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        place = {value: float(value) for value in values}
    else:
        place = {value: float(index) for index, value in enumerate(values)}
    labels = {place[value]: spell(value) for value in values}
    axes.xaxis.set_major_formatter(lambda at, _: labels.get(at, ""))
    axes.xaxis.set_major_locator(Spaced(FixedLocator(list(labels))))
    if words or max(map(len, labels.values())) > MAX_LEVEL_CHARACTERS:
        axes.tick_params(axis="x", labelrotation=30)
        for label in axes.get_xticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")
    return place


def _draw_markers(
    axes: Axes,
    points: pd.DataFrame,
    x: "pd.Series[float]",
    y: "pd.Series[float]",
    style: StackStyle,
    label: str,
    area: float = 30,
) -> None:
    colour, marker = style.colour, style.marker
    faces = ["white" if OVERSUBSCRIBED in marks else colour for marks in points["marks"]]
    axes.scatter(
        x, y, s=area, marker=marker, facecolors=faces, edgecolors=colour, zorder=3, label=label
    )


def drawable(frame: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the rows that have the metric; refuse to set simulated ones among measured ones."""
    frame = frame.dropna(subset=[metric]).reset_index(drop=True)
    if "simulated" in frame and frame["simulated"].nunique() > 1:
        raise Refused(
            "These rows mix simulated and measured times. "
            'Draw frame.query("simulated") and frame.query("not simulated") apart.'
        )
    return frame


def styles_of(frame: pd.DataFrame) -> Styles:
    """Give each stack of a frame its look."""
    return stack_styles(zip(frame["runtime"], frame["stack"], strict=True))


def label_of(frame: pd.DataFrame, metric: str) -> str:
    """Name a metric, with the frame's unit and baseline."""
    baselines = frame["baseline"].unique() if "baseline" in frame else [str(TWO_SIDED)]
    unit = ", ".join(frame["unit"].unique()) if "unit" in frame else ""
    return METRICS[metric].label.format(unit=unit, baseline=" or ".join(baselines))
