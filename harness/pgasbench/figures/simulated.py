"""A simulated figure: the data of its run, extrapolated to the paper's sizes by a model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import Estimate
from pgasbench.base.errors import Refused
from pgasbench.figures.catalog import Figure, Panel, Series
from pgasbench.figures.data import FigureData, FigureRow, measured
from pgasbench.figures.points import coordinates_of
from pgasbench.figures.ranges import across_ranges
from pgasbench.figures.studies import extrapolated_cases
from pgasbench.models import network
from pgasbench.results.platform import Platform, find_platform
from pgasbench.results.store import Run
from pgasbench.study.cases import Case, Planner
from pgasbench.study.placements import PARAMETER

SIMULATED_PANEL, MODEL_PANEL = "Simulated, on a smaller problem", "Model, at the paper's sizes"
MAX_ERROR = 0.25
"""The model is not drawn if it misses a simulated point by more than this."""


@dataclass(frozen=True)
class FittedModel:
    """The model, with its network's part scaled to meet one simulated point of a series."""

    platform: Platform
    factor: float
    errors: Sequence[float] = ()
    """The relative errors at the series' other points."""

    def seconds(self, case: Case) -> float:
        on_network = self.factor * network.network_seconds(case, self.platform)
        return network.memory_seconds(case, self.platform) + on_network


def simulated(figure: Figure, runs: Sequence[Run]) -> FigureData:
    data = measured(figure, runs)
    data = replace(data, verdicts=[across_ranges(result, figure) for result in data.verdicts])
    if figure.is_calibration:
        return data
    rows, remark = _with_model(figure, data.rows)
    return replace(data, rows=rows, caption=[*data.caption, remark])


def _with_model(figure: Figure, rows: Sequence[FigureRow]) -> tuple[Sequence[FigureRow], str]:
    """Add the model's rows where it can be trusted. Also return the caption's sentence on it."""
    if not all(row.outcome and row.outcome.platform for row in rows):
        return rows, "There are no dashed lines: the run names no platform."
    try:
        planner = Planner.load()
    except Refused as refusal:
        return rows, f"There are no dashed lines. {refusal}"
    panel = figure.spec.panels[0]
    curves = defaultdict(list)
    for row in rows:
        if row.quantity == panel.label and row.outcome:
            curves[row.series].append(row.outcome)
    # Fitted at different sizes, the series would differ by the model's error between those.
    ranks = min(max(outcome.case.ranks for outcome in curve) for curve in curves.values())
    models = {name: _fit(curve, ranks, planner) for name, curve in curves.items()}
    errors = [error for model in models.values() for error in model.errors]
    if errors and max(errors) > MAX_ERROR:
        missed = f"the model misses the simulated points by up to {max(errors):.0%}"
        return rows, f"There are no dashed lines: {missed}."

    cases = extrapolated_cases(figure, planner)
    all_rows = [replace(row, panel=SIMULATED_PANEL) for row in rows]
    for series in figure.spec.series:
        if series.name in models:
            all_rows += _model_rows(figure, series, panel, models[series.name], cases)
    all_rows.sort(key=lambda row: row.quantity != panel.label)  # the model stands beside its panel
    tested = f", and misses the others by up to {max(errors):.0%}" if errors else ""
    return all_rows, (
        "Dashed: a closed-form model of the planned messages, on which no verdict rests. "
        f"It is tied to the simulated points at {ranks:,} ranks{tested}. "
        "Close lines may be in either order."
    )


def _fit(outcomes: Sequence[Outcome], ranks: int, planner: Planner) -> FittedModel:
    """Scale the model to meet the point nearest to `ranks`, and test it on the others."""
    platform = find_platform(outcomes[0].platform)
    nearest_first = sorted(outcomes, key=lambda outcome: abs(outcome.case.ranks - ranks))
    (anchor, anchor_time), *others = (
        (_planned(outcome, planner), outcome.seconds.value)
        for outcome in nearest_first
        if outcome.seconds
    )
    on_network = max(anchor_time - network.memory_seconds(anchor, platform), 0)
    model = FittedModel(platform, on_network / (network.network_seconds(anchor, platform) or 1))
    return replace(model, errors=[abs(model.seconds(case) / time - 1) for case, time in others])


def _planned(outcome: Outcome, planner: Planner) -> Case:
    """Plan a case again, for the counts that a sample does not store."""
    sample = outcome.case
    settings = [
        f"{name}={value}" for name, value in outcome.chosen.items() if name != PARAMETER.name
    ]
    text = ":".join([f"{sample.pattern}/{sample.variant}", *settings])
    return planner.case(outcome.layout, text).but(parameters=sample.parameters)


def _model_rows(
    figure: Figure, series: Series, panel: Panel, model: FittedModel, cases: Sequence[Case]
) -> Iterator[FigureRow]:
    where = figure.spec.where | series.where
    for case in sorted(cases, key=lambda case: case.ranks):
        if where.items() <= coordinates_of(case, case.nodes).items():
            time = model.seconds(case)
            height = panel.factor * (case.items / time if panel.metric == "rate" else time)
            yield FigureRow(
                panel=MODEL_PANEL,
                quantity=panel.label,
                series=series.name,
                curve="",
                x=case.ranks,
                y=Estimate(height),
                label=f"Model of {series.name}",
                planned=case,
            )
