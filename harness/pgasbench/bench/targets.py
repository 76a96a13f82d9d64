"""The project's targets, and the ratios that one bench gives for them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import Estimate, paired_speedup
from pgasbench.bench import osu, peers, workload
from pgasbench.bench.foreign import PeerSample
from pgasbench.bench.memory import Footprint
from pgasbench.bench.workload import Problem
from pgasbench.results.records import PatternInfo


@dataclass(frozen=True)
class Target:
    """The range that a ratio should lie in."""

    low: float = 0
    high: float = math.inf

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"at least {self.low:g}"
        return f"{self.low:g} to {self.high:g}" if self.low else f"at most {self.high:g}"

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


OSU_RATE = Target(low=0.95)
OSU_LATENCY = Target(0.85, 1.15)
SUSPICIOUS_LEAD = 1.15
"""Doing what OSU does this much faster suggests that the two do not do the same."""
IN_PROPORTION = Target(high=12.5)
AS_PLANNED = Target(0.8, 1.2)
OVER_DATA = {("shift", "atomic"): Target(high=1.7), ("transpose", "direct"): Target(high=1.15)}


@dataclass(frozen=True)
class Row:
    """A ratio beside its target. Without a ratio, `note` says why."""

    case: str
    baseline: str
    ratio: Estimate | None
    target: Target | None
    note: str = ""
    headline: bool = False
    """Whether the manual's page shows it."""

    @property
    def verdict(self) -> str:
        """By the ratio itself, with a warning where its interval reaches the other side."""
        if self.ratio is None or self.target is None:
            return self.note
        met = self.target.holds(self.ratio.value)
        clear = "unclear" not in map(self.ratio.side, (self.target.low, self.target.high))
        words = ["met" if met else "missed", "" if clear else "within the noise", self.note]
        return ", ".join(filter(None, words))


@dataclass(frozen=True)
class Side:
    """One side of a ratio: its time in each round, or why it has none."""

    name: str
    times: Mapping[int, float]
    lack: str = ""

    def __str__(self) -> str:
        time = f": {wording.duration(median(self.times.values()))}" if self.times else ""
        return self.name + time


@dataclass(frozen=True)
class Evidence:
    """All that a bench measured."""

    outcomes: Sequence[Outcome]
    samples: Sequence[PeerSample]
    absent: Sequence[peers.Absent]

    def ours(self, problem: Problem, variant: str = "", stack: str = "") -> Side:
        """The fastest case of a problem, among those of the variant and stack if they are named."""
        title = f"`{problem.pattern}` `{problem}`"
        sides = []
        for outcome in self.outcomes:
            case = outcome.case
            if problem.covers(case) and variant in ("", case.variant) and stack in ("", case.stack):
                layout = "" if "layout" in problem.setting else case.parameters.get("layout")
                name = wording.variant_name(outcome) + (f" with {layout}" if layout else "")
                times = {turn: seconds for (_, turn), seconds in outcome.times.items()}
                lack = f"{case.status}: {case.reason}"
                sides.append(Side(f"{title}, {name} on {case.stack}", times, lack))
        return _fastest(sides, Side(f"{title} {variant}".strip(), {}, "no stack in use has it"))

    def peer(self, name: str, title: str, stack: str = "") -> Side:
        """A peer on the named stack, or on its fastest. As with ours, one failure voids it."""
        own = [each for each in self.samples if each.peer == name and stack in ("", each.stack)]
        sides = []
        for place in sorted({each.stack for each in own}):
            launches = [each for each in own if each.stack == place]
            faults = [f"failed: {each.reason}" for each in launches if each.seconds is None]
            times = {each.round: each.seconds for each in launches if each.seconds and not faults}
            sides.append(Side(f"{title} on {place}", times, "".join(faults[:1])))
        reason = next((each.reason for each in self.absent if each.peer == name), "it did not run")
        return _fastest(sides, Side(title, {}, f"absent: {reason}"))

    def stacks_of(self, runtime: str) -> list[str]:
        return sorted({each.case.stack for each in self.outcomes if each.case.runtime == runtime})


def _fastest(sides: Sequence[Side], otherwise: Side) -> Side:
    return min(sides, key=lambda side: median(side.times.values() or [math.inf]), default=otherwise)


def _row(ours: Side, theirs: Side, target: Target | None, *, as_time: bool = False) -> Row:
    """Our speed over theirs, or with `as_time` our time over theirs."""
    ratio = paired_speedup(ours.times, theirs.times)
    if ratio is None:
        return Row(str(ours), str(theirs), None, target, (theirs if ours.times else ours).lack)
    note = f"above {SUSPICIOUS_LEAD}" * (target is OSU_RATE and ratio.value > SUSPICIOUS_LEAD)
    return Row(str(ours), str(theirs), ratio.inverted() if as_time else ratio, target, note)


def _headline(row: Row, is_one: bool = True) -> Row:
    return replace(row, headline=is_one)


def speed_rows(found: Evidence) -> Iterator[Row]:
    """Our speed over the baseline's."""
    for each in osu.COUNTERPARTS:
        is_rate = each.problem is not workload.LATENCY
        for stack in found.stacks_of(each.runtime):
            ours = found.ours(each.problem, each.variant, stack)
            theirs = found.peer(each.name, f"`{each.command}`", stack)
            row = _row(ours, theirs, OSU_RATE if is_rate else OSU_LATENCY)
            yield _headline(row, is_rate and each.variant == "two-sided")

    best, fftw = found.ours(workload.TRANSPOSE), found.peer("fftw", "FFTW")
    yield _headline(_row(best, fftw, Target(low=4)))
    for stack in found.stacks_of("mpi"):
        yield _row(found.ours(workload.TRANSPOSE, "alltoallv", stack), fftw, Target(low=1.3))
    for model in peers.PRK_MODELS:
        yield _row(best, found.peer(peers.prk_name(model), f"PRK {model}"), None)

    listing = "the paper's listing"
    yield _headline(_row(found.ours(workload.SHIFT), found.peer("shift", listing), Target(low=2.5)))
    for stack in found.stacks_of("mpi"):
        ours = found.ours(workload.SHIFT_AS_PRINTED, "single-stage", stack)
        yield _row(ours, found.peer("shift", listing, stack), Target(low=1))

    halo = found.ours(workload.HALO), found.ours(workload.HALO, "two-sided")
    yield _headline(_row(*halo, Target(low=2.5)))

    agp, *buffered = (found.peer(peers.bale_name(m), f"bale's {m}") for m in peers.BALE_MODELS)
    rivals = (agp, Target(low=0.95)), (_fastest([*buffered, agp], agp), Target(low=1.2))
    for variant, (rival, target) in zip(workload.UPDATES_VARIANTS, rivals, strict=True):
        ours = found.ours(workload.UPDATES, variant)  # which run only where bale does
        yield _headline(
            _row(ours if rival.times else replace(ours, lack=rival.lack), rival, target)
        )


def time_rows(found: Evidence) -> Iterator[Row]:
    """Our time over the baseline's."""
    copy = found.peer("copy", "a copy of its bytes")
    yield _headline(_row(found.ours(workload.TRANSPOSE), copy, Target(high=1.25), as_time=True))
    for variant, small, large in workload.GROWTH:
        stack = next((each.case.stack for each in found.outcomes if large.covers(each.case)), "")
        sides = (found.ours(problem, variant, stack) for problem in (large, small))
        yield _row(next(sides), next(sides), IN_PROPORTION, as_time=True)


def memory_rows(footprints: Sequence[Footprint], patterns: Sequence[PatternInfo]) -> Iterator[Row]:
    """A launch's memory over the data's, over a tenth of the problem's and over the plan's."""
    own = {(p.name, v.name) for p in patterns for v in p.variants if p.is_own(v)}

    def row(of: Footprint, problem: Problem, title: str, size: int, target: Target) -> Row:
        case = of.case
        dagger = wording.DAGGER * ((case.pattern, case.variant) in own)
        name = f"`{case.pattern}` `{problem}`, {case.variant}{dagger} on {of.stack}"
        if of.reason or size <= 0:
            return Row(name, title, None, target, of.reason or "the baseline was not measured")
        ours, theirs = f"{name}: {of.net_bytes / 1e6:,.0f} MB", f"{title}: {size / 1e6:,.0f} MB"
        return Row(ours, theirs, Estimate(of.net_bytes / size), target)

    papers = [(each, p) for p in workload.PAPERS for each in footprints if p.covers(each.case)]
    for each, problem in papers:
        if target := OVER_DATA.get((each.case.pattern, each.case.variant)):
            yield _headline(row(each, problem, "the data", workload.data_bytes(each.case), target))
    for variant, small, large in workload.GROWTH:
        same = [each for each in footprints if each.case.variant == variant]
        tenth = sum(each.net_bytes for each in same if small.covers(each.case) and not each.reason)
        for each in (each for each in same if large.covers(each.case)):
            yield row(each, large, f"`{small}`", tenth, IN_PROPORTION)
    for each, problem in papers:
        yield row(each, problem, "`plan`", each.case.ranks * each.case.memory_bytes, AS_PLANNED)
