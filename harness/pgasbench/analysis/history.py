"""A row of runs: each case's time in each, and what changed from one to the next."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.regression import Change, cores_moved, find_changes, setup_differences
from pgasbench.analysis.wording import duration
from pgasbench.base.errors import Refused
from pgasbench.results import submission
from pgasbench.results.store import Run


@dataclass(frozen=True)
class Point:
    """One run, or several that count as one, beside the point before it."""

    runs: Sequence[Run]
    outcomes: Sequence[Outcome]
    setup: Sequence[tuple[str, str, str]]
    """What differs, with its value before and now."""
    changes: Sequence[Change]
    """Empty for the first point, and where two have no case in common."""
    since_first: Sequence[Change] = ()
    """From the third point on. Small steps add up."""

    @property
    def name(self) -> str:
        """Its label, or else its folder's name."""
        return self.runs[0].info.label or submission.whole_of(self.runs[0]).name

    @property
    def started(self) -> str:
        return min(run.info.started for run in self.runs)


def follow(history: Sequence[Sequence[Run]]) -> Iterator[Point]:
    if len(history) < 2:
        raise Refused("A trend needs two runs or more, or with --by label two labels. Name more.")
    yield Point(history[0], gather(history[0]), (), ())
    for before, after in pairwise(history):
        setup = [*setup_differences(before, after), *_moved_cores(before, after)]
        since_first = () if before is history[0] else _changes(history[0], after)
        yield Point(after, gather(after), setup, _changes(before, after), since_first)


def _changes(before: Sequence[Run], after: Sequence[Run]) -> Sequence[Change]:
    with suppress(Refused):  # runs with no case in common still have their place in the row
        return find_changes(before, after).cases
    return ()


def _moved_cores(*sides: Sequence[Run]) -> Iterator[tuple[str, str, str]]:
    """A virtual machine's placement is set-up too: it changes the times in the pictures."""
    measured = (
        [s.core_latency for run in side for s in run.samples if s.core_latency] for side in sides
    )
    before, after = (median(each or [0]) for each in measured)
    if before and after and cores_moved(before, after):
        yield "core latency", duration(before), duration(after)


def by_case(points: Sequence[Point]) -> list[dict[int, Outcome]]:
    """Return for each case its outcomes, by the numbers of the points that have it."""
    found: dict[object, dict[int, Outcome]] = {}
    for number, point in enumerate(points):
        for each in point.outcomes:
            found.setdefault((each.case.key, each.world), {})[number] = each
    return list(found.values())
