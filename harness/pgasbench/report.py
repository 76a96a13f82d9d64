"""Derive summary.csv, the plots and report.html from the samples of one or more runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pgasbench import submission
from pgasbench.comparison import Contest, compare
from pgasbench.errors import Refused
from pgasbench.outcomes import FAILURES, Outcome, gather, keep_setups_apart
from pgasbench.page import render_page
from pgasbench.plots import Picture, write_plots
from pgasbench.store import Run, read_run
from pgasbench.summary import write_summary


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


def write_report(folders: Sequence[Path], out: Path | None = None) -> Report:
    """Write to `out`: by default the one folder given, or merged/ in the first of several."""
    runs = _read_distinct(folders)
    if out is None:
        alone = len(runs) == 1 or len(folders) == 1
        out = folders[0] if alone else folders[0] / "merged"
    outcomes = gather(runs)
    contests = compare(outcomes)
    standings = [standing for contest in contests for standing in contest.standings]
    try:
        out.mkdir(parents=True, exist_ok=True)
        write_summary(standings, out / "summary.csv")
        pictures = write_plots(contests, out / "plots")
        (out / "report.html").write_text(render_page(runs, contests, pictures), encoding="utf-8")
    except OSError as error:
        raise Refused(
            f"Cannot write the report to {out}: {error.strerror}. The samples are unharmed; "
            "name another folder with `pgasbench report --out`."
        ) from error
    return Report(out, tuple(runs), tuple(outcomes), tuple(contests), tuple(pictures))


def _read_distinct(folders: Sequence[Path]) -> list[Run]:
    """Read each run once: counting its launches twice would narrow the intervals falsely."""
    if not folders:
        raise Refused("No run to report on. Name a folder that `pgasbench run` wrote.")
    runs: list[Run] = []
    for run in (run for folder in folders for run in _read_folder(folder)):
        if not any((run.info, run.samples) == (other.info, other.samples) for other in runs):
            runs.append(run)
    return list(keep_setups_apart(runs))


def _read_folder(folder: Path) -> list[Run]:
    """A run, or a submission's jobs. Each job stays a run, since ratios pair within runs only."""
    if not submission.is_submission(folder):
        return [read_run(folder)]
    runs, gaps = [], []
    for job in submission.load(folder).jobs:
        run = submission.run_of(job, folder)
        if run is None:
            gaps.append(f"The job {job.name} has stored nothing yet.")
            continue
        runs.append(run)
        if len(run.samples) < (due := job.samples_due(run)):
            gaps.append(f"The job {job.name} has {len(run.samples)} of its {due} samples.")
    if not runs:
        raise Refused(f"No job in {folder} has stored anything yet. `pgasbench status` shows why.")
    return [replace(runs[0], warnings=(*gaps, *runs[0].warnings)), *runs[1:]]
