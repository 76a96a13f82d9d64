"""report.html: one file that needs no network and no other file."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from pgasbench.analysis import selection, wording
from pgasbench.analysis.ranking import Contest, by_pattern
from pgasbench.plots import Picture
from pgasbench.report import charts, findings
from pgasbench.report.advice import advise
from pgasbench.results.store import Run

MAX_CASES = 2000
"""A browser sorts this many rows at once; summary.csv has them all."""
MAX_SETTINGS = 100
"""For each pattern, in the table of winners."""
MAX_TROUBLES = 100


def render_page(
    runs: Sequence[Run], contests: Sequence[Contest], pictures: Sequence[Picture]
) -> str:
    """Return the page, with all text escaped and the pictures embedded."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(findings=findings, wording=wording, embed=_embed)
    environment.filters["duration"] = wording.duration
    standings = [each for contest in contests for each in contest.standings]
    outcomes = [each.outcome for each in standings]
    ranked = by_pattern(each for each in contests if each.example.pattern.ranked)
    marks = findings.headline_marks(contests)
    shown = charts.shown(contests)
    script = (files(__package__) / "templates" / "tables.js").read_text(encoding="utf-8")
    return environment.get_template("report.html").render(
        runs=runs,
        outcomes=outcomes,
        marks=marks,
        advice=list(advise(contests)),
        winners={
            pattern: (findings.answers(group, marks, MAX_SETTINGS), group)
            for pattern, group in ranked.items()
        },
        settings=(len(shown), sum(bool(contest.timed) for contest in contests)),
        ratios=[charts.ratio_map(contest) for contest in shown],
        sweeps=[each for each in pictures if each.along not in ("", "ranks")],
        scalings=[each for each in pictures if each.along == "ranks"],
        others=[each for each in pictures if not each.along],
        efficiencies=list(charts.efficiency_maps(contests)),
        phases=list(filter(None, map(charts.phase_chart, shown))),
        floors=list(filter(None, map(charts.floor_map, shown))),
        spreads=list(filter(None, map(charts.spread_chart, shown))),
        troubles=findings.troubles(runs, outcomes),
        most_troubles=MAX_TROUBLES,
        cases=selection.spread(standings, MAX_CASES),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _embed(picture: Picture) -> str:
    return "data:image/png;base64," + _base64(picture.path.read_bytes())


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")
