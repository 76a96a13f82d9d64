"""A reason in words. Backticks enclose the names of phases."""

from collections.abc import Iterator

from pgasbench.analysis import wording
from pgasbench.analysis.controls import FailedControl
from pgasbench.analysis.phases import MEANINGS
from pgasbench.analysis.reasons import (
    BusyTarget,
    Cause,
    Circumstance,
    FewerMessages,
    OtherTransport,
    PhaseTime,
    Reason,
    Saving,
)
from pgasbench.analysis.wording import duration

_UNEXPLAINED = {
    Cause.NO_PHASES: "it has no phases",
    Cause.NO_CLEAR_PHASE: "no phase clearly accounts for it",
}


def reason_text(reason: Reason | None) -> str:
    if reason is None:
        return ""
    sentences = list(_saving(reason.saving)) if reason.saving else []
    return " ".join([*sentences, *map(_failed_control, reason.failed_controls)])


def _saving(saving: Saving) -> Iterator[str]:
    faster = wording.apart(saving.fast, saving.slow)
    yield f"{faster} saves {duration(abs(saving.seconds))} a step{_where(saving)}{_cause(saving)}."
    if saving.circumstances:
        yield from (_circumstance(found, saving) for found in saving.circumstances)
    elif saving.cause is Cause.OPERATIONS_DO_NOT_FIT:
        yield f"The latencies of single operations do not explain that: {_costs(saving)}."
    elif saving.cause is Cause.NO_COMPARABLE_LATENCIES:
        yield f"The run does not show what makes `{saving.phase}` shorter."
    elif saving.cause is Cause.NO_LATENCIES:
        yield "The run measured no latencies that could say more."
    if saving.marks:
        slower = wording.apart(saving.slow, saving.fast)
        yield f"It may matter that only {slower} is marked: {', '.join(saving.marks)}."


def _where(saving: Saving) -> str:
    if saving.cause in _UNEXPLAINED:
        return f", and this run does not explain why: {_UNEXPLAINED[saving.cause]}"
    gains = wording.some([_in_phase(gain) for gain in saving.gains])
    if saving.loss:
        return f". It loses {_in_phase(saving.loss)}, but gains {gains}"
    if saving.is_in_one_phase:
        return f", all of it in `{saving.phase}`"
    return f", of which {gains}" if saving.gained <= saving.seconds else f", by gaining {gains}"


def _in_phase(time: PhaseTime) -> str:
    return f"{duration(time.seconds)} in `{time.phase}`"


def _cause(saving: Saving) -> str:
    if saving.cause is Cause.OPERATIONS:
        return f": {_costs(saving)}"
    if saving.cause is Cause.OWN_WORK and len(saving.gains) == 1 and saving.phase in MEANINGS:
        return f" ({MEANINGS[saving.phase]})"
    return ""


def _costs(saving: Saving) -> str:
    assert saving.operations
    slow, fast = saving.operations.slow, saving.operations.fast
    start = f"{slow.primitive.noun} costs {duration(slow.seconds)} on {saving.slow.case.stack}"
    if fast is None:
        return f"{start}, and {saving.fast.case.variant} needs none"
    other = duration(fast.seconds)
    if fast.primitive != slow.primitive:
        other = f"{fast.primitive.noun} {other}"
    if saving.fast.case.stack != saving.slow.case.stack:
        other += f" on {saving.fast.case.stack}"
    return f"{start}, and {other}"


def _circumstance(found: Circumstance, saving: Saving) -> str:
    slower = wording.apart(saving.slow, saving.fast)
    faster = wording.apart(saving.fast, saving.slow)
    match found:
        case BusyTarget(seconds_outside):
            return (
                f"On {saving.slow.case.stack}, one-sided calls wait for their target, which is "
                f"outside the library for {duration(seconds_outside)} of a step."
            )
        case OtherTransport(slow, fast):
            return f"The transport of {slower} was {slow}, and that of {faster} {fast}."
        case FewerMessages(many, few):
            counts = f"{wording.count(few)} messages instead of {wording.count(many)}"
            return f"With {faster}, a rank sends {counts}."


def _failed_control(control: FailedControl) -> str:
    work = f"The phase `{control.phase}`" if control.phase else "The floor's local copy"
    return (
        f"{work} is the same code on both stacks, yet took {wording.ratio(control.ratio)} as "
        f"long on {control.slow_stack}, so they differ in more than communication."
    )
