"""What a submission stores: its jobs, each of which leaves a run."""

import os
from pathlib import Path

from pydantic import ValidationError

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.files import replace_text
from pgasbench.results.records import Record, StackInfo
from pgasbench.results.store import Run, is_run, read_run

SUBMISSION_FILE = "submission.json"


class BatchJob(Record):
    """One batch job: NAME.sh runs the study NAME.toml into the folder NAME, and prints NAME.log."""

    nodes: int
    ppn: int
    minutes: int
    samples_per_stack: dict[str, int]
    """What a stack is to deliver: by its runtime, or by its name if it runs fewer cases."""
    memory_bytes: int = 0
    """What it asks for on each node, where the scheduler wants a figure."""
    number: str = ""
    """The scheduler's, for the latest time that the job was sent."""

    @property
    def name(self) -> str:
        return f"nodes-{self.nodes}"

    @property
    def node_hours(self) -> float:
        return self.nodes * self.minutes / 60

    def doubt_file(self, folder: Path) -> Path:
        """Exists while the job may be in the queue under a number that is not known."""
        return folder / f"{self.name}.sending"

    def samples_on(self, stack: StackInfo) -> int:
        return self.samples_per_stack.get(stack.name, self.samples_per_stack.get(stack.runtime, 0))

    def samples_due(self, run: Run) -> int:
        """Only the job's own probes tell which stacks work on its nodes."""
        launched = (stack for stack in run.info.stacks if stack.launch_lines)
        return sum(map(self.samples_on, launched))


class Submission(Record):
    """The content of submission.json."""

    jobs: tuple[BatchJob, ...]
    scheduler: str = "slurm"
    constraint: str = ""
    sbatch_options: tuple[str, ...] = ()
    """For the scheduler's command that submits, whichever that is."""


def save(folder: Path, submission: Submission) -> None:
    path = folder / SUBMISSION_FILE
    with refusing(f"write {path}", "Jobs that were sent go on; the scheduler lists them."):
        replace_text(path, submission.model_dump_json(indent=2) + "\n")


def is_submission(folder: Path) -> bool:
    return os.path.isfile(folder / SUBMISSION_FILE)  # noqa: PTH113 (as in is_run)


def whole_of(run: Run) -> Path:
    """The folder of the submission that a run is a job of, or else its own."""
    folder = run.folder.resolve()
    return folder.parent if is_submission(folder.parent) else folder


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


def run_of(job: BatchJob, folder: Path) -> Run | None:
    """What a job has stored, if it got as far as starting its run."""
    return read_run(folder / job.name) if is_run(folder / job.name) else None
