"""Judge a paper's claim twice: at the paper's scale, and at its message sizes on this machine."""

from collections.abc import Sequence
from statistics import fmean, geometric_mean

from pgasbench.analysis.statistics import Estimate, launches_to_decide, median_estimate
from pgasbench.figures.catalog import Claim
from pgasbench.figures.claim_result import (
    Blocked,
    Circumstance,
    ClaimResult,
    ClaimStatus,
    Pooled,
    Ruling,
    Tally,
)
from pgasbench.figures.evidence import (
    ClaimEvidence,
    Obstacle,
    ObstacleKind,
    gather_evidence,
    subjects_of,
)
from pgasbench.figures.points import FigurePoint
from pgasbench.study.cases import Case

DECIDED = {ClaimStatus.HOLDS, ClaimStatus.REVERSED}


def judge(claim: Claim, points: Sequence[FigurePoint]) -> ClaimResult:
    """Judge a claim on the points of its figure, of which there is at least one."""
    is_simulated = points[0].outcome.simulated
    found = gather_evidence(claim, points)
    if not found:
        return _without_evidence(claim, subjects_of(claim, points), is_simulated)

    closest = _closest(found)
    counting = counting_at_scale(found)
    if counting:
        at_scale = decide(claim, [evidence.value for evidence in counting])
    else:
        at_scale = Ruling(ClaimStatus.UNTESTABLE, Blocked(closest[0].obstacles))
    if is_simulated:
        return ClaimResult(claim, at_scale, evidence=counting or closest)

    counting_here = tuple(evidence for evidence in found if not evidence.obstacles_here)
    if counting_here:
        here = _decide_here(claim, counting_here)
    else:
        here = Ruling(ClaimStatus.UNDECIDED, Blocked(closest[0].obstacles_here))
    return ClaimResult(claim, at_scale, here, evidence=counting or counting_here or closest)


def judge_message_sizes(claim: Claim, cases: Sequence[Case]) -> ClaimResult:
    """Judge how far messages shrink across planned halo cases, given in the order of ranks."""
    first, last = cases[0], cases[-1]
    has_the_settings = all(claim.where.items() <= case.parameters.items() for case in cases)
    if (first.ranks, last.ranks) == claim.ranks and has_the_settings:
        factors = (
            first.message_bytes.min / last.message_bytes.min,
            first.message_bytes.max / last.message_bytes.max,
        )
        at_scale = decide(claim, [Estimate(factor, (factor, factor)) for factor in factors])
    else:
        at_scale = Ruling(ClaimStatus.UNTESTABLE, Circumstance.NOT_THE_PAPERS_ENDS)
    if at_scale.status in DECIDED:
        here = Ruling(at_scale.status, Circumstance.COMPUTED)
    else:
        here = Ruling(ClaimStatus.UNDECIDED, at_scale.grounds)
    return ClaimResult(claim, at_scale, here, planned=tuple(cases))


def decide(claim: Claim, values: Sequence[Estimate]) -> Ruling:
    """A claim holds, or is reversed, only if every value that counts says so clearly."""
    tally = _tally([_side_taken(claim, value) for value in values])
    if tally.agree == tally.points:
        return Ruling(ClaimStatus.HOLDS, tally)
    if tally.disagree == tally.points:
        return Ruling(ClaimStatus.REVERSED, tally)
    return Ruling(ClaimStatus.UNCLEAR, tally)


def counting_at_scale(found: Sequence[ClaimEvidence]) -> tuple[ClaimEvidence, ...]:
    """The evidence on which the verdict at the paper's scale rests."""
    counting = [evidence for evidence in found if not evidence.obstacles]
    if counting and counting[0].point.outcome.simulated:  # its claims are about its largest runs
        most = max(map(_ranks, counting))
        counting = [evidence for evidence in counting if _ranks(evidence) == most]
    return tuple(counting)


def _without_evidence(
    claim: Claim, subjects: Sequence[FigurePoint], is_simulated: bool
) -> ClaimResult:
    kind = ObstacleKind.NO_REFERENCE if subjects else ObstacleKind.NO_SUBJECT
    blocked = Blocked((Obstacle(kind),))
    at_scale = Ruling(ClaimStatus.UNTESTABLE, blocked)
    here = None if is_simulated else Ruling(ClaimStatus.UNDECIDED, blocked)
    return ClaimResult(claim, at_scale, here, unpaired=tuple(subjects))


def _decide_here(claim: Claim, counting: tuple[ClaimEvidence, ...]) -> Ruling:
    """Each round's mean over the points decides, unless a point clearly contradicts it."""
    mean = fmean if claim.is_fraction else geometric_mean
    by_round = zip(*(evidence.launches for evidence in counting), strict=False)
    means = [mean(values) for values in by_round]
    value = median_estimate(means) if len(counting) > 1 else counting[0].value

    status = _status_here(claim, value)
    of_points = [_status_here(claim, evidence.value) for evidence in counting]
    tally = _tally(of_points)
    takes_both_sides = DECIDED.issubset([status, *of_points])
    hides_a_difference = status is ClaimStatus.EQUAL and not DECIDED.isdisjoint(of_points)
    if takes_both_sides or hides_a_difference:
        return Ruling(ClaimStatus.UNDECIDED, Pooled(counting, value, tally, is_contradicted=True))
    if status is ClaimStatus.UNDECIDED and not claim.is_fraction:
        needed = launches_to_decide(value.times(1 / claim.bound), len(means))
        return Ruling(status, Pooled(counting, value, tally, launches_needed=needed))
    return Ruling(status, Pooled(counting, value, tally))


def _status_here(claim: Claim, value: Estimate) -> ClaimStatus:
    if not claim.is_fraction and value.times(1 / claim.bound).verdict() == "equal":
        return ClaimStatus.EQUAL
    return _side_taken(claim, value)


def _side_taken(claim: Claim, value: Estimate) -> ClaimStatus:
    side = value.side(claim.bound)
    if side not in ("above", "below"):
        return ClaimStatus.UNDECIDED
    return ClaimStatus.HOLDS if side == claim.side else ClaimStatus.REVERSED


def _tally(statuses: Sequence[ClaimStatus]) -> Tally:
    agree, disagree = statuses.count(ClaimStatus.HOLDS), statuses.count(ClaimStatus.REVERSED)
    return Tally(len(statuses), agree, disagree)


def _closest(found: Sequence[ClaimEvidence]) -> tuple[ClaimEvidence, ...]:
    """Among the points with the most ranks, those with the fewest obstacles."""

    def distance(evidence: ClaimEvidence) -> tuple[int, int, int]:
        # Each coordinate outside the claim counts as an obstacle of its own.
        at_scale = sum(max(len(obstacle.outside), 1) for obstacle in evidence.obstacles)
        return -_ranks(evidence), len(evidence.obstacles_here), at_scale

    least = min(map(distance, found))
    return tuple(evidence for evidence in found if distance(evidence) == least)


def _ranks(evidence: ClaimEvidence) -> int:
    return evidence.point.outcome.case.ranks
