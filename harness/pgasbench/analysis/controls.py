"""Work that is the same code on every stack, and should take the same time on each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import Estimate, paired_speedup

PHASES = ("detect", "compute", "fft")
"""Not `rewrite`, which takes back the cache lines that other ranks have read."""
TOLERATED = 1.2
LEAST_SHARE = 0.1
"""Of a step. A shorter phase mostly shows where the exchange has left a few cache lines."""

_Times = dict[tuple[int, int], float]


@dataclass(frozen=True)
class FailedControl:
    """Shared code that took `ratio` times as long on one stack as on another."""

    phase: str | None
    """None for the floor's local copy."""
    slow_stack: str
    ratio: Estimate


def failed_controls(one: Outcome, other: Outcome) -> Iterator[FailedControl]:
    """Yield each control that clearly differs between two cases on different stacks."""
    if one.case.stack == other.case.stack or one.simulated:
        return
    # The variant decides in which cache a phase finds its data.
    phases = PHASES if one.case.variant == other.case.variant else ()
    for slow, fast in ((one, other), (other, one)):
        theirs = _controls(fast, phases)
        for phase, times in _controls(slow, phases).items():
            ratio = paired_speedup(theirs[phase], times)
            is_long = median(times.values()) >= LEAST_SHARE * median(slow.times.values())
            if ratio and ratio.side(TOLERATED) == "above" and (is_long or phase is None):
                yield FailedControl(phase, slow.case.stack, ratio)


def _controls(outcome: Outcome, phases: Sequence[str]) -> dict[str | None, _Times]:
    """The time of the floor (under None) and of each phase, in the rounds that measured it."""
    found: dict[str | None, _Times] = defaultdict(dict)
    for round_key, sample in outcome.timed.items():
        if sample.floor:
            found[None][round_key] = sample.floor
        for phase in phases:
            if seconds := sample.phases.get(phase):
                found[phase][round_key] = seconds
    return found
