"""A claim's measure at each point of a figure, and what keeps a point from counting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import MIN_LAUNCHES, Estimate, median_estimate, paired_speedup
from pgasbench.figures.catalog import Claim
from pgasbench.figures.names import contender, spell, spell_place
from pgasbench.figures.points import SHARE_AXIS, Point, coordinates, matches, phase_shares
from pgasbench.figures.shares import following_ranks
from pgasbench.results.records import BUSY_CPUS, COARSE_CLOCK, OVERSUBSCRIBED


@dataclass(frozen=True)
class Evidence:
    point: Point
    compared: tuple[Outcome, ...]
    value: Estimate
    launches: Sequence[float]
    """The measure in each."""
    phrase: str
    obstacles: tuple[str, ...]
    """At the paper's scale."""
    obstacles_here: tuple[str, ...]
    """At the paper's message sizes, on any number of ranks."""


def subjects_of(claim: Claim, points: Sequence[Point]) -> list[Point]:
    subjects = [point for point in points if point.series.name == claim.of]
    pgas = [each for each in subjects if each.outcome.case.runtime != "mpi"]
    return pgas if any(each.series.runtime == "pgas" for each in pgas) else subjects


def gather_evidence(claim: Claim, points: Sequence[Point]) -> list[Evidence]:
    found = (_evidence(claim, point, points) for point in subjects_of(claim, points))
    return [each for each in found if each]


def outside(claim: Claim, ranks: int, nodes: int, message_bytes: float) -> list[str]:
    """Those of a launch's counts that lie outside the claim, in words."""
    counts = (
        (ranks, claim.ranks, spell("ranks", ranks)),
        (nodes, claim.nodes, spell("nodes", nodes)),
        (message_bytes, claim.message_bytes, f"messages of {message_bytes:,.0f} bytes"),
    )
    return [words for value, (low, high), words in counts if not low <= value <= high]


def _evidence(claim: Claim, point: Point, points: Sequence[Point]) -> Evidence | None:
    outcome, reference, value = point.outcome, None, None
    if claim.measure == "share":
        launches = phase_shares(outcome, claim.phases)
        phrase = f"of a step in {' and '.join(claim.phases)}"
    elif claim.measure == "accuracy":
        if point.predicted is None:
            return None
        launches = [1 - abs(point.predicted / time - 1) for time in outcome.times.values()]
        phrase = "accuracy of the model"
    elif reference := _reference(claim, point, points):
        per_rank = claim.measure == "efficiency"
        ours, theirs = _costs(outcome, per_rank), _costs(reference.outcome, per_rank)
        value = paired_speedup(ours, theirs)
        # Jobs of different node counts share no round. Their launches pair up in order.
        turns = sorted(ours.keys() & theirs.keys())
        pairs = zip(turns or ours, turns or theirs, strict=False)
        launches = [theirs[other] / ours[own] for own, other in pairs]
        differences = dict(reference.place.items() - point.place.items()) if claim.at else {}
        other = spell_place(differences, unit=point.unit) or contender(reference)
        phrase = f"the speed {'per rank ' * per_rank}of {other}"
    else:
        return None
    value = replace(value or median_estimate(launches), simulated=outcome.simulated)
    unsound = tuple(_unsound(claim, point, reference, value))
    there = tuple(_beyond_the_scale(claim, point, reference))
    here = tuple(_beyond_the_sizes(claim, point, reference)) if there else ()
    compared = tuple(each.outcome for each in (point, reference) if each)
    return Evidence(point, compared, value, launches, phrase, there + unsound, here + unsound)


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
        if point.x_name == SHARE_AXIS:
            name = SHARE_AXIS
        elif name not in point.place:  # on one node, ranks take the place of nodes
            name, wanted = point.x_name, 1
        others = [each for each in curve if agrees(each, but=name)]
        return min(others, key=lambda each: abs(float(each.place[name]) - wanted), default=None)
    rivals = [each for each in points if each.series != point.series and agrees(each)]
    rivals = [each for each in rivals if each.series.name in claim.against] or rivals
    rivals = [each for each in rivals if each.stack == point.stack] or rivals
    return min(rivals, key=lambda each: median(each.outcome.times.values()), default=None)


def _costs(outcome: Outcome, per_rank: bool) -> dict[tuple[int, int], float]:
    case = outcome.case
    # A shift's items are its leavers, of which a lone rank has none.
    work = float(case.parameters.get("particles", 0)) * case.ranks or case.items
    work /= case.ranks if per_rank else 1
    return {launch: time / work for launch, time in outcome.times.items()}


def _message_bytes(point: Point, reference: Point | None) -> float:
    """Where one side cuts messages into pieces, the whole ones are the problem's."""
    cases = [each.outcome.case for each in (point, reference) if each]
    return max(each.bytes / (each.messages or 1) for each in cases if each.ranks == cases[0].ranks)


def _other_settings(claim: Claim, point: Point, free: set[str]) -> list[str]:
    found = coordinates(point.outcome)
    differing = (name for name, _ in claim.where.items() - found.items() if name not in free)
    return [spell(name, found[name]) for name in differing]


def _beyond_the_scale(claim: Claim, point: Point, reference: Point | None) -> Iterator[str]:
    layout = point.outcome.layout
    beyond = outside(claim, layout.ranks, layout.nodes, _message_bytes(point, reference))
    if beyond := beyond + _other_settings(claim, point, set()):
        yield f"this run has {', '.join(beyond)}"
    if reference and not matches(reference.outcome, dict(claim.at)):
        yield f"there is no time for {spell_place(dict(claim.at))}"


def _beyond_the_sizes(claim: Claim, point: Point, reference: Point | None) -> Iterator[str]:
    nodes, share = point.outcome.layout.nodes, point.share
    if nodes < claim.nodes_needed:
        yield f"this run has {spell('nodes', nodes)}"
    elif claim.at:
        yield from _beyond_the_scale(claim, point, reference)
    elif share:
        beyond = _other_settings(claim, point, following_ranks(share))
        if share.counts[1] < claim.ranks[0] or share.counts[0] > claim.ranks[1]:
            beyond.append(f"only a {spell_place({SHARE_AXIS: share.counts[0]}, unit=point.unit)}")
        if beyond:
            yield f"this run has {', '.join(beyond)}"
    elif not claim.nodes_needed:
        size = _message_bytes(point, reference)
        beyond = outside(claim, round(claim.ranks[0]), round(claim.nodes[0]), size)
        if beyond := beyond + _other_settings(claim, point, set()):
            yield f"this run has {', '.join(beyond)}"


def _unsound(claim: Claim, point: Point, reference: Point | None, value: Estimate) -> Iterator[str]:
    if reference and claim.against and reference.series.name not in claim.against:
        yield f"there is no time for {' or '.join(claim.against)}"
    marks = {mark for each in (point, reference) if each for mark in each.outcome.marks}
    if marks & {OVERSUBSCRIBED, BUSY_CPUS}:
        yield "the ranks shared CPUs"
    if COARSE_CLOCK in marks:
        yield "the clock is too coarse"
    if value.side() == "no interval":
        yield f"an interval needs {MIN_LAUNCHES} launches"
