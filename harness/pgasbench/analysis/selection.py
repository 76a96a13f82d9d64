"""Choose what is worth showing. A large study gets a spread of its settings, not all of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import TypeVar

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.curves import LAYOUT_AXES, curves
from pgasbench.analysis.outcomes import natural_order
from pgasbench.analysis.ranking import Contest, Standing, by_pattern

MAX_OVERVIEW_PANELS = 4
MAX_PER_KIND = 4
MIN_SWEEP_POINTS = 3
MAX_SWEEP_POINTS = 32
MAX_SCATTERED = 300
MAX_SWEEP_PICTURES = 8
MANY_CASES = 50_000
"""Beyond this, the cases themselves take so long that half as many sweeps are drawn."""
MAX_PANELS = 12
MAX_ROWS = 48

Item = TypeVar("Item")


@dataclass(frozen=True)
class Sweep:
    """Cases of one pattern whose problems differ in one parameter, or in their layout, at most."""

    along: str
    standings: tuple[Standing, ...]
    level: Standing | None = None
    """Along a tuning, the one baseline that all points share."""

    @cached_property
    def variants(self) -> dict[str, list[Standing]]:
        """The cases of each variant and tuning, by its name."""
        names = wording.varying(s.outcome for s in self.standings) - {self.along}
        return map_reduce(self.standings, lambda s: wording.variant(s.outcome, names))

    @property
    def panels(self) -> dict[str, list[Standing]]:
        """As many of those as a picture holds."""
        return dict(spread(list(self.variants.items()), MAX_PANELS))


def headline(contests: Sequence[Contest]) -> list[Contest]:
    """Return all ranked contests if they are few, or else each pattern's first on most ranks.

    Measured ones go before simulated ones, which would win by their ranks.
    """
    ranked = [contest for contest in contests if contest.ranking]
    if len(ranked) <= MAX_OVERVIEW_PANELS:
        return ranked
    return [
        max(group, key=lambda contest: (not contest.example.simulated, contest.example.case.ranks))
        for group in by_pattern(ranked).values()
    ]


def with_core_latency(contests: Sequence[Contest]) -> dict[str, list[Standing]]:
    """Return by pattern the cases with several launches whose core latency was measured."""
    found = defaultdict(list)
    measured = (contest for contest in contests if not contest.example.simulated)
    for standing in (s for contest in measured for s in contest.timed):
        if sum(sample.core_latency > 0 for sample in standing.outcome.timed_samples) > 1:
            found[standing.outcome.case.pattern].append(standing)
    return {pattern: spread(cases, MAX_SCATTERED) for pattern, cases in found.items()}


def best_tuned(contest: Contest) -> list[Standing]:
    """Return the best case of each variant and stack, in the contest's order.

    That is the contest's contender, or the fastest case where none may be ranked.
    """
    groups = map_reduce(contest.timed, lambda s: (s.outcome.case.variant, s.outcome.case.stack))
    return [
        min(group, key=lambda standing: (not standing.outcome.is_ranked, time_of(standing)))
        for group in groups.values()
    ]


def time_of(standing: Standing) -> float:
    """Return a case's time per step, infinite if it has none."""
    seconds = standing.outcome.seconds
    return seconds.value if seconds else float("inf")


def spread(items: Sequence[Item], most: int = MAX_PER_KIND) -> list[Item]:
    """Return a few evenly spaced items, the first and the last among them."""
    if len(items) <= most:
        return list(items)
    stride = (len(items) - 1) / (most - 1)
    return [items[round(index * stride)] for index in range(most)]


def rows(contest: Contest) -> list[Standing]:
    """Return the timed cases, or each variant and stack at its best if they are too many."""
    return contest.timed if len(contest.timed) <= MAX_ROWS else best_tuned(contest)


def in_turns(curves: Sequence[tuple[Sweep, str]], cases: int) -> list[tuple[Sweep, str]]:
    """Keep the first (sweep, metric) of every kind, then the second, while there is room."""
    kinds = defaultdict(list)
    for index, (sweep, metric) in enumerate(curves):
        example = sweep.standings[0].outcome
        kinds[example.case.pattern, sweep.along, metric, example.world].append(index)
    turns = [index for turn in zip_longest(*kinds.values()) for index in turn if index is not None]
    room = MAX_SWEEP_PICTURES if cases <= MANY_CASES else MAX_SWEEP_PICTURES // 2
    return [curves[index] for index in sorted(turns[:room])]


def sweeps(contests: Sequence[Contest], only: Sequence[str] = ()) -> Iterator[Sweep]:
    """Find the curves in one pattern's contests, or `only` those along some names."""
    timed = [contest for contest in contests if contest.timed]
    settings = dict.fromkeys(name for contest in timed for name in contest.example.setting)
    for along in only or [*settings, *LAYOUT_AXES]:
        for group in spread(series(timed, along, 2 if along in LAYOUT_AXES else MIN_SWEEP_POINTS)):
            points = spread(group, MAX_SWEEP_POINTS)
            yield Sweep(along, tuple(s for contest in points for s in contest.timed))
    if not only:
        yield from _tuning_sweeps(timed)


def _tuning_sweeps(contests: Sequence[Contest]) -> Iterator[Sweep]:
    """The curves within a contest, along a variant's own parameter or a variable."""
    found = defaultdict(list)
    for contest in contests:
        for name in dict.fromkeys(name for s in contest.timed for name in s.outcome.tuning):
            if sweep := _tuning_sweep(contest, name):
                found[name].append(sweep)
    for alike in found.values():
        yield from spread(alike)


def _tuning_sweep(contest: Contest, name: str) -> Sweep | None:
    cases = [standing for standing in contest.timed if name in standing.outcome.tuning]
    values = sorted({standing.outcome.tuning[name] for standing in cases}, key=natural_order)
    if len(values) < MIN_SWEEP_POINTS or cases[0].outcome.kind_of(name) == "choice":
        return None
    kept = set(spread(values, MAX_SWEEP_POINTS))
    points = [standing for standing in cases if standing.outcome.tuning[name] in kept]
    points.sort(key=lambda standing: standing.outcome.order_along(name))
    baseline = next((standing for standing in contest.ranking if standing.is_baseline), None)
    return Sweep(name, tuple(points), baseline)


def series(contests: Sequence[Contest], along: str, fewest: int) -> list[list[Contest]]:
    return curves(contests, along, fewest, lambda contest: contest.example)
