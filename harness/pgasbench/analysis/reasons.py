"""Why one case is faster than another: the phase that holds the difference, and what backs it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from statistics import median

from pgasbench.analysis import primitives
from pgasbench.analysis.controls import FailedControl, failed_controls
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.phases import IN_THE_LIBRARY
from pgasbench.analysis.primitives import Cost
from pgasbench.analysis.questions import Question, declarations
from pgasbench.analysis.regression import cores_moved
from pgasbench.analysis.statistics import Estimate, median_estimate
from pgasbench.results.records import TRANSPORT_MARKS, Mark, Sample

ON_PRIMITIVES = ("sync", "transfer", "reduce")
WAITING = (*IN_THE_LIBRARY, "idle")
MOST = 0.5
"""A phase that holds this share of the difference explains it alone."""
TOGETHER = 2 / 3
"""Otherwise, up to three must hold this share."""
ACCOUNTS = 0.25
"""Single operations are named as the cause if they predict this share of a phase's saving."""
ALL = 0.97
"""A phase that holds this share is said to hold all of the difference."""


class Cause(Enum):
    """How far the run traces a saving."""

    NO_PHASES = auto()
    NO_CLEAR_PHASE = auto()
    OWN_WORK = auto()
    """The main phase is the rank's own work, and rests on no operation of the library."""
    OPERATIONS = auto()
    """The latencies of the main phase's operations account for it."""
    OPERATIONS_DO_NOT_FIT = auto()
    NO_COMPARABLE_LATENCIES = auto()
    NO_LATENCIES = auto()


@dataclass(frozen=True)
class PhaseTime:
    phase: str
    seconds: float


@dataclass(frozen=True)
class Operations:
    """What each side's operation in the main phase costs alone."""

    slow: Cost
    fast: Cost | None
    """None where the faster case has no such phase."""
    predicted: float
    """The seconds of a step that these costs would save."""


@dataclass(frozen=True)
class BusyTarget:
    """The slower case's one-sided calls wait for their target to enter the library."""

    seconds_outside: float


@dataclass(frozen=True)
class OtherTransport:
    slow: str
    fast: str


@dataclass(frozen=True)
class FewerMessages:
    """What a rank sends in a step."""

    slow: float
    fast: float


Circumstance = BusyTarget | OtherTransport | FewerMessages


@dataclass(frozen=True)
class Saving:
    """The time that the faster case saves in a step, and where."""

    fast: Outcome
    slow: Outcome
    seconds: float
    cause: Cause
    gains: tuple[PhaseTime, ...]
    """The fewest phases that hold it, the main one first. Empty if none clearly do."""
    loss: PhaseTime | None
    """The phase in which the faster case loses most, if that is much."""
    operations: Operations | None
    circumstances: tuple[Circumstance, ...]
    marks: tuple[str, ...]
    """Those that only the slower case carries. They may or may not matter, so they are no cause."""

    @property
    def phase(self) -> str | None:
        return self.gains[0].phase if self.gains else None

    @property
    def gained(self) -> float:
        return sum(gain.seconds for gain in self.gains)

    @property
    def is_in_one_phase(self) -> bool:
        return len(self.gains) == 1 and self.gained >= ALL * self.seconds


@dataclass(frozen=True)
class Reason:
    """What stands behind a verdict."""

    saving: Saving | None
    """None unless one side is clearly faster."""
    failed_controls: tuple[FailedControl, ...]


@dataclass(frozen=True)
class _Pair:
    """Two cases, of which one is clearly faster."""

    fast: Outcome
    slow: Outcome

    @cached_property
    def launches(self) -> list[tuple[Sample, Sample]]:
        """Launches of different runs are independent, so any pairing of them will do."""
        fast, slow = self.fast.timed, self.slow.timed
        shared = [(fast[key], slow[key]) for key in fast if key in slow]
        return shared or list(zip(fast.values(), slow.values(), strict=False))

    def saving(self, of: Callable[[Sample], float]) -> Estimate:
        found = median_estimate(of(slow) - of(fast) for fast, slow in self.launches)
        exact = self.fast.simulated
        return Estimate(found.value, (found.value, found.value)) if exact else found

    def clear_saving(self, phase: str) -> float:
        """What the faster case saves or loses in a phase, or 0 if that is not clear.

        Scaling the phases to the step must not have made it, so half must show without.
        """
        saving = self.saving(lambda sample: sample.phases.get(phase, 0))
        if saving.side(0) not in ("above", "below"):
            return 0
        unscaled = self.saving(lambda sample: sample.phases.get(phase, 0) / sample.phase_scale)
        return saving.value if unscaled.value / saving.value >= MOST else 0


def explain(question: Question) -> Reason | None:
    """Return the reason for a clear difference, and any doubt that a control casts on a verdict."""
    a, b = question.a, question.b
    controls = tuple(failed_controls(a, b))
    if question.verdict == "faster":
        return Reason(_saving(_Pair(a, b)), controls)
    if question.verdict == "slower":
        return Reason(_saving(_Pair(b, a)), controls)
    return Reason(None, controls) if controls else None


def _saving(pair: _Pair) -> Saving:
    seconds = pair.saving(lambda sample: median(sample.batches)).value
    phases = dict.fromkeys(name for both in pair.launches for s in both for name in s.phases)
    savings = {phase: pair.clear_saving(phase) for phase in phases if phase != "other"}
    if gains := _gains(savings, seconds):
        main = gains[0]
        operations = _operations(pair, main.phase)
        cause = _cause(pair, main, operations)
        circumstances = _circumstances(pair, main.phase, main.seconds)
    else:
        operations = None
        cause = Cause.NO_CLEAR_PHASE if phases else Cause.NO_PHASES
        circumstances = _circumstances(pair, None, seconds)
    harmless = (*pair.fast.marks, *TRANSPORT_MARKS, Mark.UNFINISHED)
    return Saving(
        fast=pair.fast,
        slow=pair.slow,
        seconds=seconds,
        cause=cause,
        gains=gains,
        loss=_large_loss(savings, seconds) if gains else None,
        operations=operations,
        circumstances=tuple(circumstances),
        marks=tuple(mark for mark in pair.slow.marks if mark not in harmless),
    )


def _gains(savings: dict[str, float], total: float) -> tuple[PhaseTime, ...]:
    """The fewest phases that hold the difference beyond what others lose, the largest first."""
    gains = [PhaseTime(phase, seconds) for phase, seconds in savings.items() if seconds > 0]
    gains.sort(key=lambda gain: -gain.seconds)
    lost = -sum(seconds for seconds in savings.values() if seconds < 0)
    for count, share in ((1, MOST), (2, TOGETHER), (3, TOGETHER)):
        if total > 0 and sum(gain.seconds for gain in gains[:count]) - lost >= share * total:
            return tuple(gains[:count])
    return ()


def _large_loss(savings: dict[str, float], total: float) -> PhaseTime | None:
    worst = min(savings, key=savings.__getitem__)
    return PhaseTime(worst, -savings[worst]) if -savings[worst] > ACCOUNTS * total else None


def _cause(pair: _Pair, main: PhaseTime, operations: Operations | None) -> Cause:
    if main.phase not in ON_PRIMITIVES:
        return Cause.OWN_WORK
    if operations is None:
        return Cause.NO_COMPARABLE_LATENCIES if primitives.beside(pair.slow) else Cause.NO_LATENCIES
    is_cheaper = operations.fast is None or operations.fast.seconds < operations.slow.seconds
    if is_cheaper and operations.predicted >= ACCOUNTS * main.seconds:
        return Cause.OPERATIONS
    return Cause.OPERATIONS_DO_NOT_FIT


def _operations(pair: _Pair, phase: str) -> Operations | None:
    """None unless the two sides' operations differ, and were timed on cores placed alike."""
    if phase not in ON_PRIMITIVES:
        return None
    fast, slow = _operation(pair.fast, phase), _operation(pair.slow, phase)
    if not slow or fast == slow:
        return None
    if phase not in pair.fast.phases:
        return Operations(slow, None, _per_step(pair.slow, slow))
    if not fast or cores_moved(fast.core_latency, slow.core_latency):
        return None
    return Operations(slow, fast, _per_step(pair.slow, slow) - _per_step(pair.fast, fast))


def _operation(outcome: Outcome, phase: str) -> Cost | None:
    rests_on = declarations(outcome.case.pattern).primitives.get(outcome.case.variant, {})
    return primitives.cost_beside(outcome, {"reduce": "allreduce", **rests_on}.get(phase, ""))


def _per_step(outcome: Outcome, operation: Cost) -> float:
    """The seconds that a rank spends on an operation in a step, at the least."""
    count = _messages(outcome) if operation.primitive.per_message else 1
    return count * operation.seconds


def _messages(outcome: Outcome) -> float:
    return outcome.case.messages / outcome.case.ranks


def _circumstances(pair: _Pair, phase: str | None, saving: float) -> Iterator[Circumstance]:
    """What else the run saw that bears on a saving in this phase, or in none in particular."""
    fast, slow = pair.fast, pair.slow
    if phase is None or phase in WAITING:
        # A call can wait for its target only as long as that stays outside the library.
        outside = sum(time.value for name, time in slow.phases.items() if name not in WAITING)
        if _waits_for_target(slow) and not _waits_for_target(fast) and outside >= MOST * saving:
            yield BusyTarget(outside)
        transports = slow.case.transport, fast.case.transport
        if all(transports) and transports[0] != transports[1]:
            yield OtherTransport(*transports)
    if phase == "transfer" and _messages(slow) >= 2 * _messages(fast) > 0:
        yield FewerMessages(_messages(slow), _messages(fast))


def _waits_for_target(outcome: Outcome) -> bool:
    """Two-sided variants make no one-sided calls."""
    return not outcome.variant.baseline and any(map(primitives.stall, primitives.beside(outcome)))
