"""The hosts at hand. A file in this folder that derives from Scheduler adds a scheduler."""

import os
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pgasbench.base.plugins import load_plugins
from pgasbench.schedulers.hosts import Allocation, short_name


class JobState(NamedTuple):
    stage: Literal["waiting", "running", "ended"]
    words: str
    """The scheduler's own."""


class Scheduler:
    name: str
    submitter: str
    """The program that shows it to be this machine's."""
    job_variable: str
    """Is set inside its jobs."""
    launchers: tuple[str, ...] = ()
    """Programs that ask it for nodes when they are called outside a job."""
    order = 3
    """Inside the jobs of two schedulers, the lower one's hosts count."""

    def allocation(self) -> Allocation | None:
        """The hosts of its job, if this process is in one that lists them."""
        return None


class Queue:
    """The second base of a scheduler to which `submit` can send jobs."""

    def submit_line(
        self, stem: Path, nodes: int, ppn: int, minutes: int, extra: Sequence[str]
    ) -> list[str]:
        """The command that submits STEM.sh, with its output in STEM.log."""
        raise NotImplementedError

    def send(self, line: Sequence[str]) -> str:
        """Run that command, and return the job's number."""
        raise NotImplementedError

    def states(self, numbers: Collection[str]) -> dict[str, JobState]:
        """The jobs that the queue still knows."""
        raise NotImplementedError


# The files import what stands above.
SCHEDULERS = sorted(load_plugins(__name__, Scheduler), key=lambda each: each.order)


def allocation() -> Allocation | None:
    """The allocation that this process is in."""
    return next(filter(None, (each.allocation() for each in SCHEDULERS)), None)


def in_job() -> bool:
    return any(os.environ.get(each.job_variable) for each in SCHEDULERS) or bool(allocation())


def has_scheduler() -> bool:
    return in_job() or any(shutil.which(each.submitter) for each in SCHEDULERS)


def job_queue() -> Queue:
    """That of this machine's scheduler, or else any, for a dry run."""
    here_first = sorted(SCHEDULERS, key=lambda each: not shutil.which(each.submitter))
    return next(each for each in here_first if isinstance(each, Queue))


def available(listed: Sequence[str], slots: int | None = None) -> Allocation | None:
    """The listed hosts, as the allocation spells them if there is one; or else the allocation."""
    granted = allocation()
    if not listed:
        return granted
    if granted is None:
        return Allocation(tuple(listed), slots)
    spelling = {short_name(host): host for host in granted.hosts}
    names = tuple(spelling.get(short_name(host), host) for host in listed)
    return Allocation(names, slots or granted.ppn)
