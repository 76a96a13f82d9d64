"""`pgasbench submit`, `resubmit` and `status`."""

import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pgasbench.batch import jobs
from pgasbench.batch.status import JobStatus, final_statuses, job_statuses
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import results, say, table, tell, warn
from pgasbench.results import submission
from pgasbench.results.store import default_folder
from pgasbench.results.submission import BatchJob, Submission
from pgasbench.stacks.config import Site
from pgasbench.stacks.stack import Stack
from pgasbench.study.request import Request, make_plan

Folder = Annotated[Path, Argument(metavar="DIR", help="A folder that `submit` wrote.")]
TimeLimit = Annotated[
    str | None, Option("--time", help="Each job's limit: minutes or H:MM:SS.", show_default=False)
]
SbatchOptions = Annotated[
    list[str] | None,
    Option("--sbatch", metavar="OPTION", help="For sbatch, as in --sbatch=--qos=debug."),
]


@options.command(without={*options.SIMULATION, "hosts", "offline"})
def submit(
    request: Request,
    site: Site,
    what: options.What = None,
    out: options.Out = None,
    account: Annotated[str | None, Option(help="The account to charge.")] = None,
    partition: Annotated[str | None, Option(help="The partition to queue in.")] = None,
    limit: TimeLimit = None,
    sbatch: SbatchOptions = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the jobs and send none.")] = False,
) -> None:
    """Build here, then send a study to Slurm: one job per node count, with an estimated limit."""
    plan = make_plan(request.of(*what or ()), load_planner(), site)
    folder = out or default_folder()
    jobs.require_unused(folder)
    if plan.study.hosts:
        warn("Slurm chooses the hosts, not the study. Name some with --sbatch=--nodelist=HOSTS.")
    named = {"account": account, "partition": partition}
    extra = [*(f"--{key}={text}" for key, text in named.items() if text), *(sbatch or ())]
    stacks = jobs.stacks_for(plan, site, warn)
    estimated = Submission(jobs=tuple(jobs.plan_jobs(plan.study, plan.cases, stacks)))
    planned = jobs.amended(estimated, limit, extra)
    _print_jobs(planned.jobs, stacks)
    if dry_run:
        for job in planned.jobs:
            tell(shlex.join(jobs.submit_line(folder, planned, job)))
        return
    jobs.build_for_jobs(plan, stacks, site, warn)
    jobs.create(folder, planned, plan, site.file)
    _send(folder, planned, {job.name for job in planned.jobs})


@options.app.command()
def resubmit(folder: Folder, limit: TimeLimit = None, sbatch: SbatchOptions = None) -> None:
    """Send again the jobs that stopped early or were refused. They go on where they left off."""
    stored = submission.load(folder)
    names = {each.job.name for each in job_statuses(folder) if each.needs_sending}
    if not names:
        say("Every job is finished or still in the queue; nothing was sent.")
        return
    _send(folder, jobs.amended(stored, limit, sbatch or ()), names)


@options.app.command()
def status(
    folder: Folder,
    wait: Annotated[bool, Option("--wait", help="Return when every job has ended.")] = False,
) -> None:
    """Show how far a submission's jobs are. Exits with 1 if one stopped early or a case failed."""
    statuses = (final_statuses if wait else job_statuses)(folder)
    _print_statuses(statuses, folder)
    if any(each.needs_sending or each.failed_cases for each in statuses):
        raise Exit(1)


def _send(folder: Path, planned: Submission, names: Collection[str]) -> None:
    for job in jobs.send(folder, planned, names):
        results.print(f"Sent {job.name} as job {job.number}.")
    tell(f"Follow them with: pgasbench status {shlex.quote(str(folder))}")


def _print_jobs(planned: Sequence[BatchJob], stacks: Sequence[Stack]) -> None:
    rows = table("job", "nodes", "ranks/node", "samples", "time limit", "node-hours")
    for job in planned:
        counts = map(str, (job.nodes, job.ppn, sum(job.samples_on(each.info()) for each in stacks)))
        rows.add_row(job.name, *counts, f"{job.minutes} min", f"{job.node_hours:.2f}")
    results.print(rows)
    hours = sum(job.node_hours for job in planned)
    tell(f"At most {hours:.2f} node-hours, on {', '.join(stack.name for stack in stacks)}.")


def _print_statuses(statuses: Sequence[JobStatus], folder: Path) -> None:
    rows = table("job", "number", "state", "samples", "failed cases", "Slurm says")
    for each in statuses:
        samples = "" if each.due is None else f"{each.samples}/{each.due}"
        rows.add_row(
            each.job.name, each.job.number, each.stage, samples, str(each.failed_cases), each.detail
        )
    results.print(rows)
    place = shlex.quote(str(folder))
    advice = [
        f"{each.job.name} stopped early; its output is in {folder / each.job.name}.log"
        for each in statuses
        if each.stage == "stopped"
    ]
    if any(each.needs_sending for each in statuses):
        advice.append(f"Finish with: pgasbench resubmit {place}")
    if any(each.samples for each in statuses):
        advice.append(f"Compare with: pgasbench report {place}")
    for line in advice:
        tell(line)
