"""Choose what is worth a picture. A large study gets a spread of its settings, not all of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pgasbench.comparison import Contest, Standing, by_pattern
from pgasbench.outcomes import Outcome
from pgasbench.records import Value

MAX_OVERVIEW_PANELS = 4
MAX_PER_KIND = 4
MIN_SWEEP_POINTS = 3

Item = TypeVar("Item")


@dataclass(frozen=True)
class Sweep:
    """Cases of one pattern whose problems differ in one parameter, or in the ranks, at most."""

    along: str
    standings: tuple[Standing, ...]


def headline(contests: Sequence[Contest]) -> list[Contest]:
    """Return all ranked contests if they are few, or else each pattern's first on most ranks."""
    ranked = [contest for contest in contests if contest.fastest]
    if len(ranked) <= MAX_OVERVIEW_PANELS:
        return ranked
    return [
        max(group, key=lambda contest: contest.example.case.ranks)
        for group in by_pattern(ranked).values()
    ]


def with_core_latency(contests: Sequence[Contest]) -> dict[str, list[Standing]]:
    """Return by pattern the cases with several launches whose core latency was measured."""
    found = defaultdict(list)
    for standing in (each for contest in contests for each in contest.timed):
        if sum(sample.core_latency > 0 for sample in standing.outcome.timed_samples) > 1:
            found[standing.outcome.case.pattern].append(standing)
    return dict(found)


def best_tuned(contest: Contest) -> list[Standing]:
    """Return the fastest case of each variant and stack, in the contest's order."""
    groups = defaultdict(list)
    for standing in contest.timed:
        groups[standing.outcome.case.variant, standing.outcome.case.stack].append(standing)
    return [min(group, key=time_of) for group in groups.values()]


def time_of(standing: Standing) -> float:
    """Return a case's time per step, infinite if it has none."""
    seconds = standing.outcome.seconds
    return seconds.value if seconds else float("inf")


def spread(items: Sequence[Item]) -> list[Item]:
    """Return a few evenly spaced items, the first and the last among them."""
    if len(items) <= MAX_PER_KIND:
        return list(items)
    stride = (len(items) - 1) / (MAX_PER_KIND - 1)
    return [items[round(index * stride)] for index in range(MAX_PER_KIND)]


def sweeps(contests: Sequence[Contest]) -> Iterator[Sweep]:
    """Find the curves in one pattern's contests."""
    standings = [standing for contest in contests for standing in contest.timed]
    names = dict.fromkeys(name for each in standings for name in coordinates(each.outcome))
    for along in names:
        groups = defaultdict(list)
        for standing in standings:
            if along in coordinates(standing.outcome):
                groups[_held_fixed(standing.outcome, along)].append(standing)
        needed = 2 if along == "ranks" else MIN_SWEEP_POINTS
        long_enough = [
            Sweep(along, tuple(group))
            for group in groups.values()
            if len({coordinates(each.outcome)[along] for each in group}) >= needed
        ]
        yield from spread(long_enough)


def coordinates(outcome: Outcome) -> dict[str, Value]:
    """Return the values that a curve may run along: those that have an order."""
    values = {**outcome.chosen, "ranks": outcome.case.ranks}
    return {name: value for name, value in values.items() if outcome.kind_of(name) != "choice"}


def _held_fixed(outcome: Outcome, along: str) -> frozenset[tuple[str, Value | None]]:
    fixed: dict[str, Value | None] = {**outcome.setting, "ppn": outcome.case.ppn}
    if along != "ranks":
        fixed |= {"ranks": outcome.case.ranks, "nodes": outcome.nodes}
    return frozenset(item for item in fixed.items() if item[0] != along)
