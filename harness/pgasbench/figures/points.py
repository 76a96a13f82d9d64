"""Pick a figure's points from the outcomes of any run."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median

from pgasbench.analysis.outcomes import Outcome, natural_order
from pgasbench.analysis.statistics import Estimate, median_estimate
from pgasbench.base.errors import Refused
from pgasbench.figures.catalog import Figure, FigureSpec, Panel, RankShare, Series, Settings
from pgasbench.figures.shares import rank_dependent, share_of
from pgasbench.figures.studies import MODELLED_SHIFT, ROUND_TRIP
from pgasbench.models import shift, shift_study
from pgasbench.results.records import DROPIN_SUFFIX, Layout, Sample, Value
from pgasbench.study.cases import Case

SHARE_AXIS = "share of"
"""An x axis in place of the ranks: the size of the paper's run whose share each rank has."""


@dataclass(frozen=True)
class FigurePoint:
    """A timed case, and its place in a figure."""

    series: Series
    place: Settings
    """The x coordinate first, then those that tell panels and curves apart."""
    outcome: Outcome
    predicted: float | None = None
    """The model's seconds."""
    share: RankShare | None = None
    unit: str = "core"
    """What a rank stands for in the share: one of the paper's cores, or one of its nodes."""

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
        and matches(outcome, figure.spec.where | series.where)
        and (series.runtime != "mpi" or case.runtime == "mpi")
        and series.dropin == case.stack.endswith(DROPIN_SUFFIX)
    )


def select(figure: Figure, outcomes: Sequence[Outcome]) -> list[FigurePoint]:
    """The timed cases of each series, in the order of the series and then of their places."""
    spec, experiment = figure.spec, figure.experiment
    fits = _fits(outcomes) if spec.modelled else {}
    if spec.kind == "table":
        outcomes = [outcome for fit in fits.values() for outcome in fit.held_out]
    members = [
        SeriesMember(series, outcome, share_of(experiment, coordinates(outcome)))
        for series in spec.series
        for outcome in outcomes
        if outcome.seconds and belongs(outcome, figure, series)
    ]
    by_share = _goes_by_share(spec, members)
    if by_share:
        members = [member for member in members if member.share]
    elif spec.constant:
        members = _main_scaling(spec.constant, members)
    names = _place_names(spec, members, by_share)
    unit = experiment.share.unit if experiment.share else "core"
    points = []
    for member in members:
        series, found = member.series, member.coordinates
        place = {name: found[name] for name in names if name in found}
        point = FigurePoint(series, place, member.outcome, share=member.share, unit=unit)
        fit = fits.get(point.stack)
        if fit and series.name in spec.modelled:
            point = replace(point, predicted=_predict(fit, point))
        points.append(point)
    return sorted(points, key=lambda point: _position(spec, point))


def estimate(point: FigurePoint, panel: Panel, points: Sequence[FigurePoint]) -> Estimate:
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
        first = next(other for other in points if other.x == point.x)
        factor /= median(first.outcome.times.values())
    return median_estimate(time * factor for time in times)


def phase_shares(outcome: Outcome, phases: Sequence[str]) -> list[float]:
    """In each launch, these phases' part of a step, without rewriting data or lying idle."""
    shares = []
    for sample in outcome.timed_samples:
        working = [name for name in sample.phases if name not in ("rewrite", "idle")]
        shares.append(_seconds(sample, phases) / _seconds(sample, working))
    return shares


@dataclass(frozen=True)
class SeriesMember:
    """A case that belongs to a series, before the figure's axes are chosen."""

    series: Series
    outcome: Outcome
    share: RankShare | None

    @property
    def coordinates(self) -> Settings:
        counts = {SHARE_AXIS: self.share.counts[0]} if self.share else {}
        return coordinates(self.outcome) | counts


def _goes_by_share(spec: FigureSpec, members: Sequence[SeriesMember]) -> bool:
    """Whether the run varies the share at least as much as it does the ranks."""
    if spec.x not in ("ranks", "nodes"):
        return False
    layouts = {member.outcome.layout for member in members}
    shares: dict[Layout, set[tuple[int, int]]] = defaultdict(set)
    for member in members:
        if member.share:
            shares[member.outcome.layout].add(member.share.counts)
    return any(len(in_one_layout) >= len(layouts) for in_one_layout in shares.values())


def _main_scaling(constant: str, members: Sequence[SeriesMember]) -> list[SeriesMember]:
    """The members at the most common value of `constant`. The rest calibrate the model."""
    cases_at = defaultdict(set)
    for member in members:
        case = member.outcome.case
        cases_at[member.coordinates[constant]].add((member.series.name, case.variant, case.ranks))
    most = max(map(len, cases_at.values()), default=0)
    return [member for member in members if len(cases_at[member.coordinates[constant]]) == most]


def _place_names(spec: FigureSpec, members: Sequence[SeriesMember], by_share: bool) -> list[str]:
    """The x axis, the panels' coordinates, and whatever else would put two cases on one point."""
    x = SHARE_AXIS if by_share else spec.x
    if x == "nodes" and all(member.outcome.layout.nodes == 1 for member in members):
        x = "ranks"
    names = [x, *spec.panel_by]
    if x == "size":
        names.append("pairs")
    names += _distinguishing(members, names)
    if "pairs" in names:
        names = [name for name in names if name != "ranks"]
    return list(dict.fromkeys(names))


def _distinguishing(members: Sequence[SeriesMember], axes: Sequence[str]) -> list[str]:
    """The coordinates that differ between members of one series and stack at one spot on `axes`."""
    by_spot = defaultdict(list)
    for member in members:
        found, outcome = member.coordinates, member.outcome
        spot = (member.series.name, outcome.case.stack, *map(found.get, axes))
        implied = rank_dependent(member.share) if member.share else set()
        chosen = [name for name in outcome.chosen if name not in implied]
        by_spot[spot].append({name: found[name] for name in ("variant", "ranks", "nodes", *chosen)})
    return [
        name
        for first, *others in by_spot.values()
        for name in first
        if any(other.get(name) != first[name] for other in others)
    ]


def _position(spec: FigureSpec, point: FigurePoint) -> tuple[object, ...]:
    x, *others = map(natural_order, point.place.values())
    return spec.series.index(point.series), others, point.stack, x


def _seconds(sample: Sample, phases: Sequence[str]) -> float:
    return sum(sample.phases.get(name, 0) for name in phases) if phases else median(sample.batches)


def _fits(outcomes: Sequence[Outcome]) -> dict[str, shift_study.Fit]:
    """The model for each stack that has a round trip, and the shift at several sizes beside it."""
    fits = {}
    for trip in outcomes:
        if (trip.case.pattern, trip.case.variant) != ("latency", ROUND_TRIP):
            continue
        stack = trip.case.stack
        where: Settings = {"variant": MODELLED_SHIFT, "ranks": trip.case.ranks}
        shifts = [
            other for other in outcomes if other.case.stack == stack and matches(other, where)
        ]
        with suppress(Refused):  # the caption says that there is no model
            fits[stack] = shift_study.fit([trip, *shifts])
    return fits


def _predict(fit: shift_study.Fit, point: FigurePoint) -> float:
    times = shift.predict(fit.machine, shift.Work.of(point.outcome.case))
    times["transfer"] = times["communicate"]  # the model does not tell it from `sync`
    return sum(times.get(name, 0) for name in point.series.phases or ["total"])
