"""The project's targets, and the ratios that one bench gives for them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pgasbench.analysis import wording
from pgasbench.analysis.statistics import Estimate, paired_speedup
from pgasbench.bench import osu, peers, workload
from pgasbench.bench.measurements import Measurements, Missing, MissingKind, Side, fastest
from pgasbench.bench.memory import Footprint
from pgasbench.bench.workload import BenchProblem
from pgasbench.results.records import PatternInfo

Evidence = Measurements  # until tools/gallery.py has moved


@dataclass(frozen=True)
class Target:
    """The range that a ratio should lie in."""

    low: float = 0
    high: float = math.inf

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
class BenchRow:
    """A ratio between our side and a baseline, beside its target."""

    ours: Side
    baseline: Side
    ratio: Estimate | None
    target: Target | None
    is_headline: bool = False
    """Whether `--update` writes it into a page."""

    @property
    def missing(self) -> Missing | None:
        """Why there is no ratio."""
        return self.ours.missing or self.baseline.missing

    @property
    def is_met(self) -> bool | None:
        """Whether the ratio's value is on target. None without a ratio or a target."""
        if self.ratio is None or self.target is None:
            return None
        return self.target.holds(self.ratio.value)

    @property
    def is_within_noise(self) -> bool:
        """Whether the ratio's interval crosses an end of the target."""
        if self.ratio is None or self.target is None:
            return False
        return "unclear" in (self.ratio.side(self.target.low), self.ratio.side(self.target.high))

    @property
    def is_suspicious(self) -> bool:
        if self.ratio is None or self.target is not OSU_RATE:
            return False
        return self.ratio.value > SUSPICIOUS_LEAD


def speed_rows(found: Measurements) -> Iterator[BenchRow]:
    """Our speed over the baseline's."""
    yield from _osu_rows(found)
    yield from _transpose_rows(found)
    yield from _shift_rows(found)
    best, two_sided = found.ours(workload.HALO), found.ours(workload.HALO, "two-sided")
    yield _speed(best, two_sided, Target(low=2.5), is_headline=True)
    yield from _updates_rows(found)


def _osu_rows(found: Measurements) -> Iterator[BenchRow]:
    for counterpart in osu.COUNTERPARTS:
        is_rate = counterpart.problem is not workload.LATENCY
        target = OSU_RATE if is_rate else OSU_LATENCY
        is_headline = is_rate and counterpart.variant == "two-sided"
        for stack in found.stacks_of(counterpart.runtime):
            ours = found.ours(counterpart.problem, counterpart.variant, stack)
            theirs = found.peer(counterpart.name, f"`{counterpart.command}`", stack)
            yield _speed(ours, theirs, target, is_headline=is_headline)


def _transpose_rows(found: Measurements) -> Iterator[BenchRow]:
    best, fftw = found.ours(workload.TRANSPOSE), found.peer("fftw", "FFTW")
    yield _speed(best, fftw, Target(low=4), is_headline=True)
    for stack in found.stacks_of("mpi"):
        yield _speed(found.ours(workload.TRANSPOSE, "alltoallv", stack), fftw, Target(low=1.3))
    for model in peers.PRK_MODELS:
        yield _speed(best, found.peer(peers.prk_name(model), f"PRK {model}"), None)


def _shift_rows(found: Measurements) -> Iterator[BenchRow]:
    title = "the paper's listing"
    best = found.ours(workload.SHIFT)
    yield _speed(best, found.peer("shift", title), Target(low=2.5), is_headline=True)
    for stack in found.stacks_of("mpi"):
        ours = found.ours(workload.SHIFT_AS_PRINTED, "single-stage", stack)
        yield _speed(ours, found.peer("shift", title, stack), Target(low=1))


def _updates_rows(found: Measurements) -> Iterator[BenchRow]:
    """`atomic` meets bale's version without buffers, and `aggregated` its fastest."""
    unbuffered, *buffered = (
        found.peer(peers.bale_name(model), f"bale's {model}") for model in peers.BALE_MODELS
    )
    rivals = (unbuffered, Target(low=0.95)), (fastest([*buffered, unbuffered]), Target(low=1.2))
    for variant, (rival, target) in zip(workload.UPDATES_VARIANTS, rivals, strict=True):
        ours = found.ours(workload.UPDATES, variant)
        if rival.missing:  # ours run only where bale does, so that is the cause to name
            ours = replace(ours, missing=None)
        yield _speed(ours, rival, target, is_headline=True)


def time_rows(found: Measurements) -> Iterator[BenchRow]:
    """Our time over the baseline's."""
    copy = found.peer("copy", "a copy of its bytes")
    yield _time(found.ours(workload.TRANSPOSE), copy, Target(high=1.25), is_headline=True)
    cases = [outcome.case for outcome in found.outcomes]
    for variant, small, large in workload.GROWTH:
        stack = next((case.stack for case in cases if large.covers(case)), "")
        ours, tenth = found.ours(large, variant, stack), found.ours(small, variant, stack)
        yield _time(ours, tenth, IN_PROPORTION)


def _speed(
    ours: Side, baseline: Side, target: Target | None, *, is_headline: bool = False
) -> BenchRow:
    return BenchRow(ours, baseline, paired_speedup(ours.times, baseline.times), target, is_headline)


def _time(ours: Side, baseline: Side, target: Target, *, is_headline: bool = False) -> BenchRow:
    return BenchRow(ours, baseline, paired_speedup(baseline.times, ours.times), target, is_headline)


def memory_rows(
    footprints: Sequence[Footprint], patterns: Sequence[PatternInfo]
) -> Iterator[BenchRow]:
    """A launch's memory over the data's, over a tenth of the problem's and over the plan's."""

    def of_problem(problem: BenchProblem) -> list[Footprint]:
        return [footprint for footprint in footprints if problem.covers(footprint.case)]

    of_papers = [
        (footprint.case, _memory_side(problem, footprint, patterns))
        for problem in workload.PAPERS
        for footprint in of_problem(problem)
    ]
    for case, ours in of_papers:
        if target := OVER_DATA.get((case.pattern, case.variant)):
            yield _memory(ours, "the data", workload.data_bytes(case), target, is_headline=True)
    for variant, small, large in workload.GROWTH:
        tenth = sum(
            footprint.net_bytes
            for footprint in of_problem(small)
            if footprint.case.variant == variant and not footprint.reason
        )
        for footprint in of_problem(large):
            if footprint.case.variant == variant:
                ours = _memory_side(large, footprint, patterns)
                yield _memory(ours, f"`{small}`", tenth, IN_PROPORTION)
    for case, ours in of_papers:
        yield _memory(ours, "`plan`", case.ranks * case.memory_bytes, AS_PLANNED)


def _memory_side(
    problem: BenchProblem, footprint: Footprint, patterns: Sequence[PatternInfo]
) -> Side:
    case = footprint.case
    title = f"{problem.title}, {case.variant}"
    if any(
        pattern.is_own(variant)
        for pattern in patterns
        for variant in pattern.variants
        if (pattern.name, variant.name) == (case.pattern, case.variant)
    ):
        title += wording.DAGGER
    if footprint.reason:
        missing = Missing(MissingKind.CASE_NOT_TIMED, footprint.reason)
        return Side(title, missing=missing, stack=footprint.stack)
    return Side(title, memory_bytes=footprint.net_bytes, stack=footprint.stack)


def _memory(
    ours: Side, title: str, baseline_bytes: int, target: Target, *, is_headline: bool = False
) -> BenchRow:
    if ours.memory_bytes is None or baseline_bytes <= 0:
        baseline = Side(title, missing=Missing(MissingKind.NO_MEMORY_BASELINE))
        return BenchRow(replace(ours, memory_bytes=None), baseline, None, target, is_headline)
    ratio = Estimate(ours.memory_bytes / baseline_bytes)
    return BenchRow(ours, Side(title, memory_bytes=baseline_bytes), ratio, target, is_headline)
