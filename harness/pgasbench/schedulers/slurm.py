"""Send a job to Slurm, and ask what became of it."""

import os
import re
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.errors import Refused

WARNING_SECONDS = 30
"""SIGTERM comes at least this long before a job's limit. Slurm may send it a minute earlier."""

PATIENCE_SECONDS = 120

_ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}


@dataclass(frozen=True)
class State:
    """A job as the queue shows it."""

    name: str
    reason: str

    @property
    def active(self) -> bool:
        return self.name not in _ENDED


def sbatch_line(stem: Path, nodes: int, ppn: int, minutes: int, extra: Sequence[str]) -> list[str]:
    """The command that submits STEM.sh, with its output in STEM.log.

    Options are arguments, not #SBATCH lines, so that nothing a user typed is parsed a second time.
    """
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


def _literal(path: str) -> str:
    """Slurm expands % in a path, unless the path has a backslash, which it then unescapes."""
    return path.replace("\\", "\\\\") if "\\" in path else path.replace("%", "%%")


def send(line: Sequence[str]) -> str:
    """Run an sbatch line, and return the job's number."""
    answer = _ask(line)
    # A site's filter may print its own lines first, and a federation adds ";cluster".
    numbers: list[str] = re.findall(r"^(\d+)(?:;.*)?$", answer, re.MULTILINE)
    if not numbers:
        raise Refused(f"sbatch gave no job number, but: {answer.strip()!r}. Look at `squeue`.")
    return numbers[-1]


def states(numbers: Collection[str]) -> dict[str, State]:
    """The jobs that the queue still knows. It forgets them some minutes after their end."""
    if not numbers:
        return {}
    # Asking for a forgotten job by its number is an error, so ask for all of the user's.
    line = ["squeue", "--noheader", "--states=all", f"--user={os.getuid()}", "--format=%i|%T|%r"]
    rows = (row.strip().split("|", 2) for row in _ask(line).splitlines())
    return {
        row[0]: State(row[1], "" if row[2] == "None" else row[2])
        for row in rows
        if len(row) == 3 and row[0] in numbers
    }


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
        done = subprocess.run(
            line,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
        )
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
