"""Parallel efficiency: how a case's time on more ranks compares with that on the fewest."""

from collections import defaultdict
from collections.abc import Sequence

from pgasbench.analysis.outcomes import OVERSUBSCRIBED, Outcome
from pgasbench.analysis.statistics import Estimate


def efficiencies(outcomes: Sequence[Outcome]) -> dict[int, Estimate]:
    """Return the efficiency of each case that is part of a curve along the ranks, by its id().

    Rank counts are launched apart, so no rounds pair them and there is no interval.
    """
    if len({each.case.ranks for each in outcomes}) < 2:
        return {}
    curves = defaultdict(list)
    for each in outcomes:
        if each.seconds and each.pattern.ranked and OVERSUBSCRIBED not in each.marks:
            case = each.case
            key = case.pattern, case.variant, case.stack, case.ppn, each.simulated
            curves[key, tuple(each.chosen.items())].append((each, each.seconds.value))
    found = {}
    for curve in curves.values():
        if len({each.case.ranks for each, _ in curve}) > 1:
            base, base_seconds = min(curve, key=lambda point: (point[0].case.ranks, point[1]))
            strong = is_strong([each for each, _ in curve])
            for each, seconds in curve:
                ideal = base_seconds * (base.case.ranks / each.case.ranks if strong else 1)
                found[id(each)] = Estimate(ideal / seconds)
    return found


def is_strong(curve: Sequence[Outcome]) -> bool:
    """Whether the whole problem stays the same as ranks are added, and not each rank's part."""
    # A transpose counts steps, so only its `local` shows that the problem grows.
    return len({each.case.items for each in curve}) == 1 and "local" not in curve[0].setting
