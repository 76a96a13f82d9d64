"""Work that is the same code on every stack, and should take the same time on each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import paired_speedup

FLOOR = "The floor's local copy"
PHASES = ("detect", "compute", "fft")
"""Not `rewrite`, which takes back the cache lines that other ranks have read."""
TOLERATED = 1.2
LEAST_SHARE = 0.1
"""Of a step. A shorter phase mostly shows where the exchange has left a few cache lines."""

_Times = dict[tuple[int, int], float]


def failed_controls(one: Outcome, other: Outcome) -> Iterator[str]:
    """A sentence for each control that clearly differs between two cases on different stacks."""
    if one.case.stack == other.case.stack or one.simulated:
        return
    # The variant decides in which cache a phase finds its data.
    phases = PHASES if one.case.variant == other.case.variant else ()
    for slow, fast in ((one, other), (other, one)):
        theirs = _controls(fast, phases)
        for name, times in _controls(slow, phases).items():
            ratio = paired_speedup(theirs[name], times)
            is_long = median(times.values()) >= LEAST_SHARE * median(slow.times.values())
            if ratio and ratio.side(TOLERATED) == "above" and (is_long or name == FLOOR):
                yield (
                    f"{name} is the same code on both stacks, yet took {wording.ratio(ratio)} as "
                    f"long on {slow.case.stack}, so they differ in more than communication."
                )


def _controls(outcome: Outcome, phases: Sequence[str]) -> dict[str, _Times]:
    """Each one's time in the rounds that measured it."""
    found: dict[str, _Times] = defaultdict(dict)
    for turn, sample in outcome.timed.items():
        seconds = {f"The phase `{name}`": sample.phases.get(name, 0) for name in phases}
        for name, took in {FLOOR: sample.floor, **seconds}.items():
            if took:
                found[name][turn] = took
    return found
