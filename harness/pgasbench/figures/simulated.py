"""A simulated figure: the sheet of its run, carried on to the paper's sizes by a model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import Estimate
from pgasbench.base.errors import Refused
from pgasbench.figures.catalog import Figure, Panel, Series
from pgasbench.figures.points import coordinates_of
from pgasbench.figures.ranges import across_ranges
from pgasbench.figures.sheets import Row, Sheet, measured
from pgasbench.figures.studies import beyond
from pgasbench.models import network
from pgasbench.results.platform import Platform, find_platform
from pgasbench.results.store import Run
from pgasbench.study.cases import Case, Planner
from pgasbench.study.placements import PARAMETER

SIMULATED_PANEL, MODEL_PANEL = "Simulated, on a smaller problem", "Model, at the paper's sizes"
MOST_ERROR = 0.25
"""Of the model at a simulated point, beyond which it is not drawn."""
ONE_SIDED = "One-sided MPI stands for the paper's PGAS language, at the platform's one-sided costs."


@dataclass(frozen=True)
class Tie:
    """The model, with its network's part scaled to meet one simulated point of a series."""

    platform: Platform
    factor: float
    errors: Sequence[float] = ()
    """At the series' other points."""

    def seconds(self, case: Case) -> float:
        on_network = self.factor * network.network_seconds(case, self.platform)
        return network.memory_seconds(case, self.platform) + on_network


def simulated(figure: Figure, runs: Sequence[Run]) -> Sheet:
    sheet = measured(figure, runs)
    sheet = replace(sheet, verdicts=[across_ranges(each, figure, runs) for each in sheet.verdicts])
    caption = [*sheet.caption[:2], f"By default, {figure.simulated_problem.scaled}."]
    caption += [ONE_SIDED] * any(each.runtime == "pgas" for each in figure.described.series)
    caption += sheet.caption[2:]
    if figure.is_calibration:
        return replace(sheet, caption=caption)
    if not all(row.outcome and row.outcome.platform for row in sheet.rows):
        return replace(
            sheet, caption=[*caption, "There are no dashed lines: the run names no platform."]
        )
    try:
        planner = Planner.load()
    except Refused as refusal:
        return replace(sheet, caption=[*caption, f"There are no dashed lines. {refusal}"])
    cases = beyond(figure, planner)
    panel = figure.described.panels[0]
    curves = defaultdict(list)
    for row in sheet.rows:
        if row.quantity == panel.label and row.outcome:
            curves[row.series].append(row.outcome)
    # Tied at different sizes, the series would differ by the model's error between those.
    ranks = min(max(each.case.ranks for each in curve) for curve in curves.values())
    rows, errors = [replace(row, panel=SIMULATED_PANEL) for row in sheet.rows], [0.0]
    for series in (each for each in figure.described.series if each.name in curves):
        tie = _tie(curves[series.name], ranks, planner)
        rows += _modelled(figure, series, panel, tie, cases)
        errors += tie.errors
    if max(errors) > MOST_ERROR:
        missed = f"the model misses the simulated points by up to {max(errors):.0%}"
        return replace(sheet, caption=[*caption, f"There are no dashed lines: {missed}."])
    rows.sort(key=lambda row: row.quantity != panel.label)  # the model stands beside its panel
    tested = f", and misses the others by up to {max(errors):.0%}" if errors[1:] else ""
    tested += ". Close lines may be in either order"
    caption.append(
        "Dashed: a closed-form model of the planned messages, on which no verdict rests. "
        f"It is tied to the simulated points at {ranks:,} ranks{tested}."
    )
    return replace(sheet, rows=rows, caption=caption)


def _tie(outcomes: Sequence[Outcome], ranks: int, planner: Planner) -> Tie:
    platform = find_platform(outcomes[0].platform)
    (tied, time), *others = (
        (_planned(each, planner), each.seconds.value)
        for each in sorted(outcomes, key=lambda each: abs(each.case.ranks - ranks))
        if each.seconds
    )
    on_network = max(time - network.memory_seconds(tied, platform), 0)
    tie = Tie(platform, on_network / (network.network_seconds(tied, platform) or 1))
    return replace(tie, errors=[abs(tie.seconds(case) / time - 1) for case, time in others])


def _planned(outcome: Outcome, planner: Planner) -> Case:
    """The plan has counts that a sample does not store."""
    sample = outcome.case
    settings = [
        f"{name}={value}" for name, value in outcome.chosen.items() if name != PARAMETER.name
    ]
    text = ":".join([f"{sample.pattern}/{sample.variant}", *settings])
    return planner.case(outcome.layout, text).but(parameters=sample.parameters)


def _modelled(
    figure: Figure, series: Series, panel: Panel, tie: Tie, cases: Sequence[Case]
) -> Iterator[Row]:
    where = figure.described.where | series.where
    for case in sorted(cases, key=lambda case: case.ranks):
        if where.items() <= coordinates_of(case, case.nodes).items():
            time = tie.seconds(case)
            height = panel.factor * (case.items / time if panel.metric == "rate" else time)
            yield Row(
                MODEL_PANEL,
                panel.label,
                series.name,
                "",
                case.ranks,
                Estimate(height),
                f"Model of {series.name}",
                planned=case,
            )
