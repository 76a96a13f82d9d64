"""A platform whose messages cost what they did in a run on two nodes."""

from collections.abc import Sequence
from statistics import median

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.base.errors import Refused, require_known
from pgasbench.results.platform import Platform

SMALL, LARGE = 64, 2**17
"""Message sizes in bytes. Up to SMALL the time is overhead; from LARGE on it is bandwidth."""
MEASURE = "pgasbench run rate latency --nodes 2 --ppn 1,4 --set size=8,1MiB"


def calibrate(outcomes: Sequence[Outcome], like: Platform, stack: str | None) -> Platform:
    """Make a platform from a run on two nodes. They show no topology, so `like` supplies it."""
    found = _of_one_stack(outcomes, stack)
    rates = [outcome for outcome in found if outcome.case.pattern == "rate"]
    large = [rate for rate in rates if _size(rate) >= LARGE]
    latencies = [outcome for outcome in found if outcome.case.pattern == "latency"]
    trips = [latency for latency in latencies if latency.case.variant == "two-sided"]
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
    one_way = _seconds(min(trips, key=lambda trip: trip.layout.ppn)) / 2
    speed = max(rate.case.bytes / 2 / _seconds(rate) for rate in large)
    copies = [rate.case.bytes / rate.case.ranks / rate.metric("floor") for rate in large]
    info = found[0].worst.run.info
    return like.but(
        description=f"{found[0].case.stack} on two nodes, in the topology of {like.name}",
        bandwidth=(_rounded(speed),),
        injection=_rounded(speed),
        latency=_rounded(max(one_way - overhead, 0) / like.nearest_hops),
        cores=max(info.machine.cores, *(outcome.layout.ppn for outcome in found)),
        overhead=_rounded(overhead),
        one_sided_overhead=_rounded(one_sided),
        two_sided_nic=_at_the_card(sends),
        one_sided_nic=_at_the_card(puts),
        rendezvous=None,
        memory_bandwidth=_rounded(median(copies)) if min(copies) > 0 else like.memory_bandwidth,
        ranges={},
    )


def _of_one_stack(outcomes: Sequence[Outcome], name: str | None) -> list[Outcome]:
    sound = [
        outcome
        for outcome in outcomes
        if outcome.seconds
        and outcome.layout.nodes == 2
        and outcome.case.runtime == "mpi"
        and not outcome.is_disturbed
    ]
    stacks: dict[str, list[Outcome]] = map_reduce(sound, lambda outcome: outcome.case.stack)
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
    """By ranks per node: a rank's shortest time per small message."""
    small = (rate for rate in rates if rate.case.variant == variant and _size(rate) <= SMALL)
    return map_reduce(
        small,
        lambda rate: rate.layout.ppn,
        lambda rate: _seconds(rate) * rate.case.ranks / rate.case.messages,
        min,
    )


def _at_the_card(seconds: dict[int, float]) -> dict[int, float]:
    """The network card's time per message, by ranks per node.

    The smallest count is left out: there the rank's own overhead is taken to be the limit.
    """
    return {ppn: _rounded(seconds[ppn] / ppn) for ppn in sorted(seconds)[1:]}


def _size(outcome: Outcome) -> float:
    return outcome.case.bytes / (outcome.case.messages or 1)


def _seconds(outcome: Outcome) -> float:
    return median(outcome.times.values())


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
