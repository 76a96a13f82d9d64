"""Pick a figure's points from the outcomes of any run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from pgasbench.analysis.outcomes import Outcome, natural_order
from pgasbench.analysis.statistics import Estimate, median_estimate
from pgasbench.base.errors import Refused
from pgasbench.figures.catalog import Description, Figure, Panel, Series, Settings, Share
from pgasbench.figures.shares import following_ranks, share_of
from pgasbench.figures.studies import MODELLED_SHIFT, ROUND_TRIP
from pgasbench.models import shift, shift_study
from pgasbench.results.records import DROPIN_SUFFIX, Layout, Sample, Value
from pgasbench.study.cases import Case

SHARE_AXIS = "share of"
"""In place of the ranks: the paper's count whose share each rank has."""


@dataclass(frozen=True)
class Point:
    series: Series
    place: Settings
    """The x coordinate first, then those that tell panels and curves apart."""
    outcome: Outcome
    predicted: float | None = None
    """The model's seconds."""
    share: Share | None = None
    unit: str = "core"
    """Of the share."""

    @property
    def x_name(self) -> str:
        return next(iter(self.place))

    @property
    def x(self) -> Value:
        return self.place[self.x_name]

    @property
    def stack(self) -> str:
        return self.outcome.case.stack


def coordinates(outcome: Outcome) -> Settings:
    """All that a description may select by, or draw along."""
    return coordinates_of(outcome.case, outcome.layout.nodes)


def coordinates_of(case: Case | Sample, nodes: int) -> Settings:
    found: Settings = {"placement": "block", **case.parameters}
    found |= {"variant": case.variant, "ranks": case.ranks, "nodes": nodes}
    if case.pattern == "rate":
        found["pairs"] = case.ranks // 2
    if "procs" in found:
        rows = int(str(found["procs"]).partition("x")[0])
        found["group_nodes"] = rows * nodes / case.ranks
    if "particles" in found:  # rounded, since the ranks need not divide the total
        found["total_particles"] = float(f"{case.ranks * float(found['particles']):.3g}")
    return found


def matches(outcome: Outcome, where: Settings) -> bool:
    return where.items() <= coordinates(outcome).items()


def belongs(outcome: Outcome, figure: Figure, series: Series) -> bool:
    case = outcome.case
    return (
        case.pattern == figure.experiment.pattern
        and outcome.simulated == figure.is_simulated
        and matches(outcome, figure.described.where | series.where)
        and (series.runtime != "mpi" or case.runtime == "mpi")
        and series.dropin == case.stack.endswith(DROPIN_SUFFIX)
    )


def select(figure: Figure, outcomes: Sequence[Outcome]) -> list[Point]:
    """The timed cases of each series, in the order of the series and then of their places."""
    described = figure.described
    fits = _fits(outcomes) if described.modelled else {}
    if described.kind == "table":
        outcomes = [each for fit in fits.values() for each in fit.held_out]
    members = [
        Member(series, each, share_of(figure.experiment, coordinates(each)))
        for series in described.series
        for each in outcomes
        if each.seconds and belongs(each, figure, series)
    ]
    by_share = _goes_by_share(described, members)
    members = [each for each in members if each.share] if by_share else _shown(described, members)
    names = _place_names(described, members, by_share)
    unit = figure.experiment.share.unit if figure.experiment.share else "core"
    points = []
    for member in members:
        series, found = member.series, member.coordinates
        place = {name: found[name] for name in names if name in found}
        point = Point(series, place, member.outcome, None, member.share, unit)
        fit = fits.get(point.stack)
        if fit and series.name in described.modelled:
            point = replace(point, predicted=_predict(fit, point))
        points.append(point)
    return sorted(points, key=lambda each: _position(described, each))


def estimate(point: Point, panel: Panel, points: Sequence[Point]) -> Estimate:
    """A point's height in a panel. Times are relative to the first of `points` at its x."""
    outcome = point.outcome
    if panel.metric == "share":
        return median_estimate(phase_shares(outcome, panel.phases))
    times = [_seconds(sample, point.series.phases) for sample in outcome.timed_samples]
    if panel.metric in ("rate", "bandwidth"):
        amount = outcome.case.items if panel.metric == "rate" else outcome.case.bytes
        return median_estimate(times).inverted(amount * panel.factor)
    factor = panel.factor
    if panel.metric == "relative time":
        first = next(each for each in points if each.x == point.x)
        factor /= median(first.outcome.times.values())
    return median_estimate(time * factor for time in times)


def phase_shares(outcome: Outcome, phases: Sequence[str]) -> list[float]:
    """In each launch, these phases' part of a step, without rewriting data or lying idle."""
    return [
        _seconds(sample, phases) / (_seconds(sample, [*sample.phases.keys() - {"rewrite", "idle"}]))
        for sample in outcome.timed_samples
    ]


@dataclass(frozen=True)
class Member:
    series: Series
    outcome: Outcome
    share: Share | None

    @property
    def coordinates(self) -> Settings:
        counts = {SHARE_AXIS: self.share.counts[0]} if self.share else {}
        return coordinates(self.outcome) | counts


def _goes_by_share(described: Description, members: Sequence[Member]) -> bool:
    """Whether the run varies the share at least as much as it does the ranks."""
    shares: dict[Layout, set[tuple[int, int]]] = defaultdict(set)
    for each in members:
        shares[each.outcome.layout] |= {each.share.counts} if each.share else set()
    most = max(map(len, shares.values()), default=0)
    return described.x in ("ranks", "nodes") and most >= max(len(shares), 1)


def _shown(described: Description, members: list[Member]) -> list[Member]:
    """Leave out what the same run holds for other figures."""
    if described.constant:
        launches = defaultdict(set)
        for each in members:
            case, value = each.outcome.case, each.coordinates[described.constant]
            launches[value].add((each.series.name, case.variant, case.ranks))
        most = max(map(len, launches.values()), default=0)
        kept = {value for value, found in launches.items() if len(found) == most}
        members = [each for each in members if each.coordinates[described.constant] in kept]
    return members


def _place_names(described: Description, members: Sequence[Member], by_share: bool) -> list[str]:
    """The x axis, the panels' coordinates, and whatever else would put two cases on one point."""
    x = SHARE_AXIS if by_share else described.x
    if x == "nodes" and all(each.outcome.layout.nodes == 1 for each in members):
        x = "ranks"
    names = [x, *described.panel_by, *(["pairs"] if x == "size" else [])]
    rivals = defaultdict(list)
    for member in members:
        found, outcome = member.coordinates, member.outcome
        spot = (member.series.name, outcome.case.stack, *map(found.get, names))
        free = outcome.chosen.keys() - (following_ranks(member.share) if member.share else set())
        chosen = [name for name in outcome.chosen if name in free]
        rivals[spot].append({name: found[name] for name in ("variant", "ranks", "nodes", *chosen)})
    for first, *others in rivals.values():
        names += [name for name in first if any(first[name] != each.get(name) for each in others)]
    if "pairs" in names:
        names = [name for name in names if name != "ranks"]
    return list(dict.fromkeys(names))


def _position(described: Description, point: Point) -> tuple[object, ...]:
    x, *others = map(natural_order, point.place.values())
    return described.series.index(point.series), others, point.stack, x


def _seconds(sample: Sample, phases: Sequence[str]) -> float:
    return sum(sample.phases.get(name, 0) for name in phases) if phases else median(sample.batches)


def _fits(outcomes: Sequence[Outcome]) -> dict[str, shift_study.Fit]:
    """The model for each stack that has a round trip, and the shift at several sizes beside it."""
    fits = {}
    for trip in outcomes:
        if (trip.case.pattern, trip.case.variant) == ("latency", ROUND_TRIP):
            where: Settings = {"variant": MODELLED_SHIFT, "ranks": trip.case.ranks}
            beside = [
                each
                for each in outcomes
                if each.case.stack == trip.case.stack and matches(each, where)
            ]
            try:
                fits[trip.case.stack] = shift_study.fit([trip, *beside])
            except Refused:
                continue  # the caption says that there is no model
    return fits


def _predict(fit: shift_study.Fit, point: Point) -> float:
    times = shift.predict(fit.machine, shift.Work.of(point.outcome.case))
    times["transfer"] = times["communicate"]  # the model does not tell it from `sync`
    return sum(times.get(name, 0) for name in point.series.phases or ["total"])
