"""Two runs side by side: what differs in their set-up, and which cases changed in time."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from statistics import median
from typing import Literal, NamedTuple

from pgasbench.analysis import statistics
from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.statistics import MIN_LAUNCHES, Estimate
from pgasbench.base.errors import Refused, require_known
from pgasbench.results.records import FAILURES, CaseKey
from pgasbench.results.setup import own_setup, shared_setup
from pgasbench.results.store import Gap, Run, gaps_of

RISK = 0.05
"""The chance of a wrong verdict on a whole comparison.

Any one case could raise a false alarm, so each gets an equal share of it (Bonferroni). A false pass
needs the case that is too slow to seem within the margin, however many others there are.
"""
DEFAULT_MARGIN = 0.1
"""Launches of one run share its drift, which no test within two runs can tell from a change."""

ChangeStatus = Literal[
    "failed",
    "slower",
    "cores moved",
    "disturbed",
    "undecided",
    "missing",
    "other set-up",
    "faster",
    "no clear change",
    "new",
]
FAILING: tuple[ChangeStatus, ...] = ("slower", "failed")
UNJUDGED: tuple[ChangeStatus, ...] = ("undecided", "cores moved", "disturbed", "other set-up")
Sides = tuple[Sequence[float], Sequence[float]]
MOVED_FACTOR = 2
"""Core latencies within this factor count as one placement."""
_STRAYING = 0.02
_STUDY_KEYS = ("seconds", "precision")


class SetupDifference(NamedTuple):
    name: str
    before: str
    after: str


@dataclass(frozen=True)
class Change:
    """One case in both runs. A side is None where that run lacks the case."""

    before: Outcome | None
    after: Outcome | None
    verdict: ChangeStatus
    ratio: Estimate | None = None
    """The time after over the time before: above 1 is slower. Its interval is for it alone."""
    times: Sides = ((), ())
    """Of the launches behind that ratio, before and after."""

    @property
    def left_out(self) -> int:
        """The launches that do not count, since their cores were nearer or further apart."""
        timed = len(_times(self.before)) + len(_times(self.after))
        return timed - sum(map(len, self.times)) if self.ratio else 0

    @property
    def medians(self) -> list[float | None]:
        """Each side's median: of the launches behind the ratio, or of all if there is none."""
        sides = self.times if self.ratio else (_times(self.before), _times(self.after))
        return [median(times) if times else None for times in sides]

    @property
    def strays(self) -> bool:
        """Whether the ratio visibly differs from that of the two medians."""
        before, after = self.medians
        if not (self.ratio and before and after):
            return False
        return abs(math.log(self.ratio.value * before / after)) > _STRAYING

    @property
    def example(self) -> Outcome:
        outcome = self.after or self.before
        assert outcome is not None
        return outcome


class CheckResult(Enum):
    """The answer of `compare --fail-if-slower`."""

    PASSED = auto()
    FAILED = auto()
    COULD_NOT_TELL = auto()


@dataclass(frozen=True)
class Changes:
    """All cases of two runs."""

    cases: tuple[Change, ...]
    margin: float
    gaps: tuple[Gap, ...] = ()
    """What either run lacks."""

    @property
    def compared(self) -> int:
        return sum(change.ratio is not None for change in self.cases)

    @property
    def only_simulated(self) -> bool:
        return bool(self.cases) and all(change.example.simulated for change in self.cases)

    def having(self, *verdicts: ChangeStatus) -> list[Change]:
        return [change for change in self.cases if change.verdict in verdicts]

    @property
    def result(self) -> CheckResult:
        """Finding nothing slower passes only if every case of the first run was judged."""
        if self.having(*FAILING):
            return CheckResult.FAILED
        if self.gaps or not self.compared or self.having(*UNJUDGED, "missing"):
            return CheckResult.COULD_NOT_TELL
        return CheckResult.PASSED

    @cached_property
    def launches_needed(self) -> int | None:
        """The launches a side that would decide the hardest undecided case."""

        def difficulty(change: Change) -> tuple[float, float]:
            noise, (factor, _) = statistics.scatter(*change.times), self._to_show(change)
            return statistics.overtaken(noise, noise, factor) / len(noise) ** 2, -factor

        if not (undecided := self.having("undecided")):
            return None
        hardest = max(undecided, key=difficulty)
        noise, least = statistics.scatter(*hardest.times), 1 + min(map(len, hardest.times))
        factor, risk = self._to_show(hardest)
        counted = statistics.launches_to_catch(noise, factor, risk, max(least, MIN_LAUNCHES))
        if counted is None:
            return None
        launches_per_counted = 1 + hardest.left_out / sum(map(len, hardest.times))
        return math.ceil(counted * launches_per_counted)

    def _to_show(self, change: Change) -> tuple[float, float]:
        """The factor between a case and the margin, and the risk at which that must be shown."""
        assert change.ratio is not None
        bound, value = 1 + self.margin, change.ratio.value
        if value > bound**2 or (value > bound and change.ratio.side() == "above"):
            return value / bound, RISK / self.compared
        # One that may be unchanged is taken to be so.
        return bound / (value if change.ratio.side() == "above" else min(value, 1)), RISK


def judge(alone: Estimate, among_all: Estimate, margin: float) -> ChangeStatus:
    """Judge a ratio by its own interval, and by the wider one that holds for all cases at once."""
    if among_all.side(1 + margin) == "above":
        return "slower"
    if among_all.side(1 / (1 + margin)) == "below":
        return "faster"
    is_within = alone.interval and alone.interval[1] <= 1 + margin
    return "no clear change" if is_within else "undecided"


def find_changes(
    before: Sequence[Run],
    after: Sequence[Run],
    margin: float = DEFAULT_MARGIN,
    renamed: Mapping[str, str] | None = None,
) -> Changes:
    """Compare the cases of equal name. `renamed` gives a stack's name after, by its name before."""
    renamed = renamed or {}
    require_known("stack", renamed, _stacks(before), "in the first run")
    require_known("stack", renamed.values(), _stacks(after), "in the second run")
    old = _by_name(gather(before), renamed)
    new = _by_name(gather(after), {name: name for name in renamed.values()})
    if not old.keys() & new.keys():
        if not renamed and _stacks(before) == _stacks(after):
            cause = "Their variants, rank counts, parameters or input files differ. To get some,"
        else:
            cause = (
                f"The first has the stacks {_listed(before)}, and the second {_listed(after)}. "
                "Match stacks with --pair OLD=NEW, or"
            )
        raise Refused(
            f"The runs have no case in common. {cause} repeat the first run's study with "
            "`pgasbench run DIR`."
        )
    pairs = [(old.get(name), new.get(name)) for name in old | new]
    risk = RISK / max(1, sum(bool(_times(one) and _times(other)) for one, other in pairs))
    known = set(map(_in_any_setup, old.values()))
    changes = []
    for one, other in pairs:
        if not one and other and other.times and _in_any_setup(other) in known:
            changes.append(Change(None, other, "other set-up"))
        elif change := _change(one, other, risk, margin):
            changes.append(change)
    return Changes(tuple(changes), margin, tuple(gaps_of([*before, *after])))


def setup_differences(
    before: Sequence[Run], after: Sequence[Run], renamed: Mapping[str, str] | None = None
) -> list[SetupDifference]:
    """What differs, with its value before and after. A stack on one side only has no details."""
    stacks = renamed or {name: name for name in _stacks(before) if name in _stacks(after)}
    old, new = _setup(before, stacks), _setup(after, {name: name for name in stacks.values()})
    rows = [SetupDifference(key, old.get(key, ""), new.get(key, "")) for key in old | new]
    return [row for row in rows if row.before != row.after]


def _change(old: Outcome | None, new: Outcome | None, risk: float, margin: float) -> Change | None:
    """Judge one case. None if it has a time in neither run, and did not fail."""
    if new and new.case.status in FAILURES:
        return Change(old, new, "failed")
    if old and new and old.times and new.times:
        return _timed_change(old, new, risk, margin)
    if _times(old):
        return Change(old, new, "missing")
    return Change(old, new, "new") if _times(new) else None


def _timed_change(old: Outcome, new: Outcome, risk: float, margin: float) -> Change:
    if old.simulated != new.simulated:
        raise Refused("One run is measured and the other simulated. Compare two of a kind.")
    times = _times(old), _times(new)
    if new.simulated:  # there is no noise, and the user's margin replaces the simulator's
        exact = median(times[1]) / median(times[0])
        certain = Estimate(exact, (exact, exact))
        return Change(old, new, judge(certain, certain, margin), Estimate(exact), times)
    if old.is_disturbed or new.is_disturbed:
        return Change(old, new, "disturbed", statistics.unpaired_ratio(*times, RISK), times)
    alike = _placed_alike(old, new)
    if alike is None:
        return Change(old, new, "cores moved", statistics.unpaired_ratio(*times, RISK), times)
    alone = statistics.unpaired_ratio(*alike, RISK)
    among_all = statistics.unpaired_ratio(*alike, risk)
    return Change(old, new, judge(alone, among_all, margin), alone, alike)


def _placed_alike(old: Outcome, new: Outcome) -> Sides | None:
    """The times of the launches whose cores were about as far apart, or None if the cores moved.

    A hypervisor moves them from launch to launch, or for minutes on end, which can both fake a
    change and hide one. The latencies alone pick the launches, so the intervals still hold.
    """
    sides, everything = (old, new), (_times(old), _times(new))
    places = {
        (side.worst.run.info.machine.cpu, frozenset(side.timed_samples[0].hosts)) for side in sides
    }
    if len(places) > 1:
        return everything
    launches = [
        sorted((sample.core_latency, median(sample.batches)) for sample in side.timed_samples)
        for side in sides
    ]

    def bands(least: float) -> list[range]:
        """Each side's launches with a latency from `least` up to MOVED_FACTOR times that."""
        nearest, furthest = (least, 0), (MOVED_FACTOR * least, math.inf)
        return [range(bisect_left(side, nearest), bisect_left(side, furthest)) for side in launches]

    latencies = sorted({latency for side in launches for latency, _ in side})
    fullest = max(map(bands, latencies), key=lambda both: math.prod(map(len, both)))
    if latencies[0] and min(map(len, fullest)) >= MIN_LAUNCHES:
        one, other = (
            [side[at][1] for at in band] for side, band in zip(launches, fullest, strict=True)
        )
        return one, other
    return None if cores_moved(*(side.metric("core_latency") for side in sides)) else everything


def cores_moved(latency: float, other: float) -> bool:
    """Whether two core latencies are those of different placements."""
    return latency > MOVED_FACTOR * other or other > MOVED_FACTOR * latency


def _in_any_setup(outcome: Outcome) -> CaseKey:
    return outcome.case.key_on(outcome.case.own_stack)


def _times(outcome: Outcome | None) -> list[float]:
    return list(outcome.times.values()) if outcome else []


def _by_name(outcomes: Sequence[Outcome], names: Mapping[str, str]) -> dict[CaseKey, Outcome]:
    """Index the cases. Given `names`, keep only those stacks, under their new names."""
    found = {}
    for outcome in outcomes:
        stack = names.get(outcome.case.stack) if names else outcome.case.stack
        if stack:
            found[outcome.case.key_on(stack)] = outcome
    return found


def _stacks(runs: Sequence[Run]) -> list[str]:
    return sorted({sample.stack for run in runs for sample in run.samples})


def _listed(runs: Sequence[Run]) -> str:
    return ", ".join(_stacks(runs)) or "(none)"


def _setup(runs: Sequence[Run], stacks: Mapping[str, str]) -> dict[str, str]:
    values: dict[str, set[str]] = {"stacks": set(_stacks(runs))}
    for run in runs:
        for key, value in _facts(run, stacks):
            values.setdefault(key, set()).add(str(value or ""))
    return {key: ", ".join(sorted(found - {""})) for key, found in values.items()}


def _facts(run: Run, stacks: Mapping[str, str]) -> Iterator[tuple[str, object]]:
    """The set-up, and the circumstances that may differ between runs which are pooled."""
    info = run.info
    yield from [("pgasbench", info.version), ("pgasbench commit", info.commit)]
    yield from shared_setup(info).items()
    yield from [("seed", str(info.seed)), *((key, info.study.get(key)) for key in _STUDY_KEYS)]
    yield "cores", info.machine.cores
    # The kernel's share of the memory changes by a few pages from boot to boot.
    yield "memory_bytes", round(info.machine.memory_bytes, -8)
    for sample in run.samples:
        yield "vectors", sample.vectors
        yield from (("hosts", host) for host in sample.hosts)
        yield from (("marks", mark) for mark in sample.marks)
    for stack in (stack for stack in info.stacks if stack.name in stacks):
        yield from ((f"{stacks[stack.name]}: {key}", x) for key, x in own_setup(stack).items())
