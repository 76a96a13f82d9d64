"""What to use: the case that the intervals support best, and the best value of what was swept."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import filterfalse, takewhile

from more_itertools import map_reduce, unique_everseen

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


def recommend(contest: Contest, runtime: str = "") -> Standing:
    """Return the case whose interval promises most, so that a noisy leader yields to a sure one.

    It is at its best tuning, and none with a lower median clearly beats it. The baseline stays
    unless a case is faster. Without intervals the lowest median serves.
    """
    rivals = [each for each in best_of_each(contest) if runtime in ("", each.outcome.case.runtime)]
    # Merged runs have a baseline each, and ratios to different ones say nothing of each other.
    paired = len({id(each.baseline) for each in rivals}) == 1 and any(map(_sure_speedup, rivals))
    promising = sorted(
        rivals, key=lambda each: -_sure_speedup(each) if paired else _sure_time(each)
    )

    def is_beaten(each: Standing) -> bool:
        ahead = takewhile(lambda other: other is not each, rivals)
        return any(lead(other.outcome, each.outcome).verdict() == "faster" for other in ahead)

    return next(filterfalse(is_beaten, promising))


def best_of_each(contest: Contest) -> list[Standing]:
    """Return each variant and stack at its best tuning, fastest first."""
    return list(
        unique_everseen(contest.ranking, lambda e: (e.outcome.case.variant, e.outcome.case.stack))
    )


def for_each_runtime(contest: Contest) -> dict[str, Standing]:
    runtimes = sorted({each.outcome.case.runtime for each in contest.ranking})
    return {runtime: recommend(contest, runtime) for runtime in runtimes}


def _sure_speedup(standing: Standing) -> float:
    speedup = standing.speedup
    if not speedup or not speedup.interval:
        return 0
    is_no_gain = speedup.verdict() == "equal" and not standing.is_baseline
    return min(speedup.interval[0], math.nextafter(1, 0)) if is_no_gain else speedup.interval[0]


def _sure_time(standing: Standing) -> float:
    seconds = standing.outcome.seconds
    return seconds.interval[1] if seconds and seconds.interval else math.inf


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
