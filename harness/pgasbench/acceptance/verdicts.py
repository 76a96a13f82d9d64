"""Find the slow hosts of a machine, by measuring each beside several partners.

A pair is as slow as its slower host, so one pair accuses two. A host is therefore judged by the
median over its partners: a bad one is slow with all of them, and a good one only with the bad.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median, median_high

from pgasbench.results.records import Sample

Pair = tuple[str, str]


@dataclass(frozen=True)
class Measure:
    """What a host sends in a second, while it receives as much."""

    size: int
    """Of a message, in bytes."""
    unit: str
    per_message: float

    def of(self, sample: Sample) -> float:
        """A pair that failed, or that did not run on two nodes, moved nothing between them."""
        if not crossed(sample):
            return 0
        return self.per_message * sample.messages / 2 / median(sample.batches)


RATE = Measure(8, "million messages/s", 1e-6)
BANDWIDTH = Measure(2**18, "GB/s", 2**18 * 1e-9)
MEASURES = (RATE, BANDWIDTH)


@dataclass(frozen=True)
class Verdict:
    """One host, by one measure on one stack."""

    host: str
    stack: str
    measure: Measure
    value: float
    typical: float
    """The median of all hosts' values."""
    stands_out: bool
    below_threshold: bool


def crossed(sample: Sample) -> bool:
    """Whether a sample is a right and timed exchange between two nodes."""
    return sample.status == "ok" and bool(sample.batches) and sample.nodes == 2


def pairings(hosts: Sequence[str], rounds: int, seed: int) -> Iterator[Pair]:
    """A round-robin tournament in a seeded order: no pair repeats until all have met.

    Of an odd number of hosts, one sits out each round, and there is a round more to make up for it.
    """
    circle: list[str | None] = [*random.Random(seed).sample(sorted(hosts), len(hosts))]
    if len(circle) % 2:
        circle.append(None)
        rounds += 1
    for _ in range(rounds):
        for seat in range(len(circle) // 2):
            one, other = circle[seat], circle[-1 - seat]
            if one and other:
                yield one, other
        circle.insert(1, circle.pop())


def judge(
    measured: Iterable[tuple[Pair, Sample]], thresholds: Mapping[Measure, float], tolerance: float
) -> list[Verdict]:
    """A host stands out when it falls short of the typical host by more than `tolerance` of it."""
    by_size = {measure.size: measure for measure in MEASURES}
    groups = defaultdict(list)
    for pair, sample in measured:
        measure = by_size[int(sample.parameters["size"])]
        groups[sample.stack, measure].append((pair, measure.of(sample)))
    verdicts = []
    for (stack, measure), values in groups.items():
        scores = _scores(values)
        typical, least = median(scores.values()), thresholds.get(measure, 0)
        verdicts += [
            Verdict(host, stack, measure, x, typical, x < (1 - tolerance) * typical, x < least)
            for host, x in scores.items()
        ]
    return sorted(verdicts, key=lambda each: (each.stack, each.measure.size, each.host))


def _scores(values: Iterable[tuple[Pair, float]]) -> dict[str, float]:
    beside: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (one, other), value in values:
        beside[one][other].append(value)
        beside[other][one].append(value)
    # The upper median, so that a host with one good partner and one bad is not blamed.
    return {host: median_high(map(median, each.values())) for host, each in beside.items()}
