"""What to use in one contest: the recommended case, its support and its rivals."""

from dataclasses import dataclass
from enum import Enum, auto

from more_itertools import map_reduce

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, Standing, lead, recommend
from pgasbench.analysis.statistics import Estimate

STRAYING = 1.05
"""A ratio of medians this far outside the paired ratio's interval needs a remark."""


class Support(Enum):
    """What a recommendation rests on."""

    LOWEST_MEDIAN = auto()
    """There are too few launches for an interval."""
    IS_BASELINE = auto()
    NO_BASELINE = auto()
    SPEEDUP = auto()


@dataclass(frozen=True)
class Rival:
    """Another variant or stack, at its best tuning."""

    outcome: Outcome
    lead: Estimate
    """How many times as fast as this one the recommended case is."""


@dataclass(frozen=True)
class Recommendation:
    """The case to use, and what a reader should know beside it."""

    standing: Standing
    support: Support
    application: Estimate | None
    """The speed-up of a whole program that now uses the baseline, if its share was given."""
    medians_ratio: Estimate | None
    """The baseline's median over this case's, where that strays from the paired speed-up."""
    equal: tuple[Outcome, ...]
    undecided: tuple[Outcome, ...]
    """The rivals with these verdicts, fastest first."""
    passed_over: Rival | None
    """The case with the lowest median, if its lead is undecided."""
    by_runtime: dict[str, Standing]
    """The case to use for someone who is bound to a runtime."""
    tuned: tuple[Outcome, ...]
    """The cases that clearly beat another tuning of theirs. Any other's tuning is no advice."""
    marks: tuple[str, ...]
    baseline_marks: tuple[str, ...]
    """Those that only the baseline carries."""


class Lack(Enum):
    """What a contest lacks to have a winner."""

    RANKABLE_TIMES = auto()
    TIMES = auto()
    RIGHT_CASES = auto()


@dataclass(frozen=True)
class NoWinner:
    lack: Lack
    caveats: tuple[str, ...] = ()
    """The marks that keep its times from being ranked."""


def recommendation_for(contest: Contest) -> Recommendation | NoWinner:
    best = contest.recommended
    if best is None:
        return _no_winner(contest)
    rivals = [
        Rival(standing.outcome, lead(best.outcome, standing.outcome))
        for standing in contest.contenders
        if standing is not best
    ]
    judged = [rival for rival in rivals if rival.lead.side() != "no interval"]
    is_passed_over = contest.ranking[0] is not best and rivals[0].lead.verdict() == "undecided"
    marks = best.outcome.marks
    baseline_marks = best.baseline.marks if best.baseline else ()
    return Recommendation(
        standing=best,
        support=_support(best),
        application=None if best.is_baseline else contest.in_application(best.speedup),
        medians_ratio=_straying_medians(best),
        equal=tuple(rival.outcome for rival in judged if rival.lead.verdict() == "equal"),
        undecided=tuple(rival.outcome for rival in judged if rival.lead.verdict() == "undecided"),
        passed_over=rivals[0] if is_passed_over else None,
        by_runtime=for_each_runtime(contest),
        tuned=_clearly_tuned(contest),
        marks=marks,
        baseline_marks=tuple(mark for mark in baseline_marks if mark not in marks),
    )


def for_each_runtime(contest: Contest) -> dict[str, Standing]:
    """Return the case to use for someone who is bound to a runtime."""
    groups = map_reduce(contest.contenders, lambda standing: standing.outcome.case.runtime)
    return {runtime: recommend(groups[runtime]) for runtime in sorted(groups)}


def _no_winner(contest: Contest) -> NoWinner:
    if contest.timed:
        caveats = dict.fromkeys(standing.outcome.caveat for standing in contest.timed)
        return NoWinner(Lack.RANKABLE_TIMES, tuple(filter(None, caveats)))
    if any(standing.outcome.case.status == "ok" for standing in contest.standings):
        return NoWinner(Lack.TIMES)
    return NoWinner(Lack.RIGHT_CASES)


def _support(best: Standing) -> Support:
    assert best.outcome.seconds
    if not best.outcome.seconds.interval and not best.outcome.simulated:
        return Support.LOWEST_MEDIAN
    if best.is_baseline:
        return Support.IS_BASELINE
    return Support.SPEEDUP if best.speedup else Support.NO_BASELINE


def _straying_medians(best: Standing) -> Estimate | None:
    if not (best.speedup and best.baseline and best.baseline.seconds and best.outcome.seconds):
        return None
    ratio = best.baseline.seconds.value / best.outcome.seconds.value
    too_high = best.speedup.side(ratio / STRAYING) == "below"
    too_low = best.speedup.side(ratio * STRAYING) == "above"
    return Estimate(ratio) if too_high or too_low else None


def _clearly_tuned(contest: Contest) -> tuple[Outcome, ...]:
    fastest_first = (standing.outcome for standing in contest.ranking)
    groups = map_reduce(fastest_first, lambda outcome: (outcome.case.variant, outcome.case.stack))
    return tuple(
        outcome
        for *better, worst in groups.values()
        for outcome in better
        if lead(outcome, worst).verdict() == "faster"
    )
