"""A study as batch jobs, one per node count, planned and built on the login node."""

import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import tomli_w

from pgasbench.analysis.baseline import Baseline
from pgasbench.base.errors import Refused, refusing
from pgasbench.base.files import PRIVATE, replace_bytes
from pgasbench.base.toml_input import plain_key, read_toml
from pgasbench.batch.script import job_script
from pgasbench.launch.choice import candidates
from pgasbench.results.submission import SUBMISSION_FILE, BatchJob, Submission, save
from pgasbench.running.preparation import build_own_variants
from pgasbench.stacks.build import build_all, build_dropin
from pgasbench.stacks.config import Site, read_config
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case
from pgasbench.study.inputs import beside_its_inputs, copy_inputs, inputs_of
from pgasbench.study.memory_limits import bytes_per_node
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
MEMORY_FACTOR = 1.25
HARNESS_BYTES = 2**30
STACK_FILE = "stacks.toml"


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
            memory_bytes=round(MEMORY_FACTOR * max(map(bytes_per_node, own))) + HARNESS_BYTES,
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
        if ppn := tuple(layout.ppn for layout in group.counts.layouts() if layout.nodes == nodes):
            groups.append(group.but(ranks=(), nodes=(nodes,), ppn=ppn))
    return study.but(cases=tuple(groups), hosts=(), slots=None)


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(f"{folder} is in use. Name a new folder with --out.")


def create(folder: Path, submission: Submission, plan: Plan, config: Path | None) -> None:
    """Write all that the jobs need, so that later edits to the user's files do not reach them."""
    study = beside_its_inputs(plan.study)
    stacks = {plain_key(k): x for k, x in read_toml(config, "stack file").items()} if config else {}
    if config:
        stacks["folder"] = str(config.parent / read_config(config).folder)
    with refusing(f"write the jobs to {folder}", "Name another folder with --out."):
        folder.mkdir(parents=True, exist_ok=True)
        # Exclusive creation: of two submissions that start at once, one gets the folder.
        (folder / SUBMISSION_FILE).touch(exist_ok=False)
        replace_bytes(folder / STACK_FILE, tomli_w.dumps(stacks).encode(), PRIVATE)
        for job in submission.jobs:
            document = job_study(study, job.nodes).model_dump(mode="json", exclude_defaults=True)
            (folder / f"{job.name}.toml").write_text(tomli_w.dumps(document), "utf-8")
            script = job_script(job, folder, folder / STACK_FILE)
            replace_bytes(folder / f"{job.name}.sh", os.fsencode(script), PRIVATE)
    copy_inputs(inputs_of(plan.study), folder)
    save(folder, submission)


def stacks_for(plan: Plan, site: Site, warn: Callable[[str], None]) -> list[Stack]:
    """Those that a job will find. It fetches nothing, but may use a default that is installed."""
    found = candidates(replace(site, offline=True), plan.study.stacks, runtimes_for(plan.cases))
    sound = [s for s in found if not s.fault and s.runtime in runtimes_for(plan.cases)]
    faults = [f"{stack.name}: {stack.fault}" for stack in found if stack.fault]
    if faults and (plan.study.stacks or not sound):
        raise Refused("\n".join(["Not installed, or not set up:", *faults]))
    if not sound:
        raise Refused("No stack here has these variants. `pgasbench doctor` shows what is missing.")
    for fault in faults:
        warn(f"The jobs will leave out {fault}")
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
