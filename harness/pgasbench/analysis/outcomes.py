"""Gather the samples of each case, over all launches and runs, into one outcome."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import median

from more_itertools import map_reduce
from pydantic import JsonValue

from pgasbench.analysis.phases import ARITHMETIC
from pgasbench.analysis.statistics import Estimate, median_estimate
from pgasbench.base.units import whole_number
from pgasbench.results.records import (
    BUSY_SHARE,
    DISTURBED,
    FAILURES,
    SAMPLE_METRICS,
    UNRANKED,
    CaseKey,
    Layout,
    Mark,
    PatternInfo,
    Sample,
    Status,
    Value,
    VariantInfo,
    is_variable,
)
from pgasbench.results.store import Run

_WORST_FIRST: tuple[Status, ...] = (*FAILURES, "unsupported", "ok")


@dataclass(frozen=True, slots=True)
class Observation:
    """A sample, with the run that it came from."""

    run_number: int
    run: Run
    sample: Sample

    @property
    def marks_of_stack(self) -> tuple[str, ...]:
        """The marks that hold for all of the stack's samples in this run."""
        return self.run.stack_marks.get(self.sample.stack, ())

    @property
    def simulated(self) -> bool:
        """Whether the time is a simulator's, by the sample's mark or by its stack's."""
        return Mark.SIMULATED in self.sample.marks or Mark.SIMULATED in self.marks_of_stack

    @property
    def key(self) -> tuple[CaseKey, bool]:
        return self.sample.key, self.simulated


@dataclass(frozen=True)
class Outcome:
    """All that is known about one case."""

    observations: tuple[Observation, ...]

    @cached_property
    def worst(self) -> Observation:
        """The first launch with the worst status, which gives the case its status."""
        if len(self.observations) == 1:
            return self.observations[0]
        return min(self.observations, key=lambda seen: _WORST_FIRST.index(seen.sample.status))

    @cached_property
    def case(self) -> Sample:
        """The sample that gives the case's names, parameters, status and reason."""
        return self.worst.sample

    @property
    def simulated(self) -> bool:
        """Whether the times are a simulator's. A case is never partly so."""
        return self.observations[0].simulated

    @cached_property
    def platform(self) -> dict[str, JsonValue]:
        """The simulated machine, as the run stores it; empty if there is none."""
        stored = self.observations[0].run.info.study.get("platform")
        return stored if isinstance(stored, dict) else {}

    @property
    def world(self) -> tuple[bool, str]:
        """A key that keeps measured cases apart from simulated ones, and platforms apart."""
        return self.simulated, str(self.platform)

    @cached_property
    def layout(self) -> Layout:
        """The layout that the ranks reported. A launch that died early reports fewer nodes."""
        return Layout(self.case.ranks, max(seen.sample.nodes for seen in self.observations))

    def metric(self, name: str) -> float:
        """One of SAMPLE_METRICS: the median of the launches that measured it, or NaN."""
        source = SAMPLE_METRICS[name].source
        if source == "plan":
            return float(getattr(self.case, name))
        all_samples = (seen.sample for seen in self.observations)
        samples = self.timed_samples if source == "timing" else all_samples
        values: list[float] = [getattr(sample, name) for sample in samples]
        return median([value for value in values if value] or [math.nan])

    @property
    def is_ranked(self) -> bool:
        """Whether its time says something of the runtime, and may be set against others'."""
        return bool(self.times) and self.pattern.ranked and not self.caveat

    @property
    def caveat(self) -> str:
        """The mark that keeps it from being ranked, if it has one."""
        return next((mark for mark in UNRANKED if mark in self.marks), "")

    @cached_property
    def marks(self) -> tuple[str, ...]:
        """The marks of any launch, and those of the stack.

        Busy CPUs count only if many launches saw them, since a median withstands a few.
        """
        counts = Counter(mark for seen in self.observations for mark in seen.sample.marks)
        if counts[Mark.BUSY_CPUS] < BUSY_SHARE * len(self.observations):
            del counts[Mark.BUSY_CPUS]
        counts.update(Mark.UNFINISHED for seen in self.observations if seen.run.gaps)
        return tuple(sorted({*self.worst.marks_of_stack, *counts}))

    @property
    def is_disturbed(self) -> bool:
        return any(mark in self.marks for mark in DISTURBED)

    @property
    def timed(self) -> dict[tuple[int, int], Sample]:
        """The timed samples, by run and round. One failed launch voids them all."""
        if self.case.status != "ok":
            return {}
        return {
            (seen.run_number, seen.sample.round): seen.sample
            for seen in self.observations
            if seen.sample.batches
        }

    @cached_property
    def times(self) -> dict[tuple[int, int], float]:
        """Each of those samples' median batch."""
        return {key: median(sample.batches) for key, sample in self.timed.items()}

    @cached_property
    def seconds(self) -> Estimate | None:
        """The time per step, if the case was timed and right."""
        return median_estimate(self.times.values()) if self.times else None

    @cached_property
    def timed_samples(self) -> list[Sample]:
        """The launches behind `seconds`."""
        return [seen.sample for seen in self.observations if self.times and seen.sample.batches]

    @cached_property
    def times_floor(self) -> Estimate | None:
        """The time spent communicating over that of copying the bytes, launch by launch."""
        ratios = [_communicating(s) / s.floor for s in self.timed_samples if s.floor > 0]
        # A case that only computes has no communication to compare.
        return median_estimate(ratios) if ratios and min(ratios) > 0 else None

    @property
    def joules(self) -> Estimate | None:
        """The energy of a step, where the nodes have counters."""
        spent = [s.watts * median(s.batches) for s in self.timed_samples if s.watts]
        return median_estimate(spent) if spent else None

    @property
    def phases(self) -> dict[str, Estimate]:
        """Each phase's time per step: the median over launches of the mean over ranks.

        Medians do not add up by themselves, so all are scaled by one factor to the step's time.
        """
        launches = [sample.phases for sample in self.timed_samples if sample.phases]
        names = dict.fromkeys(name for launch in launches for name in launch)
        medians = {
            name: median_estimate(launch.get(name, 0) for launch in launches) for name in names
        }
        total = sum(time.value for time in medians.values())
        if not (total and self.seconds):
            return {}
        scale = self.seconds.value / total
        return {name: time.times(scale) for name, time in medians.items() if time.value}

    @property
    def is_own(self) -> bool:
        """Whether the variant is this project's, and not a paper's."""
        return not self.variant.origin and self.pattern.is_own(self.variant)

    @property
    def rate(self) -> Estimate | None:
        """The pattern's items per second."""
        return self.seconds.inverted(self.case.items) if self.seconds else None

    @property
    def unit(self) -> str:
        """The unit of the rate."""
        unit = self.case.unit or self.pattern.unit
        return unit.removesuffix("/s") + "/s" if unit else ""

    @cached_property
    def pattern(self) -> PatternInfo:
        """The pattern as the run described it."""
        name = self.case.pattern
        found = next((info for info in self.worst.run.info.patterns if info.name == name), None)
        return found or PatternInfo(name=name, summary="", unit="", parameters=(), variants=())

    @cached_property
    def variant(self) -> VariantInfo:
        """The variant as the run described it."""
        name = self.case.variant
        found = next((info for info in self.pattern.variants if info.name == name), None)
        return found or VariantInfo(name=name, summary="", origin="", baseline=False)

    @cached_property
    def chosen(self) -> dict[str, Value]:
        """The parameters that do not follow from others, in the pattern's order."""
        given, derived = self.case.parameters, self.case.derived
        described = [info.name for info in (*self.pattern.parameters, *self.variant.parameters)]
        names = dict.fromkeys([*described, *given])
        return {name: given[name] for name in names if name in given and name not in derived}

    @cached_property
    def tuning(self) -> dict[str, Value]:
        """The chosen parameters that only this variant takes, and the variables of `--env`."""
        own = {parameter.name for parameter in self.variant.parameters}
        return {name: x for name, x in self.chosen.items() if name in own or is_variable(name)}

    @cached_property
    def setting(self) -> dict[str, Value]:
        """The chosen parameters that define the problem, alike for all variants."""
        if not self.tuning:
            return self.chosen
        return {name: value for name, value in self.chosen.items() if name not in self.tuning}

    def is_whole(self, parameter: str) -> bool:
        """Whether a size is 0, which sets no limit: messages stay whole."""
        return self.chosen.get(parameter) == 0 and self.kind_of(parameter) == "bytes"

    def order_along(self, parameter: str) -> tuple[float, str]:
        """Return a key that sorts cases by a chosen parameter."""
        return natural_order(math.inf if self.is_whole(parameter) else self.chosen[parameter])

    def kind_of(self, parameter: str) -> str:
        """Return a parameter's kind; empty if the run does not describe it."""
        described = (*self.pattern.parameters, *self.variant.parameters)
        return next((info.kind for info in described if info.name == parameter), "")


def _communicating(sample: Sample) -> float:
    """The seconds of a step without its arithmetic."""
    arithmetic = sum(sample.phases.get(name, 0) for name in ARITHMETIC)
    share = arithmetic / sum(sample.phases.values()) if arithmetic else 0
    return median(sample.batches) * (1 - share)


def gather(runs: Sequence[Run]) -> list[Outcome]:
    """Return an outcome per case, in an order that does not depend on the shuffling of launches."""
    return sorted(map(Outcome, _by_case(runs)), key=_position)


def _by_case(runs: Sequence[Run]) -> list[tuple[Observation, ...]]:
    observations = [
        Observation(number, run, sample)
        for number, run in enumerate(runs)
        for sample in run.samples
    ]
    judged = _mark_wrong_variants(list(_judge_digests(observations)))
    within_runs = map_reduce(judged, lambda seen: (seen.run_number, seen.key))
    merged: dict[Hashable, list[Observation]] = defaultdict(list)
    for (_, identity), group in within_runs.items():
        merged[identity, max(seen.sample.nodes for seen in group)] += group
    return [tuple(group) for group in merged.values()]


@lru_cache(maxsize=4096)
def natural_order(value: Value) -> tuple[float, str]:
    """Return a key that sorts numbers and sizes by value, shapes by volume, words by spelling."""
    if not isinstance(value, str):
        return value, ""
    with suppress(ValueError):
        return whole_number(value, "bytes"), value
    volume = 1
    for extent in value.split("x"):
        volume *= int(extent) if extent.isdecimal() else 0
    return volume, value


def _position(outcome: Outcome) -> tuple[object, ...]:
    case = outcome.case
    return (
        _index(case.pattern, (pattern.name for pattern in outcome.worst.run.info.patterns)),
        (outcome.world, outcome.layout, case.layout),
        [(name, natural_order(value)) for name, value in outcome.setting.items()],
        not outcome.variant.baseline,
        _index(case.variant, (variant.name for variant in outcome.pattern.variants)),
        [outcome.order_along(name) for name in outcome.tuning],
        (case.runtime, case.stack),
    )


def _index(name: str, names: Iterable[str]) -> tuple[int, str]:
    """Sort by the place among `names`, and unknown names last, by spelling."""
    return [*names, name].index(name), name


def _judge_digests(observations: Sequence[Observation]) -> Iterator[Observation]:
    """Mark as wrong each sample whose digest differs from that of most cases of its problem.

    Cases vote, not launches, since a fault repeats itself. Without a majority none is trusted.
    """
    voters = defaultdict(set)
    for seen in observations:
        if problem := _problem(seen):
            voters[problem].add((seen.key, seen.sample.digest))
    votes = {problem: Counter(digest for _, digest in cast) for problem, cast in voters.items()}
    for seen in observations:
        problem, digest = _problem(seen), seen.sample.digest
        if problem is None or 2 * votes[problem][digest] > votes[problem].total():
            yield seen
            continue
        others = ", ".join(sorted(votes[problem].keys() - {digest}))
        reason = f"digest {digest} differs from {others}, found for the same problem"
        wrong = seen.sample.but(status="wrong", reason=reason, batches=())
        yield Observation(seen.run_number, seen.run, wrong)


def _mark_wrong_variants(observations: Sequence[Observation]) -> Iterator[Observation]:
    """Mark the other cases of a variant that was wrong once: they run the same code."""

    def code(seen: Observation) -> tuple[int, str, str, str]:
        return seen.run_number, seen.sample.stack, seen.sample.pattern, seen.sample.variant

    wrong = [seen for seen in observations if seen.sample.status == "wrong"]
    variants, cases = set(map(code, wrong)), {seen.key for seen in wrong}
    for seen in observations:
        if variants and code(seen) in variants and seen.key not in cases:
            marked = seen.sample.but(marks=(*seen.sample.marks, Mark.WRONG_ELSEWHERE))
            seen = Observation(seen.run_number, seen.run, marked)
        yield seen


def _problem(seen: Observation) -> tuple[str, int, str] | None:
    sample, info = seen.sample, seen.run.info
    if sample.status == "ok" and sample.problem and sample.digest:
        return sample.problem, info.seed, info.kernel_hash
    return None
