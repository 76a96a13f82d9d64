"""Measure each host beside several partners, and judge it by its pairs.

A pair is as slow as its slower host, so one pair accuses two. A host is therefore judged by the
median over its partners: a bad one is slow with all of them, and a good one only with the bad.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median, median_high
from typing import Literal

from pgasbench.base.errors import Refused
from pgasbench.results.junit import Check
from pgasbench.results.records import Sample
from pgasbench.results.store import read_run
from pgasbench.running.loop import Observer, new_run, require_folder
from pgasbench.running.preparation import prepare
from pgasbench.schedulers import available
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Planner
from pgasbench.study.request import Request, make_plan

Pair = tuple[str, str]
DEFAULT_VARIANT = "two-sided"


@dataclass(frozen=True)
class Measure:
    """A rate at which a host sends, while it receives as much."""

    size: int
    """Of a message, in bytes."""
    unit: str
    per_message: float

    def of(self, sample: Sample) -> float:
        """The rate of each host of a pair. It is 0 if they failed, or were not two nodes."""
        if not exchanged(sample):
            return 0
        return self.per_message * sample.messages / 2 / median(sample.batches)


RATE = Measure(8, "million messages/s", 1e-6)
BANDWIDTH = Measure(2**18, "GB/s", 2**18 * 1e-9)
MEASURES = (RATE, BANDWIDTH)


@dataclass(frozen=True)
class HostResult:
    """One host, by one measure on one stack."""

    host: str
    stack: str
    measure: Measure
    value: float
    typical: float
    """The median of all hosts' values."""
    stands_out: bool
    below_threshold: bool

    @property
    def failed(self) -> bool:
        return self.stands_out or self.below_threshold


def exchanged(sample: Sample) -> bool:
    """Whether a sample is a right and timed exchange between two nodes."""
    return sample.status == "ok" and bool(sample.batches) and sample.nodes == 2


def judge(
    measured: Iterable[tuple[Pair, Sample]], thresholds: Mapping[Measure, float], tolerance: float
) -> list[HostResult]:
    """A host stands out when it falls short of the typical host by more than `tolerance` of it."""
    by_size = {measure.size: measure for measure in MEASURES}
    groups = defaultdict(list)
    for pair, sample in measured:
        measure = by_size[int(sample.parameters["size"])]
        groups[sample.stack, measure].append((pair, measure.of(sample)))
    results = []
    for (stack, measure), values in groups.items():
        scores = _scores(values)
        typical, least = median(scores.values()), thresholds.get(measure, 0)
        for host, score in scores.items():
            stands_out, below_threshold = score < (1 - tolerance) * typical, score < least
            results.append(
                HostResult(host, stack, measure, score, typical, stands_out, below_threshold)
            )
    return sorted(results, key=lambda result: (result.stack, result.measure.size, result.host))


def _scores(values: Iterable[tuple[Pair, float]]) -> dict[str, float]:
    """Each host's median over its partners."""
    beside: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (one, other), value in values:
        beside[one][other].append(value)
        beside[other][one].append(value)
    # The upper median, so that a host with one good partner and one bad is not blamed.
    return {host: median_high(map(median, partners.values())) for host, partners in beside.items()}


def faults_of(measured: Sequence[tuple[Pair, Sample]], results: Sequence[HostResult]) -> list[str]:
    faults = [
        f"{one} with {other} on {sample.stack}: "
        f"{sample.reason or 'the ranks did not run on two nodes'} ({sample.log})"
        for (one, other), sample in measured
        if not exchanged(sample)
    ]
    if slow := sorted({result.host for result in results if result.below_threshold}):
        faults.append(f"Below a threshold: {', '.join(slow)}.")
    if outliers := sorted({result.host for result in results if result.stands_out}):
        faults.append(f"Slower than the others: {', '.join(outliers)}.")
    return list(dict.fromkeys(faults))


def checks(
    measured: Sequence[tuple[Pair, Sample]], results: Sequence[HostResult]
) -> Iterator[Check]:
    """One for each host and measure, and one for the launches. They fail as the command does."""
    for result in results:
        unit = result.measure.unit
        text = f"{result.value:.3g} {unit}; the typical host has {result.typical:.3g}"
        if result.stands_out:
            text += "; stands out"
        if result.below_threshold:
            text += "; below the threshold"
        status: Literal["failure", "passed"] = "failure" if result.failed else "passed"
        yield Check(result.host, f"{unit} on {result.stack}", status, text)
    faults = "\n".join(faults_of(measured, ()))
    yield Check("pairs", "every pair exchanged its data", "failure" if faults else "passed", faults)


def measure_pairs(
    request: Request,
    rounds: int,
    out: Path | None,
    planner: Planner,
    observer: Observer,
    site: Site,
) -> tuple[Path, list[tuple[Pair, Sample]]]:
    """One pair at a time, so that a slow pair is not two pairs sharing a link."""
    sizes = [f"size={','.join(str(measure.size) for measure in MEASURES)}"]
    request = request.of("rate", variants=DEFAULT_VARIANT, ppn=1).having(nodes=2, set=sizes)
    planner, study, cases = make_plan(request, planner, site)
    if len(cases) > len(MEASURES):
        raise Refused("Hosts are judged by one variant at one --ppn. Give a single value of each.")
    pool = available(study.hosts)
    hosts = set(study.hosts or pool.hosts) if pool else set()
    if len(hosts) < 2:
        raise Refused("Pairings need two hosts or more. Run inside an allocation, or give --hosts.")
    pairs = list(pairings(list(hosts), rounds, study.seed))
    study = study.but(launches=len(pairs))
    require_folder(out, study)
    # `resume` would finish the run on the wrong pairs.
    per_pair, info = prepare(study, planner, observer, site, resumable=False)
    with new_run(out, info, observer, site) as loop:
        # Each pair is a round of the stored run, so a sample's round tells whose it is.
        loop.run(
            [
                replace(launch, round=number, hosts=pair)
                for number, pair in enumerate(pairs)
                for launch in per_pair
            ]
        )
    return loop.folder, [(pairs[sample.round], sample) for sample in read_run(loop.folder).samples]


def pairings(hosts: Sequence[str], rounds: int, seed: int) -> Iterator[Pair]:
    """A round-robin tournament in a seeded order: no pair repeats until all have met.

    Of an odd number of hosts, one sits out each round, and there is a round more to make up for it.
    """
    circle: list[str | None] = [*random.Random(seed).sample(sorted(hosts), len(hosts))]
    if len(circle) % 2:
        circle.append(None)
        rounds += 1
    for _ in range(rounds):
        for index in range(len(circle) // 2):
            one, other = circle[index], circle[-1 - index]
            if one and other:
                yield one, other
        circle.insert(1, circle.pop())
