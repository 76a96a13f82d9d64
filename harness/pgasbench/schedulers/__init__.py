"""Detect the batch scheduler and its allocation. A Scheduler subclass in this folder adds one."""

import os
import shutil
from collections.abc import Mapping, Sequence

from pgasbench.base.errors import Refused, unknown
from pgasbench.base.plugins import by_name, load_plugins
from pgasbench.schedulers.hosts import Allocation, Spelling
from pgasbench.schedulers.queue import Queue


class Scheduler:
    name: str
    submitter: str
    """The scheduler counts as installed if this program is on the PATH."""
    job_variable: str
    """A variable that is set inside its jobs."""
    launchers: tuple[str, ...] = ()
    """Programs that ask it for nodes when they are called outside a job."""
    order = 3
    """If several schedulers are detected, the one with the lowest order wins."""
    step_settings: Mapping[str, str] = {}
    """Variables for every launch inside its jobs, since many launchers call the scheduler's."""
    step_unset: tuple[str, ...] = ()
    """Variables of its jobs to unset, because they would restrict a launch."""

    def is_here(self) -> bool:
        return bool(shutil.which(self.submitter))

    def in_job(self) -> bool:
        return bool(os.environ.get(self.job_variable))

    def allocation(self) -> Allocation | None:
        """The hosts of its job, if this process is in one that lists them."""
        return None


# Loaded here and not at the top, since the back ends import Scheduler from this module.
SCHEDULERS = sorted(load_plugins(__name__, Scheduler), key=lambda scheduler: scheduler.order)
_BY_NAME = by_name("scheduler", SCHEDULERS, lambda scheduler: [scheduler.name.lower()])
QUEUES = {name: scheduler for name, scheduler in _BY_NAME.items() if isinstance(scheduler, Queue)}


def allocation() -> Allocation | None:
    """The allocation that this process is in."""
    return next(filter(None, (scheduler.allocation() for scheduler in SCHEDULERS)), None)


def has_launcher(granted: Allocation) -> bool:
    """Whether the scheduler's programs exist. A container may inherit only the job's variables."""
    scheduler = _BY_NAME[granted.scheduler.lower()]
    return scheduler.is_here() or any(map(shutil.which, scheduler.launchers))


def in_job() -> bool:
    return any(scheduler.in_job() for scheduler in SCHEDULERS) or bool(allocation())


def scheduler_here() -> Scheduler | None:
    return next((scheduler for scheduler in SCHEDULERS if scheduler.is_here()), None)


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
