"""Pick a figure's points from the outcomes of any run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome, natural_order
from pgasbench.analysis.statistics import Estimate, median_estimate
from pgasbench.base.errors import Refused
from pgasbench.figures.catalog import Description, Figure, Panel, Series, Settings
from pgasbench.figures.studies import MODELLED_SHIFT, ROUND_TRIP
from pgasbench.models import shift, shift_study
from pgasbench.results.records import DROPIN_SUFFIX, Sample, Value
from pgasbench.study.cases import Case


@dataclass(frozen=True)
class Point:
    series: Series
    place: Settings
    """The x coordinate first, then those that tell panels and curves apart."""
    outcome: Outcome
    predicted: float | None = None
    """The model's seconds."""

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
        (series, each)
        for series in described.series
        for each in outcomes
        if each.seconds and belongs(each, figure, series)
    ]
    members = _shown(described, members)
    names = _place_names(described, members)
    points = []
    for series, outcome in members:
        found = coordinates(outcome)
        point = Point(series, {name: found[name] for name in names if name in found}, outcome)
        fit = fits.get(point.stack)
        if fit and series.name in described.modelled:
            point = replace(point, predicted=_predict(fit, point))
        points.append(point)
    return sorted(points, key=lambda each: _position(described, each))


def estimate(point: Point, panel: Panel, points: Sequence[Point]) -> Estimate:
    """A point's height in a panel. Times are relative to the first of `points` at its x."""
    outcome = point.outcome
    if panel.metric == "share":
        return share(outcome, panel.phases)
    times = [_seconds(sample, point.series.phases) for sample in outcome.timed_samples]
    if panel.metric in ("rate", "bandwidth"):
        amount = outcome.case.items if panel.metric == "rate" else outcome.case.bytes
        return median_estimate(times).inverted(amount * panel.factor)
    factor = panel.factor
    if panel.metric == "relative time":
        first = next(each for each in points if each.x == point.x)
        factor /= median(first.outcome.times.values())
    return median_estimate(time * factor for time in times)


def share(outcome: Outcome, phases: Sequence[str]) -> Estimate:
    """These phases' part of all that a step does, without rewriting data or lying idle."""
    return median_estimate(
        _seconds(sample, phases) / (_seconds(sample, [*sample.phases.keys() - {"rewrite", "idle"}]))
        for sample in outcome.timed_samples
    )


def spell(name: str, value: Value) -> str:
    """A coordinate in words, such as `6 pairs`."""
    if name in ("ranks", "nodes", "pairs", "particles"):
        return wording.plural(int(value), name.removesuffix("s"))
    if name == "size":
        return wording.size(float(value))
    return str(value) if name == "variant" else f"{name}={value}"


def spell_place(place: Settings, without: Iterable[str] = ()) -> str:
    hidden = set(without)
    return ", ".join(spell(name, value) for name, value in place.items() if name not in hidden)


Members = list[tuple[Series, Outcome]]


def _shown(described: Description, members: Members) -> Members:
    """Leave out what the same run holds for other figures."""
    if described.constant:
        launches = defaultdict(set)
        for series, outcome in members:
            value = coordinates(outcome)[described.constant]
            launches[value].add((series.name, outcome.case.variant, outcome.case.ranks))
        most = max(map(len, launches.values()), default=0)
        kept = {value for value, found in launches.items() if len(found) == most}
        members = [each for each in members if coordinates(each[1])[described.constant] in kept]
    return members


def _place_names(described: Description, members: Members) -> list[str]:
    """The x axis, the panels' coordinates, and whatever else would put two cases on one point."""
    x = described.x
    if x == "nodes" and all(outcome.layout.nodes == 1 for _, outcome in members):
        x = "ranks"
    names = [x, *described.panel_by, *(["pairs"] if x == "size" else [])]
    rivals = defaultdict(list)
    for series, outcome in members:
        found = coordinates(outcome)
        spot = (series.name, outcome.case.stack, *map(found.get, names))
        rivals[spot].append(
            {name: found[name] for name in ("variant", "ranks", "nodes", *outcome.chosen)}
        )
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
