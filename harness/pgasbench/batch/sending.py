"""Hand a submission's jobs to the scheduler, and take them back."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from pgasbench.base.errors import Refused, notice
from pgasbench.results.submission import BatchJob, Submission, save
from pgasbench.schedulers import job_queue
from pgasbench.schedulers.queue import Order, one_word_each, parse_minutes
from pgasbench.stacks.config import SchedulerTable
from pgasbench.study.request import Plan
from pgasbench.study.room import require_memory


def addressed(jobs: Sequence[BatchJob], table: SchedulerTable) -> Submission:
    """The jobs with their scheduler, and what the site wants to know of them."""
    queue = job_queue(table.name)
    named = {queue.account_option: table.account, queue.queue_option: table.queue}
    return Submission(
        jobs=tuple(jobs),
        scheduler=queue.name.lower(),
        constraint=table.constraint,
        sbatch_options=(
            *one_word_each(table.options),
            *(option + text for option, text in named.items() if text),
        ),
    )


def amended(submission: Submission, limit: str | None, options: Sequence[str]) -> Submission:
    """With another time limit, if one is given, and more options for the scheduler."""
    update = {} if limit is None else {"minutes": parse_minutes(limit)}
    return submission.but(
        jobs=tuple(job.but(**update) for job in submission.jobs),
        sbatch_options=(*submission.sbatch_options, *one_word_each(options)),
    )


def fitted(submission: Submission, plan: Plan, stated_bytes: float | None) -> Submission:
    """Refuse cases that no compute node can hold, and ask for no more memory than one has."""
    queue = job_queue(submission.scheduler)
    try:
        node_bytes = round(stated_bytes or 0) or queue.node_bytes(submission.sbatch_options) or 0
    except Refused:  # sending will say what is wrong, and a dry run needs no scheduler
        node_bytes = 0
    try:
        require_memory(plan.cases, node_bytes, plan.study.variants_from, "a job can get")
    except Refused as refusal:
        if node_bytes:
            raise
        notice(
            f"{refusal} To have that checked for the compute nodes, set `memory` in [scheduler]."
        )
    if not node_bytes:
        return submission
    jobs = (job.but(memory_bytes=min(job.memory_bytes, node_bytes)) for job in submission.jobs)
    return submission.but(jobs=tuple(jobs))


def submit_line(folder: Path, submission: Submission, job: BatchJob) -> list[str]:
    return job_queue(submission.scheduler).submit_line(_order(folder, submission, job))


def send(folder: Path, submission: Submission, names: Collection[str]) -> Iterator[BatchJob]:
    """Each number is stored at once, so that a refusal of the next job loses track of none."""
    jobs = list(submission.jobs)
    for index, job in enumerate(jobs):
        if job.name not in names:
            continue
        try:
            number = job_queue(submission.scheduler).send(_order(folder, submission, job))
        except Refused as refusal:
            raise Refused(
                f"{job.name} was not sent. {refusal} Send what is left, with another --time or "
                f"--option if need be: pgasbench resubmit {shlex.quote(str(folder))}"
            ) from refusal
        jobs[index] = job.but(number=number)
        save(folder, submission.but(jobs=tuple(jobs)))
        yield jobs[index]


def cancel(submission: Submission, job: BatchJob) -> None:
    job_queue(submission.scheduler).cancel(job.number, submission.sbatch_options)


def _order(folder: Path, submission: Submission, job: BatchJob) -> Order:
    return Order(
        stem=folder / job.name,
        nodes=job.nodes,
        ppn=job.ppn,
        minutes=job.minutes,
        memory_bytes=job.memory_bytes,
        constraint=submission.constraint,
        options=submission.sbatch_options,
    )
