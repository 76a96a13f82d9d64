"""A series of runs: each case's time in each, and what changed from one to the next."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.regression import (
    Change,
    SetupDifference,
    cores_moved,
    find_changes,
    setup_differences,
)
from pgasbench.analysis.wording import duration
from pgasbench.base.errors import Refused
from pgasbench.results import submission
from pgasbench.results.store import Run


@dataclass(frozen=True)
class TrendPoint:
    """One run, or several pooled ones, and how it differs from the previous point."""

    runs: Sequence[Run]
    outcomes: Sequence[Outcome]
    setup: Sequence[SetupDifference]
    changes: Sequence[Change]
    """Empty for the first point, and where two have no case in common."""
    since_first: Sequence[Change] = ()
    """The changes since the first point, which show a slow drift. Empty for the first two."""

    @property
    def name(self) -> str:
        """Its label, or else its folder's name."""
        return self.runs[0].info.label or submission.whole_of(self.runs[0]).name

    @property
    def started(self) -> str:
        return min(run.info.started for run in self.runs)


def follow(history: Sequence[Sequence[Run]]) -> Iterator[TrendPoint]:
    if len(history) < 2:
        raise Refused("A trend needs two runs or more, or with --by label two labels. Name more.")
    yield TrendPoint(history[0], gather(history[0]), (), ())
    for before, after in pairwise(history):
        setup = [*setup_differences(before, after), *_moved_cores(before, after)]
        since_first = () if before is history[0] else _changes(history[0], after)
        yield TrendPoint(after, gather(after), setup, _changes(before, after), since_first)


def _changes(before: Sequence[Run], after: Sequence[Run]) -> Sequence[Change]:
    with suppress(Refused):  # runs with no case in common still have their place in the trend
        return find_changes(before, after).cases
    return ()


def _moved_cores(before: Sequence[Run], after: Sequence[Run]) -> Iterator[SetupDifference]:
    """A virtual machine's placement is set-up too: it changes the times in the pictures."""
    old, new = _core_latency(before), _core_latency(after)
    if old and new and cores_moved(old, new):
        yield SetupDifference("core latency", duration(old), duration(new))


def _core_latency(runs: Sequence[Run]) -> float | None:
    measured = [s.core_latency for run in runs for s in run.samples if s.core_latency]
    return median(measured) if measured else None


def by_case(points: Sequence[TrendPoint]) -> list[dict[int, Outcome]]:
    """Return for each case its outcomes, by the numbers of the points that have it."""
    found: dict[object, dict[int, Outcome]] = {}
    for number, point in enumerate(points):
        for outcome in point.outcomes:
            found.setdefault((outcome.case.key, outcome.world), {})[number] = outcome
    return list(found.values())
