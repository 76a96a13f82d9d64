"""Compare the cases that solve the same problem on the same ranks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pgasbench.analysis.outcomes import OVERSUBSCRIBED, Outcome
from pgasbench.analysis.statistics import Estimate, paired_speedup, within_margin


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
    """The cases of one pattern with equal ranks, placement and pattern-level parameters.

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
    groups = defaultdict(list)
    for outcome in outcomes:
        case = outcome.case
        setting = frozenset(outcome.setting.items())
        place = case.ranks, outcome.nodes, case.ppn, outcome.world
        groups[case.pattern, place, setting].append(outcome)
    return [_contest(group) for group in groups.values()]


def by_pattern(contests: Iterable[Contest]) -> dict[str, list[Contest]]:
    """Group contests under their pattern's name."""
    groups = defaultdict(list)
    for contest in contests:
        groups[contest.example.case.pattern].append(contest)
    return dict(groups)


def _contest(outcomes: Sequence[Outcome]) -> Contest:
    ranking = sorted(
        (outcome.seconds.value, index)
        for index, outcome in enumerate(outcomes)
        if outcome.seconds and outcome.pattern.ranked and OVERSUBSCRIBED not in outcome.marks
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
        if speedup := paired_speedup(outcome.times, baseline.times):
            return Standing(outcome, baseline, speedup)
    return Standing(outcome)


def _is_tie(fastest: Outcome, other: Outcome) -> bool:
    if lead := paired_speedup(fastest.times, other.times):
        if fastest.simulated:
            return within_margin(lead.value)
        return lead.interval is not None and not lead.clearly_above_one
    # Cases from different runs have no rounds in common: only disjoint intervals part them.
    ahead, behind = (each.seconds.interval if each.seconds else None for each in (fastest, other))
    return ahead is not None and behind is not None and ahead[1] >= behind[0]
