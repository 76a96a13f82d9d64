"""A platform whose messages cost what they did in a run on two nodes."""

from collections.abc import Sequence
from statistics import median

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.base.errors import Refused, require_known
from pgasbench.results.platform import Platform

SMALL, LARGE = 64, 2**17
"""In bytes: up to the first a message's time is overhead, and from the second on bandwidth."""
MEASURE = "pgasbench run rate latency --nodes 2 --ppn 1,4 --set size=8,1MiB"


def calibrate(outcomes: Sequence[Outcome], like: Platform, stack: str | None) -> Platform:
    """Two nodes show no topology, so that is taken from `like`."""
    found = _of_one_stack(outcomes, stack)
    rates = [each for each in found if each.case.pattern == "rate"]
    large = [each for each in rates if _size(each) >= LARGE]
    trips = [e for e in found if (e.case.pattern, e.case.variant) == ("latency", "two-sided")]
    sends, puts = _message_seconds(rates, "two-sided"), _message_seconds(rates, "put")
    needs = {
        f"rate/two-sided with at most {SMALL} bytes": sends,
        f"rate/put with at most {SMALL} bytes": puts,
        f"rate with {wording.size(LARGE)} or more": large,
        "latency/two-sided": trips,
    }
    if lacking := [name for name, there in needs.items() if not there]:
        raise Refused(
            f"The run has no time on two nodes for {wording.some(lacking, len(needs))}. "
            f"Measure with: {MEASURE}"
        )
    overhead, one_sided = sends[min(sends)], puts[min(puts)]
    one_way = _seconds(min(trips, key=lambda each: each.layout.ppn)) / 2
    speed = max(each.case.bytes / 2 / _seconds(each) for each in large)
    copies = [each.case.bytes / each.case.ranks / each.metric("floor") for each in large]
    info = found[0].worst.run.info
    return like.but(
        description=f"{found[0].case.stack} on two nodes, in the topology of {like.name}",
        bandwidth=(_rounded(speed),),
        injection=_rounded(speed),
        latency=_rounded(max(one_way - overhead, 0) / like.nearest_hops),
        cores=max(info.machine.cores, *(each.layout.ppn for each in found)),
        overhead=_rounded(overhead),
        one_sided_overhead=_rounded(one_sided),
        two_sided_nic=_at_the_card(sends),
        one_sided_nic=_at_the_card(puts),
        rendezvous=None,
        memory_bandwidth=_rounded(median(copies)) if min(copies) > 0 else like.memory_bandwidth,
        ranges={},
    )


def _of_one_stack(outcomes: Sequence[Outcome], name: str | None) -> list[Outcome]:
    timed = [each for each in outcomes if each.seconds and each.layout.nodes == 2]
    sound = [e for e in timed if e.case.runtime == "mpi" and not e.is_disturbed]
    stacks: dict[str, list[Outcome]] = map_reduce(sound, lambda each: each.case.stack)
    if not stacks:
        raise Refused(
            f"The run has no MPI time on two nodes with a CPU for each rank. "
            f"Measure with: {MEASURE}"
        )
    if name:
        require_known("MPI stack", [name], stacks, "of this run")
    elif len(stacks) > 1:
        raise Refused(f"The run has several MPIs: {', '.join(stacks)}. Choose one with --stack.")
    return stacks[name or next(iter(stacks))]


def _message_seconds(rates: Sequence[Outcome], variant: str) -> dict[int, float]:
    """By ranks per node: the least time in which a rank got rid of a small message."""
    small = (each for each in rates if each.case.variant == variant and _size(each) <= SMALL)
    return map_reduce(
        small,
        lambda each: each.layout.ppn,
        lambda each: _seconds(each) * each.case.ranks / each.case.messages,
        min,
    )


def _at_the_card(seconds: dict[int, float]) -> dict[int, float]:
    """With the fewest ranks, the time is taken to be the rank's own."""
    return {ppn: _rounded(seconds[ppn] / ppn) for ppn in sorted(seconds)[1:]}


def _size(outcome: Outcome) -> float:
    return outcome.case.bytes / (outcome.case.messages or 1)


def _seconds(outcome: Outcome) -> float:
    return median(outcome.times.values())


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
