"""Why one case is faster than another: the phase that holds the difference, and what backs it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from pgasbench.analysis import primitives, wording
from pgasbench.analysis.controls import failed_controls
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.phases import IN_THE_LIBRARY, MEANINGS
from pgasbench.analysis.primitives import Cost
from pgasbench.analysis.questions import Question, declarations
from pgasbench.analysis.regression import cores_moved
from pgasbench.analysis.statistics import Estimate, median_estimate
from pgasbench.analysis.wording import duration
from pgasbench.results.records import TRANSPORT_MARKS, UNFINISHED, Sample

ON_PRIMITIVES = ("sync", "transfer", "reduce")
MOST = 0.5
"""A phase that holds this share of the difference explains it alone."""
TOGETHER = 2 / 3
"""Otherwise, up to three must hold this share."""
ACCOUNTS = 0.25
"""Single operations are named as the cause if they predict this share of a phase's saving."""
ALL = 0.97
"""A phase that holds this share is said to hold all of the difference."""


@dataclass(frozen=True)
class Why:
    phase: str | None
    """None where the evidence does not explain the difference."""
    text: str


@dataclass(frozen=True)
class _Race:
    """Two cases, of which one is clearly faster."""

    fast: Outcome
    slow: Outcome

    @cached_property
    def pairs(self) -> list[tuple[Sample, Sample]]:
        """Launches of different runs are independent, so any pairing of them will do."""
        fast, slow = self.fast.timed, self.slow.timed
        shared = [(fast[turn], slow[turn]) for turn in fast if turn in slow]
        return shared or list(zip(fast.values(), slow.values(), strict=False))

    def saving(self, of: Callable[[Sample], float]) -> Estimate:
        found = median_estimate(of(slow) - of(fast) for fast, slow in self.pairs)
        exact = self.fast.simulated
        return Estimate(found.value, (found.value, found.value)) if exact else found

    def clear_saving(self, phase: str) -> float:
        """What the faster case saves or loses in a phase, or 0 if that is not clear.

        Scaling the phases to the step must not have made it, so half must show without.
        """
        saving = self.saving(lambda each: each.phases.get(phase, 0))
        if saving.side(0) not in ("above", "below"):
            return 0
        unscaled = self.saving(lambda each: each.phases.get(phase, 0) / each.phase_scale)
        return saving.value if unscaled.value / saving.value >= MOST else 0


def explain(question: Question) -> Why | None:
    """Return the reason for a clear difference, and any doubt that a control casts on a verdict."""
    sides = question.a, question.b
    doubts = list(failed_controls(*sides))
    if question.verdict not in ("faster", "slower"):
        return Why(None, " ".join(doubts)) if doubts else None
    race = _Race(*(sides if question.verdict == "faster" else sides[::-1]))
    phase, sentences = _reasons(race)
    return Why(phase, " ".join([*sentences, *_handicaps(race), *doubts]))


def _reasons(race: _Race) -> tuple[str | None, list[str]]:
    name = wording.apart(race.fast, race.slow)
    gap = race.saving(lambda each: median(each.batches)).value
    phases = dict.fromkeys(name for pair in race.pairs for each in pair for name in each.phases)
    savings = {phase: race.clear_saving(phase) for phase in phases if phase != "other"}
    holders = _holders(savings, gap)
    if not holders:
        lack = "no phase clearly accounts for it" if phases else "it has no phases"
        unknown = f"this run does not explain why: {lack}"
        start = f"{name} saves {duration(abs(gap))} a step, and {unknown}."
        return None, [start, *_circumstances(race, "", gap)]
    phase = holders[0]
    sentence = f"{name} saves {_where(savings, holders, gap)}"
    further = list(_circumstances(race, phase, savings[phase]))
    if phase not in ON_PRIMITIVES:
        meaning = f" ({MEANINGS[phase]})" if phase in MEANINGS and not holders[1:] else ""
        return phase, [f"{sentence}{meaning}.", *further]
    costs, accounts = _costs(race, phase, savings[phase])
    if accounts:
        return phase, [f"{sentence}: {costs}.", *further]
    if costs:
        last = f"The latencies of single operations do not explain that: {costs}."
    elif primitives.beside(race.slow):
        last = f"The run does not show what makes `{phase}` shorter."
    else:
        last = "The run measured no latencies that could say more."
    return phase, [f"{sentence}.", *(further or [last])]


def _holders(savings: dict[str, float], gap: float) -> list[str]:
    """The fewest phases that hold the difference beyond what others lose, the largest first."""
    ordered = sorted((each for each in savings if savings[each] > 0), key=lambda x: -savings[x])
    lost = -sum(each for each in savings.values() if each < 0)
    for count, share in ((1, MOST), (2, TOGETHER), (3, TOGETHER)):
        if gap > 0 and sum(savings[each] for each in ordered[:count]) - lost >= share * gap:
            return ordered[:count]
    return []


def _where(savings: dict[str, float], holders: Sequence[str], gap: float) -> str:
    parts = wording.some([f"{duration(savings[each])} in `{each}`" for each in holders])
    held, worst = sum(savings[each] for each in holders), min(savings, key=savings.__getitem__)
    if -savings[worst] > ACCOUNTS * gap:
        loss = f"{duration(-savings[worst])} in `{worst}`"
        return f"{duration(gap)} a step. It loses {loss}, but gains {parts}"
    if held < ALL * gap or holders[1:]:
        return f"{duration(gap)} a step, {'of which' if held <= gap else 'by gaining'} {parts}"
    return f"{duration(gap)} a step, all of it in `{holders[0]}`"


def _costs(race: _Race, phase: str, saving: float) -> tuple[str, bool]:
    """Word what the two sides' operations cost alone, and say if that accounts for a saving."""
    fast, slow = _operation(race.fast, phase), _operation(race.slow, phase)
    if not slow or fast == slow:
        return "", False
    text = f"{slow.primitive.noun} costs {duration(slow.seconds)} on {race.slow.case.stack}"
    predicted = _count(race.slow, slow) * slow.seconds
    if phase not in race.fast.phases:
        return f"{text}, and {race.fast.case.variant} needs none", predicted >= ACCOUNTS * saving
    if not fast or cores_moved(fast.core_latency, slow.core_latency):
        return "", False
    other = f"{fast.primitive.noun} " * (fast.primitive != slow.primitive)
    there = f" on {race.fast.case.stack}" * (race.fast.case.stack != race.slow.case.stack)
    predicted -= _count(race.fast, fast) * fast.seconds
    accounts = predicted >= ACCOUNTS * saving and slow.seconds > fast.seconds
    return f"{text}, and {other}{duration(fast.seconds)}{there}", accounts


def _operation(outcome: Outcome, phase: str) -> Cost | None:
    rests_on = declarations(outcome.case.pattern).primitives.get(outcome.case.variant, {})
    return primitives.cost_beside(outcome, {"reduce": "allreduce", **rests_on}.get(phase, ""))


def _count(outcome: Outcome, operation: Cost) -> float:
    """How many a rank makes in a step, at the least."""
    return _messages(outcome) if operation.primitive.per_message else 1


def _messages(outcome: Outcome) -> float:
    return outcome.case.messages / outcome.case.ranks


def _circumstances(race: _Race, phase: str, saving: float) -> Iterator[str]:
    """What else the run saw that bears on a saving in this phase, or in none in particular."""
    fast, slow = race.fast, race.slow
    slower, faster = wording.apart(slow, fast), wording.apart(fast, slow)
    if phase in ("", *IN_THE_LIBRARY, "idle"):
        # A call can wait for its target only as long as that stays outside the library.
        away = sum(
            x.value for name, x in slow.phases.items() if name not in (*IN_THE_LIBRARY, "idle")
        )
        if _stall(slow) and not _stall(fast) and away >= MOST * saving:
            yield (
                f"On {slow.case.stack}, one-sided calls wait for their target, which is outside "
                f"the library for {duration(away)} of a step."
            )
        ways = [each.case.transport for each in (slow, fast)]
        if all(ways) and ways[0] != ways[1]:
            yield f"The transport of {slower} was {ways[0]}, and that of {faster} {ways[1]}."
    few, many = _messages(fast), _messages(slow)
    if phase == "transfer" and many >= 2 * few > 0:
        counts = f"{wording.count(few)} messages instead of {wording.count(many)}"
        yield f"With {faster}, a rank sends {counts}."


def _handicaps(race: _Race) -> Iterator[str]:
    """Marks may or may not matter, so they never stand in for a cause."""
    no_handicaps = (*race.fast.marks, *TRANSPORT_MARKS, UNFINISHED)
    if marks := [mark for mark in race.slow.marks if mark not in no_handicaps]:
        slower = wording.apart(race.slow, race.fast)
        yield f"It may matter that only {slower} is marked: {', '.join(marks)}."


def _stall(outcome: Outcome) -> float:
    """Two-sided variants make no one-sided calls."""
    waits = map(primitives.stall, primitives.beside(outcome))
    return 0 if outcome.variant.baseline else max(waits, default=0)
