"""Hand a submission's jobs to the scheduler, and take them back."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pgasbench.base.errors import Refused, notice
from pgasbench.base.files import PRIVATE
from pgasbench.results.submission import SUBMISSION_FILE, BatchJob, Submission, save
from pgasbench.schedulers import job_queue
from pgasbench.schedulers.queue import JobRequest, NoAnswer, one_word_each, parse_minutes
from pgasbench.stacks.config import SchedulerTable
from pgasbench.stacks.harmless import looks_secret
from pgasbench.study.memory_limits import require_memory
from pgasbench.study.request import Plan

# Each scheduler's options for a job's time limit and its count of nodes.
OVERRIDING = re.compile(r"--time(-limit)?=|-t|--nodes=|-N\d|-l(.*,)?walltime=")


def addressed(jobs: Sequence[BatchJob], table: SchedulerTable) -> Submission:
    """The jobs with their scheduler, and what the site wants to know of them."""
    scheduler = job_queue(table.name).name.lower()
    bare = Submission(jobs=tuple(jobs), scheduler=scheduler, constraint=table.constraint)
    return JobChanges(None, table.account, table.queue or table.partition, table.options).to(bare)


class JobChanges(NamedTuple):
    """To what the scheduler is asked for. A later option overrides an earlier one."""

    limit: str | None = None
    account: str | None = None
    queue: str | None = None
    options: Sequence[str] = ()
    dropped: Sequence[str] = ()
    """How the earlier options begin that are to go."""

    def to(self, submission: Submission) -> Submission:
        scheduler, kept = job_queue(submission.scheduler), list(submission.sbatch_options)
        for start in self.dropped:
            if not any(option.startswith(start) for option in kept):
                raise Refused(f"No option begins with {start}. {_options_of(submission)}")
            kept = [option for option in kept if not option.startswith(start)]
        added = one_word_each(self.options)
        for option in filter(OVERRIDING.match, added):
            notice(f"The plan and its node-hours do not count {option}. Use --time and --nodes.")
        named = {scheduler.account_option: self.account, scheduler.queue_option: self.queue}
        added += [option + text for option, text in named.items() if text]
        update = {} if self.limit is None else {"minutes": parse_minutes(self.limit)}
        jobs = tuple(job.but(**update) for job in submission.jobs)
        return submission.but(jobs=jobs, sbatch_options=(*kept, *added))


def _options_of(submission: Submission) -> str:
    return f"The jobs' options are: {shlex.join(submission.sbatch_options) or 'none'}."


def fitted(submission: Submission, plan: Plan, stated_bytes: float | None) -> Submission:
    """Refuse cases that no compute node can hold, and ask for no more memory than one has."""
    queue = job_queue(submission.scheduler)
    try:
        node_bytes = round(stated_bytes or 0) or queue.node_bytes(submission.sbatch_options) or 0
    except Refused:  # sending will say what is wrong, and a dry run needs no scheduler
        node_bytes = 0
    try:
        require_memory(plan.cases, node_bytes, "a job can get")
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
    if any(looks_secret(option, option) for option in submission.sbatch_options):
        (folder / SUBMISSION_FILE).chmod(PRIVATE)
        notice(f"An option may hold a secret, so only you can read {folder / SUBMISSION_FILE}.")
    for index, job in enumerate(jobs):
        if job.name not in names:
            continue
        job.doubt_file(folder).touch()
        try:
            number = job_queue(submission.scheduler).send(_order(folder, submission, job))
        except NoAnswer as silence:
            raise Refused(f"{silence} {in_doubt(job, folder)}") from silence
        except Refused as refusal:
            job.doubt_file(folder).unlink()
            raise Refused(
                f"{job.name} was not sent. {refusal} {_options_of(submission)} Send what is left, "
                "with --time, --queue, --account, --option or --drop if need be: "
                f"pgasbench resubmit {shlex.quote(str(folder))}"
            ) from refusal
        jobs[index] = job.but(number=number)
        save(folder, submission.but(jobs=tuple(jobs)))
        job.doubt_file(folder).unlink()
        yield jobs[index]


def in_doubt(job: BatchJob, folder: Path) -> str:
    return (
        f"{job.name} may be in the queue, under a number that is not known. If it is there, let it "
        f"run or cancel it by hand. To send it again, first delete {job.doubt_file(folder)}"
    )


def cancel(submission: Submission, job: BatchJob) -> None:
    job_queue(submission.scheduler).cancel(job.number, submission.sbatch_options)


def _order(folder: Path, submission: Submission, job: BatchJob) -> JobRequest:
    return JobRequest(
        stem=folder / job.name,
        nodes=job.nodes,
        ppn=job.ppn,
        minutes=job.minutes,
        memory_bytes=job.memory_bytes,
        constraint=submission.constraint,
        options=submission.sbatch_options,
    )
