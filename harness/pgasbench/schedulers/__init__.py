"""The hosts at hand. A file in this folder that derives from Scheduler adds a scheduler."""

import os
import shutil
from collections.abc import Mapping, Sequence

from pgasbench.base.errors import Refused, unknown
from pgasbench.base.plugins import load_plugins
from pgasbench.schedulers.hosts import Allocation, Spelling
from pgasbench.schedulers.queue import Queue


class Scheduler:
    name: str
    submitter: str
    """The program that shows it to be this machine's."""
    job_variable: str
    """Is set inside its jobs."""
    launchers: tuple[str, ...] = ()
    """Programs that ask it for nodes when they are called outside a job."""
    order = 3
    """Where two seem to be at hand, the lower one counts."""
    step_settings: Mapping[str, str] = {}
    """For any launcher inside its jobs, since many start their ranks through the scheduler's."""
    step_rivals: tuple[str, ...] = ()
    """Variables of its jobs that would narrow a launch."""

    def is_here(self) -> bool:
        return bool(shutil.which(self.submitter))

    def in_job(self) -> bool:
        return bool(os.environ.get(self.job_variable))

    def allocation(self) -> Allocation | None:
        """The hosts of its job, if this process is in one that lists them."""
        return None


# The files import what stands above.
SCHEDULERS = sorted(load_plugins(__name__, Scheduler), key=lambda each: each.order)
QUEUES = {each.name.lower(): each for each in SCHEDULERS if isinstance(each, Queue)}


def allocation() -> Allocation | None:
    """The allocation that this process is in."""
    return next(filter(None, (each.allocation() for each in SCHEDULERS)), None)


def has_launcher(granted: Allocation) -> bool:
    """A container inherits a job's variables, and often lacks the scheduler's programs."""
    (scheduler,) = (each for each in SCHEDULERS if each.name == granted.scheduler)
    return scheduler.is_here() or any(map(shutil.which, scheduler.launchers))


def in_job() -> bool:
    return any(each.in_job() for each in SCHEDULERS) or bool(allocation())


def scheduler_here() -> Scheduler | None:
    return next((each for each in SCHEDULERS if each.is_here()), None)


def has_scheduler() -> bool:
    return in_job() or bool(scheduler_here())


def job_queue(name: str = "") -> Queue:
    """The named scheduler's, or else this machine's. Without any it is Slurm's, for a dry run."""
    if name:
        if name.lower() not in QUEUES:
            raise unknown("scheduler", name, QUEUES)
        return QUEUES[name.lower()]
    here = scheduler_here() or QUEUES["slurm"]
    if not isinstance(here, Queue):
        raise Refused(
            f"`submit` cannot send jobs to {here.name}. Put `pgasbench run` in a job script, "
            f"or choose one of {', '.join(QUEUES)} with --scheduler."
        )
    return here


def available(listed: Sequence[str], slots: int | None = None) -> Allocation | None:
    """The listed hosts, as the allocation spells them if there is one; or else the allocation."""
    granted = allocation()
    if not listed:
        return granted
    if granted is None:
        return Allocation(tuple(listed), slots)
    spelling = Spelling(granted.hosts)
    return Allocation(tuple(spelling.of(host) or host for host in listed), slots or granted.ppn)
