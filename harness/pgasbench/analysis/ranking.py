"""Compare the cases that solve the same problem on the same ranks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from more_itertools import map_reduce

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import Estimate, paired_speedup


@dataclass(frozen=True, slots=True)
class Standing:
    """A case beside its baseline. Both fields are None where there is nothing to compare."""

    outcome: Outcome
    baseline: Outcome | None = None
    speedup: Estimate | None = None
    """The baseline's time over this case's: above 1 is faster."""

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
    tied: tuple[Standing, ...]
    """Those that the fastest does not clearly beat, fastest first. Needs intervals."""

    @property
    def fastest(self) -> Standing | None:
        """None when no case may be ranked."""
        return self.ranking[0] if self.ranking else None

    @property
    def example(self) -> Outcome:
        """One of the cases, for what they have in common."""
        return self.standings[0].outcome

    @cached_property
    def timed(self) -> list[Standing]:
        """The cases that have a time, ranked or not."""
        return [each for each in self.standings if each.outcome.seconds]


def compare(outcomes: Iterable[Outcome]) -> list[Contest]:
    """Sort the outcomes into contests, keeping their order."""
    groups = map_reduce(
        outcomes,
        lambda o: (o.case.pattern, o.layout, o.case.layout, o.world, frozenset(o.setting.items())),
    )
    return [_contest(group) for group in groups.values()]


def by_pattern(contests: Iterable[Contest]) -> dict[str, list[Contest]]:
    """Group contests under their pattern's name."""
    return map_reduce(contests, lambda contest: contest.example.case.pattern)


def _contest(outcomes: Sequence[Outcome]) -> Contest:
    ranking = sorted(
        (outcome.seconds.value, index)
        for index, outcome in enumerate(outcomes)
        if outcome.seconds and outcome.is_ranked
    )
    order = [index for _, index in ranking]
    baselines = [outcomes[index] for index in order if _may_be_baseline(outcomes[index])]
    standings = [Standing(outcome) for outcome in outcomes]
    for index in order:
        standings[index] = _beside_baseline(outcomes[index], baselines)
    if not order:
        return Contest(tuple(standings), (), ())
    fastest, *rest = (standings[index] for index in order)
    tied = tuple(each for each in rest if _is_tie(fastest.outcome, each.outcome))
    return Contest(tuple(standings), (fastest, *rest), tied)


def _may_be_baseline(outcome: Outcome) -> bool:
    return outcome.variant.baseline and outcome.case.runtime == "mpi"


def _beside_baseline(outcome: Outcome, fastest_first: Iterable[Outcome]) -> Standing:
    """Take the fastest baseline that shared rounds with the case, and so a run."""
    for baseline in fastest_first:
        if speedup := paired_speedup(outcome.times, baseline.times, outcome.simulated):
            return Standing(outcome, baseline, speedup)
    return Standing(outcome)


def _is_tie(fastest: Outcome, other: Outcome) -> bool:
    lead = paired_speedup(fastest.times, other.times, fastest.simulated)
    if not lead and (ahead := fastest.seconds) and (behind := other.seconds):
        # Cases from different runs have no rounds in common: only disjoint intervals part them.
        one, two = ahead.interval, behind.interval
        ends = one and two and (two[0] / one[1], two[1] / one[0])
        lead = Estimate(behind.value / ahead.value, ends, fastest.simulated)
    return lead is not None and lead.side() in ("unclear", "below")
