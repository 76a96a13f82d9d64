"""Judge a paper's claim twice: at the paper's scale, and at its message sizes on this machine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean

from pgasbench.analysis import wording
from pgasbench.analysis.statistics import Estimate, launches_to_decide, median_estimate
from pgasbench.base.words import plural
from pgasbench.figures.catalog import Claim
from pgasbench.figures.evidence import Evidence, gather_evidence, subjects_of
from pgasbench.figures.names import contender, place_of, spell_place
from pgasbench.figures.points import Point

HOLDS, REVERSED = "holds", "reversed"
UNCLEAR, UNTESTABLE = "no clear difference", "cannot be tested here"
EQUAL, UNDECIDED = "equal", "undecided"
FRACTIONS = ("share", "accuracy")


@dataclass(frozen=True)
class Ruling:
    word: str
    reason: str


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    word: str
    """At the paper's scale."""
    reason: str
    seen: str
    here: Ruling | None = None
    """A simulation has none."""


def judge(claim: Claim, points: Sequence[Point]) -> Verdict:
    found = gather_evidence(claim, points)
    verdict = _at_scale(claim, found) if found else _without_evidence(claim, points)
    if points[0].outcome.simulated:
        return verdict
    counting = [each for each in found if not each.obstacles_here]
    if not counting:
        lacking = _nearest(found)[0].obstacles_here if found else [_lacking(claim, points)]
        return replace(verdict, here=Ruling(UNDECIDED, _needs(claim, lacking)))
    seen = _tell(claim, counting) if verdict.word == UNTESTABLE else verdict.seen
    return replace(verdict, seen=seen, here=_here(claim, counting))


def decide(claim: Claim, values: Sequence[Estimate], seen: str) -> Verdict:
    """A claim holds, or is reversed, only if every value that counts says so clearly."""
    sides = [each.side(claim.bound) for each in values]
    agree, disagree = (
        sides.count(claim.side),
        sides.count("below" if claim.side == "above" else "above"),
    )
    word = HOLDS if agree == len(values) else REVERSED if disagree == len(values) else UNCLEAR
    covered = plural(len(values), "point")
    reason = f"Of {covered} that it covers, {agree} clearly for it and {disagree} clearly against."
    return Verdict(claim, word, reason, seen)


def scope(claim: Claim) -> str:
    """Where a claim applies, in words."""
    low, high = claim.message_bytes
    sizes = "no messages" if high == 0 else f"messages of {wording.span((low, high), 'byte')}"
    settings = f" and {spell_place(claim.where)}" if claim.where else ""
    places = f"{wording.span(claim.ranks, 'rank')} and {wording.span(claim.nodes, 'node')}"
    return (
        f"on {places}, with {sizes}{settings}"
        if low or high < math.inf
        else f"on {places}{settings}"
    )


def judged_points(found: Sequence[Evidence]) -> list[Evidence]:
    """Those on which the verdict at the paper's scale rests."""
    counting = [each for each in found if not each.obstacles]
    if counting and counting[0].point.outcome.simulated:  # its claims are about its largest runs
        most = max(each.point.outcome.case.ranks for each in counting)
        counting = [each for each in counting if each.point.outcome.case.ranks == most]
    return counting


def _at_scale(claim: Claim, found: Sequence[Evidence]) -> Verdict:
    if not (counting := judged_points(found)):
        nearest = _nearest(found)
        reason = f"The claim is about runs {scope(claim)}; {', and '.join(nearest[0].obstacles)}."
        return Verdict(claim, UNTESTABLE, reason, _tell(claim, nearest))
    return decide(claim, [each.value for each in counting], _tell(claim, counting))


def _without_evidence(claim: Claim, points: Sequence[Point]) -> Verdict:
    reason = f"The claim is about {claim.of} {scope(claim)}; {_lacking(claim, points)}."
    return Verdict(claim, UNTESTABLE, reason, _highest_rate(subjects_of(claim, points)))


def _lacking(claim: Claim, points: Sequence[Point]) -> str:
    if not subjects_of(claim, points):
        return "this run has no time for it"
    other = f"no {spell_place(dict(claim.at))}" if claim.at else "nothing"
    return f"this run has {other} to compare it with"


def _needs(claim: Claim, lacking: Sequence[str]) -> str:
    cause = ", and ".join(lacking)
    if not claim.nodes_needed:
        return f"{cause[0].upper()}{cause[1:]}."
    nodes = plural(claim.nodes_needed, "node")
    return f"Testing this claim takes {nodes}; {cause}."


def _here(claim: Claim, counting: Sequence[Evidence]) -> Ruling:
    """Each round's mean over the points decides, unless a point clearly contradicts it."""
    mean = fmean if claim.measure in FRACTIONS else geometric_mean
    rounds = [mean(each) for each in zip(*(each.launches for each in counting), strict=False)]
    pooled = median_estimate(rounds) if counting[1:] else counting[0].value
    word, words = _word(claim, pooled), [_word(claim, each.value) for each in counting]
    phrases = " or ".join(dict.fromkeys(each.phrase for each in counting))
    subjects = wording.some(list(dict.fromkeys(contender(each.point) for each in counting)))
    reason = f"{subjects}: {_amount(claim, pooled)} {phrases}"
    if counting[1:]:
        agree, disagree = words.count(HOLDS), words.count(REVERSED)
        reason += (
            f", as the mean of {len(counting)} points ({agree} clearly for, {disagree} against)"
        )
        if len({word, *words} & {HOLDS, REVERSED}) > 1 or (word == EQUAL and agree + disagree):
            return Ruling(UNDECIDED, f"It depends on the case. {reason}.")
    if word == UNDECIDED and claim.measure not in FRACTIONS:
        more = launches_to_decide(pooled.times(1 / claim.bound), len(rounds))
        return Ruling(word, f"{reason}. Try --launches {more}.")
    return Ruling(word, f"{reason}.")


def _word(claim: Claim, value: Estimate) -> str:
    if claim.measure not in FRACTIONS and value.times(1 / claim.bound).verdict() == "equal":
        return EQUAL
    side = value.side(claim.bound)
    return HOLDS if side == claim.side else REVERSED if side in ("above", "below") else UNDECIDED


def _nearest(found: Sequence[Evidence]) -> list[Evidence]:
    """Of the largest launches, the points with the least in their way."""

    def distance(each: Evidence) -> tuple[int, int, int]:
        obstacles = sum(1 + text.count(", ") for text in each.obstacles)
        return -each.point.outcome.case.ranks, len(each.obstacles_here), obstacles

    least = min(map(distance, found))
    return [each for each in found if distance(each) == least]


def _tell(claim: Claim, found: Sequence[Evidence]) -> str:
    """The lowest and the highest value."""
    ordered = sorted(found, key=lambda each: each.value.value)
    ends = ordered[:1] + ordered[1:][-1:]
    return " ".join(f"{_name(e.point)}: {_amount(claim, e.value)} {e.phrase}." for e in ends)


def _amount(claim: Claim, value: Estimate) -> str:
    if claim.measure in FRACTIONS:
        ends = wording.DASH.join(f"{end:.0%}" for end in value.interval or ())
        amount = f"{value.value:.0%}" + f" ({ends})" * bool(ends and not value.simulated)
    else:
        amount = wording.bounded(value)
    return amount + " (no interval)" * (value.side() == "no interval")


def _highest_rate(points: Sequence[Point]) -> str:
    rates = [(each.outcome.rate.value, each) for each in points if each.outcome.rate]
    if not rates:
        return "Nothing."
    rate, point = max(rates, key=lambda pair: pair[0])
    return f"{_name(point)}: {wording.count(rate)} {point.outcome.unit}, its highest."


def _name(point: Point) -> str:
    return f"{contender(point)}, {place_of(point, without=['variant'])}"
