"""Two runs side by side: what differs in their set-up, and which cases changed in time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from pgasbench.analysis import statistics, wording
from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.statistics import MIN_LAUNCHES, MOST_LAUNCHES, Estimate
from pgasbench.base.errors import Refused, require_known
from pgasbench.results.records import BUSY_CPUS, COARSE_CLOCK, FAILURES, CaseKey
from pgasbench.results.setup import own_setup, shared_setup
from pgasbench.results.store import Run

RISK = 0.05
"""Of any false alarm in a whole comparison. Each case gets an equal share (Bonferroni)."""
DEFAULT_MARGIN = 0.1
"""Launches of one run share its drift, which no test within two runs can tell from a change."""

Verdict = Literal[
    "failed",
    "slower",
    "cores moved",
    "disturbed",
    "undecided",
    "missing",
    "faster",
    "no clear change",
    "new",
]
Sides = tuple[Sequence[float], Sequence[float]]
MOVED_FACTOR = 2
"""Core latencies within this factor count as one placement."""
_STRAYING = 0.02
_STUDY_KEYS = ("seconds", "precision")


@dataclass(frozen=True)
class Change:
    """One case in both runs. A side is None where that run lacks the case."""

    before: Outcome | None
    after: Outcome | None
    verdict: Verdict
    ratio: Estimate | None = None
    """The time after over the time before: above 1 is slower."""
    times: Sides = ((), ())
    """Of the launches behind that ratio, before and after."""

    @property
    def left_out(self) -> int:
        """The launches that do not count, since their cores were nearer or further apart."""
        timed = len(_times(self.before)) + len(_times(self.after))
        return timed - sum(map(len, self.times)) if self.ratio else 0

    @property
    def medians(self) -> list[float | None]:
        """Of those launches, or of all where there is no ratio."""
        sides = zip(self.times, (self.before, self.after), strict=True)
        return [
            median(times) if (times := counted or _times(side)) else None for counted, side in sides
        ]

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


@dataclass(frozen=True)
class Changes:
    """All cases, with intervals that hold together 95% of times."""

    cases: tuple[Change, ...]
    margin: float

    @property
    def compared(self) -> int:
        return sum(each.ratio is not None for each in self.cases)

    @property
    def only_simulated(self) -> bool:
        return bool(self.cases) and all(each.example.simulated for each in self.cases)

    def having(self, *verdicts: Verdict) -> list[Change]:
        return [each for each in self.cases if each.verdict in verdicts]

    def doubts(self) -> list[str]:
        """Why finding nothing slower does not mean that nothing is."""
        doubts = []
        if undecided := self.having("undecided"):
            factor, needed = gross_factor(self.margin), self.launches_needed()
            slowing = "A doubled time" if factor == 2 else f"A time {factor:.3g} times as long"
            fix = (
                f"Catching it would take about {needed} launches a side: "
                f"repeat both with `pgasbench run DIR --launches {needed}`."
                if needed
                else f"Even {MOST_LAUNCHES} launches would not catch it: use a quieter machine."
            )
            doubts.append(
                f"{slowing} could have gone unnoticed in {len(undecided)} of "
                f"{wording.plural(self.compared, 'comparison')}. {fix}"
            )
        if moved := self.having("cores moved"):
            doubts.append(
                f"In {wording.plural(len(moved), 'case')} the latency between the ranks' cores "
                "differs more than twofold, so the runs measured different placements. Check the "
                "binding; on a virtual machine, repeat both runs."
            )
        if disturbed := self.having("disturbed"):
            doubts.append(
                f"In {wording.plural(len(disturbed), 'case')} a run is marked `{BUSY_CPUS}` or "
                f"`{COARSE_CLOCK}`, so its times are not the runtime's. Remove the cause, and "
                "repeat that run."
            )
        if missing := self.having("missing"):
            doubts.append(
                f"B has no time for {wording.plural(len(missing), 'case')} of A. "
                "Resume B if it was stopped, or repeat A's study with `pgasbench run DIR`."
            )
        elif not self.compared:
            doubts.append("No case has a time in both runs. Repeat them without --check-only.")
        return doubts

    def launches_needed(self) -> int | None:
        """The launches a side that would catch the gross slowing in the noisiest undecided case."""
        factor = gross_factor(self.margin) / (1 + self.margin)
        undecided = self.having("undecided")
        sides = [each.times for each in undecided]
        noise = max(
            (statistics.scatter(*pair) for pair in sides),
            key=lambda noise: statistics.overtaken(noise, noise, factor) / len(noise) ** 2,
        )
        least = 1 + min(len(side) for pair in sides for side in pair)
        counted = statistics.launches_to_catch(noise, factor, RISK / self.compared, least)
        made = max(1 + each.left_out / sum(map(len, each.times)) for each in undecided)
        return counted and math.ceil(counted * made)


def gross_factor(margin: float) -> float:
    """The slowing that must not go unnoticed: a doubled time, unless the margin is near that."""
    return max(2, (1 + margin) ** 2)


def judge(ratio: Estimate, margin: float) -> Verdict:
    """A change must clear the margin. A case passes only if a gross slowing is ruled out."""
    if ratio.side(1 + margin) == "above":
        return "slower"
    if ratio.side(1 / (1 + margin)) == "below":
        return "faster"
    return "no clear change" if ratio.side(gross_factor(margin)) == "below" else "undecided"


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
        raise Refused(
            f"The runs have no case in common. The first has the stacks {_listed(before)}, and the "
            f"second {_listed(after)}. Match stacks with --pair OLD=NEW, or repeat the first run's "
            "study with `pgasbench run DIR`."
        )
    pairs = [(old.get(name), new.get(name)) for name in old | new]
    risk = RISK / max(1, sum(bool(_times(one) and _times(other)) for one, other in pairs))
    changes = (_change(one, other, risk, margin) for one, other in pairs)
    return Changes(tuple(filter(None, changes)), margin)


def setup_differences(
    before: Sequence[Run], after: Sequence[Run], renamed: Mapping[str, str] | None = None
) -> list[tuple[str, str, str]]:
    """What differs, with its value before and after. A stack on one side only has no details."""
    stacks = renamed or {name: name for name in _stacks(before) if name in _stacks(after)}
    old, new = _setup(before, stacks), _setup(after, {name: name for name in stacks.values()})
    rows = [(key, old.get(key, ""), new.get(key, "")) for key in old | new]
    return [row for row in rows if row[1] != row[2]]


def _change(old: Outcome | None, new: Outcome | None, risk: float, margin: float) -> Change | None:
    if new and new.case.status in FAILURES:
        return Change(old, new, "failed")
    before, after = _times(old), _times(new)
    if old and new and before and after:
        if old.simulated != new.simulated:
            raise Refused("One run is measured and the other simulated. Compare two of a kind.")
        if new.simulated:  # there is no noise, and the user's margin replaces the simulator's
            exact = median(after) / median(before)
            verdict = judge(Estimate(exact, (exact, exact)), margin)
            return Change(old, new, verdict, Estimate(exact), (before, after))
        if {BUSY_CPUS, COARSE_CLOCK} & {*old.marks, *new.marks}:
            ratio = statistics.unpaired_ratio(before, after, risk)
            return Change(old, new, "disturbed", ratio, (before, after))
        alike = _placed_alike(old, new)
        times = alike or (before, after)
        ratio = statistics.unpaired_ratio(*times, risk)
        return Change(old, new, judge(ratio, margin) if alike else "cores moved", ratio, times)
    return Change(old, new, "missing" if before else "new") if before or after else None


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
        [(each.core_latency, median(each.batches)) for each in side.timed_samples] for side in sides
    ]

    def within(least: float) -> Sides:
        one, other = (
            [time for latency, time in side if least <= latency <= MOVED_FACTOR * least]
            for side in launches
        )
        return one, other

    latencies = sorted({latency for side in launches for latency, _ in side})
    fullest = max(map(within, latencies), key=lambda band: len(band[0]) * len(band[1]))
    if latencies[0] and min(map(len, fullest)) >= MIN_LAUNCHES:
        return fullest
    return None if cores_moved(*(side.metric("core_latency") for side in sides)) else everything


def cores_moved(latency: float, other: float) -> bool:
    """Whether two core latencies are those of different placements."""
    return latency > MOVED_FACTOR * other or other > MOVED_FACTOR * latency


def _times(outcome: Outcome | None) -> list[float]:
    return list(outcome.times.values()) if outcome else []


def _by_name(outcomes: Sequence[Outcome], only: Mapping[str, str]) -> dict[CaseKey, Outcome]:
    named = ((only.get(each.case.stack) if only else each.case.stack, each) for each in outcomes)
    return {each.case.key_on(stack): each for stack, each in named if stack}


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
