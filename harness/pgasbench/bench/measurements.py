"""What a bench measured, and how one side of a ratio is picked from it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from statistics import median

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.bench.foreign import PeerSample
from pgasbench.bench.peers import Absent
from pgasbench.bench.workload import BenchProblem


class MissingKind(Enum):
    NO_STACK = auto()
    """No stack in use has our case."""
    CASE_NOT_TIMED = auto()
    """Our case failed or is unsupported, or its memory could not be measured."""
    PEER_FAILED = auto()
    PEER_ABSENT = auto()
    PEER_NOT_RUN = auto()
    NO_MEMORY_BASELINE = auto()


@dataclass(frozen=True)
class Missing:
    """Why one side of a ratio has no value."""

    kind: MissingKind
    detail: str = ""
    """The reason that the run stored, if it has one."""


@dataclass(frozen=True)
class Side:
    """One side of a ratio: its time in each round, or its memory, or why it has neither."""

    title: str
    times: Mapping[int, float] = field(default_factory=dict)
    memory_bytes: int | None = None
    missing: Missing | None = None
    stack: str = ""
    peer: str = ""
    """The peer's name; empty for our own side."""


@dataclass(frozen=True)
class Measurements:
    outcomes: Sequence[Outcome]
    samples: Sequence[PeerSample]
    absent: Sequence[Absent]

    def ours(self, problem: BenchProblem, variant: str = "", stack: str = "") -> Side:
        """The fastest case of a problem, among those of the variant and stack if they are named."""
        sides = [
            _our_side(problem, outcome)
            for outcome in self.outcomes
            if problem.covers(outcome.case)
            and variant in ("", outcome.case.variant)
            and stack in ("", outcome.case.stack)
        ]
        if not sides:
            title = f"{problem.title} {variant}".strip()
            return Side(title, missing=Missing(MissingKind.NO_STACK))
        return fastest(sides)

    def peer(self, name: str, title: str, stack: str = "") -> Side:
        """A peer on the named stack, or else on its fastest."""
        launches = (
            sample for sample in self.samples if sample.peer == name and stack in ("", sample.stack)
        )
        by_stack: dict[str, list[PeerSample]] = map_reduce(launches, lambda sample: sample.stack)
        if by_stack:
            return fastest(_peer_side(title, by_stack[ran_on]) for ran_on in sorted(by_stack))
        for absent in self.absent:
            if absent.peer == name:
                missing = Missing(MissingKind.PEER_ABSENT, absent.reason)
                return Side(title, missing=missing, peer=name)
        return Side(title, missing=Missing(MissingKind.PEER_NOT_RUN), peer=name)

    def stacks_of(self, runtime: str) -> list[str]:
        cases = (outcome.case for outcome in self.outcomes)
        return sorted({case.stack for case in cases if case.runtime == runtime})


def fastest(sides: Iterable[Side]) -> Side:
    """The side with the lowest median time, or the first if none has a time."""
    return min(sides, key=lambda side: median(side.times.values()) if side.times else math.inf)


def _our_side(problem: BenchProblem, outcome: Outcome) -> Side:
    case = outcome.case
    title = f"{problem.title}, {wording.variant_name(outcome)}"
    if "layout" in case.parameters and "layout" not in problem.setting:
        title += f" with {case.parameters['layout']}"
    if not outcome.times:
        missing = Missing(MissingKind.CASE_NOT_TIMED, f"{case.status}: {case.reason}")
        return Side(title, missing=missing, stack=case.stack)
    times = {number: seconds for (_, number), seconds in outcome.times.items()}
    return Side(title, times, stack=case.stack)


def _peer_side(title: str, launches: Sequence[PeerSample]) -> Side:
    """A peer's launches on one stack. As with our cases, one failure voids them all."""
    name, stack = launches[0].peer, launches[0].stack
    times = {}
    for launch in launches:
        if launch.seconds is None:
            missing = Missing(MissingKind.PEER_FAILED, launch.reason)
            return Side(title, missing=missing, stack=stack, peer=name)
        times[launch.round] = launch.seconds
    return Side(title, times, stack=stack, peer=name)
