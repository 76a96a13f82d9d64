"""Choose, describe and save the pictures of a run."""

import math
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

import matplotlib
from matplotlib.figure import Figure

from pgasbench.analysis import selection, wording
from pgasbench.analysis.curves import LAYOUT_AXES, coordinate
from pgasbench.analysis.outcomes import Outcome, natural_order
from pgasbench.analysis.ranking import Contest, Standing, by_pattern
from pgasbench.analysis.summary import summary_frame
from pgasbench.base.words import plural
from pgasbench.plots.chart import CurveChart, DataPoint, DataSeries, DotChart, NumberAxis
from pgasbench.plots.draw import draw_chart
from pgasbench.plots.files import save_picture
from pgasbench.plots.frames import (
    LAUNCH_SIZE,
    comparison_chart,
    curve_chart,
    curve_points,
    parameter_axis,
)
from pgasbench.plots.layout import WIDTH, add_legend, curve_panels, dot_panels, with_count
from pgasbench.plots.parts import AT_ONE
from pgasbench.plots.style import BASELINE_STYLE, METRIC_AXES, RC, Styles, stack_styles
from pgasbench.results.outputs import ANOTHER_FOLDER
from pgasbench.results.records import Value


@dataclass(frozen=True)
class Picture:
    """A saved plot."""

    path: Path
    title: str
    along: str = ""
    """What its curves run along, if it has any."""
    sweep: selection.Sweep | None = None
    """The cases of those curves."""
    shows_launches: bool = False
    """Whether its points are single launches, and not cases."""


Drawing = tuple[Figure, Picture]
"""A picture that is not saved yet, and whose path is still its bare name."""


def write_plots(
    contests: Sequence[Contest], folder: Path, fix: str = ANOTHER_FOLDER
) -> list[Picture]:
    """Save the pictures of all that was timed as PNG files."""
    cases = [standing.outcome.case for contest in contests for standing in contest.standings]
    styles = stack_styles((case.runtime, case.stack) for case in cases)
    return save(_drawings(contests, styles), folder, fix)


def save(drawings: Iterator[Drawing], folder: Path, fix: str = ANOTHER_FOLDER) -> list[Picture]:
    """Make the drawings one by one, in the plots' style. Equal names get numbers."""
    pictures = []
    used: Counter[str] = Counter()
    with matplotlib.rc_context(RC):
        for figure, picture in drawings:
            name = re.sub(r"[^\w-]", "_", str(picture.path))
            used[name] += 1
            path = folder / (f"{name}.png" if used[name] == 1 else f"{name}-{used[name]}.png")
            save_picture(figure, path, fix)
            pictures.append(replace(picture, path=path))
    return pictures


def _drawings(contests: Sequence[Contest], styles: Styles) -> Iterator[Drawing]:
    if shown := selection.headline(contests):
        figure = _comparisons([_overview_chart(contest, styles) for contest in shown], styles)
        yield figure, Picture(Path("overview"), "Every variant and stack, for each pattern")
    sweeps: list[selection.Sweep] = []
    for pattern, group in by_pattern(contests).items():
        if shown := selection.spread([contest for contest in group if contest.timed]):
            figure = _comparisons([_detail_chart(contest, styles) for contest in shown], styles)
            yield figure, Picture(Path(pattern), f"{pattern}: time per step")
        sweeps += selection.sweeps(group)
    curves = [(sweep, metric) for sweep in sweeps for metric in _metrics(sweep)]
    cases = sum(len(contest.standings) for contest in contests)
    for sweep, metric in selection.in_turns(curves, cases):
        yield _curves(sweep, metric, styles)
    if shown_by_pattern := selection.with_core_latency(contests):
        yield _launches(shown_by_pattern, styles)


def _comparisons(charts: Sequence[DotChart], styles: Styles) -> Figure:
    figure = dot_panels(charts)
    add_legend(figure, [outcome for chart in charts for outcome in chart.cases], styles)
    return figure


def _overview_chart(contest: Contest, styles: Styles) -> DotChart:
    """Show each variant at its best, against the baseline if there is one."""
    best = selection.best_tuned(contest)
    kept = set(map(id, best))
    dropped = (standing for standing in contest.timed if id(standing) not in kept)
    tuned = {wording.variant_name(standing.outcome) for standing in dropped}
    variants = (wording.variant_name(standing.outcome) for standing in best)
    rows = [f"{name}\n(best tuning)" if name in tuned else name for name in variants]
    metric = "speedup" if all(standing.speedup for standing in best) else "seconds"
    return _contest_chart(contest, best, rows, metric, styles)


def _detail_chart(contest: Contest, styles: Styles) -> DotChart:
    names = wording.varying(standing.outcome for standing in contest.timed)
    shown = selection.rows(contest)
    rows = [textwrap.fill(wording.variant(standing.outcome, names), 30) for standing in shown]
    return _contest_chart(contest, shown, rows, "seconds", styles)


def _contest_chart(
    contest: Contest, shown: Sequence[Standing], rows: list[str], metric: str, styles: Styles
) -> DotChart:
    """`rows` names the row of each case that is shown."""
    caption = wording.brief_setting(contest.example)
    if missing := len(contest.standings) - len(contest.timed):
        caption += f"; {plural(missing, 'case')} without a time"
    return replace(
        comparison_chart(summary_frame(shown).assign(row=rows), metric, "row", styles),
        title=contest.example.case.pattern,
        caption=caption,
        cases=[standing.outcome for standing in shown],
    )


def _metrics(sweep: selection.Sweep) -> list[str]:
    """A sweep over a size in bytes gets a picture of the bandwidth too."""
    example = sweep.standings[0].outcome
    if sweep.along in example.setting and example.kind_of(sweep.along) == "bytes":
        return ["rate", "bandwidth"]
    return ["rate"]


def _curves(sweep: selection.Sweep, metric: str, styles: Styles) -> Drawing:
    """Draw a panel per variant on shared axes, with the baseline behind each."""
    along, outcomes = sweep.along, [standing.outcome for standing in sweep.standings]
    spell = partial(wording.value_of, outcomes[0], along)
    x, positions = parameter_axis(along, _values_along(outcomes, along), spell)
    baselines = [sweep.level] if sweep.level else [s for s in sweep.standings if s.is_baseline]
    behind = [_baseline_curve(sweep, baselines, positions, metric)] if baselines else []
    charts = []
    for name, panel in sweep.panels.items():
        chart = curve_chart(summary_frame(panel), x, along, positions, metric, styles)
        charts.append(replace(chart, title=name, series=[*behind, *chart.series]))

    pattern = outcomes[0].case.pattern
    title = f"{pattern} by {along}"
    if fixed := wording.held_fixed(outcomes, along):
        title += f": {fixed}"
    title = with_count(title, len(charts), len(sweep.variants))
    figure = curve_panels(charts, title)
    baseline = baselines[0].reference if baselines else None
    add_legend(figure, outcomes, styles, curves=True, baseline=baseline)
    name = f"{pattern}-by-{along}" if metric == "rate" else f"{pattern}-by-{along}-{metric}"
    return figure, Picture(Path(name), title, along, sweep)


def _values_along(outcomes: Sequence[Outcome], along: str) -> list[Value]:
    """A size of 0, which leaves messages whole, goes to the right of all others."""

    def order(outcome: Outcome) -> tuple[float, str]:
        if along in LAYOUT_AXES:
            return natural_order(coordinate(outcome, along))
        return outcome.order_along(along)

    ordered = sorted(outcomes, key=order)
    return list(dict.fromkeys(coordinate(outcome, along) for outcome in ordered))


def _baseline_curve(
    sweep: selection.Sweep,
    baselines: Sequence[Standing],
    positions: Mapping[Value, float],
    metric: str,
) -> DataSeries:
    """Along a tuning there is one baseline for all points, so its curve is level."""
    frame = summary_frame(baselines)
    if sweep.level:
        points = [DataPoint(x, frame[metric][0]) for x in positions.values()]
    else:
        points = [DataPoint(p.x, p.y) for p in curve_points(frame, sweep.along, positions, metric)]
    return DataSeries(points, BASELINE_STYLE)


def _launches(patterns: Mapping[str, Sequence[Standing]], styles: Styles) -> Drawing:
    """Show whether a launch is slow because its ranks' cores are far apart."""
    columns = min(len(patterns), 2)
    rows = math.ceil(len(patterns) / columns)
    figure = Figure((WIDTH, 2.6 * rows + 1.1), layout="constrained")
    shown = []
    for index, (pattern, standings) in enumerate(patterns.items(), start=1):
        outcomes = [standing.outcome for standing in standings]
        axes = figure.add_subplot(rows, columns, index, title=pattern)
        draw_chart(axes, core_latency_chart(outcomes, styles))
        shown += outcomes
    add_legend(figure, shown, styles, method="A point is one case in one launch.")
    title = "Each launch's time against its core-to-core latency"
    return figure, Picture(Path("core-latency"), title, shows_launches=True)


def core_latency_chart(outcomes: Sequence[Outcome], styles: Styles) -> CurveChart:
    """Describe each launch of these cases: its time over its case's median, by its core latency."""
    points: dict[str, list[DataPoint]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.seconds:
            points[outcome.case.stack] += [
                DataPoint(sample.core_latency, median(sample.batches) / outcome.seconds.value)
                for sample in outcome.timed_samples
                if sample.core_latency > 0
            ]
    series = [
        DataSeries(launches, replace(styles[stack], dashes="", size=LAUNCH_SIZE, opacity=0.6))
        for stack, launches in points.items()
    ]
    x = NumberAxis("core-to-core latency, one way", wording.duration)
    y = replace(METRIC_AXES["speedup"], label="time over the case's median")
    return CurveChart(x, y, series, y_bands=[AT_ONE])
