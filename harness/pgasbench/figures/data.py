"""All that a figure says: its rows of data, its caption and its verdicts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome, gather, natural_order
from pgasbench.analysis.statistics import MIN_LAUNCHES, Estimate
from pgasbench.base.errors import Refused
from pgasbench.figures import verdict_words, verdicts
from pgasbench.figures.catalog import Figure
from pgasbench.figures.claim_result import ClaimResult, ClaimStatus
from pgasbench.figures.names import case_label, legend_entry, spell, spell_place, spell_share
from pgasbench.figures.points import SHARE_AXIS, FigurePoint, belongs, estimate, select
from pgasbench.results.records import FAILURES, Mark, Sample, Value
from pgasbench.results.store import Run, gaps_of
from pgasbench.study.cases import Case

MAX_LISTED = 4
NO_WHISKERS = ("stacked", "table")
ONE_SIDED = "One-sided MPI stands for the paper's PGAS language, at the platform's one-sided costs."


@dataclass(frozen=True)
class FigureRow:
    """A drawn point, and a line of the CSV file."""

    panel: str
    quantity: str
    series: str
    curve: str
    """What tells it from the other curves of its series and stack."""
    x: float
    y: Estimate
    label: str
    """Of its curve or bar."""
    model: float | None = None
    outcome: Outcome | None = None
    planned: Case | None = None
    """In place of an outcome, where `y` is a model's value for a case that never ran."""
    case_label: str = ""
    """The label without the series' name, for a bar that stacks the series."""


@dataclass(frozen=True)
class FigureData:
    figure: Figure
    x_name: str
    rows: Sequence[FigureRow]
    caption: Sequence[str]
    verdicts: Sequence[ClaimResult]
    failed: bool = False
    """Whether one of its cases was wrong, crashed or timed out."""
    unseen: str = ""
    """A sentence on what a run of this size cannot show."""
    unfinished: Sequence[str] = ()
    """A sentence on each run that lacks samples."""

    @property
    def kind(self) -> str:
        """One share alone makes no curve."""
        kind = self.figure.spec.kind
        alone = self.x_name == SHARE_AXIS and len({row.x for row in self.rows}) == 1
        return "bars" if kind == "curves" and alone else kind

    @property
    def x_label(self) -> str:
        spec, share = self.figure.spec, self.figure.experiment.share
        if share and self.x_name == SHARE_AXIS:
            return f"Share of one of N {share.unit}s"
        return (self.x_name == spec.x and spec.x_label) or self.x_name.capitalize()

    def spell_x(self, value: float) -> str:
        return wording.size(value) if self.x_name == "size" else f"{value:,.0f}"

    def is_fraction(self, quantity: str) -> bool:
        return any(p.label == quantity and p.metric == "share" for p in self.figure.spec.panels)


def measured(figure: Figure, runs: Sequence[Run]) -> FigureData:
    """A figure from the runs that hold its cases, whatever else they hold. It may be simulated."""
    spec, outcomes = figure.spec, gather(runs)
    cases = [
        outcome.case
        for outcome in outcomes
        if any(belongs(outcome, figure, series) for series in spec.series)
    ]
    points = select(figure, outcomes)
    gaps = list(dict.fromkeys(_gap(case) for case in cases if case.status != "ok"))
    if not points:
        raise _no_points(figure, runs, gaps)
    unfinished = [f"Unfinished: {gap.lack}" for gap in gaps_of(runs)]
    caption = [
        *unfinished,
        f"The paper: {figure.experiment.published}.",
        f"{'Simulated' if figure.is_simulated else 'Here'}: {_setting(figure, points)}.",
        *_notes(figure),
        *_remarks(figure, points),
        *gaps[:MAX_LISTED],
    ]
    judged = [verdicts.judge(claim, points) for claim in spec.claims]
    failed = any(case.status in FAILURES for case in cases)
    statuses = {result.at_scale.status for result in judged}
    unseen = ""
    if ClaimStatus.UNTESTABLE in statuses and not figure.is_simulated:
        unseen = f"This scale cannot show {figure.experiment.unseen}."
    rows = list(_rows(figure, points))
    return FigureData(figure, points[0].x_name, rows, caption, judged, failed, unseen, unfinished)


def _no_points(figure: Figure, runs: Sequence[Run], gaps: Sequence[str]) -> Refused:
    folders = wording.some([str(run.folder) for run in runs])
    verb = "holds" if len(runs) == 1 else "hold"
    sentences = [f"{folders} {verb} no timed case for {figure.name}.", *gaps]
    if figure.spec.kind == "table":
        sentences.append("The model needs its calibration, with a CPU for each rank.")
    option = " --simulate" if figure.is_simulated else ""
    sentences.append(f"Make a run for it with: pgasbench figure {figure.name}{option}")
    return Refused(" ".join(sentences))


def computed(figure: Figure, cases: Sequence[Case]) -> FigureData:
    """The cumulative distribution of the message sizes of planned halo cases."""
    spec = figure.spec
    (panel,), (claim,) = spec.panels, spec.claims
    sending = sorted((case for case in cases if case.messages), key=lambda case: case.ranks)
    if not sending:
        raise Refused(f"One rank sends no message. Give {figure.name} more with --ranks.")
    rows = []
    for case in sending:
        counts, cores = case.step.messages_by_size, f"{case.ranks:,} cores"
        curve = f"{case.local_shape} sites each"
        for size, so_far in zip(counts, accumulate(counts.values()), strict=True):
            fraction = Estimate(so_far / sum(counts.values()))
            rows.append(
                FigureRow("", panel.label, cores, curve, size, fraction, f"{cores}, {curve}")
            )
    lattices = {str(case.parameters["lattice"]) for case in sending}
    caption = [
        f"The paper: {figure.experiment.published}.",
        f"Here: computed for lattice={', '.join(sorted(lattices))}; nothing is launched.",
        *spec.notes,
    ]
    return FigureData(figure, "size", rows, caption, [verdicts.judge_message_sizes(claim, sending)])


def paragraphs(data: FigureData) -> list[str]:
    """All that a figure says in words, with its verdicts first."""
    claims = [
        "\n".join(map(str, verdict_words.statements(result, data.figure)))
        for result in data.verdicts
    ]
    return [*claims, *filter(None, [data.unseen]), source(data)]


def source(data: FigureData) -> str:
    return f"After {data.figure.citation}. {' '.join(data.caption)}"


def _rows(figure: Figure, points: Sequence[FigurePoint]) -> Iterator[FigureRow]:
    spec = figure.spec
    if spec.kind in ("bars", "stacked"):
        largest = max(float(point.x) for point in points)
        points = [point for point in points if point.x == largest]
    for panel in spec.panels:
        for point in points:
            if panel.series and point.series.name not in panel.series:
                continue
            title = {name: point.place[name] for name in spec.panel_by if name in point.place}
            details = spell_place(point.place, without=[point.x_name, *title, "variant"])
            yield FigureRow(
                panel=spell_place(title),
                quantity=panel.label,
                series=point.series.name,
                curve=spell_place(point.place, without=[point.x_name, *title]),
                x=float(point.x),
                y=estimate(point, panel, points),
                label=legend_entry(point, details),
                model=None if point.predicted is None else point.predicted * panel.factor,
                outcome=point.outcome,
                case_label=case_label(point, details),
            )


def _setting(figure: Figure, points: Sequence[FigurePoint]) -> str:
    """What ran, in the terms in which the two scales differ."""
    outcomes = [point.outcome for point in points]
    ranks = [outcome.case.ranks for outcome in outcomes]
    nodes = [outcome.layout.nodes for outcome in outcomes]
    parts = [
        f"{wording.span((min(ranks), max(ranks)), 'rank')} on "
        f"{wording.span((min(nodes), max(nodes)), 'node')}"
    ]
    names = ["particles", *figure.experiment.paper.set, *figure.experiment.machine.set]
    if (problem := figure.experiment.share) and points[0].x_name == SHARE_AXIS:
        counts = [count for point in points if point.share for count in point.share.counts]
        parts.append(f"each with the {spell_share((min(counts), max(counts)), problem.unit)}")
        names = [*problem.shares[0].set, *problem.set]
    settings = ", ".join([*parts, *_parameter_values(outcomes, names)])
    infos = [outcome.worst.run.info for outcome in outcomes]
    if figure.is_simulated:
        platforms = (stack.transport for info in infos for stack in info.stacks if stack.usable)
        return f"{settings}, on {'; '.join(dict.fromkeys(platforms))}"
    processors = dict.fromkeys(info.machine.cpu for info in infos)
    return f"{settings}; {', '.join(processors)}"


def _parameter_values(outcomes: Sequence[Outcome], names: Sequence[str]) -> Iterator[str]:
    """Such as `work=0,4`, or `size=8B..2MiB` for many values."""
    values: dict[str, set[Value]] = defaultdict(set)
    for outcome in outcomes:
        for name in names:
            if name in outcome.case.parameters:
                values[name].add(outcome.case.parameters[name])
    for name, found in values.items():
        ordered = [
            spell(name, value) if name == "size" else str(value)
            for value in sorted(found, key=natural_order)
        ]
        if len(ordered) <= MAX_LISTED:
            yield f"{name}={','.join(ordered)}"
        else:
            yield f"{name}={ordered[0]}..{ordered[-1]}"


def _notes(figure: Figure) -> list[str]:
    """The caption's sentences that do not depend on the run."""
    if not figure.is_simulated:
        return [*figure.spec.notes, *figure.paper.notes]
    notes = [f"By default, {figure.simulated_problem.scaled}."]
    if any(series.runtime == "pgas" for series in figure.spec.series):
        notes.append(ONE_SIDED)
    return [*notes, *figure.spec.notes]


def _remarks(figure: Figure, points: Sequence[FigurePoint]) -> Iterator[str]:
    spec, outcomes = figure.spec, [point.outcome for point in points]
    if figure.experiment.share and points[0].x_name == SHARE_AXIS:
        yield figure.experiment.share.kept
    elif points[0].x_name != spec.x:
        yield "On one node, ranks take the place of the paper's nodes."
    if spec.kind == "curves" and any(outcome.case.ranks == 1 for outcome in outcomes):
        yield "One rank alone sends nothing."
    drawn = {point.series.name for point in points}
    if absent := [series.name for series in spec.series if series.name not in drawn]:
        yield f"Not in this run: {'; '.join(absent)}."
    if spec.modelled and all(point.predicted is None for point in points):
        yield "There is no model, since the run lacks a calibration with a CPU for each rank."
    if figure.is_simulated:
        yield wording.NO_NOISE
        return
    yield _method(outcomes, spec.kind)
    for mark, stacks in sorted(wording.stacks_by_mark(outcomes).items()):
        if mark == Mark.OVERSUBSCRIBED and spec.kind == "curves":
            yield f"{mark.capitalize()} (hollow markers): {stacks}."
        else:
            yield f"{mark.capitalize()}: {stacks}."


def _method(outcomes: Sequence[Outcome], kind: str) -> str:
    launches = [len(outcome.times) for outcome in outcomes]
    text = f"Medians of {wording.span((min(launches), max(launches)), 'launch')}"
    runs = max(len({seen.run_number for seen in outcome.observations}) for outcome in outcomes)
    if runs > 1:
        text += f" from {runs} runs with the same set-up"
    if min(launches) < MIN_LAUNCHES:
        return f"{text}, too few for an interval."
    if kind in NO_WHISKERS:
        return f"{text}, with 95% intervals in the CSV file."
    return f"{text}, with 95% intervals."


def _gap(case: Sample) -> str:
    return f"{case.variant} on {case.stack}: {case.status} ({case.reason.rstrip('.')})."
