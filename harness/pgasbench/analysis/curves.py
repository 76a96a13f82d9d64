"""Curves: the cases that differ along one axis, and the parallel efficiency along them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

from more_itertools import map_reduce

from pgasbench.analysis.outcomes import Outcome, natural_order
from pgasbench.analysis.statistics import Estimate
from pgasbench.results.records import Value

LAYOUT_AXES = {"ranks": "ppn", "ppn": "nodes", "nodes": "ranks"}
"""In a grid of layouts, a curve along one of the three holds this other one fixed."""
GROWING = ("ranks", "ppn")
"""Along these, ranks are added."""

Item = TypeVar("Item")


def coordinate(outcome: Outcome, along: str) -> Value:
    """Return where a case lies on a curve."""
    return getattr(outcome.layout, along) if along in LAYOUT_AXES else outcome.chosen[along]


def curves(
    items: Sequence[Item], along: str, fewest: int, of: Callable[[Item], Outcome]
) -> list[list[Item]]:
    """Return the ordered rows of items whose cases differ only along a parameter or the layout."""

    def values(group: Sequence[Item]) -> int:
        return len({coordinate(of(each), along) for each in group})

    having = [each for each in items if along in LAYOUT_AXES or along in of(each).setting]
    if values(having) < fewest or of(having[0]).kind_of(along) == "choice":
        return []
    problems = defaultdict(list)
    for each in having:
        outcome = of(each)
        others = (item for item in outcome.setting.items() if item[0] != along)
        place = None if along in LAYOUT_AXES else outcome.layout
        problems[outcome.case.pattern, outcome.world, place, tuple(others)].append(each)
    return [
        sorted(group, key=lambda each: natural_order(coordinate(of(each), along)))
        for problem in problems.values()
        for group in (_by_layout(problem, along, of) if along in LAYOUT_AXES else [problem])
        if values(group) >= fewest
    ]


def _by_layout(items: list[Item], along: str, of: Callable[[Item], Outcome]) -> list[list[Item]]:
    """Layouts in which neither nodes nor ppn ever fall make one curve, along the ranks."""
    layouts = sorted({of(each).layout for each in items})
    if all(one.nodes <= two.nodes and one.ppn <= two.ppn for one, two in pairwise(layouts)):
        return [items] * (along == "ranks")
    return list(map_reduce(items, lambda each: coordinate(of(each), LAYOUT_AXES[along])).values())


def efficiencies(outcomes: Sequence[Outcome]) -> dict[int, Estimate]:
    """Return each case's efficiency against its variant and stack on the fewest ranks, by id().

    In a grid, the curve along the ranks goes before that along ppn. Layouts are launched apart, so
    no rounds pair them and there is no interval.
    """
    found = {}
    timed = [each for each in outcomes if each.times]
    for along in reversed(GROWING):
        for curve in curves(timed, along, 2, lambda each: each):
            contenders = defaultdict(list)
            for each in curve:
                if each.seconds and each.is_ranked:
                    name = each.case.variant, each.case.stack, *each.tuning.items()
                    contenders[name].append((each, each.seconds.value))
            for points in contenders.values():
                (base, base_seconds), strong = points[0], is_strong([each for each, _ in points])
                for each, seconds in points if base.layout != points[-1][0].layout else ():
                    ideal = base_seconds * (base.case.ranks / each.case.ranks if strong else 1)
                    found[id(each)] = Estimate(ideal / seconds)
    return found


def is_strong(curve: Sequence[Outcome]) -> bool:
    """Whether the whole problem, as the planner names it, stays the same as ranks are added."""
    return len({(each.case.problem, each.case.items) for each in curve}) == 1
