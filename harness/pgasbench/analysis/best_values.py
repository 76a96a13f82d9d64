"""The best value of what was swept: a tuning, a variable, or a choice such as a layout."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from more_itertools import map_reduce

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.questions import is_declared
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

    @property
    def has_effect(self) -> bool:
        """Whether the best value clearly beats any other."""
        return self.over_worst.verdict() == "faster"

    @property
    def is_asked(self) -> bool:
        """Whether a question already sets the only two values against each other."""
        has_two_values = len(self.swept) == 1 and self.second is self.worst
        return has_two_values and is_declared(self.best, self.second)


def best_values(contests: Iterable[Contest]) -> Iterator[BestValue]:
    """Yield one for each variant and stack that solved the same problem in several ways."""
    ranked = (s for contest in contests for s in contest.standings if s.outcome.is_ranked)
    for group in map_reduce(ranked, _held_fixed).values():
        if len(group) > 1:
            cases = [standing.outcome for standing in sorted(group, key=time_of)]
            swept = tuple(
                name
                for name, value in cases[0].chosen.items()
                if any(case.chosen.get(name) != value for case in cases)
            )
            yield BestValue(swept, cases[0], cases[1], cases[-1])


def _held_fixed(standing: Standing) -> tuple[object, ...]:
    outcome, case = standing.outcome, standing.outcome.case
    amounts = (item for item in outcome.setting.items() if outcome.kind_of(item[0]) != "choice")
    problem = case.pattern, case.problem, case.items, outcome.layout, outcome.world, *amounts
    return *problem, case.variant, case.stack
