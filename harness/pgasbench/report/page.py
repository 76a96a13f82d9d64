"""Fill the templates: pages of one file each, which need no network and have all text escaped."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from pgasbench.analysis import phases, selection, wording
from pgasbench.analysis.answers import Answers, PatternAnswer
from pgasbench.analysis.cases import CaseRow
from pgasbench.analysis.curves import LAYOUT_AXES
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.summary import csv_lines
from pgasbench.plots.pictures import Picture
from pgasbench.report import charts, coverage, method, openings, tables
from pgasbench.report.advice import advice_for
from pgasbench.report.excerpt import log_excerpt
from pgasbench.report.placements import placements
from pgasbench.results.records import SAMPLE_METRICS
from pgasbench.results.runtimes import runtime_title
from pgasbench.results.store import Run

MAX_CASES = 2000
"""A browser sorts this many rows at once; summary.csv has them all."""
MAX_SETTINGS = 100
"""For each pattern, in the table of recommendations."""
MAX_TROUBLES = 100
MAX_BEST_VALUES = 300


def render(template: str, **content: object) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        wording=wording,
        embed=_embed,
        variant_lines=_variant_lines,
        phase_lines=_phase_lines,
        meanings=phases.MEANINGS,
        runtime_title=runtime_title,
    )
    script = (files(__package__) / "templates" / "page.js").read_text(encoding="utf-8")
    script_hash = _base64(hashlib.sha256(script.encode()).digest())
    return environment.get_template(template).render(
        content, script=script, script_hash=script_hash
    )


def render_page(
    runs: Sequence[Run], answers: Answers, cases: Sequence[CaseRow], pictures: Sequence[Picture]
) -> str:
    """Return report.html."""
    contests = [setting.contest for setting in answers.settings]
    outcomes = [row.outcome for row in cases]
    shown = charts.shown(contests)
    rows = selection.spread(cases, MAX_CASES)
    head, *records = csv_lines(rows)
    return render(
        "report.html",
        runs=runs,
        answers=answers,
        outcomes=outcomes,
        scope=coverage.scope_text(answers.scope),
        warnings=coverage.warnings(runs),
        method=method.paragraph(runs, outcomes),
        advice_for=advice_for,
        cases_in_openings=_cases_in_openings,
        placements=placements,
        legend=openings.legend(answers.shares),
        baseline=tables.baseline_name(answers),
        choices=tables.choice_tables(answers, MAX_SETTINGS),
        best_values=tables.best_value_rows(selection.spread(answers.best_values, MAX_BEST_VALUES)),
        best_headings=tables.BEST_VALUE_HEADINGS,
        settings=(len(shown), sum(bool(contest.timed) for contest in contests)),
        ratios=[charts.ratio_map(contest) for contest in shown],
        sweeps=[picture for picture in pictures if picture.along not in ("", *LAYOUT_AXES)],
        scalings=[picture for picture in pictures if picture.along in LAYOUT_AXES],
        others=[picture for picture in pictures if not picture.along],
        curve_maps=charts.curve_maps,
        efficiencies=list(charts.efficiency_maps(contests)),
        phases=list(filter(None, map(charts.phase_chart, shown))),
        primitives=selection.spread(charts.primitive_maps(runs), selection.MAX_PANELS),
        floors=list(filter(None, map(charts.floor_map, shown))),
        spreads=list(filter(None, map(charts.spread_chart, shown))),
        troubles=[*map(coverage.trouble_text, answers.troubles), *coverage.skipped_texts(answers)],
        log_excerpt=log_excerpt,
        most_troubles=MAX_TROUBLES,
        cases=rows,
        csv_head=head,
        csv_records=records,
        metrics={
            name: metric
            for name, metric in SAMPLE_METRICS.items()
            if metric.heading and any(row.metrics[name] > 0 for row in cases)
        },
    )


def _cases_in_openings(answer: PatternAnswer) -> list[Outcome]:
    return [standing.outcome for setting in answer.openings for standing in setting.contest.timed]


def _variant_lines(outcomes: Iterable[Outcome]) -> dict[str, str]:
    """What each of these variants does. Those of several patterns are named with theirs."""
    found = {(o.case.pattern, wording.variant_name(o)): o.variant for o in outcomes}
    several = len({pattern for pattern, _ in found}) > 1
    return {
        f"{pattern}/{name}" if several else name: variant.summary
        for (pattern, name), variant in found.items()
        if variant.summary
    }


def _phase_lines(outcomes: Iterable[Outcome]) -> dict[str, str]:
    had = {name for outcome in outcomes for name in outcome.case.phases}
    return {f"Phase {name}": line for name, line in phases.MEANINGS.items() if name in had}


def _embed(picture: Picture) -> str:
    return "data:image/png;base64," + _base64(picture.path.read_bytes())


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")
