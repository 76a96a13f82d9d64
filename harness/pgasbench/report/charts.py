"""The page's maps, bars and strips, as data. The template sets them in HTML, which fits a phone."""

import math
from collections import defaultdict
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
from pgasbench.plots.style import OTHER_COLOUR, RUNTIME_COLOURS, phase_colours
from pgasbench.results.records import Sample
from pgasbench.results.store import Run

MAX_DOTS = 60
MAX_COLUMNS = 12
MAX_SPAN = 4
"""A chart of phases reaches this many times its middle case, or slow ones would hide the rest."""
CLUSTER_GAP = 1.25
"""Two clusters are at least this factor apart."""


@dataclass(frozen=True)
class Cell:
    """A number in a map. Its shade runs from -1 (bad) over 0 (plain) to 1 (good)."""

    text: str
    note: str = ""
    order: float | None = None
    shade: float = 0
    best: bool = False


@dataclass(frozen=True)
class Map:
    """A table of cells, whose rows are named in the first column."""

    title: str
    caption: str
    columns: list[str]
    rows: dict[str, list[Cell]]
    cases: Sequence[Outcome] = ()
    """Whose variants are to be explained beside it."""


@dataclass(frozen=True)
class Part:
    """A phase's bar, whose width is a share of the chart's axis."""

    name: str
    width: float
    time: str
    interval: str


@dataclass(frozen=True)
class Line:
    """One case in a chart: its phases, or its launches from 0 to 1."""

    name: str
    colour: str
    seconds: float
    parts: Sequence[Part] = ()
    dots: Sequence[float] = ()
    note: str = ""


@dataclass(frozen=True)
class Chart:
    """The cases of one contest, with the colours of their phases or the ends of their axis."""

    title: str
    caption: str
    lines: list[Line]
    colours: dict[str, str]
    ticks: Sequence[str]
    cases: Sequence[Outcome]


def shown(contests: Sequence[Contest]) -> list[Contest]:
    """Return a spread of each pattern's timed contests."""
    groups = by_pattern(contest for contest in contests if contest.timed).values()
    return [
        contest
        for group in groups
        for simulated in (False, True)
        for contest in selection.spread([c for c in group if c.example.simulated == simulated])
    ]


def ratio_map(contest: Contest) -> Map:
    """Each variant and stack against the baseline; without one, or unranked, by its time."""

    def cell(standing: Standing) -> Cell:
        speedup, best = standing.speedup, standing is contest.fastest
        if speedup is None:
            seconds = selection.time_of(standing)
            note = standing.outcome.caveat
            return Cell(wording.duration(seconds), note, None if ratios else seconds, best=best)
        clear = speedup.verdict() in ("faster", "slower")
        note = wording.bounds(speedup).strip("()")
        shade = _shade(speedup.value, 10) if clear else 0
        note = "baseline" if standing.is_baseline else note
        return Cell(wording.ratio(speedup), note, speedup.value, shade, best)

    ratios = any(each.speedup for each in contest.timed)
    return _map(contest, cell)


def floor_map(contest: Contest) -> Map | None:
    """Each variant and stack's communication over the time to copy its bytes."""

    def cell(standing: Standing) -> Cell:
        times = standing.outcome.times_floor
        if times is None:
            return Cell("no floor")
        note = wording.bounds(times).strip("()")
        return Cell(wording.ratio(times), note, times.value, -max(0, _shade(times.value, 1000)))

    return _map(contest, cell) if any(each.outcome.times_floor for each in contest.timed) else None


def efficiency_maps(contests: Sequence[Contest]) -> Iterator[Map]:
    """For each curve along which ranks are added, the efficiency of every variant and stack."""
    for group in by_pattern(contests).values():
        for sweep in selection.sweeps(group, only=GROWING):
            outcomes = [each.outcome for each in sweep.standings]
            if outcomes[0].pattern.ranked:
                yield _efficiency_map(outcomes, sweep.along)


def _efficiency_map(outcomes: Sequence[Outcome], along: str) -> Map:
    found, names = efficiencies(outcomes), wording.varying(outcomes)
    axes = [along, *({"nodes"} & names)]
    places = [", ".join(wording.place_on(each, axis) for axis in axes) for each in outcomes]
    cells: dict[str, dict[str, Cell]] = defaultdict(dict)
    for each, place in zip(outcomes, places, strict=True):
        time = wording.duration(each.seconds.value) if each.seconds else ""
        if efficiency := found.get(id(each)):
            value = efficiency.value
            cell = Cell(f"{value:.0%}", time, value, _shade(value, 10))
        else:
            cell = Cell(each.caveat or wording.DASH, time)
        cells[wording.contender(each, names)][place] = cell
    columns = selection.spread(list(dict.fromkeys(places)), MAX_COLUMNS)
    rows = selection.spread(list(cells), selection.MAX_ROWS)
    example = outcomes[0]
    kind = "strong" if is_strong(outcomes) else "weak"
    return Map(
        f"{example.case.pattern}, {kind} scaling",
        _caption(wording.held_fixed(outcomes, along), outcomes),
        ["Variant and stack", *columns],
        {row: [cells[row].get(column, Cell("")) for column in columns] for row in rows},
        outcomes,
    )


def curve_maps(sweep: selection.Sweep) -> Iterator[Map]:
    """The values of a picture's curves: a table for each of its panels."""
    for name, panel in sweep.panels.items():
        cells = {}
        for each in (standing.outcome for standing in panel):
            if each.seconds and each.rate:
                rate = f"{wording.count(each.rate.value)} {each.unit}"
                note = "; ".join(filter(None, [wording.durations(each.seconds), rate]))
                cell = Cell(wording.duration(each.seconds.value), note, each.seconds.value)
                cells[wording.place_on(each, sweep.along), each.case.stack] = cell
        yield _grid(name, "Time per step, its interval, and the rate", sweep.along, cells)


def primitive_maps(runs: Sequence[Run]) -> list[Map]:
    """What single operations cost on each stack, for each layout and setting of the variables."""

    def place(sample: Sample) -> str:
        ranks, nodes = sample.layout
        layout = f"{plural(ranks, 'rank')} on {plural(nodes, 'node')}"
        return ", ".join(
            [
                layout,
                *(
                    f"{name}={x if x != '' else wording.UNSET}"
                    for name, x in sample.variables.items()
                ),
            ]
        )

    def row_and_column(sample: Sample) -> tuple[str, str]:
        name = primitives.PRIMITIVES[sample.variant].noun
        return name + ", while the target computes" * primitives.is_busy(sample), sample.stack

    def cell(samples: Sequence[Sample]) -> Cell:
        if not (costs := sorted(filter(None, map(primitives.cost, samples)))):
            return Cell(samples[0].status)
        ends = wording.durations(Estimate(0, (costs[0], costs[-1]))) if costs[1:] else ""
        return Cell(wording.duration(median(costs)), ends, median(costs))

    known = (s for run in runs for s in run.primitives if s.variant in primitives.PRIMITIVES)
    return [
        _grid(title, "", "Operation", map_reduce(samples, row_and_column, reducefunc=cell))
        for title, samples in map_reduce(known, place).items()
    ]


def _grid(title: str, caption: str, corner: str, cells: Mapping[tuple[str, str], Cell]) -> Map:
    columns = sorted({column for _, column in cells})
    rows = {row: [cells.get((row, column), Cell("")) for column in columns] for row, _ in cells}
    return Map(title, caption, [corner, *columns], rows)


def phase_chart(contest: Contest) -> Chart | None:
    """Each case's phases, on an axis of time that the cases share."""
    outcomes, names = _best_first(contest)
    cases = [(each, each.phases) for each in outcomes if each.phases]
    colours = phase_colours(dict.fromkeys(name for _, phases in cases for name in phases))
    if len(colours) < 2:
        return None
    times = [sum(each.value for each in phases.values()) for _, phases in cases]
    longest = min(max(times), MAX_SPAN * median(times))
    lines = []
    for (outcome, phases), time in zip(cases, times, strict=True):
        parts = [
            Part(
                name, x.value / max(time, longest), wording.duration(x.value), wording.durations(x)
            )
            for name in colours
            if (x := phases.get(name))
        ]
        note = "not to scale" if time > longest else ""
        lines.append(Line(*_line_start(outcome, names), parts=parts, note=note))
    ticks = ["0", wording.duration(longest / 2), wording.duration(longest)]
    return Chart(*_heading(contest), lines, colours, ticks, outcomes)


def spread_chart(contest: Contest) -> Chart | None:
    """Each launch over its case's median, on a logarithmic axis that the cases share."""
    outcomes, names = _best_first(contest)
    cases = [
        (each, sorted(time / each.seconds.value for time in each.times.values()))
        for each in outcomes
        if each.seconds and len(each.times) > 1
    ]
    if not cases:
        return None
    widest = max(max(ratios[-1], 1 / ratios[0]) for _, ratios in cases)
    reach = 1.25 if widest <= 1.25 else 2 ** math.ceil(math.log2(widest))
    lines = []
    for outcome, ratios in cases:
        dots = [0.5 + math.log(each, reach) / 2 for each in selection.spread(ratios, MAX_DOTS)]
        note = "two clusters" if has_two_clusters(ratios) else ""
        lines.append(Line(*_line_start(outcome, names), dots=dots, note=note))
    ticks = [f"1/{reach:g}", "median", f"{reach:g}{wording.TIMES}"]
    return Chart(*_heading(contest), lines, {}, ticks, outcomes)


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


def _map(contest: Contest, cell: Callable[[Standing], Cell]) -> Map:
    """Lay out stack by variant. Of several tunings the best stands for all."""
    names = wording.varying(each.outcome for each in contest.standings)
    cells = {}
    for outcome in (each.outcome for each in contest.standings):
        status = outcome.case.status
        key = wording.variant_name(outcome), outcome.case.stack
        cells[key] = Cell("not timed" if status == "ok" else status)
    for standing in selection.best_tuned(contest):
        outcome, made = standing.outcome, cell(standing)
        note = f"{made.note} {wording.tuning(outcome, names)}".strip()
        cells[wording.variant_name(outcome), outcome.case.stack] = replace(made, note=note)
    cases = (each.outcome.case for each in contest.standings)
    stacks = [stack for _, stack in sorted({(case.runtime, case.stack) for case in cases})]
    rows = {name: [cells.get((name, stack), Cell("")) for stack in stacks] for name, _ in cells}
    return Map(
        *_heading(contest), ["Variant", *stacks], rows, [e.outcome for e in contest.standings]
    )


def _best_first(contest: Contest) -> tuple[list[Outcome], set[str]]:
    standings = selection.rows(contest)
    if contest.fastest:
        standings = sorted(standings, key=selection.time_of)
    names = wording.varying(each.outcome for each in contest.timed)
    return [each.outcome for each in standings], names


def _line_start(outcome: Outcome, names: Collection[str]) -> tuple[str, str, float]:
    colour = RUNTIME_COLOURS.get(outcome.case.runtime, OTHER_COLOUR)
    seconds = outcome.seconds.value if outcome.seconds else math.nan
    return wording.contender(outcome, names), colour, seconds


def _heading(contest: Contest) -> tuple[str, str]:
    example = contest.example
    title = f"{example.case.pattern}: {wording.brief_setting(example)}"
    return title, _caption("", [each.outcome for each in contest.timed])


def _caption(start: str, outcomes: Sequence[Outcome]) -> str:
    return "; ".join(filter(None, [start, wording.marks_by_stack(outcomes)]))


def _shade(ratio: float, darkest: float) -> float:
    return max(-1, min(1, math.log(ratio, darkest)))
