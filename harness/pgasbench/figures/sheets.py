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
from pgasbench.figures.names import legend_entry, spell, spell_place, spell_share
from pgasbench.figures.points import SHARE_AXIS, Point, belongs, estimate, select
from pgasbench.results.records import FAILURES, OVERSUBSCRIBED, Value
from pgasbench.results.store import Run, gaps_of
from pgasbench.study.cases import Case

MOST_LISTED = 4
NO_WHISKERS = ("stacked", "table")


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
        kind = self.figure.described.kind
        alone = self.x_name == SHARE_AXIS and len({row.x for row in self.rows}) == 1
        return "bars" if kind == "curves" and alone else kind

    @property
    def x_label(self) -> str:
        described, share = self.figure.described, self.figure.experiment.share
        if share and self.x_name == SHARE_AXIS:
            return f"Share of one of N {share.unit}s"
        return (self.x_name == described.x and described.x_label) or self.x_name.capitalize()

    def spell_x(self, value: float) -> str:
        return wording.size(value) if self.x_name == "size" else f"{value:,.0f}"

    def is_fraction(self, quantity: str) -> bool:
        return any(
            p.label == quantity and p.metric == "share" for p in self.figure.described.panels
        )


def measured(figure: Figure, runs: Sequence[Run]) -> FigureData:
    """A figure from the runs that hold its cases, whatever else they hold. It may be simulated."""
    described, outcomes = figure.described, gather(runs)
    own = [each for each in outcomes if any(belongs(each, figure, s) for s in described.series)]
    points = select(figure, outcomes)
    gaps = list(dict.fromkeys(_gap(each) for each in own if each.case.status != "ok"))
    if not points:
        needs = ["The model needs its calibration, with a CPU for each rank."]
        folders = wording.some([str(run.folder) for run in runs])
        fault = f"{folders} hold{'s' * (len(runs) == 1)} no timed case for {figure.name}."
        fix = f"Make a run for it with: pgasbench figure {figure.name}"
        fix += " --simulate" * figure.is_simulated
        raise Refused(" ".join([fault, *gaps, *needs * (described.kind == "table"), fix]))
    unfinished = [f"Unfinished: {gap.lack}" for gap in gaps_of(runs)]
    caption = [
        *unfinished,
        f"The paper: {figure.experiment.published}.",
        f"{'Simulated' if figure.is_simulated else 'Here'}: {_setting(figure, points)}.",
        *described.notes,
        *(() if figure.is_simulated else figure.paper.notes),
        *_remarks(figure, points),
        *gaps[:MOST_LISTED],
    ]
    judged = [verdicts.judge(claim, points) for claim in described.claims]
    failed = any(each.case.status in FAILURES for each in own)
    statuses = {result.at_scale.status for result in judged}
    small = not figure.is_simulated and ClaimStatus.UNTESTABLE in statuses
    unseen = f"This scale cannot show {figure.experiment.unseen}." * small
    rows = list(_rows(figure, points))
    return FigureData(figure, points[0].x_name, rows, caption, judged, failed, unseen, unfinished)


def computed(figure: Figure, cases: Sequence[Case]) -> FigureData:
    """The cumulative distribution of the message sizes of planned halo cases."""
    described = figure.described
    (panel,), (claim,) = described.panels, described.claims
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
        *described.notes,
    ]
    return FigureData(figure, "size", rows, caption, [verdicts.judge_message_sizes(claim, sending)])


def paragraphs(data: FigureData) -> list[str]:
    """All that a figure says in words, with its verdicts first."""
    told = (verdict_words.statements(result, data.figure) for result in data.verdicts)
    claims = ["\n".join(f"{line.heading}: {line.text}" for line in lines) for lines in told]
    return [*claims, *filter(None, [data.unseen]), source(data)]


def source(data: FigureData) -> str:
    return f"After {data.figure.citation}. {' '.join(data.caption)}"


def _rows(figure: Figure, points: Sequence[Point]) -> Iterator[FigureRow]:
    described = figure.described
    if described.kind in ("bars", "stacked"):
        largest = max(float(point.x) for point in points)
        points = [point for point in points if point.x == largest]
    for panel in described.panels:
        for point in points:
            if panel.series and point.series.name not in panel.series:
                continue
            title = {name: point.place[name] for name in described.panel_by if name in point.place}
            besides = spell_place(point.place, without=[point.x_name, *title, "variant"])
            yield FigureRow(
                panel=spell_place(title),
                quantity=panel.label,
                series=point.series.name,
                curve=spell_place(point.place, without=[point.x_name, *title]),
                x=float(point.x),
                y=estimate(point, panel, points),
                label=legend_entry(point, besides),
                model=None if point.predicted is None else point.predicted * panel.factor,
                outcome=point.outcome,
            )


def _setting(figure: Figure, points: Sequence[Point]) -> str:
    """What ran, in the terms in which the two scales differ."""
    outcomes = [point.outcome for point in points]
    ranks, nodes = [each.case.ranks for each in outcomes], [each.layout.nodes for each in outcomes]
    parts = [
        f"{wording.span((min(ranks), max(ranks)), 'rank')} on "
        f"{wording.span((min(nodes), max(nodes)), 'node')}"
    ]
    names = ["particles", *figure.experiment.paper.set, *figure.experiment.machine.set]
    if (problem := figure.experiment.share) and points[0].x_name == SHARE_AXIS:
        counts = [count for point in points if point.share for count in point.share.counts]
        parts.append(f"each with the {spell_share((min(counts), max(counts)), problem.unit)}")
        names = [*problem.shares[0].set, *problem.set]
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
        listed = (
            ",".join(ordered) if len(ordered) <= MOST_LISTED else f"{ordered[0]}..{ordered[-1]}"
        )
        parts.append(f"{name}={listed}")
    if figure.is_simulated:
        stacks = (
            stack for each in outcomes for stack in each.worst.run.info.stacks if stack.usable
        )
        platforms = dict.fromkeys(stack.transport for stack in stacks)
        return f"{', '.join(parts)}, on {'; '.join(platforms)}"
    processors = dict.fromkeys(each.worst.run.info.machine.cpu for each in outcomes)
    return f"{', '.join(parts)}; {', '.join(processors)}"


def _remarks(figure: Figure, points: Sequence[Point]) -> Iterator[str]:
    described, outcomes = figure.described, [point.outcome for point in points]
    if figure.experiment.share and points[0].x_name == SHARE_AXIS:
        yield figure.experiment.share.kept
    elif points[0].x_name != described.x:
        yield "On one node, ranks take the place of the paper's nodes."
    if described.kind == "curves" and any(each.case.ranks == 1 for each in outcomes):
        yield "One rank alone sends nothing."
    drawn = {point.series.name for point in points}
    if absent := [series.name for series in described.series if series.name not in drawn]:
        yield f"Not in this run: {'; '.join(absent)}."
    if described.modelled and all(point.predicted is None for point in points):
        yield "There is no model, since the run lacks a calibration with a CPU for each rank."
    if figure.is_simulated:
        yield wording.NO_NOISE
        return
    launches = min(len(each.times) for each in outcomes)
    spread = "too few for an interval" if launches < MIN_LAUNCHES else "with 95% intervals"
    spread += " in the CSV file" * (launches >= MIN_LAUNCHES and described.kind in NO_WHISKERS)
    pooled = max(len({seen.run_number for seen in each.observations}) for each in outcomes)
    of_runs = f" from {pooled} runs with the same set-up" * (pooled > 1)
    most = max(len(each.times) for each in outcomes)
    yield f"Medians of {wording.span((launches, most), 'launch')}{of_runs}, {spread}."
    for mark, stacks in sorted(wording.stacks_by_mark(outcomes).items()):
        hollow = " (hollow markers)" * (mark == OVERSUBSCRIBED and described.kind == "curves")
        yield f"{mark.capitalize()}{hollow}: {stacks}."


def _gap(outcome: Outcome) -> str:
    case = outcome.case
    return f"{case.variant} on {case.stack}: {case.status} ({case.reason.rstrip('.')})."
