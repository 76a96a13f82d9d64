"""A study as batch jobs, one per node count, and the folder that holds them."""

import math
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import tomli_w
from pydantic import ValidationError

from pgasbench.base.errors import Refused
from pgasbench.results.records import Record
from pgasbench.results.store import INFO_FILE, Run, read_run
from pgasbench.stacks.launch_line import spans_nodes
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case
from pgasbench.study.study import Study

SUBMISSION_FILE = "submission.json"

# Guesses, on the slow side: a spare minute is not charged, and a missing one means queueing again.
JOB_SECONDS = 180
"""For the probes, the report, and the warning before the limit."""
LAUNCH_SECONDS = 5
TIMING_FACTOR = 3
"""A case's warm-up, batches, phases and floor, over the study's `seconds`."""
CHECKED_BYTES_PER_SECOND = 20e6
"""Of a rank's memory, which the checked steps fill, move and read several times."""
MARGIN = 2


class Job(Record):
    """One batch job: NAME.sh runs the study NAME.toml into the folder NAME, and prints NAME.log."""

    nodes: int
    ppn: int
    minutes: int
    samples_per_stack: dict[str, int]
    """What a stack of each runtime is to deliver."""
    number: str = ""
    """Slurm's, for the latest time that the job was sent."""

    @property
    def name(self) -> str:
        return f"nodes-{self.nodes}"

    @property
    def node_hours(self) -> float:
        return self.nodes * self.minutes / 60

    def samples_on(self, stacks: Sequence[Stack]) -> int:
        runtimes = _runtimes(stacks, self.nodes)
        return sum(self.samples_per_stack.get(runtime, 0) for runtime in runtimes)

    def samples_due(self, run: Run) -> int:
        """Only the job's own probes tell which stacks work on its nodes."""
        launched = (stack for stack in run.info.stacks if stack.launch_lines)
        return sum(self.samples_per_stack.get(stack.runtime, 0) for stack in launched)


class Submission(Record):
    """The content of submission.json."""

    jobs: tuple[Job, ...]
    sbatch_options: tuple[str, ...] = ()


def plan_jobs(study: Study, cases: Sequence[Case], stacks: Sequence[Stack]) -> list[Job]:
    jobs = []
    for nodes in sorted({case.nodes for case in cases}):
        own = [case for case in cases if case.nodes == nodes]
        counts = Counter(runtime for case in own for runtime in case.runtimes)
        runtimes = _runtimes(stacks, nodes)
        if not counts.keys() & runtimes:
            raise Refused(f"None of these stacks can run the cases on {nodes} nodes. Add another.")
        seconds = study.rounds * sum(_round_seconds(study, own, each) for each in runtimes)
        job = Job(
            nodes=nodes,
            ppn=max(case.ranks_per_node for case in own),
            minutes=math.ceil((JOB_SECONDS + MARGIN * seconds) / 60),
            samples_per_stack={runtime: study.rounds * count for runtime, count in counts.items()},
        )
        jobs.append(job)
    return jobs


def _runtimes(stacks: Sequence[Stack], nodes: int) -> list[str]:
    return [stack.runtime for stack in stacks if nodes == 1 or spans_nodes(stack)]


def _round_seconds(study: Study, cases: Sequence[Case], runtime: str) -> float:
    own = [case for case in cases if runtime in case.runtimes]
    timing = 0 if study.check_only else TIMING_FACTOR * study.seconds
    starting = LAUNCH_SECONDS * len({case.ranks for case in own})
    return starting + sum(timing + case.memory_bytes / CHECKED_BYTES_PER_SECOND for case in own)


def job_study(study: Study, nodes: int) -> Study:
    """The part of a study that runs on this many nodes, whichever hosts the scheduler grants."""
    groups = []
    for group in study.cases:
        if ppn := tuple(
            size.ranks // nodes for size in group.counts.sizes() if size.nodes == nodes
        ):
            groups.append(group.model_copy(update={"ranks": (), "nodes": (nodes,), "ppn": ppn}))
    return study.model_copy(update={"cases": tuple(groups), "hosts": (), "slots": None})


def job_script(job: Job, folder: Path, config: Path | None) -> str:
    """Starts the job's run, or finishes it if the job is sent or queued again."""
    folder = folder.absolute()
    out = folder / job.name
    program = [sys.executable, "-m", "pgasbench"]
    run = ["run", f"{out}.toml", "--nodes", str(job.nodes), "--out", str(out)]
    lines = [
        "#!/bin/bash",
        f"cd {shlex.quote(str(Path.cwd()))} || exit",
        *([f"export PGASBENCH_CONFIG={shlex.quote(str(config.absolute()))}"] if config else []),
        "# exec, so that the signal before the time limit reaches pgasbench and not this shell.",
        f"if [ -e {shlex.quote(str(out / INFO_FILE))} ]; then",
        f"  exec {shlex.join([*program, 'resume', str(out)])}",
        "fi",
        f"exec {shlex.join([*program, *run, '--offline'])}",
    ]
    return "\n".join(lines) + "\n"


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(f"{folder} is in use. Name a new folder with --out.")


def create(folder: Path, submission: Submission, study: Study, config: Path | None) -> None:
    """Write all that the jobs need, so that later edits to the user's study do not reach them."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Exclusive creation: of two submissions that start at once, one gets the folder.
        (folder / SUBMISSION_FILE).touch(exist_ok=False)
        for job in submission.jobs:
            document = job_study(study, job.nodes).model_dump(mode="json", exclude_defaults=True)
            (folder / f"{job.name}.toml").write_text(tomli_w.dumps(document), "utf-8")
            (folder / f"{job.name}.sh").write_text(job_script(job, folder, config), "utf-8")
    except OSError as error:
        raise Refused(
            f"Cannot write the jobs to {folder}: {error.strerror}. Name another folder with --out."
        ) from error
    save(folder, submission)


def save(folder: Path, submission: Submission) -> None:
    draft = folder / f".{SUBMISSION_FILE}.new"
    try:
        draft.write_text(submission.model_dump_json(indent=2) + "\n", encoding="utf-8")
        draft.replace(folder / SUBMISSION_FILE)
    except OSError as error:
        raise Refused(
            f"Cannot write {folder / SUBMISSION_FILE}: {error.strerror}. "
            "Jobs that were sent go on; `squeue` shows them."
        ) from error


def is_submission(folder: Path) -> bool:
    return (folder / SUBMISSION_FILE).is_file()


def load(folder: Path) -> Submission:
    path = folder / SUBMISSION_FILE
    try:
        return Submission.model_validate_json(path.read_bytes())
    except OSError as error:
        raise Refused(
            f"Cannot read {path}: {error.strerror}. Name a folder that `pgasbench submit` wrote."
        ) from error
    except ValidationError as error:
        raise Refused(
            f"{path} is damaged: {error.errors()[0]['msg']}. Restore it from a copy, "
            "or give the nodes-* folders to `pgasbench report`."
        ) from error


def run_of(job: Job, folder: Path) -> Run | None:
    """What a job has stored, if it got as far as starting its run."""
    return read_run(folder / job.name) if (folder / job.name / INFO_FILE).exists() else None
