"""Curves: the cases that differ along one axis, and the parallel efficiency along them."""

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
    items: Sequence[Item], along: str, fewest: int, outcome_of: Callable[[Item], Outcome]
) -> list[list[Item]]:
    """Return the ordered groups of items whose cases differ only along one axis.

    A group needs at least `fewest` different values on that axis.
    """

    def position(item: Item) -> Value:
        return coordinate(outcome_of(item), along)

    def is_long_enough(group: Sequence[Item]) -> bool:
        return len(set(map(position, group))) >= fewest

    def held_fixed(item: Item) -> tuple[object, ...]:
        outcome = outcome_of(item)
        others = ((name, value) for name, value in outcome.setting.items() if name != along)
        layout = None if is_layout else outcome.layout
        return outcome.case.pattern, outcome.world, layout, *others

    is_layout = along in LAYOUT_AXES
    on_axis = [item for item in items if is_layout or along in outcome_of(item).setting]
    if not is_long_enough(on_axis) or outcome_of(on_axis[0]).kind_of(along) == "choice":
        return []
    groups = list(map_reduce(on_axis, held_fixed).values())
    if is_layout:
        groups = [part for group in groups for part in _by_layout(group, along, outcome_of)]
    return [
        sorted(group, key=lambda item: natural_order(position(item)))
        for group in groups
        if is_long_enough(group)
    ]


def _by_layout(
    items: list[Item], along: str, outcome_of: Callable[[Item], Outcome]
) -> list[list[Item]]:
    """Split a grid of layouts into curves. If neither nodes nor ppn ever fall, it is one curve."""
    layouts = sorted({outcome_of(item).layout for item in items})
    if all(one.nodes <= two.nodes and one.ppn <= two.ppn for one, two in pairwise(layouts)):
        return [items] if along == "ranks" else []
    fixed = LAYOUT_AXES[along]
    return list(map_reduce(items, lambda item: coordinate(outcome_of(item), fixed)).values())


def efficiencies(outcomes: Sequence[Outcome]) -> dict[int, Estimate]:
    """Return each case's efficiency against its variant and stack on the fewest ranks, by id().

    In a grid, the curve along the ranks goes before that along ppn. Layouts are launched apart, so
    no rounds pair them and there is no interval.
    """
    found: dict[int, Estimate] = {}
    timed = [outcome for outcome in outcomes if outcome.times]
    for along in reversed(GROWING):
        for curve in curves(timed, along, 2, lambda outcome: outcome):
            ranked = (outcome for outcome in curve if outcome.is_ranked)
            groups = map_reduce(ranked, lambda o: (o.case.variant, o.case.stack, *o.tuning.items()))
            for cases in groups.values():
                found |= _efficiencies_along(cases)
    return found


def _efficiencies_along(cases: Sequence[Outcome]) -> dict[int, Estimate]:
    """The efficiencies of one variant on one stack, whose cases come fewest ranks first."""
    base, strong = cases[0], is_strong(cases)
    if base.layout == cases[-1].layout:
        return {}
    found = {}
    for outcome in cases:
        assert base.seconds and outcome.seconds
        ideal = base.seconds.value * (base.case.ranks / outcome.case.ranks if strong else 1)
        found[id(outcome)] = Estimate(ideal / outcome.seconds.value)
    return found


def is_strong(curve: Sequence[Outcome]) -> bool:
    """Whether the whole problem, as the planner names it, stays the same as ranks are added."""
    return len({(outcome.case.problem, outcome.case.items) for outcome in curve}) == 1
