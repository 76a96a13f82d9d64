"""Derive summary.csv, the plots and report.html from the samples of one or more runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench.analysis.answers import Answers, answer
from pgasbench.analysis.baseline import Baseline
from pgasbench.analysis.cases import case_rows
from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.ranking import Contest, compare
from pgasbench.analysis.reading import read_runs, without_collector
from pgasbench.analysis.summary import csv_lines
from pgasbench.base.errors import Refused
from pgasbench.plots.pictures import Picture, write_plots
from pgasbench.report.page import render_page
from pgasbench.results.outputs import (
    PAGE_FILE,
    PAGE_SIGNATURE,
    SUMMARY_FILE,
    SUMMARY_SIGNATURE,
    require_room_for_report,
    write_output,
)
from pgasbench.results.store import Run, is_run


@dataclass(frozen=True)
class Report:
    """What was found, and the folder that it was written to."""

    folder: Path
    runs: tuple[Run, ...]
    outcomes: tuple[Outcome, ...]
    contests: tuple[Contest, ...]
    pictures: tuple[Picture, ...]
    answers: Answers

    @property
    def failed(self) -> bool:
        return self.answers.failed


@without_collector()
def write_report(
    folders: Sequence[Path],
    out: Path | None = None,
    baseline: Baseline | None = None,
    share: float | None = None,
) -> Report:
    """Write to `out`: by default the one folder given, or merged/ in the first of several."""
    if out and is_run(out) and out.resolve() not in map(Path.resolve, folders):
        raise Refused(f"{out} holds another run. Name another folder with --out.")
    runs = read_runs(folders)
    outcomes = gather(runs)
    if baseline:
        baseline.require_among((o.case.variant, o.case.stack) for o in outcomes)
    contests = compare(outcomes, baseline, share)
    answers = answer(runs, contests)
    cases = case_rows([standing for contest in contests for standing in contest.standings])
    if out is None:
        alone = len(runs) == 1 or len(folders) == 1
        out = folders[0] if alone else folders[0] / "merged"
    fix = "The samples are intact; name another folder with `pgasbench report --out`."
    require_room_for_report(out, fix)
    write_output(out / SUMMARY_FILE, "".join(csv_lines(cases)), SUMMARY_SIGNATURE, fix)
    pictures = write_plots(contests, out / "plots", fix)
    page = render_page(runs, answers, cases, pictures)
    write_output(out / PAGE_FILE, page, PAGE_SIGNATURE, fix)
    return Report(out, tuple(runs), tuple(outcomes), tuple(contests), tuple(pictures), answers)
