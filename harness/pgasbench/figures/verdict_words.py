"""The words for a claim's result, on the terminal, in a picture and in JSON."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pgasbench.analysis import wording
from pgasbench.analysis.statistics import MIN_LAUNCHES, Estimate
from pgasbench.base.words import plural
from pgasbench.figures.catalog import Claim, Figure
from pgasbench.figures.claim_result import (
    Blocked,
    Circumstance,
    ClaimResult,
    ClaimStatus,
    InputRanges,
    Pooled,
    Ruling,
    Tally,
)
from pgasbench.figures.evidence import MESSAGE_BYTES, ClaimEvidence, Obstacle, ObstacleKind
from pgasbench.figures.names import contender, place_of, spell, spell_place
from pgasbench.figures.points import SHARE_AXIS, FigurePoint
from pgasbench.results.records import Value
from pgasbench.study.cases import Case

STATUS_WORDS = {
    ClaimStatus.HOLDS: "holds",
    ClaimStatus.REVERSED: "reversed",
    ClaimStatus.UNCLEAR: "no clear difference",
    ClaimStatus.UNTESTABLE: "cannot be tested here",
    ClaimStatus.EQUAL: "equal",
    ClaimStatus.UNDECIDED: "undecided",
    ClaimStatus.DEPENDS_ON_INPUT: "depends on",
    ClaimStatus.OUTSIDE_MODEL: "outside the model",
    ClaimStatus.CALIBRATION: "calibration",
}


class Statement(NamedTuple):
    heading: str
    text: str
    is_verdict: bool = False
    """Whether it is the figure's main verdict, which a picture sets in bold."""

    def __str__(self) -> str:
        return f"{self.heading}: {self.text}"


def statements(result: ClaimResult, figure: Figure) -> list[Statement]:
    """A claim, its verdicts and what was seen, each under a heading."""
    claim = result.claim
    quoted = f"{claim.text} ({figure.paper.authors}, {claim.cited}.)"
    if claim.reported:
        quoted += f" {claim.reported}"
    found = [Statement("Claim", quoted)]
    if result.here:
        here = f"{_status(result.here)}. {_reason_here(result, result.here)}"
        found.append(Statement("Verdict here", here, is_verdict=True))
    found.append(Statement("Seen", _seen(result)))
    at_scale = f"{_status(result.at_scale)}. {_reason(result, result.at_scale)}"
    if figure.is_simulated:
        found.append(Statement("Verdict, simulated", at_scale, is_verdict=True))
    else:
        found.append(Statement("At the paper's scale", at_scale))
    return found


def headline(result: ClaimResult) -> str:
    """The verdict on this machine in one line. It is empty for a simulation."""
    return f"Here, {_status(result.here)}: {result.claim.text}" if result.here else ""


def as_json(result: ClaimResult) -> dict[str, str | None]:
    """An entry of `verdicts` in the output of `figure --json`."""
    return {
        "claim": result.claim.text,
        "verdict": _status(result.at_scale),
        "reason": _reason(result, result.at_scale),
        "seen": _seen(result),
        "verdict_here": _status(result.here) if result.here else None,
        "reason_here": _reason_here(result, result.here) if result.here else None,
    }


def _status(ruling: Ruling) -> str:
    words = STATUS_WORDS[ruling.status]
    if ruling.status is ClaimStatus.DEPENDS_ON_INPUT and isinstance(ruling.grounds, InputRanges):
        return f"{words} {ruling.grounds.strongest}"
    return words


def _reason(result: ClaimResult, ruling: Ruling) -> str:
    claim = result.claim
    match ruling.grounds:
        case Tally(points, agree, disagree):
            return (
                f"Of {plural(points, 'point')} that it covers, {agree} clearly for it "
                f"and {disagree} clearly against."
            )
        case Blocked(obstacles):
            subject = "runs" if result.evidence else claim.of
            return f"The claim is about {subject} {_scope(claim)}; {_obstacles(result, obstacles)}."
        case Pooled() as pooled:
            return _pooled(claim, pooled)
        case InputRanges(inputs, low, high):
            names = wording.some(inputs, len(inputs))
            return f"Across the ranges of {names}: {wording.ratio(low)} to {wording.ratio(high)}."
        case Circumstance() as circumstance:
            return _circumstance(claim, circumstance)


def _reason_here(result: ClaimResult, ruling: Ruling) -> str:
    """As `_reason`, but the paper's ranks and nodes are not what a run here lacks."""
    if not isinstance(ruling.grounds, Blocked):
        return _reason(result, ruling)
    obstacles = _obstacles(result, ruling.grounds.obstacles)
    if nodes := result.claim.nodes_needed:
        return f"Testing this claim takes {plural(nodes, 'node')}; {obstacles}."
    return f"{obstacles[0].upper()}{obstacles[1:]}."


def _circumstance(claim: Claim, circumstance: Circumstance) -> str:
    match circumstance:
        case Circumstance.COMPUTED:
            return "It is computed."
        case Circumstance.NOT_THE_PAPERS_ENDS:
            return f"The claim compares the two ends of runs {_scope(claim)}."
        case Circumstance.INPUT_OF_PLATFORM:
            return "Such rates are the platform's inputs, so the figure tests nothing."
        case Circumstance.CAUSE_NOT_MODELLED:
            return f"It lacks the paper's cause: {claim.missing}."
        case Circumstance.EQUAL_MESSAGE_COSTS:
            return "On this platform, one-sided and two-sided messages cost the same."
        case Circumstance.RANGES_NOT_SIMULATED:
            return (
                "The platform's ranges were not simulated to their end; "
                "`figure --simulate` does so."
            )


def _pooled(claim: Claim, pooled: Pooled) -> str:
    subjects = dict.fromkeys(contender(evidence.point) for evidence in pooled.evidence)
    measures = dict.fromkeys(_measure(claim, evidence) for evidence in pooled.evidence)
    text = f"{wording.some(list(subjects))}: {_amount(claim, pooled.value)} {' or '.join(measures)}"
    tally = pooled.tally
    if tally.points > 1:
        text += (
            f", as the mean of {tally.points} points "
            f"({tally.agree} clearly for, {tally.disagree} against)"
        )
    if pooled.is_contradicted:
        return f"It depends on the case. {text}."
    if pooled.launches_needed:
        return f"{text}. Try --launches {pooled.launches_needed}."
    return f"{text}."


def _scope(claim: Claim) -> str:
    """Where a claim applies, such as `on 12 ranks and 2 nodes, with messages of 8 to 512 bytes`."""
    text = f"on {wording.span(claim.ranks, 'rank')} and {wording.span(claim.nodes, 'node')}"
    smallest, largest = claim.message_bytes
    if largest == 0:
        text += ", with no messages"
    elif smallest > 0 or largest < math.inf:
        text += f", with messages of {wording.span(claim.message_bytes, 'byte')}"
    if claim.where:
        text += f" and {spell_place(claim.where)}"
    return text


def _obstacles(result: ClaimResult, obstacles: Sequence[Obstacle]) -> str:
    return ", and ".join(_obstacle(result, obstacle) for obstacle in obstacles)


def _obstacle(result: ClaimResult, obstacle: Obstacle) -> str:
    claim = result.claim
    match obstacle.kind:
        case ObstacleKind.OUT_OF_SCOPE:
            unit = result.evidence[0].point.unit
            outside = (_outside(name, value, unit) for name, value in obstacle.outside.items())
            return f"this run has {', '.join(outside)}"
        case ObstacleKind.NO_SUBJECT:
            return "this run has no time for it"
        case ObstacleKind.NO_REFERENCE:
            other = f"no {spell_place(dict(claim.at))}" if claim.at else "nothing"
            return f"this run has {other} to compare it with"
        case ObstacleKind.WRONG_REFERENCE_PLACE:
            return f"there is no time for {spell_place(dict(claim.at))}"
        case ObstacleKind.WRONG_REFERENCE_SERIES:
            return f"there is no time for {' or '.join(claim.against)}"
        case ObstacleKind.SHARED_CPUS:
            return "the ranks shared CPUs"
        case ObstacleKind.COARSE_CLOCK:
            return "the clock is too coarse"
        case ObstacleKind.TOO_FEW_LAUNCHES:
            return f"an interval needs {MIN_LAUNCHES} launches"


def _outside(name: str, value: Value, share_unit: str) -> str:
    if name == MESSAGE_BYTES:
        return f"messages of {value:,.0f} bytes"
    if name == SHARE_AXIS:
        return f"only a {spell_place({name: value}, unit=share_unit)}"
    return spell(name, value)


def _seen(result: ClaimResult) -> str:
    if result.planned:
        return _message_sizes(result.planned)
    if result.evidence:
        return _lowest_and_highest(result.claim, result.evidence)
    return _highest_rate(result.unpaired)


def _message_sizes(cases: Sequence[Case]) -> str:
    spans = []
    for case in cases:
        sizes = case.step.messages_by_size
        spans.append(f"{wording.span((min(sizes), max(sizes)), 'byte')} on {case.ranks:,} cores")
    return f"{'; '.join(spans)}."


def _lowest_and_highest(claim: Claim, found: Sequence[ClaimEvidence]) -> str:
    ordered = sorted(found, key=lambda evidence: evidence.value.value)
    ends = [ordered[0], ordered[-1]] if len(ordered) > 1 else ordered
    return " ".join(
        f"{_point(end.point)}: {_amount(claim, end.value)} {_measure(claim, end)}." for end in ends
    )


def _highest_rate(points: Sequence[FigurePoint]) -> str:
    rates = [(point.outcome.rate.value, point) for point in points if point.outcome.rate]
    if not rates:
        return "Nothing."
    rate, point = max(rates, key=lambda pair: pair[0])
    return f"{_point(point)}: {wording.count(rate)} {point.outcome.unit}, its highest."


def _measure(claim: Claim, evidence: ClaimEvidence) -> str:
    """What follows the number, such as `the speed of MPI two-sided on mpich`."""
    point, reference = evidence.point, evidence.reference
    if claim.measure == "share":
        return f"of a step in {' and '.join(claim.phases)}"
    if reference is None:
        return "accuracy of the model"
    speed = "speed per rank" if claim.measure == "efficiency" else "speed"
    differences = {
        name: value for name, value in reference.place.items() if point.place.get(name) != value
    }
    if claim.at and differences:
        return f"the {speed} of {spell_place(differences, unit=point.unit)}"
    return f"the {speed} of {contender(reference)}"


def _amount(claim: Claim, value: Estimate) -> str:
    text = _percentage(value) if claim.is_fraction else wording.bounded(value)
    return f"{text} (no interval)" if value.side() == "no interval" else text


def _percentage(value: Estimate) -> str:
    if value.interval is None or value.simulated:
        return f"{value.value:.0%}"
    low, high = value.interval
    return f"{value.value:.0%} ({low:.0%}{wording.DASH}{high:.0%})"


def _point(point: FigurePoint) -> str:
    return f"{contender(point)}, {place_of(point, without=['variant'])}"
