"""Read the runs that a user names: single ones, several, or a submission's jobs."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pgasbench.analysis.outcomes import keep_setups_apart
from pgasbench.base.errors import Refused
from pgasbench.batch import jobs as submission
from pgasbench.results.store import Run, read_run


@contextmanager
def without_collector() -> Iterator[None]:
    """Pause the search for reference cycles: records have none, and a large run has millions."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_runs(folders: Sequence[Path]) -> list[Run]:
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
