"""Slurm: read its allocation, send it a job, and ask what became of that."""

import os
import re
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.process import run_program
from pgasbench.schedulers import JobState, Queue, Scheduler
from pgasbench.schedulers.hosts import Allocation, host_entries

WARNING_SECONDS = 30
"""SIGTERM comes at least this long before a job's limit. Slurm may send it a minute earlier."""

PATIENCE_SECONDS = 120

_ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}


class Slurm(Scheduler, Queue):
    name, submitter, job_variable, launchers = "Slurm", "sbatch", "SLURM_JOB_ID", ("srun",)
    order = 1

    def allocation(self) -> Allocation | None:
        nodes = os.environ.get("SLURM_JOB_NODELIST") or os.environ.get("SLURM_NODELIST")
        if not nodes:
            return None
        cpus = _least("SLURM_JOB_CPUS_PER_NODE")
        mib = _least("SLURM_MEM_PER_NODE") or (_least("SLURM_MEM_PER_CPU") or 0) * (cpus or 0)
        return Allocation(
            hosts=tuple(dict.fromkeys(n for n, _ in host_entries(nodes, "SLURM_JOB_NODELIST"))),
            ppn=_least("SLURM_NTASKS_PER_NODE") or _least("SLURM_TASKS_PER_NODE"),
            cpus=cpus,
            memory_bytes=mib * 2**20 or None,
            scheduler=self.name,
        )

    def submit_line(
        self, stem: Path, nodes: int, ppn: int, minutes: int, extra: Sequence[str]
    ) -> list[str]:
        """Options are arguments, not #SBATCH lines, so that no user's text is parsed again."""
        # Slurm refuses more tasks per node than CPUs, even where it is asked to overcommit.
        tasks = [] if "--overcommit" in extra else [f"--ntasks-per-node={ppn}"]
        return [
            *("sbatch", "--parsable", f"--job-name=pgasbench-{stem.name}"),
            *(f"--nodes={nodes}", *tasks, "--exclusive"),
            *(f"--time={minutes}", f"--signal=B:TERM@{WARNING_SECONDS}"),
            *(f"--output={_literal(f'{stem.absolute()}.log')}", "--open-mode=append"),
            *extra,
            f"{stem.absolute()}.sh",
        ]

    def send(self, line: Sequence[str]) -> str:
        answer = _ask(line)
        # A site's filter may print its own lines first, and a federation adds ";cluster".
        numbers: list[str] = re.findall(r"^(\d+)(?:;.*)?$", answer, re.MULTILINE)
        if not numbers:
            raise Refused(f"sbatch gave no job number, but: {answer.strip()!r}. Look at `squeue`.")
        return numbers[-1]

    def states(self, numbers: Collection[str]) -> dict[str, JobState]:
        """Slurm forgets a job some minutes after its end."""
        if not numbers:
            return {}
        # Asking for a forgotten job by its number is an error, so ask for all of the user's.
        line = [
            "squeue",
            "--noheader",
            "--states=all",
            f"--user={os.getuid()}",
            "--format=%i|%T|%r",
        ]
        rows = (row.strip().split("|", 2) for row in _ask(line).splitlines())
        return {row[0]: _state(*row[1:]) for row in rows if len(row) == 3 and row[0] in numbers}


def _least(variable: str) -> int | None:
    """Counts per node are written like "4(x2),3"."""
    counts = re.findall(r"(?:^|,)([0-9]+)", os.environ.get(variable, ""))
    return min(map(int, counts), default=0) or None


def _state(name: str, reason: str) -> JobState:
    words = name if reason == "None" else f"{name} {reason}".strip()
    if name in _ENDED:
        return JobState("ended", words)
    return JobState("waiting" if name == "PENDING" else "running", words)


def _literal(path: str) -> str:
    """Slurm expands % in a path, unless the path has a backslash, which it then unescapes."""
    return path.replace("\\", "\\\\") if "\\" in path else path.replace("%", "%%")


def parse_minutes(text: str) -> int:
    """A time limit in any of sbatch's forms, rounded up to minutes as Slurm does."""
    match = re.fullmatch(r"(?:(\d{1,4})-)?(\d{1,7}(?::\d{1,2}){0,2})", text.strip())
    seconds = 0
    if match:
        days, parts = match[1], [int(part) for part in match[2].split(":")]
        units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
        seconds = int(days or 0) * 86400 + sum(a * b for a, b in zip(parts, units, strict=False))
    if not seconds:
        raise Refused(f"--time {text} is not a time limit. Write minutes, H:MM:SS or D-H.")
    return -(-seconds // 60)


def _ask(line: Sequence[str]) -> str:
    # SQUEUE_PARTITION and its like would hide jobs, which would then seem to have ended.
    environment = {key: text for key, text in os.environ.items() if not key.startswith("SQUEUE_")}
    try:
        done = run_program(line, environment, seconds=PATIENCE_SECONDS)
    except OSError as error:
        raise Refused(
            f"Cannot start {line[0]}: {error.strerror}. Use a login node of a Slurm cluster; "
            "under another scheduler, put `pgasbench run` in a job script."
        ) from error
    except subprocess.TimeoutExpired as error:
        raise Refused(
            f"{line[0]} gave no answer in {PATIENCE_SECONDS} s. Look at `squeue` before you repeat."
        ) from error
    if done.returncode != 0:
        raise Refused(f"Slurm refused: {' '.join(done.stderr.split()).rstrip('.')}.")
    return done.stdout
