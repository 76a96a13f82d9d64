"""How far the jobs of a submission are, from the queue and from what they stored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pgasbench.analysis.outcomes import FAILURES, gather
from pgasbench.batch.jobs import Job, load, run_of
from pgasbench.schedulers import slurm

Stage = Literal["not sent", "waiting", "running", "stopped", "finished"]


@dataclass(frozen=True)
class JobStatus:
    job: Job
    stage: Stage
    detail: str
    """In Slurm's words."""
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
    jobs = load(folder).jobs
    # The queue first: a job that ends in between has then stored all that it ever will.
    states = slurm.states({job.number for job in jobs if job.number})
    return [_status(job, states.get(job.number), folder) for job in jobs]


def _status(job: Job, state: slurm.State | None, folder: Path) -> JobStatus:
    run = run_of(job, folder)
    samples, due = (len(run.samples), job.samples_due(run)) if run else (0, None)
    failed = sum(each.case.status in FAILURES for each in gather([run])) if run else 0
    stage: Stage
    if state and state.active:
        stage = "waiting" if state.name == "PENDING" else "running"
    elif due is not None and samples >= due:
        stage = "finished"
    else:
        stage = "stopped" if job.number else "not sent"
    detail = f"{state.name} {state.reason}".strip() if state else ""
    return JobStatus(job, stage, detail, samples, due, failed)
