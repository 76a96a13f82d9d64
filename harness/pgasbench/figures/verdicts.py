"""Judge a paper's claim: what was seen, and whether it was seen where the claim applies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import (
    MIN_LAUNCHES,
    Estimate,
    median_estimate,
    paired_speedup,
)
from pgasbench.figures.catalog import Claim, Span
from pgasbench.figures.points import Point, coordinates, matches, share, spell, spell_place
from pgasbench.results.records import OVERSUBSCRIBED

HOLDS, REVERSED = "holds", "reversed"
UNCLEAR, UNTESTABLE = "no clear difference", "cannot be tested here"


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    word: str
    reason: str
    seen: str


@dataclass(frozen=True)
class Evidence:
    """The claim's measure at one point, and what keeps it from counting."""

    point: Point
    value: Estimate
    phrase: str
    obstacles: tuple[str, ...] = ()


def judge(claim: Claim, points: Sequence[Point]) -> Verdict:
    """A claim holds, or is reversed, only if every point that it covers says so clearly."""
    subjects = [point for point in points if point.series.name == claim.of]
    if any(each.series.runtime == "pgas" and _is_pgas(each) for each in subjects):
        subjects = list(filter(_is_pgas, subjects))
    found = [each for point in subjects if (each := _evidence(claim, point, points))]
    if not found:
        lacking = "nothing to compare it with" if subjects else "no time for it"
        if claim.at and subjects:
            lacking = f"no {spell_place(dict(claim.at))} to compare it with"
        reason = f"The claim is about {claim.of} {scope(claim)}; this run has {lacking}."
        return Verdict(claim, UNTESTABLE, reason, _highest_rate(subjects))
    counting = [each for each in found if not each.obstacles]
    if counting and counting[0].point.outcome.simulated:  # its claims are about its largest runs
        most = max(each.point.outcome.case.ranks for each in counting)
        counting = [each for each in counting if each.point.outcome.case.ranks == most]
    if not counting:
        nearest = _nearest(found)
        reason = f"The claim is about runs {scope(claim)}; {', and '.join(nearest[0].obstacles)}."
        return Verdict(claim, UNTESTABLE, reason, _tell(claim, nearest))
    return decide(claim, [each.value for each in counting], _tell(claim, counting))


def decide(claim: Claim, values: Sequence[Estimate], seen: str) -> Verdict:
    """The verdict from the values that count."""
    sides = [each.side(claim.bound) for each in values]
    agree, disagree = (
        sides.count(claim.side),
        sides.count("below" if claim.side == "above" else "above"),
    )
    word = HOLDS if agree == len(values) else REVERSED if disagree == len(values) else UNCLEAR
    covered = wording.plural(len(values), "point")
    reason = f"Of {covered} that it covers, {agree} clearly for it and {disagree} clearly against."
    return Verdict(claim, word, reason, seen)


def scope(claim: Claim) -> str:
    """Where a claim applies, in words."""
    low, high = claim.message_bytes
    sizes = "no messages" if high == 0 else f"messages of {spell_span((low, high), 'byte')}"
    settings = f" and {spell_place(claim.where)}" if claim.where else ""
    places = f"{spell_span(claim.ranks, 'rank')} and {spell_span(claim.nodes, 'node')}"
    return (
        f"on {places}, with {sizes}{settings}"
        if low or high < math.inf
        else f"on {places}{settings}"
    )


def spell_span(span: Span, noun: str) -> str:
    low, high = span
    if math.isinf(high):
        return f"{low:,.0f} or more {noun}s"
    return ("" if low == high else f"{low:,.0f} to ") + wording.plural(round(high), noun)


def outside(claim: Claim, ranks: int, nodes: int, message_bytes: float) -> list[str]:
    """Those of a launch's counts that lie outside the claim, in words."""
    counts = (
        (ranks, claim.ranks, spell("ranks", ranks)),
        (nodes, claim.nodes, spell("nodes", nodes)),
        (message_bytes, claim.message_bytes, f"messages of {message_bytes:,.0f} bytes"),
    )
    return [words for value, (low, high), words in counts if not low <= value <= high]


def _is_pgas(point: Point) -> bool:
    return point.outcome.case.runtime != "mpi"


def _evidence(claim: Claim, point: Point, points: Sequence[Point]) -> Evidence | None:
    outcome, reference = point.outcome, None
    if claim.measure == "share":
        value, phrase = share(outcome, claim.phases), f"of a step in {' and '.join(claim.phases)}"
    elif claim.measure == "accuracy":
        if point.predicted is None:
            return None
        errors = (abs(point.predicted / time - 1) for time in outcome.times.values())
        value, phrase = median_estimate(1 - error for error in errors), "accuracy of the model"
    elif reference := _reference(claim, point, points):
        value = _ratio(outcome, reference.outcome, per_rank=claim.measure == "efficiency")
        differences = dict(reference.place.items() - point.place.items()) if claim.at else {}
        other = spell_place(differences) or f"{reference.series.name} on {reference.stack}"
        phrase = f"the speed {'per rank ' * (claim.measure == 'efficiency')}of {other}"
    else:
        return None
    value = replace(value, simulated=outcome.simulated)
    return Evidence(point, value, phrase, tuple(_obstacles(claim, point, reference, value)))


def _reference(claim: Claim, point: Point, points: Sequence[Point]) -> Point | None:
    """The point that the claim names, or failing that the most similar one, to show something."""

    def agrees(other: Point, but: str = "") -> bool:
        shared = (other.place.keys() & point.place.keys()) - {but}
        return other is not point and all(other.place[name] == point.place[name] for name in shared)

    if claim.at:
        ((name, wanted),) = claim.at.items()
        curve = [
            each for each in points if (each.series, each.stack) == (point.series, point.stack)
        ]
        if name not in point.place:  # on one node, ranks take the place of nodes
            name, wanted = point.x_name, 1
        others = [each for each in curve if agrees(each, but=name)]
        return min(others, key=lambda each: abs(float(each.place[name]) - wanted), default=None)
    rivals = [each for each in points if each.series != point.series and agrees(each)]
    rivals = [each for each in rivals if each.series.name in claim.against] or rivals
    rivals = [each for each in rivals if each.stack == point.stack] or rivals
    return min(rivals, key=lambda each: median(each.outcome.times.values()), default=None)


def _ratio(subject: Outcome, reference: Outcome, per_rank: bool) -> Estimate:
    def costs(outcome: Outcome) -> dict[tuple[int, int], float]:
        case = outcome.case
        # A shift's items are its leavers, of which a lone rank has none.
        work = float(case.parameters.get("particles", 0)) * case.ranks or case.items
        work /= case.ranks if per_rank else 1
        return {launch: time / work for launch, time in outcome.times.items()}

    ours, theirs = costs(subject), costs(reference)
    # Jobs of different node counts share no round. Their launches pair up in order.
    in_order = (other / own for own, other in zip(ours.values(), theirs.values(), strict=False))
    return paired_speedup(ours, theirs) or median_estimate(in_order)


def _obstacles(
    claim: Claim, point: Point, reference: Point | None, value: Estimate
) -> Iterator[str]:
    outcome = point.outcome
    both = [outcome, *([reference.outcome] if reference else [])]
    # Where one side cuts messages into pieces, the whole ones are the problem's.
    alike = [each.case for each in both if each.case.ranks == outcome.case.ranks]
    message_bytes = max(case.bytes / (case.messages or 1) for case in alike)
    beyond = outside(claim, outcome.case.ranks, outcome.layout.nodes, message_bytes)
    found = coordinates(outcome)
    beyond += [spell(name, found[name]) for name, _ in claim.where.items() - found.items()]
    if beyond:
        yield f"this run has {', '.join(beyond)}"
    if reference and not matches(reference.outcome, dict(claim.at)):
        yield f"there is no time for {spell_place(dict(claim.at))}"
    if reference and claim.against and reference.series.name not in claim.against:
        yield f"there is no time for {' or '.join(claim.against)}"
    if any(OVERSUBSCRIBED in each.marks for each in both):
        yield "the ranks shared CPUs"
    if value.side() == "no interval":
        yield f"an interval needs {MIN_LAUNCHES} launches"


def _nearest(found: Sequence[Evidence]) -> list[Evidence]:
    """Of the largest launches, the points with the least in their way."""

    def distance(each: Evidence) -> tuple[int, int]:
        return -each.point.outcome.case.ranks, sum(1 + text.count(", ") for text in each.obstacles)

    least = min(map(distance, found))
    return [each for each in found if distance(each) == least]


def _tell(claim: Claim, found: Sequence[Evidence]) -> str:
    """The lowest and the highest value."""
    ordered = sorted(found, key=lambda each: each.value.value)
    sentences = []
    for each in ordered[:1] + ordered[1:][-1:]:
        value = each.value
        if claim.measure in ("share", "accuracy"):
            ends = wording.DASH.join(f"{end:.0%}" for end in value.interval or ())
            amount = f"{value.value:.0%}" + f" ({ends})" * bool(ends and not value.simulated)
        else:
            amount = wording.bounded(value)
        amount += " (no interval)" * (value.side() == "no interval")
        sentences.append(f"{_name(each.point)}: {amount} {each.phrase}.")
    return " ".join(sentences)


def _highest_rate(points: Sequence[Point]) -> str:
    rates = [(each.outcome.rate.value, each) for each in points if each.outcome.rate]
    if not rates:
        return "Nothing."
    rate, point = max(rates, key=lambda pair: pair[0])
    return f"{_name(point)}: {wording.count(rate)} {point.outcome.unit}, its highest."


def _name(point: Point) -> str:
    return f"{point.series.name} on {point.stack}, {spell_place(point.place)}"
