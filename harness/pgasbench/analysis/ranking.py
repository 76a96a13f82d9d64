"""Compare the cases that solve the same problem on the same ranks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from more_itertools import map_reduce, unique_everseen

from pgasbench.analysis.baseline import TWO_SIDED, Baseline, stored_baseline
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import Estimate, paired_speedup


@dataclass(frozen=True, slots=True)
class Standing:
    """A case beside its baseline. Both fields are None where there is nothing to compare."""

    outcome: Outcome
    baseline: Outcome | None = None
    speedup: Estimate | None = None
    """The baseline's time over this case's: above 1 is faster."""
    reference: Baseline = TWO_SIDED
    """How the baseline was chosen."""

    @property
    def is_baseline(self) -> bool:
        """Whether the others are measured against this case."""
        return self.baseline is self.outcome


@dataclass(frozen=True)
class Contest:
    """The cases of one pattern with equal layout and pattern-level parameters.

    Each simulated platform has contests of its own.
    """

    standings: tuple[Standing, ...]
    ranking: tuple[Standing, ...]
    """Those that may be ranked, fastest first."""
    share: float | None = None
    """The part of an application's time that the user says this pattern takes."""

    @property
    def baseline(self) -> Baseline:
        """How its baseline was chosen."""
        return self.standings[0].reference

    @property
    def example(self) -> Outcome:
        """One of the cases, for what they have in common."""
        return self.standings[0].outcome

    @cached_property
    def timed(self) -> list[Standing]:
        """The cases that have a time, ranked or not."""
        return [standing for standing in self.standings if standing.outcome.seconds]

    @cached_property
    def tied(self) -> list[Standing]:
        """The cases that the fastest does not clearly beat, fastest first. Needs intervals."""
        tied = []
        for standing in self.ranking[1:]:
            ratio = lead(self.ranking[0].outcome, standing.outcome)
            if ratio.side() != "no interval" and ratio.verdict() != "faster":
                tied.append(standing)
        return tied

    @cached_property
    def contenders(self) -> list[Standing]:
        """Each variant and stack at its best tuning, fastest first."""
        return list(
            unique_everseen(self.ranking, lambda s: (s.outcome.case.variant, s.outcome.case.stack))
        )

    @cached_property
    def recommended(self) -> Standing | None:
        """The case to use, which need not be the fastest. None when no case may be ranked."""
        return recommend(self.contenders) if self.ranking else None

    def in_application(self, speedup: Estimate | None) -> Estimate | None:
        """Return a whole program's speed-up, if the user gave the pattern's share of its time."""
        return speedup.of_whole(self.share) if speedup and self.share else None


def compare(
    outcomes: Iterable[Outcome], baseline: Baseline | None = None, share: float | None = None
) -> list[Contest]:
    """Sort the outcomes into contests, keeping their order.

    The baseline and the share are by default the run's own. A contest that lacks the baseline
    keeps two-sided MPI.
    """
    groups = map_reduce(
        outcomes,
        lambda o: (o.case.pattern, o.layout, o.case.layout, o.world, frozenset(o.setting.items())),
    )
    return [
        _contest(group, baseline or stored_baseline(group[0]), share or _stored_share(group[0]))
        for group in groups.values()
    ]


def _stored_share(outcome: Outcome) -> float | None:
    share = outcome.worst.run.info.study.get("share")
    return share if isinstance(share, float) and 0 < share < 1 else None


def by_pattern(contests: Iterable[Contest]) -> dict[str, list[Contest]]:
    """Group contests under their pattern's name."""
    return map_reduce(contests, lambda contest: contest.example.case.pattern)


def _contest(outcomes: Sequence[Outcome], reference: Baseline, share: float | None) -> Contest:
    ranked = sorted((outcome for outcome in outcomes if outcome.is_ranked), key=_median_time)
    if not any(map(reference.admits, ranked)):
        reference = TWO_SIDED
    baselines = list(filter(reference.admits, ranked))
    standings = tuple(_standing(outcome, baselines, reference) for outcome in outcomes)
    ranking = [standing for standing in standings if standing.outcome.is_ranked]
    ranking.sort(key=lambda standing: _median_time(standing.outcome))
    return Contest(standings, tuple(ranking), share if ranking else None)


def _standing(outcome: Outcome, baselines: Iterable[Outcome], reference: Baseline) -> Standing:
    """Compare a case with the first of the baselines that has rounds in common with it."""
    if outcome.is_ranked:
        for baseline in baselines:
            if speedup := paired_speedup(outcome.times, baseline.times, outcome.simulated):
                return Standing(outcome, baseline, speedup, reference)
    return Standing(outcome, reference=reference)


def _median_time(outcome: Outcome) -> float:
    return outcome.seconds.value if outcome.seconds else math.inf


def lead(one: Outcome, other: Outcome) -> Estimate:
    """Return how many times as fast as another a timed case is."""
    if paired := paired_speedup(one.times, other.times, one.simulated):
        return paired
    # Cases from different runs have no rounds in common: only disjoint intervals part them.
    assert one.seconds and other.seconds
    ahead, behind = one.seconds.interval, other.seconds.interval
    ends = (behind[0] / ahead[1], behind[1] / ahead[0]) if ahead and behind else None
    return Estimate(other.seconds.value / one.seconds.value, ends, one.simulated)


def recommend(fastest_first: Sequence[Standing]) -> Standing:
    """Return the case with the best worst-case end of its interval, among those not clearly beaten.

    So a steady case can win over a noisy one with a lower median. The baseline wins unless a case
    is clearly faster. Without intervals, the lowest median wins.
    """

    def is_beaten(standing: Standing) -> bool:
        ahead = takewhile(lambda other: other is not standing, fastest_first)
        return any(lead(other.outcome, standing.outcome).verdict() == "faster" for other in ahead)

    # Merged runs have a baseline each, and ratios to different ones say nothing of each other.
    one_baseline = len({id(standing.baseline) for standing in fastest_first}) == 1
    if one_baseline and any(map(_sure_speedup, fastest_first)):
        promising = sorted(fastest_first, key=_sure_speedup, reverse=True)
    else:
        promising = sorted(fastest_first, key=_sure_time)
    return next(standing for standing in promising if not is_beaten(standing))


def _sure_speedup(standing: Standing) -> float:
    """The interval's low end. A case that equals the baseline stays just behind it."""
    speedup = standing.speedup
    if not speedup or not speedup.interval:
        return 0
    if speedup.verdict() == "equal" and not standing.is_baseline:
        return min(speedup.interval[0], math.nextafter(1, 0))
    return speedup.interval[0]


def _sure_time(standing: Standing) -> float:
    seconds = standing.outcome.seconds
    return seconds.interval[1] if seconds and seconds.interval else math.inf
