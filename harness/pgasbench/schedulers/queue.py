"""What `submit`, `status` and `cancel` need of a scheduler."""

import math
import os
import re
import subprocess
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pgasbench.base.errors import Refused
from pgasbench.base.process import run_program

WARNING_SECONDS = 30
"""SIGTERM comes at least this long before a job's limit, where the scheduler can send it early."""

ANSWER_SECONDS = 120


class NoAnswer(Refused):
    """The scheduler may have done what it was asked, or not."""


class JobState(NamedTuple):
    stage: Literal["waiting", "blocked", "running", "ended"]
    """A blocked job does not start until somebody acts."""
    words: str
    """The scheduler's own."""


@dataclass(frozen=True)
class JobRequest:
    """A job that runs STEM.sh on nodes of its own."""

    stem: Path
    nodes: int
    ppn: int
    minutes: int
    memory_bytes: int = 0
    """On each node."""
    constraint: str = ""
    options: Sequence[str] = ()
    """The user's, one word each. They override ours."""

    @property
    def title(self) -> str:
        return f"pgasbench-{self.stem.name}"

    def file(self, suffix: str) -> str:
        return f"{self.stem.absolute()}.{suffix}"


class Queue:
    """The second base of a scheduler to which `submit` can send jobs."""

    name: str
    lister: str
    """The command that shows a user their jobs."""
    account_option: str
    queue_option: str
    """Both are joined to their value without a space."""
    number_pattern: str
    """Matches the line that names the job, in the output of `submit_line`."""
    filters: tuple[str, ...] = ()
    """Prefixes of variables to unset, because they hide jobs, which then seem to have ended."""

    def submit_line(self, request: JobRequest) -> list[str]:
        """Options are arguments, not directives, so that no user's text is parsed again."""
        raise NotImplementedError

    def states(self, numbers: Collection[str], options: Sequence[str]) -> dict[str, JobState]:
        """The jobs that the queue still knows. `options` are those that they were sent with."""
        raise NotImplementedError

    def cancel(self, number: str, options: Sequence[str]) -> None:
        raise NotImplementedError

    def node_bytes(self, options: Sequence[str]) -> int | None:
        """The most memory that a job with these options can get on a node, if that is known."""
        return None

    def plain_answer(self, answer: str) -> str:
        """Rewrite the output of `submit_line` so that `number_pattern` finds the job in it."""
        return answer

    def send(self, request: JobRequest) -> str:
        """Submit, and return the job's number. A site's filter may print its own lines first."""
        answer = self.plain_answer(self.ask(*self.submit_line(request)))
        numbers: list[str] = re.findall(rf"^{self.number_pattern}$", answer, re.MULTILINE)
        if len(set(numbers)) != 1:
            raise NoAnswer(
                f"{self.name} named no single job, but said {answer.strip()!r}. "
                f"Look at `{self.lister}`."
            )
        return numbers[0]

    def ask(self, *line: str, harmless: str = "") -> str:
        """A command's output. It may fail if all its complaints match the pattern `harmless`."""
        environment = {
            name: text for name, text in os.environ.items() if not name.startswith(self.filters)
        }
        try:
            done = run_program(line, environment, seconds=ANSWER_SECONDS)
        except OSError as error:
            raise Refused(
                f"Cannot start {line[0]}: {error.strerror}. Use a login node of a {self.name} "
                "cluster; without a scheduler, give `pgasbench run` the --hosts."
            ) from error
        except subprocess.TimeoutExpired as error:
            raise NoAnswer(
                f"{line[0]} gave no answer in {ANSWER_SECONDS} s. "
                f"Look at `{self.lister}` before you repeat."
            ) from error
        if done.returncode != 0 and not _is_harmless(done.stderr, harmless):
            said = " ".join((done.stderr or done.stdout).split())[:400].rstrip(".")
            if re.search("timed out", said, re.IGNORECASE):  # the request may have arrived
                raise NoAnswer(f"{self.name} gave no answer: {said}.")
            raise Refused(f"{self.name} refused: {said}.")
        return done.stdout


def _is_harmless(stderr: str, pattern: str) -> bool:
    complaints = stderr.strip().splitlines()
    return bool(pattern and complaints) and all(re.search(pattern, line) for line in complaints)


def value_of(options: Sequence[str], *beginnings: str) -> str:
    """What follows one of these beginnings in the last option that has any."""
    for option in reversed(options):
        for beginning in beginnings:
            if option.startswith(beginning):
                return option.removeprefix(beginning)
    return ""


def one_word_each(given: Iterable[str]) -> list[str]:
    """`-l x=y`, in one word or two, becomes `-lx=y`."""
    options: list[str] = []
    for word in given:
        if word.startswith("-"):
            joined = re.sub(r"^(-\w)\s+", r"\1", word)
            options.append(re.sub(r"^(--[\w-]+)\s+", r"\1=", joined))
        elif options and re.fullmatch(r"-\w", options[-1]):
            options[-1] += word
        else:  # the scheduler would take it for the script
            raise Refused(
                f"{word!r} is not an option for the scheduler. Give an option and its value as one "
                "word, as in --qos=debug."
            )
    return options


def parse_minutes(text: str) -> int:
    """A time limit in any of sbatch's forms, rounded up to minutes as Slurm does."""
    match = re.fullmatch(r"(?:(\d{1,4})-)?(\d{1,7}(?::\d{1,2}){0,2})", text.strip())
    seconds = 0
    if match:
        days, parts = match[1], [int(part) for part in match[2].split(":")]
        units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
        seconds = int(days or 0) * 86400
        seconds += sum(part * unit for part, unit in zip(parts, units, strict=False))
    if not seconds:
        raise Refused(f"--time {text} is not a time limit. Write minutes, H:MM:SS or D-H.")
    return math.ceil(seconds / 60)
