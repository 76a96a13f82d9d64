"""Pictures of several runs: their trend, and the ratios between two."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import matplotlib
from matplotlib.figure import Figure
from more_itertools import map_reduce

from pgasbench.analysis import selection, wording
from pgasbench.analysis.history import TrendPoint
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Standing
from pgasbench.analysis.regression import Changes
from pgasbench.analysis.summary import summary_frame
from pgasbench.base.words import plural
from pgasbench.plots.chart import (
    Band,
    CurveChart,
    DataPoint,
    DataSeries,
    DotChart,
    NumberAxis,
    RowAxis,
)
from pgasbench.plots.draw import draw_chart
from pgasbench.plots.files import save_picture
from pgasbench.plots.frames import curve_chart
from pgasbench.plots.layout import WIDTH, add_legend, curve_panels, with_count
from pgasbench.plots.parts import AT_ONE
from pgasbench.plots.pictures import Drawing, Picture, save
from pgasbench.plots.style import GREY, METRIC_AXES, RC, Styles, stack_styles

MAX_PICTURES = 12
MAX_RATIOS = 120
NAME_WIDTH = 16
VERDICT_COLOURS = {"slower": "#B00020", "faster": "#006B45"}

Key = TypeVar("Key")


class _CaseInRun(NamedTuple):
    run: int
    """The index of its point in the trend."""
    outcome: Outcome


def write_trend(points: Sequence[TrendPoint], folder: Path) -> list[Picture]:
    """Save a picture for each setting: a panel per variant, with a curve for each stack."""
    timed = [
        _CaseInRun(run, outcome)
        for run, point in enumerate(points)
        for outcome in point.outcomes
        if outcome.seconds
    ]
    styles = stack_styles((outcome.case.runtime, outcome.case.stack) for _, outcome in timed)
    settings = map_reduce(timed, lambda c: (c.outcome.case.pattern, wording.setting(c.outcome)))
    shown = _in_most_runs(settings, MAX_PICTURES).values()
    return save((_trend(cases, points, styles) for cases in shown), folder)


def _in_most_runs(groups: Mapping[Key, list[_CaseInRun]], most: int) -> dict[Key, list[_CaseInRun]]:
    """Keep the groups that most runs have, in their order."""
    kept = set(sorted(groups, key=lambda key: -len({case.run for case in groups[key]}))[:most])
    return {key: group for key, group in groups.items() if key in kept}


def _trend(cases: Sequence[_CaseInRun], points: Sequence[TrendPoint], styles: Styles) -> Drawing:
    outcomes = [case.outcome for case in cases]
    names = wording.varying(outcomes)
    by_variant = map_reduce(cases, lambda case: wording.variant(case.outcome, names))
    charts = [
        _trend_chart(name, panel, points, styles)
        for name, panel in _in_most_runs(by_variant, selection.MAX_PANELS).items()
    ]
    pattern = outcomes[0].case.pattern
    title = f"{pattern}: {wording.brief_setting(outcomes[0])}"
    title = with_count(title, len(charts), len(by_variant))
    figure = curve_panels(charts, title, height=2.9, same_scale=False)
    starts = sorted(point.started[:10] for point in points)
    days = " to ".join(dict.fromkeys([starts[0], starts[-1]]))
    method = f"Runs of {days}. {wording.method(outcomes)} Dashed: the set-up changed."
    add_legend(figure, outcomes, styles, curves=True, method=method)
    return figure, Picture(Path(f"trend-{pattern}"), title)


def _trend_chart(
    title: str, cases: Sequence[_CaseInRun], points: Sequence[TrendPoint], styles: Styles
) -> CurveChart:
    runs = range(len(points))
    x = NumberAxis(
        spell=lambda at: _tick(round(at), points[round(at)]) if at in runs else "",
        log=False,
        ticks=runs,
        limits=(-0.4, len(points) - 0.6),
        rotation=90,
        font_size=8,
    )
    frame = summary_frame([Standing(case.outcome) for case in cases])
    frame = frame.assign(run=[case.run for case in cases])
    chart = curve_chart(frame, x, "run", {run: run for run in runs}, "seconds", styles)
    new_setups = [Band(run - 0.5, run - 0.5, GREY, "--") for run in runs if points[run].setup]
    # The padding keeps a flat curve's noise from filling the panel.
    return replace(chart, title=title, y=replace(chart.y, padding=1.2), x_bands=new_setups)


def _tick(number: int, point: TrendPoint) -> str:
    name = point.name if len(point.name) <= NAME_WIDTH else point.name[: NAME_WIDTH - 1] + "\u2026"
    return f"{number + 1}. {name}"


def write_changes(changes: Changes, title: str, path: Path) -> None:
    """Save each case's time in B over that in A, with its interval."""
    chart = changes_chart(changes)
    with matplotlib.rc_context(RC):
        figure = Figure((WIDTH, 0.19 * len(chart.series) + 1.6), layout="constrained")
        draw_chart(figure.add_subplot(), chart)
        figure.suptitle(f"{textwrap.shorten(title, 110)}\n{chart.caption}")
        save_picture(figure, path)


def changes_chart(changes: Changes) -> DotChart:
    """Describe the largest changes, with the greatest slow-down at the top."""
    ratios = [(change, change.ratio) for change in changes.cases if change.ratio]
    kept = sorted(ratios, key=lambda pair: -abs(math.log(pair[1].value)))[:MAX_RATIOS]
    kept.sort(key=lambda pair: -pair[1].value)
    cases = [change.example.case for change, _ in kept]
    styles = stack_styles((case.runtime, case.stack) for case in cases)
    series = []
    names: dict[float, str] = {}
    colours: dict[float, str] = {}
    for row, (change, ratio) in enumerate(kept):
        style = replace(styles[change.example.case.stack], dashes="", size=5)
        series.append(DataSeries([DataPoint(ratio.value, row, ratio.interval)], style))
        names[row] = f"{wording.case(change.example)[:90]}: {change.verdict}"
        if change.verdict in VERDICT_COLOURS:
            colours[row] = VERDICT_COLOURS[change.verdict]
    label = "time in B over time in A\n(to the right is slower)"
    shown = f"{len(kept)} of {plural(len(changes.cases), 'case')}"
    return DotChart(
        replace(METRIC_AXES["speedup"], label=label, grid=False),
        RowAxis(names, (-1, len(kept)), colours, font_size=7),
        series,
        x_bands=[Band(1 / (1 + changes.margin), 1 + changes.margin, "#eeeeee"), AT_ONE],
        caption=f"{shown}. A change must clear the grey margin of {changes.margin:.0%}.",
    )
