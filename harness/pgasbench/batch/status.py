"""How far the jobs of a submission are, from the queue and from what they stored."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pgasbench.analysis.outcomes import gather
from pgasbench.base.errors import Refused
from pgasbench.batch.sending import in_doubt
from pgasbench.results.records import FAILURES
from pgasbench.results.submission import BatchJob, load, run_of
from pgasbench.running.studies import needs_more_rounds
from pgasbench.schedulers import job_queue
from pgasbench.schedulers.queue import JobState

LONGEST_PAUSE = 30
"""Seconds between two questions to the scheduler, which all users share."""

Stage = Literal["not sent", "waiting", "blocked", "running", "stopped", "finished", "unknown"]


@dataclass(frozen=True)
class JobStatus:
    job: BatchJob
    stage: Stage
    detail: str
    """In the scheduler's words."""
    samples: int
    due: int | None
    """Unknown until the job has probed its stacks."""
    failed_cases: int

    @property
    def active(self) -> bool:
        return self.stage in ("waiting", "running")

    @property
    def needs_sending(self) -> bool:
        return self.stage in ("not sent", "stopped")


def job_statuses(folder: Path) -> list[JobStatus]:
    stored = load(folder)
    jobs, queue = stored.jobs, job_queue(stored.scheduler)
    numbers = [job.number for job in jobs if job.number]
    # The queue first: a job that ends in between has then stored all that it ever will.
    try:
        states = queue.states(numbers, stored.sbatch_options) if numbers else {}
    except Refused as silence:
        found = (_status(job, None, folder) for job in jobs)
        return [
            replace(status, stage="unknown", detail=str(silence))
            if status.stage == "stopped"
            else status
            for status in found
        ]
    return [_status(job, states.get(job.number), folder) for job in jobs]


def require_known_stages(statuses: Sequence[JobStatus]) -> None:
    """A job may still wait or run while its scheduler gives no answer."""
    for status in statuses:
        if status.stage == "unknown":
            raise Refused(status.detail)


def final_statuses(folder: Path) -> list[JobStatus]:
    """Wait until every job has ended or is blocked."""
    statuses, pause = job_statuses(folder), 1.0
    while any(status.active for status in statuses):
        time.sleep(pause)
        statuses, pause = job_statuses(folder), min(1.2 * pause, LONGEST_PAUSE)
    return statuses


def _status(job: BatchJob, state: JobState | None, folder: Path) -> JobStatus:
    run = run_of(job, folder)
    samples = len(run.samples) if run else 0
    due = max(samples, job.samples_due(run)) if run else None
    failed = sum(outcome.case.status in FAILURES for outcome in gather([run])) if run else 0
    stage: Stage
    if state and state.stage != "ended":
        stage = state.stage
    elif run and samples == due and not needs_more_rounds(run):
        stage = "finished"
    elif job.doubt_file(folder).exists():
        return JobStatus(job, "unknown", in_doubt(job, folder), samples, due, failed)
    else:
        stage = "stopped" if job.number else "not sent"
    return JobStatus(job, stage, state.words if state else "", samples, due, failed)
