"""`pgasbench submit`, `resubmit`, `status` and `cancel`."""

import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pgasbench.batch import jobs, sending
from pgasbench.batch.sending import JobChanges
from pgasbench.batch.status import JobStatus, final_statuses, job_statuses, require_known_stages
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import results, say, table, tell, warn
from pgasbench.results import submission
from pgasbench.results.store import default_folder
from pgasbench.results.submission import BatchJob, Submission
from pgasbench.schedulers import QUEUES, job_queue
from pgasbench.stacks.config import Site, read_config
from pgasbench.stacks.stack import Stack
from pgasbench.study.request import Request, make_plan

Folder = Annotated[Path, Argument(metavar="DIR", help="A folder that `submit` wrote.")]
TimeLimit = Annotated[
    str | None, Option("--time", help="Each job's limit: minutes or H:MM:SS.", show_default=False)
]
Account = Annotated[str | None, Option(help="The account to charge.")]
QueueName = Annotated[str | None, Option("--queue", "--partition", help="The queue or partition.")]
SchedulerOptions = Annotated[
    list[str] | None,
    Option(
        "--option",
        "--sbatch",
        metavar="OPTION",
        help="For sbatch, qsub or flux batch, as in --option=--qos=debug.",
    ),
]


@options.command(without={*options.SIMULATION, "hosts", "offline"})
def submit(
    request: Request,
    site: Site,
    what: options.What = None,
    out: options.Out = None,
    scheduler: Annotated[
        str | None, Option(help=f"{', '.join(QUEUES)}.", show_default="this machine's")
    ] = None,
    account: Account = None,
    queue: QueueName = None,
    limit: TimeLimit = None,
    more: SchedulerOptions = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the jobs and send none.")] = False,
) -> None:
    """Build here, then queue a study: one job per node count, with an estimated limit."""
    plan = make_plan(request.of(*what or ()), load_planner(site), site)
    folder = out or default_folder()
    jobs.require_unused(folder)
    if plan.study.hosts:
        warn("The scheduler chooses the hosts, not the study. Name some with --option.")
    given = {"name": scheduler, "account": account, "queue": queue}
    wishes = read_config(site.file).scheduler.but(**{k: v for k, v in given.items() if v})
    stacks = jobs.stacks_for(plan, site, warn)
    estimated = sending.addressed(jobs.plan_jobs(plan.study, plan.cases, stacks), wishes)
    planned = sending.fitted(
        JobChanges(limit, options=more or ()).to(estimated), plan, wishes.memory
    )
    _print_jobs(planned.jobs, stacks)
    if dry_run:
        for job in planned.jobs:
            tell(shlex.join(sending.submit_line(folder, planned, job)))
        return
    jobs.build_for_jobs(plan, stacks, site, warn)
    jobs.create(folder, planned, plan, site.file)
    say(
        "The jobs' scripts carry your compiler, module and tuning variables. Others reach the "
        "jobs only if the scheduler passes your environment on."
    )
    _send(folder, planned, {job.name for job in planned.jobs})


@options.app.command()
def resubmit(
    folder: Folder,
    account: Account = None,
    queue: QueueName = None,
    limit: TimeLimit = None,
    more: SchedulerOptions = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="OPTION", help="Remove earlier options with this prefix: --drop=--qos."),
    ] = None,
) -> None:
    """Resubmit the jobs that stopped early or were rejected. They continue where they stopped.

    With any option, blocked jobs are cancelled and sent again too.
    """
    stored, statuses = submission.load(folder), job_statuses(folder)
    require_known_stages(statuses)
    changes = JobChanges(limit, account, queue, more or (), drop or ())
    changed = changes.to(stored)
    blocked = [entry for entry in statuses if entry.stage == "blocked"]
    replaced = [entry.job for entry in blocked] if any(changes) else []
    _cancel(stored, replaced)
    if due := [*replaced, *(entry.job for entry in statuses if entry.needs_sending)]:
        _send(folder, changed, {job.name for job in due})
    else:
        say("No job is stopped or unsent; nothing was sent.")
    if not replaced:
        for entry in blocked:
            warn(_why_blocked(entry, folder))


@options.app.command()
def status(
    folder: Folder,
    wait: Annotated[
        bool, Option("--wait", help="Return when every job has ended or is blocked.")
    ] = False,
) -> None:
    """Show how far a submission's jobs are. Exits with 1 if a job or a case needs attention."""
    statuses = (final_statuses if wait else job_statuses)(folder)
    _print_statuses(statuses, folder)
    require_known_stages(statuses)
    if any(
        entry.needs_sending or entry.stage == "blocked" or entry.failed_cases for entry in statuses
    ):
        raise Exit(1)


@options.app.command()
def cancel(folder: Folder) -> None:
    """End a submission's jobs that wait or run. Their finished samples are kept."""
    statuses = job_statuses(folder)
    queued = [entry.job for entry in statuses if entry.active or entry.stage == "blocked"]
    _cancel(submission.load(folder), queued)
    require_known_stages(statuses)
    if queued:
        tell(f"Go on later with: pgasbench resubmit {shlex.quote(str(folder))}")
    else:
        say("No job is in the queue; nothing was cancelled.")


def _cancel(stored: Submission, queued: Sequence[BatchJob]) -> None:
    for job in queued:
        sending.cancel(stored, job)
        results.print(f"Cancelled {job.name}, job {job.number}.")


def _send(folder: Path, planned: Submission, names: Collection[str]) -> None:
    for job in sending.send(folder, planned, names):
        results.print(f"Sent {job.name} as job {job.number}.")
    tell(f"Follow them with: pgasbench status {shlex.quote(str(folder))}")


def _print_jobs(planned: Sequence[BatchJob], stacks: Sequence[Stack]) -> None:
    rows = table("job", "nodes", "ranks/node", "samples", "time limit", "node-hours")
    for job in planned:
        counts = map(
            str, (job.nodes, job.ppn, sum(job.samples_on(stack.info()) for stack in stacks))
        )
        rows.add_row(job.name, *counts, f"{job.minutes} min", f"{job.node_hours:.2f}")
    results.print(rows)
    hours = sum(job.node_hours for job in planned)
    tell(f"At most {hours:.2f} node-hours, on {', '.join(stack.name for stack in stacks)}.")


def _print_statuses(statuses: Sequence[JobStatus], folder: Path) -> None:
    scheduler = job_queue(submission.load(folder).scheduler).name
    rows = table("job", "number", "state", "samples", "failed cases", f"{scheduler} says")
    for entry in statuses:
        samples = "" if entry.due is None else f"{entry.samples}/{entry.due}"
        said = "" if entry.stage == "unknown" else entry.detail
        rows.add_row(
            entry.job.name, entry.job.number, entry.stage, samples, str(entry.failed_cases), said
        )
    results.print(rows)
    place = shlex.quote(str(folder))
    advice = [
        f"{entry.job.name} stopped early; its output is in {folder / entry.job.name}.log"
        for entry in statuses
        if entry.stage == "stopped" and (folder / f"{entry.job.name}.log").exists()
    ]
    advice += [_why_blocked(entry, folder) for entry in statuses if entry.stage == "blocked"]
    if any(entry.needs_sending for entry in statuses):
        advice.append(f"Finish with: pgasbench resubmit {place}")
    if any(entry.samples for entry in statuses):
        advice.append(f"Compare with: pgasbench report {place}")
    for line in advice:
        tell(line)


def _why_blocked(status: JobStatus, folder: Path) -> str:
    return (
        f"{status.job.name} cannot start: {status.detail}. To replace it, add --time, --queue, "
        f"--account, --option or --drop to: pgasbench resubmit {shlex.quote(str(folder))}"
    )
