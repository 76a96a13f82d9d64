"""Fill the templates: pages of one file each, which need no network and have all text escaped."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from pgasbench.analysis import phases, selection, wording
from pgasbench.analysis.curves import LAYOUT_AXES
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, by_pattern
from pgasbench.analysis.recommendation import best_values
from pgasbench.analysis.summary import csv_lines
from pgasbench.plots import Picture
from pgasbench.report import answers, charts, findings, method, tuning
from pgasbench.report.advice import Advice
from pgasbench.report.excerpt import log_excerpt
from pgasbench.results.records import RUNTIME_NAMES, SAMPLE_METRICS
from pgasbench.results.store import Run, gaps_of

MAX_CASES = 2000
"""A browser sorts this many rows at once; summary.csv has them all."""
MAX_SETTINGS = 100
"""For each pattern, in the table of winners."""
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
        findings=findings,
        gaps_of=gaps_of,
        wording=wording,
        embed=_embed,
        variant_lines=_variant_lines,
        phase_lines=_phase_lines,
        meanings=phases.MEANINGS,
        runtime_names=RUNTIME_NAMES,
    )
    script = (files(__package__) / "templates" / "page.js").read_text(encoding="utf-8")
    script_hash = _base64(hashlib.sha256(script.encode()).digest())
    return environment.get_template(template).render(
        content, script=script, script_hash=script_hash
    )


def render_page(
    runs: Sequence[Run],
    contests: Sequence[Contest],
    pictures: Sequence[Picture],
    advice: Sequence[Advice],
) -> str:
    """Return report.html."""
    standings = [each for contest in contests for each in contest.standings]
    outcomes = [each.outcome for each in standings]
    ranked = by_pattern(each for each in contests if each.example.pattern.ranked)
    marks = findings.headline_marks(contests)
    shown = charts.shown(contests)
    cases = selection.spread(standings, MAX_CASES)
    head, *records = csv_lines(cases)
    return render(
        "report.html",
        runs=runs,
        outcomes=outcomes,
        method=method.paragraph(runs, outcomes),
        marks=marks,
        advice=advice,
        legend=answers.legend(contests),
        baseline=findings.baseline_of(contests),
        winners={
            pattern: (findings.answers(group, marks, MAX_SETTINGS), group)
            for pattern, group in ranked.items()
        },
        best_values=tuning.rows(selection.spread(list(best_values(contests)), MAX_BEST_VALUES)),
        best_headings=tuning.HEADINGS,
        settings=(len(shown), sum(bool(contest.timed) for contest in contests)),
        ratios=[charts.ratio_map(contest) for contest in shown],
        sweeps=[each for each in pictures if each.along not in ("", *LAYOUT_AXES)],
        scalings=[each for each in pictures if each.along in LAYOUT_AXES],
        others=[each for each in pictures if not each.along],
        curve_maps=charts.curve_maps,
        efficiencies=list(charts.efficiency_maps(contests)),
        phases=list(filter(None, map(charts.phase_chart, shown))),
        primitives=selection.spread(charts.primitive_maps(runs), selection.MAX_PANELS),
        floors=list(filter(None, map(charts.floor_map, shown))),
        spreads=list(filter(None, map(charts.spread_chart, shown))),
        troubles=findings.troubles(runs, outcomes),
        log_excerpt=log_excerpt,
        most_troubles=MAX_TROUBLES,
        cases=cases,
        csv_head=head,
        csv_records=records,
        metrics={
            name: metric
            for name, metric in SAMPLE_METRICS.items()
            if metric.heading and any(each.metric(name) > 0 for each in outcomes)
        },
    )


def _variant_lines(outcomes: Iterable[Outcome]) -> dict[str, str]:
    """What each of these variants does. Those of several patterns are named with theirs."""
    found = {(each.case.pattern, wording.variant_name(each)): each.variant for each in outcomes}
    several = len({pattern for pattern, _ in found}) > 1
    return {
        f"{pattern}/" * several + name: variant.summary
        for (pattern, name), variant in found.items()
        if variant.summary
    }


def _phase_lines(outcomes: Iterable[Outcome]) -> dict[str, str]:
    had = {name for each in outcomes for name in each.case.phases}
    return {f"Phase {name}": line for name, line in phases.MEANINGS.items() if name in had}


def _embed(picture: Picture) -> str:
    return "data:image/png;base64," + _base64(picture.path.read_bytes())


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")
