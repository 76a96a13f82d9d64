"""A claim's measure at each point of a figure, and what keeps a point from counting."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from statistics import median

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import Estimate, median_estimate, paired_speedup
from pgasbench.figures.catalog import Claim, Settings
from pgasbench.figures.points import SHARE_AXIS, FigurePoint, coordinates, matches, phase_shares
from pgasbench.figures.shares import rank_dependent
from pgasbench.results.records import Mark

MESSAGE_BYTES = "message bytes"
"""The mean size of a case's messages, as a coordinate."""


class ObstacleKind(Enum):
    OUT_OF_SCOPE = auto()
    """The point has ranks, nodes, message sizes or settings that the claim is not about."""
    NO_SUBJECT = auto()
    """The series that the claim is about has no time."""
    NO_REFERENCE = auto()
    """There is no point to compare with."""
    WRONG_REFERENCE_PLACE = auto()
    """The point to compare with is not the one at `Claim.at`."""
    WRONG_REFERENCE_SERIES = auto()
    """The point to compare with is in none of the series `Claim.against`."""
    SHARED_CPUS = auto()
    COARSE_CLOCK = auto()
    TOO_FEW_LAUNCHES = auto()


@dataclass(frozen=True)
class Obstacle:
    """A reason why a point does not count for or against a claim."""

    kind: ObstacleKind
    outside: Settings = field(default_factory=dict)
    """For OUT_OF_SCOPE, the point's coordinates that lie outside the claim."""


@dataclass(frozen=True)
class ClaimEvidence:
    """A claim's measure at one point."""

    point: FigurePoint
    reference: FigurePoint | None
    """What the point is compared with, where the measure is a ratio."""
    value: Estimate
    launches: Sequence[float]
    """The measure in each launch."""
    obstacles: tuple[Obstacle, ...]
    """At the paper's scale."""
    obstacles_here: tuple[Obstacle, ...]
    """At the paper's message sizes, on any number of ranks."""

    @property
    def compared(self) -> tuple[Outcome, ...]:
        return _outcomes(self.point, self.reference)


def subjects_of(claim: Claim, points: Sequence[FigurePoint]) -> list[FigurePoint]:
    """The points that a claim is about. MPI stands in for PGAS only if no other runtime ran."""
    subjects = [point for point in points if point.series.name == claim.of]
    pgas = [point for point in subjects if point.outcome.case.runtime != "mpi"]
    return pgas if any(point.series.runtime == "pgas" for point in pgas) else subjects


def gather_evidence(claim: Claim, points: Sequence[FigurePoint]) -> list[ClaimEvidence]:
    found = (_evidence(claim, point, points) for point in subjects_of(claim, points))
    return [evidence for evidence in found if evidence]


def counts_outside(claim: Claim, counts: Settings) -> Settings:
    """Those of a launch's ranks, nodes and message size that lie outside the claim's ranges."""
    ranges = {"ranks": claim.ranks, "nodes": claim.nodes, MESSAGE_BYTES: claim.message_bytes}
    return {
        name: count
        for name, count in counts.items()
        if not ranges[name][0] <= float(count) <= ranges[name][1]
    }


def _evidence(
    claim: Claim, point: FigurePoint, points: Sequence[FigurePoint]
) -> ClaimEvidence | None:
    outcome = point.outcome
    reference, speedup = None, None
    if claim.measure == "share":
        launches = phase_shares(outcome, claim.phases)
    elif claim.measure == "accuracy":
        if point.predicted is None:
            return None
        launches = [1 - abs(point.predicted / time - 1) for time in outcome.times.values()]
    else:
        reference = _reference(claim, point, points)
        if reference is None:
            return None
        speedup, launches = _speedup(outcome, reference.outcome, claim.measure == "efficiency")
    value = replace(speedup or median_estimate(launches), simulated=outcome.simulated)
    flaws = _flaws(claim, point, reference, value)
    at_scale = _obstacles_at_scale(claim, point, reference)
    here = _obstacles_here(claim, point, reference) if at_scale else []
    return ClaimEvidence(point, reference, value, launches, (*at_scale, *flaws), (*here, *flaws))


def _reference(
    claim: Claim, point: FigurePoint, points: Sequence[FigurePoint]
) -> FigurePoint | None:
    """The point that the claim compares with, or else the most similar one, to show something."""
    others = [other for other in points if other is not point]
    if claim.at:
        return _on_the_same_curve(claim, point, others)
    rivals = [
        other for other in others if other.series != point.series and _same_place(point, other)
    ]
    rivals = [rival for rival in rivals if rival.series.name in claim.against] or rivals
    rivals = [rival for rival in rivals if rival.stack == point.stack] or rivals
    return min(rivals, key=lambda rival: median(rival.outcome.times.values()), default=None)


def _on_the_same_curve(
    claim: Claim, point: FigurePoint, others: Sequence[FigurePoint]
) -> FigurePoint | None:
    """The point of the same series and stack that lies nearest to `claim.at`."""
    ((axis, wanted),) = claim.at.items()
    if point.x_name == SHARE_AXIS:
        axis = SHARE_AXIS
    elif axis not in point.place:  # on one node, ranks take the place of nodes
        axis, wanted = point.x_name, 1
    curve = [
        other
        for other in others
        if (other.series, other.stack) == (point.series, point.stack)
        and _same_place(point, other, ignoring=axis)
    ]
    return min(curve, key=lambda other: abs(float(other.place[axis]) - wanted), default=None)


def _same_place(point: FigurePoint, other: FigurePoint, ignoring: str = "") -> bool:
    shared = (other.place.keys() & point.place.keys()) - {ignoring}
    return all(other.place[name] == point.place[name] for name in shared)


def _speedup(
    outcome: Outcome, reference: Outcome, per_rank: bool
) -> tuple[Estimate | None, list[float]]:
    """The speed-up over the rounds that both cases share, and the ratio in each launch."""
    ours, theirs = _seconds_per_item(outcome, per_rank), _seconds_per_item(reference, per_rank)
    if shared_rounds := sorted(ours.keys() & theirs.keys()):
        ratios = [theirs[launch] / ours[launch] for launch in shared_rounds]
    else:  # jobs of different node counts share no round, so their launches pair up in order
        ratios = [other / own for own, other in zip(ours.values(), theirs.values(), strict=False)]
    return paired_speedup(ours, theirs), ratios


def _seconds_per_item(outcome: Outcome, per_rank: bool) -> dict[tuple[int, int], float]:
    case = outcome.case
    # A shift's items are the particles that leave, and a lone rank has none: count all particles.
    work = float(case.parameters.get("particles", 0)) * case.ranks or case.items
    if per_rank:
        work /= case.ranks
    return {launch: time / work for launch, time in outcome.times.items()}


def _obstacles_at_scale(
    claim: Claim, point: FigurePoint, reference: FigurePoint | None
) -> list[Obstacle]:
    layout = point.outcome.layout
    size = _message_bytes(point, reference)
    counts: Settings = {"ranks": layout.ranks, "nodes": layout.nodes, MESSAGE_BYTES: size}
    obstacles = _out_of_scope(counts_outside(claim, counts) | _settings_outside(claim, point))
    if reference and not matches(reference.outcome, dict(claim.at)):
        obstacles.append(Obstacle(ObstacleKind.WRONG_REFERENCE_PLACE))
    return obstacles


def _obstacles_here(
    claim: Claim, point: FigurePoint, reference: FigurePoint | None
) -> list[Obstacle]:
    nodes, share = point.outcome.layout.nodes, point.share
    if nodes < claim.nodes_needed:
        return _out_of_scope({"nodes": nodes})
    if claim.at:  # it compares two scales, so no smaller run can stand in
        return _obstacles_at_scale(claim, point, reference)
    if share:
        outside = _settings_outside(claim, point, ignoring=rank_dependent(share))
        fewest, most = share.counts
        if most < claim.ranks[0] or fewest > claim.ranks[1]:
            outside[SHARE_AXIS] = fewest
        return _out_of_scope(outside)
    if claim.nodes_needed:
        return []
    size = counts_outside(claim, {MESSAGE_BYTES: _message_bytes(point, reference)})
    return _out_of_scope(size | _settings_outside(claim, point))


def _flaws(
    claim: Claim, point: FigurePoint, reference: FigurePoint | None, value: Estimate
) -> list[Obstacle]:
    """What keeps a measurement from counting at any scale."""
    marks = {mark for outcome in _outcomes(point, reference) for mark in outcome.marks}
    kinds = []
    if reference and claim.against and reference.series.name not in claim.against:
        kinds.append(ObstacleKind.WRONG_REFERENCE_SERIES)
    if marks & {Mark.OVERSUBSCRIBED, Mark.BUSY_CPUS}:
        kinds.append(ObstacleKind.SHARED_CPUS)
    if Mark.COARSE_CLOCK in marks:
        kinds.append(ObstacleKind.COARSE_CLOCK)
    if value.side() == "no interval":
        kinds.append(ObstacleKind.TOO_FEW_LAUNCHES)
    return [Obstacle(kind) for kind in kinds]


def _out_of_scope(outside: Settings) -> list[Obstacle]:
    return [Obstacle(ObstacleKind.OUT_OF_SCOPE, outside)] if outside else []


def _settings_outside(claim: Claim, point: FigurePoint, ignoring: Collection[str] = ()) -> Settings:
    """The point's settings that differ from those which the claim is about."""
    found = coordinates(point.outcome)
    return {
        name: found[name]
        for name, wanted in claim.where.items()
        if name not in ignoring and found[name] != wanted
    }


def _message_bytes(point: FigurePoint, reference: FigurePoint | None) -> float:
    """The larger mean size of the two sides, since one may cut the problem's messages up."""
    cases = [outcome.case for outcome in _outcomes(point, reference)]
    return max(case.bytes / (case.messages or 1) for case in cases if case.ranks == cases[0].ranks)


def _outcomes(point: FigurePoint, reference: FigurePoint | None) -> tuple[Outcome, ...]:
    return (point.outcome, reference.outcome) if reference else (point.outcome,)
