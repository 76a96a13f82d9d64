"""The page's maps, bars and dots. templates/parts.html sets them in HTML, which fits a phone."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from more_itertools import map_reduce

from pgasbench.analysis import primitives, selection, wording
from pgasbench.analysis.curves import GROWING, efficiencies, is_strong
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, Standing, by_pattern
from pgasbench.analysis.statistics import Estimate
from pgasbench.base.words import plural
from pgasbench.plots.chart import (
    BarChart,
    Cell,
    DataPoint,
    DataSeries,
    DotChart,
    MapChart,
    NumberAxis,
    RowAxis,
    SeriesStyle,
)
from pgasbench.plots.parts import phase_bar, ratio_cell, ratio_shade, speedup_cell
from pgasbench.plots.style import phase_colours
from pgasbench.results.records import FAILURES, Sample
from pgasbench.results.runtimes import runtime_colour
from pgasbench.results.store import Run

MAX_DOTS = 60
MAX_COLUMNS = 12
MAX_SPAN = 4
"""A chart of phases reaches this many times its middle case, or slow ones would hide the rest."""
CLUSTER_GAP = 1.25
"""Two clusters are at least this factor apart."""


@dataclass(frozen=True, kw_only=True)
class SpreadChart(DotChart):
    """A row and a series for each of its cases, with a dot for each launch."""

    clustered: Collection[int]
    """The rows whose launches fall into two clusters."""


def shown(contests: Sequence[Contest]) -> list[Contest]:
    """Return a spread of each pattern's timed contests."""
    groups = by_pattern(contest for contest in contests if contest.timed).values()
    return [
        contest
        for group in groups
        for simulated in (False, True)
        for contest in selection.spread([c for c in group if c.example.simulated == simulated])
    ]


def ratio_map(contest: Contest) -> MapChart:
    """Each variant and stack against the baseline; without one, or unranked, by its time."""
    has_ratios = any(standing.speedup for standing in contest.timed)

    def cell(standing: Standing) -> Cell:
        if standing.speedup is None:
            seconds = selection.time_of(standing)
            order = None if has_ratios else seconds
            made = Cell(wording.duration(seconds), standing.outcome.caveat, order)
        elif standing.is_baseline:
            made = replace(speedup_cell(standing.speedup), note="baseline")
        else:
            made = speedup_cell(standing.speedup)
        return replace(made, recommended=standing is contest.recommended)

    return _contest_map(contest, cell)


def floor_map(contest: Contest) -> MapChart | None:
    """Each variant and stack's communication over the time to copy its bytes."""

    def cell(standing: Standing) -> Cell:
        times = standing.outcome.times_floor
        if times is None:
            return Cell("no floor")
        return ratio_cell(times, -max(0, ratio_shade(times.value, darkest=1000)))

    if not any(standing.outcome.times_floor for standing in contest.timed):
        return None
    return _contest_map(contest, cell)


def efficiency_maps(contests: Sequence[Contest]) -> Iterator[MapChart]:
    """For each curve along which ranks are added, the efficiency of every variant and stack."""
    for group in by_pattern(contests).values():
        for sweep in selection.sweeps(group, only=GROWING):
            outcomes = [standing.outcome for standing in sweep.standings]
            if outcomes[0].pattern.ranked:
                yield _efficiency_map(outcomes, sweep.along)


def _efficiency_map(outcomes: Sequence[Outcome], along: str) -> MapChart:
    found, names = efficiencies(outcomes), wording.varying(outcomes)
    axes = [along, "nodes"] if "nodes" in names else [along]
    cells = {}
    for outcome in outcomes:
        time = wording.duration(outcome.seconds.value) if outcome.seconds else ""
        if efficiency := found.get(id(outcome)):
            value = efficiency.value
            cell = Cell(f"{value:.0%}", time, value, ratio_shade(value))
        else:
            cell = Cell(outcome.caveat or wording.DASH, time)
        place = ", ".join(wording.place_on(outcome, axis) for axis in axes)
        cells[wording.contender(outcome, names), place] = cell
    columns = selection.spread(list(dict.fromkeys(place for _, place in cells)), MAX_COLUMNS)
    rows = selection.spread(list(MapChart.grid(cells, columns).items()), selection.MAX_ROWS)
    kind = "strong" if is_strong(outcomes) else "weak"
    caption = [wording.held_fixed(outcomes, along), wording.marks_by_stack(outcomes)]
    return MapChart(
        ["Variant and stack", *columns],
        dict(rows),
        title=f"{outcomes[0].case.pattern}, {kind} scaling",
        caption="; ".join(filter(None, caption)),
        cases=outcomes,
    )


def curve_maps(sweep: selection.Sweep) -> Iterator[MapChart]:
    """The values of a picture's curves: a table for each of its panels."""
    for name, panel in sweep.panels.items():
        cells = {}
        for outcome in (standing.outcome for standing in panel):
            if outcome.seconds and outcome.rate:
                rate = f"{wording.count(outcome.rate.value)} {outcome.unit}"
                note = "; ".join(filter(None, [wording.durations(outcome.seconds), rate]))
                cell = Cell(wording.duration(outcome.seconds.value), note, outcome.seconds.value)
                cells[wording.place_on(outcome, sweep.along), outcome.case.stack] = cell
        yield _stack_map(name, "Time per step, its interval, and the rate", sweep.along, cells)


def primitive_maps(runs: Sequence[Run]) -> list[MapChart]:
    """What single operations cost on each stack, for each layout and setting of the variables."""

    def title_of(sample: Sample) -> str:
        ranks, nodes = sample.layout
        parts = [f"{plural(ranks, 'rank')} on {plural(nodes, 'node')}"]
        for name, value in sample.variables.items():
            parts.append(f"{name}={wording.UNSET if value == '' else value}")
        return ", ".join(parts)

    def row_and_column(sample: Sample) -> tuple[str, str]:
        name = primitives.PRIMITIVES[sample.variant].noun
        if primitives.is_busy(sample):
            name += ", while the target computes"
        return name, sample.stack

    def cell(samples: Sequence[Sample]) -> Cell:
        costs = sorted(filter(None, map(primitives.cost, samples)))
        if not costs:
            return Cell(samples[0].status, failed=samples[0].status in FAILURES)
        ends = wording.durations(Estimate(0, (costs[0], costs[-1]))) if len(costs) > 1 else ""
        return Cell(wording.duration(median(costs)), ends, median(costs))

    known = (s for run in runs for s in run.primitives if s.variant in primitives.PRIMITIVES)
    return [
        _stack_map(title, "", "Operation", map_reduce(samples, row_and_column, reducefunc=cell))
        for title, samples in map_reduce(known, title_of).items()
    ]


def _stack_map(
    title: str, caption: str, corner: str, cells: Mapping[tuple[str, str], Cell]
) -> MapChart:
    stacks = sorted({stack for _, stack in cells})
    return MapChart([corner, *stacks], MapChart.grid(cells, stacks), title=title, caption=caption)


def phase_chart(contest: Contest) -> BarChart | None:
    """A bar of each case's phases, on an axis of time that the cases share."""
    cases = [outcome for outcome in _best_first(contest) if outcome.phases]
    colours = phase_colours(dict.fromkeys(name for outcome in cases for name in outcome.phases))
    if len(colours) < 2:
        return None
    bars = [
        phase_bar(name, outcome.phases, colours)
        for name, outcome in zip(_names(contest, cases), cases, strict=True)
    ]
    times = [bar.length for bar in bars]
    longest = min(max(times), MAX_SPAN * median(times))
    x = NumberAxis(
        spell=lambda time: wording.duration(time) if time else "0",
        log=False,
        ticks=(0, longest / 2, longest),
        limits=(0, longest),
    )
    return BarChart(x, bars, colours, title=_title(contest), caption=_caption(contest), cases=cases)


def spread_chart(contest: Contest) -> SpreadChart | None:
    """Each launch over its case's median, on a logarithmic axis that the cases share."""
    cases = [outcome for outcome in _best_first(contest) if len(outcome.times) > 1]
    if not cases:
        return None
    series, clustered, widest = [], [], 1.0
    for row, outcome in enumerate(cases):
        assert outcome.seconds
        ratios = sorted(time / outcome.seconds.value for time in outcome.times.values())
        dots = [DataPoint(ratio, row) for ratio in selection.spread(ratios, MAX_DOTS)]
        series.append(DataSeries(dots, SeriesStyle(runtime_colour(outcome.case.runtime), "o")))
        if has_two_clusters(ratios):
            clustered.append(row)
        widest = max(widest, ratios[-1], 1 / ratios[0])
    reach = 1.25 if widest <= 1.25 else 2 ** math.ceil(math.log2(widest))
    ticks = {1 / reach: f"1/{reach:g}", 1: "median", reach: f"{reach:g}{wording.TIMES}"}
    return SpreadChart(
        NumberAxis(spell=ticks.__getitem__, ticks=list(ticks), limits=(1 / reach, reach)),
        RowAxis.of(_names(contest, cases)),
        series,
        title=_title(contest),
        caption=_caption(contest),
        cases=cases,
        clustered=clustered,
    )


def has_two_clusters(times: Collection[float]) -> bool:
    """Whether a gap parts the times into two groups, and is twice as wide as either of them.

    One stray launch is no group: each needs two launches, and a tenth of all.
    """
    logs = sorted(map(math.log, times))
    fewest = max(2, len(logs) // 10)
    for cut in range(fewest, len(logs) - fewest + 1):
        gap = logs[cut] - logs[cut - 1]
        widest = max(logs[cut - 1] - logs[0], logs[-1] - logs[cut])
        if gap >= max(math.log(CLUSTER_GAP), 2 * widest):
            return True
    return False


def _contest_map(contest: Contest, cell: Callable[[Standing], Cell]) -> MapChart:
    """Lay out stack by variant. Of several tunings the best stands for all."""
    outcomes = [standing.outcome for standing in contest.standings]
    names = wording.varying(outcomes)
    cells = {}
    for outcome in outcomes:
        status = outcome.case.status
        untimed = Cell("not timed" if status == "ok" else status, failed=status in FAILURES)
        cells[wording.variant_name(outcome), outcome.case.stack] = untimed
    for standing in selection.best_tuned(contest):
        outcome, made = standing.outcome, cell(standing)
        note = f"{made.note} {wording.tuning(outcome, names)}".strip()
        cells[wording.variant_name(outcome), outcome.case.stack] = replace(made, note=note)
    by_runtime = sorted({(outcome.case.runtime, outcome.case.stack) for outcome in outcomes})
    stacks = [stack for _, stack in by_runtime]
    return MapChart(
        ["Variant", *stacks],
        MapChart.grid(cells, stacks),
        title=_title(contest),
        caption=_caption(contest),
        cases=outcomes,
    )


def _best_first(contest: Contest) -> list[Outcome]:
    standings = selection.rows(contest)
    if contest.ranking:
        standings = sorted(standings, key=selection.time_of)
    return [standing.outcome for standing in standings]


def _names(contest: Contest, cases: Sequence[Outcome]) -> list[str]:
    varying = wording.varying(standing.outcome for standing in contest.timed)
    return [wording.contender(outcome, varying) for outcome in cases]


def _title(contest: Contest) -> str:
    return f"{contest.example.case.pattern}: {wording.brief_setting(contest.example)}"


def _caption(contest: Contest) -> str:
    return wording.marks_by_stack([standing.outcome for standing in contest.timed])
