"""Derive summary.csv, the plots and report.html from the samples of one or more runs."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pgasbench.analysis import selection, wording
from pgasbench.analysis.curves import LAYOUT_AXES
from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.ranking import Contest, by_pattern, compare
from pgasbench.analysis.reading import read_runs, without_collector
from pgasbench.analysis.summary import write_summary
from pgasbench.base.errors import Refused, refusing
from pgasbench.plots import Picture, write_plots
from pgasbench.report import charts, findings
from pgasbench.report.advice import advise
from pgasbench.results.records import FAILURES, SAMPLE_METRICS
from pgasbench.results.store import Run, is_run

MAX_CASES = 2000
"""A browser sorts this many rows at once; summary.csv has them all."""
MAX_SETTINGS = 100
"""For each pattern, in the table of winners."""
MAX_TROUBLES = 100


@dataclass(frozen=True)
class Report:
    """What was found, and the folder that it was written to."""

    folder: Path
    runs: tuple[Run, ...]
    outcomes: tuple[Outcome, ...]
    contests: tuple[Contest, ...]
    pictures: tuple[Picture, ...]

    @property
    def failed(self) -> bool:
        """Whether a case was wrong (by its digest, too), crashed or timed out."""
        return any(outcome.case.status in FAILURES for outcome in self.outcomes)


@without_collector()
def write_report(folders: Sequence[Path], out: Path | None = None) -> Report:
    """Write to `out`: by default the one folder given, or merged/ in the first of several."""
    if out and is_run(out) and out.resolve() not in map(Path.resolve, folders):
        raise Refused(f"{out} holds another run. Name another folder with --out.")
    runs = read_runs(folders)
    outcomes = gather(runs)
    contests = compare(outcomes)
    if out is None:
        alone = len(runs) == 1 or len(folders) == 1
        out = folders[0] if alone else folders[0] / "merged"
    standings = [standing for contest in contests for standing in contest.standings]
    with refusing(
        f"write the report to {out}",
        "The samples are unharmed; name another folder with `pgasbench report --out`.",
    ):
        out.mkdir(parents=True, exist_ok=True)
        write_summary(standings, out / "summary.csv")
        pictures = write_plots(contests, out / "plots")
        (out / "report.html").write_text(render_page(runs, contests, pictures), encoding="utf-8")
    return Report(out, tuple(runs), tuple(outcomes), tuple(contests), tuple(pictures))


def render_page(
    runs: Sequence[Run], contests: Sequence[Contest], pictures: Sequence[Picture]
) -> str:
    """Return report.html: one file that needs no network, with all text escaped."""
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
        sweeps=[each for each in pictures if each.along not in ("", *LAYOUT_AXES)],
        scalings=[each for each in pictures if each.along in LAYOUT_AXES],
        others=[each for each in pictures if not each.along],
        efficiencies=list(charts.efficiency_maps(contests)),
        phases=list(filter(None, map(charts.phase_chart, shown))),
        floors=list(filter(None, map(charts.floor_map, shown))),
        spreads=list(filter(None, map(charts.spread_chart, shown))),
        troubles=findings.troubles(runs, outcomes),
        most_troubles=MAX_TROUBLES,
        cases=selection.spread(standings, MAX_CASES),
        metrics={
            name: metric
            for name, metric in SAMPLE_METRICS.items()
            if metric.heading and any(each.metric(name) > 0 for each in outcomes)
        },
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _embed(picture: Picture) -> str:
    return "data:image/png;base64," + _base64(picture.path.read_bytes())


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")
