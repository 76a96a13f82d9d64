"""What to use: the case that the intervals support best, and the best value of what was swept."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from more_itertools import map_reduce

from pgasbench.analysis import ranking
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, Standing, lead
from pgasbench.analysis.selection import time_of
from pgasbench.analysis.statistics import Estimate


@dataclass(frozen=True)
class BestValue:
    """The fastest of one variant's cases on one stack, which differ in the parameters `swept`."""

    swept: tuple[str, ...]
    best: Outcome
    second: Outcome
    worst: Outcome

    @property
    def over_second(self) -> Estimate:
        return lead(self.best, self.second)

    @property
    def over_worst(self) -> Estimate:
        return lead(self.best, self.worst)


def recommend(contest: Contest) -> Standing:
    assert contest.recommended
    return contest.recommended


def best_of_each(contest: Contest) -> list[Standing]:
    return contest.contenders


def for_each_runtime(contest: Contest) -> dict[str, Standing]:
    groups = map_reduce(contest.contenders, lambda standing: standing.outcome.case.runtime)
    return {runtime: ranking.recommend(groups[runtime]) for runtime in sorted(groups)}


def best_values(contests: Iterable[Contest]) -> Iterator[BestValue]:
    """For tunings, variables, and the choices that leave the problem as it is, such as a layout."""

    def fixed(standing: Standing) -> tuple[object, ...]:
        each, case = standing.outcome, standing.outcome.case
        amounts = (item for item in each.setting.items() if each.kind_of(item[0]) != "choice")
        problem = case.pattern, case.problem, case.items, each.layout, each.world, *amounts
        return *problem, case.variant, case.stack

    ranked = (each for contest in contests for each in contest.standings if each.outcome.is_ranked)
    for group in map_reduce(ranked, fixed).values():
        if len(group) > 1:
            cases = [each.outcome for each in sorted(group, key=time_of)]
            chosen = cases[0].chosen.items()
            swept = (name for name, x in chosen if any(c.chosen.get(name) != x for c in cases))
            yield BestValue(tuple(swept), cases[0], cases[1], cases[-1])
