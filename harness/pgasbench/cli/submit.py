"""`pgasbench submit`, `resubmit` and `status`."""

import shlex
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pgasbench.base.errors import Refused
from pgasbench.batch import jobs as submission
from pgasbench.batch.jobs import Job, Submission
from pgasbench.batch.status import JobStatus, job_statuses
from pgasbench.cli import options
from pgasbench.cli.output import results, say, table, warn
from pgasbench.cli.plan import Scale
from pgasbench.running import loop as runner
from pgasbench.schedulers import slurm
from pgasbench.stacks.build import build_all
from pgasbench.stacks.conda import DEFAULTS
from pgasbench.stacks.config import config_path
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case
from pgasbench.study.study import Study

LONGEST_PAUSE = 30
"""Seconds between two questions to the scheduler, which all users share."""

Folder = Annotated[Path, Argument(metavar="DIR", help="A folder that `submit` wrote.")]
TimeLimit = Annotated[
    str | None, Option("--time", help="Each job's limit: minutes or H:MM:SS.", show_default=False)
]
SbatchOptions = Annotated[
    list[str] | None,
    Option("--sbatch", metavar="OPTION", help="For sbatch, as in --sbatch=--qos=debug."),
]


def submit(
    what: options.What = None,
    scale: Scale = None,
    stacks: options.Stacks = None,
    variants: options.Variants = None,
    ranks: options.Ranks = None,
    nodes: options.Nodes = None,
    ppn: options.Ppn = None,
    bind: options.Bind = None,
    assignments: options.Assignments = None,
    launches: options.Launches = None,
    check_only: options.CheckOnly = False,
    timeout: options.Timeout = None,
    seed: options.Seed = None,
    out: options.Out = None,
    config: options.Config = None,
    account: Annotated[str | None, Option(help="The account to charge.")] = None,
    partition: Annotated[str | None, Option(help="The partition to queue in.")] = None,
    limit: TimeLimit = None,
    sbatch: SbatchOptions = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the jobs and send none.")] = False,
) -> None:
    """Build here, then send a study to Slurm: one job per node count, with an estimated limit."""
    _, study, cases = options.read_request(
        what,
        assignments,
        scale=scale,
        stacks=stacks or None,
        variants=variants,
        ranks=ranks,
        nodes=nodes,
        ppn=ppn,
        bind=bind,
        launches=launches,
        check_only=check_only,
        timeout=timeout,
        seed=seed,
    )
    folder = out or runner.default_folder()
    submission.require_unused(folder)
    if study.hosts:
        warn("Slurm chooses the hosts, not the study. Name some with --sbatch=--nodelist=HOSTS.")
    named = {"account": account, "partition": partition}
    extra = [*(f"--{key}={text}" for key, text in named.items() if text), *_checked(sbatch)]
    chosen = _stacks_for(study, cases)
    jobs = _limited(submission.plan_jobs(study, cases, chosen), limit)
    _print_jobs(jobs, chosen)
    if dry_run:
        for job in jobs:
            results.print(shlex.join(_line(job, folder, extra)), soft_wrap=True)
        return
    _build(chosen, required=bool(study.stacks))
    planned = Submission(jobs=tuple(jobs), sbatch_options=tuple(extra))
    submission.create(folder, planned, study, config_path())
    _send(folder, planned, {job.name for job in jobs})


def resubmit(folder: Folder, limit: TimeLimit = None, sbatch: SbatchOptions = None) -> None:
    """Send again the jobs that stopped early or were refused. They go on where they left off."""
    stored = submission.load(folder)
    names = {each.job.name for each in job_statuses(folder) if each.needs_sending}
    if not names:
        say("Every job is finished or still in the queue; nothing was sent.")
        return
    changed = Submission(
        jobs=tuple(_limited(stored.jobs, limit)),
        sbatch_options=(*stored.sbatch_options, *_checked(sbatch)),
    )
    _send(folder, changed, names)


def status(
    folder: Folder,
    wait: Annotated[bool, Option("--wait", help="Return when every job has ended.")] = False,
) -> None:
    """Show how far a submission's jobs are. Exits with 1 if one stopped early or a case failed."""
    statuses, pause = job_statuses(folder), 1.0
    while wait and any(each.active for each in statuses):
        time.sleep(pause)
        statuses, pause = job_statuses(folder), min(1.2 * pause, LONGEST_PAUSE)
    _print_statuses(statuses, folder)
    if any(each.needs_sending or each.failed_cases for each in statuses):
        raise Exit(1)


def _checked(sbatch_options: Sequence[str] | None) -> Sequence[str]:
    for option in sbatch_options or ():
        # sbatch would take a bare word for the script.
        if not option.startswith("-"):
            raise Refused(f"--sbatch {option} is not an option. Write --sbatch=--qos=debug.")
    return sbatch_options or ()


def _limited(jobs: Sequence[Job], limit: str | None) -> list[Job]:
    update = {} if limit is None else {"minutes": slurm.parse_minutes(limit)}
    return [job.model_copy(update=update) for job in jobs]


def _stacks_for(study: Study, cases: Sequence[Case]) -> list[Stack]:
    runtimes = {runtime for case in cases for runtime in case.runtimes}
    found = discover(study.stacks)
    offered = {stack.name if study.stacks else stack.runtime for stack in found}
    # Jobs fetch nothing, but use a default that an earlier command has installed.
    for stack in (default.stack() for default in DEFAULTS.values() if default.installed):
        if (stack.name if study.stacks else stack.runtime) not in offered:
            found.append(stack)
    if absent := sorted(set(study.stacks) - {stack.name for stack in found}):
        raise Refused(f"Not installed: {', '.join(absent)}. `pgasbench doctor` gives the cure.")
    able = [stack for stack in found if stack.runtime in runtimes]
    chosen = [stack for stack in able if not study.stacks or stack.name in study.stacks]
    if not chosen:
        raise Refused("No stack here has these variants. `pgasbench doctor` shows what is missing.")
    return chosen


def _build(stacks: Sequence[Stack], required: bool) -> None:
    """Compile only. A login node is no place to launch, so each job probes for itself."""
    say(f"Building {', '.join(stack.name for stack in stacks)}")
    built = zip(stacks, build_all(stacks), strict=True)
    faults = [f"{stack.name}: {binary}" for stack, binary in built if isinstance(binary, Refused)]
    if faults and (required or len(faults) == len(stacks)):
        raise Refused("\n".join(["Nothing was sent, since a stack does not build.", *faults]))
    for fault in faults:
        warn(f"The jobs will leave out {fault}")


def _line(job: Job, folder: Path, extra: Sequence[str]) -> list[str]:
    return slurm.sbatch_line(folder / job.name, job.nodes, job.ppn, job.minutes, extra)


def _send(folder: Path, planned: Submission, names: Collection[str]) -> None:
    """Each number is stored at once, so that a refusal of the next job loses track of none."""
    jobs, place = list(planned.jobs), shlex.quote(str(folder))
    for index, job in enumerate(jobs):
        if job.name not in names:
            continue
        try:
            number = slurm.send(_line(job, folder, planned.sbatch_options))
        except Refused as refusal:
            raise Refused(
                f"{job.name} was not sent. {refusal} Send what is left, with other --time or "
                f"--sbatch options if need be: pgasbench resubmit {place}"
            ) from refusal
        jobs[index] = job.model_copy(update={"number": number})
        submission.save(folder, planned.model_copy(update={"jobs": tuple(jobs)}))
        results.print(f"Sent {job.name} as job {number}.")
    results.print(f"Follow them with: pgasbench status {place}", soft_wrap=True)


def _print_jobs(jobs: Sequence[Job], stacks: Sequence[Stack]) -> None:
    rows = table("job", "nodes", "ranks/node", "samples", "time limit", "node-hours")
    for job in jobs:
        counts = map(str, (job.nodes, job.ppn, job.samples_on(stacks)))
        rows.add_row(job.name, *counts, f"{job.minutes} min", f"{job.node_hours:.2f}")
    results.print(rows)
    results.print(
        f"At most {sum(job.node_hours for job in jobs):.2f} node-hours, "
        f"on {', '.join(stack.name for stack in stacks)}.",
        soft_wrap=True,
    )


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
        results.print(line, soft_wrap=True)


COMMANDS = {"submit": submit, "resubmit": resubmit, "status": status}
