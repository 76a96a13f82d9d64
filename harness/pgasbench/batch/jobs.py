"""A study as batch jobs, one per node count: planned and built on the login node, then sent."""

import math
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import tomli_w

from pgasbench.analysis.baseline import Baseline
from pgasbench.base.errors import Refused, refusing
from pgasbench.launch.choice import candidates
from pgasbench.results.store import INFO_FILE
from pgasbench.results.submission import SUBMISSION_FILE, BatchJob, Submission, save
from pgasbench.running.preparation import build_own_variants
from pgasbench.schedulers import job_queue
from pgasbench.schedulers.slurm import parse_minutes
from pgasbench.stacks.build import build_all, build_dropin
from pgasbench.stacks.config import Site
from pgasbench.stacks.own_variants import RUN_COPY
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case
from pgasbench.study.request import Plan, runtimes_for
from pgasbench.study.study import Study

# Guesses, on the slow side: a spare minute is not charged, and a missing one means queueing again.
JOB_SECONDS = 180
"""For the probes, the primitives, the report, and the warning before the limit."""
LAUNCH_SECONDS = 5
TIMING_FACTOR = 3
"""A case's warm-up, batches, phases and floor, over the study's `seconds`."""
CHECKED_BYTES_PER_SECOND = 20e6
"""Of a rank's memory, which the checked steps fill, move and read several times."""
MARGIN = 2


def plan_jobs(study: Study, cases: Sequence[Case], stacks: Sequence[Stack]) -> list[BatchJob]:
    jobs = []
    for nodes in sorted({case.nodes for case in cases}):
        own = [case for case in cases if case.nodes == nodes]
        served = [(stack, [case for case in own if case.runs_on(stack)]) for stack in stacks]
        if not any(some for _, some in served):
            raise Refused(f"None of these stacks can run the cases on {nodes} nodes. Add another.")
        if study.baseline:
            planned = ((case.variant, stack.name) for stack, some in served for case in some)
            Baseline.read(study.baseline).require_among(planned)
        counts = dict(Counter(runtime for case in own for runtime in case.runtimes))
        counts |= {s.name: len(some) for s, some in served if len(some) < counts.get(s.runtime, 0)}
        one_round = MARGIN * sum(_round_seconds(study, some) for _, some in served)
        # A round that begins within the budget is finished.
        refining = study.budget_seconds + one_round if study.precision else 0
        job = BatchJob(
            nodes=nodes,
            ppn=max(case.layout.ppn for case in own),
            minutes=math.ceil((JOB_SECONDS + max(study.rounds * one_round, refining)) / 60),
            samples_per_stack={name: study.rounds * count for name, count in counts.items()},
        )
        jobs.append(job)
    return jobs


def _round_seconds(study: Study, own: Sequence[Case]) -> float:
    timing = 0 if study.check_only else TIMING_FACTOR * study.seconds
    starting = LAUNCH_SECONDS * len({(case.ranks, *case.variables.values()) for case in own})
    return starting + sum(timing + case.memory_bytes / CHECKED_BYTES_PER_SECOND for case in own)


def job_study(study: Study, nodes: int) -> Study:
    """The part of a study that runs on this many nodes, whichever hosts the scheduler grants."""
    groups = []
    for group in study.cases:
        if ppn := tuple(each.ppn for each in group.counts.layouts() if each.nodes == nodes):
            groups.append(group.but(ranks=(), nodes=(nodes,), ppn=ppn))
    return study.but(cases=tuple(groups), hosts=(), slots=None)


def job_script(job: BatchJob, folder: Path, config: Path | None) -> str:
    """Starts the job's run, or finishes it if the job is sent or queued again."""
    folder = folder.absolute()
    out = folder / job.name
    program = [sys.executable, "-m", "pgasbench"]
    named = ["--config", str(config.absolute())] if config else []
    run = ["run", f"{out}.toml", "--nodes", str(job.nodes), "--out", str(out)]
    lines = [
        "#!/bin/bash",
        f"cd {shlex.quote(str(Path.cwd()))} || exit",
        "# exec, so that the signal before the time limit reaches pgasbench and not this shell.",
        f"if [ -e {shlex.quote(str(out / INFO_FILE))} ]; then",
        f"  exec {shlex.join([*program, 'resume', str(out), *named])}",
        "fi",
        f"exec {shlex.join([*program, *run, '--offline', *named])}",
    ]
    return "\n".join(lines) + "\n"


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(f"{folder} is in use. Name a new folder with --out.")


def create(folder: Path, submission: Submission, plan: Plan, config: Path | None) -> None:
    """Write all that the jobs need, so that later edits to the user's study do not reach them."""
    study = plan.study
    with refusing(f"write the jobs to {folder}", "Name another folder with --out."):
        folder.mkdir(parents=True, exist_ok=True)
        # Exclusive creation: of two submissions that start at once, one gets the folder.
        (folder / SUBMISSION_FILE).touch(exist_ok=False)
        for job in submission.jobs:
            document = job_study(study, job.nodes).model_dump(mode="json", exclude_defaults=True)
            document |= {"variants_from": RUN_COPY} if study.variants_from else {}
            (folder / f"{job.name}.toml").write_text(tomli_w.dumps(document), "utf-8")
            (folder / f"{job.name}.sh").write_text(job_script(job, folder, config), "utf-8")
    if plan.planner.overlay:
        plan.planner.overlay.copy_to(folder)
    save(folder, submission)


def stacks_for(plan: Plan, site: Site, warn: Callable[[str], None]) -> list[Stack]:
    """Those that a job will find. It fetches nothing, but may use a default that is installed."""
    found = candidates(replace(site, offline=True), plan.study.stacks, runtimes_for(plan.cases))
    if faulty := ",".join(stack.name for stack in found if stack.fault):
        fix = f"`pgasbench doctor --stack {shlex.quote(faulty)}` gives the fix."
        if plan.study.stacks:
            raise Refused(f"Not installed, or not set up: {faulty}. {fix}")
        warn(f"The jobs will leave out {faulty}. {fix}")
    if not (sound := [s for s in found if not s.fault and s.runtime in runtimes_for(plan.cases)]):
        raise Refused("No stack here has these variants. `pgasbench doctor` shows what is missing.")
    return sound


def build_for_jobs(
    plan: Plan, stacks: Sequence[Stack], site: Site, warn: Callable[[str], None]
) -> None:
    site.say(f"Building {', '.join(stack.name for stack in stacks)}")
    built = list(zip(stacks, build_all(stacks), strict=True))
    faults = [f"{stack.name}: {binary}" for stack, binary in built if isinstance(binary, Refused)]
    if faults and (plan.study.stacks or len(faults) == len(stacks)):
        raise Refused("\n".join(["Nothing was sent, since a stack does not build.", *faults]))
    for fault in faults:
        warn(f"The jobs will leave out {fault}")
    sound = [stack for stack, binary in built if isinstance(binary, Path)]
    build_own_variants(sound, plan.planner, site)
    for stack in (stack for stack in sound if stack.dropin):
        build_dropin(stack)


def amended(submission: Submission, limit: str | None, options: Sequence[str]) -> Submission:
    """With another time limit, if one is given, and more options for the scheduler."""
    if bare := [option for option in options if not option.startswith("-")]:
        # sbatch would take it for the script.
        raise Refused(f"--sbatch {bare[0]} is not an option. Write --sbatch=--qos=debug.")
    update = {} if limit is None else {"minutes": parse_minutes(limit)}
    jobs = tuple(job.but(**update) for job in submission.jobs)
    return Submission(jobs=jobs, sbatch_options=(*submission.sbatch_options, *options))


def submit_line(folder: Path, submission: Submission, job: BatchJob) -> list[str]:
    stem, options = folder / job.name, submission.sbatch_options
    return job_queue().submit_line(stem, job.nodes, job.ppn, job.minutes, options)


def send(folder: Path, submission: Submission, names: Collection[str]) -> Iterator[BatchJob]:
    """Each number is stored at once, so that a refusal of the next job loses track of none."""
    jobs = list(submission.jobs)
    for index, job in enumerate(jobs):
        if job.name not in names:
            continue
        try:
            number = job_queue().send(submit_line(folder, submission, job))
        except Refused as refusal:
            raise Refused(
                f"{job.name} was not sent. {refusal} Send what is left, with other --time or "
                f"--sbatch options if need be: pgasbench resubmit {shlex.quote(str(folder))}"
            ) from refusal
        jobs[index] = job.but(number=number)
        save(folder, submission.but(jobs=tuple(jobs)))
        yield jobs[index]
