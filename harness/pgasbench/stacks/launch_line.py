"""How a stack's library and its launcher together start a job. These functions launch nothing."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pgasbench.base.errors import notice
from pgasbench.results.records import Diagnosis
from pgasbench.schedulers import SCHEDULERS
from pgasbench.stacks.harmless import looks_secret
from pgasbench.stacks.job import Job, LaunchLine, env_words
from pgasbench.stacks.launchers import FailedStart, launcher_of
from pgasbench.stacks.runtimes import library_of
from pgasbench.stacks.stack import Stack

LOOPBACK_ENVIRONMENT = {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "FI_SOCKETS_IFACE": "lo"}


def launch_line(stack: Stack, job: Job, program: Sequence[str]) -> LaunchLine:
    """Start a stack's binary, which pins its own ranks."""
    if job.binding in ("core", "cpu"):
        program = [*program, "--spread" if job.spread else "--pin"]
    return foreign_line(stack, job, program)


def foreign_line(stack: Stack, job: Job, program: Sequence[str]) -> LaunchLine:
    """Start any program. The traffic of a local job stays on the loopback interface."""
    launcher = launcher_of(stack)
    unset = tuple(name for name in stack.unset if name not in stack.environment)

    def without(names: Collection[str], variables: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in variables.items() if name not in names}

    here = job.local and not launcher.of_scheduler
    left_to_us = without(stack.shell.variables, stack.local_environment)
    settings = LOOPBACK_ENVIRONMENT | left_to_us if here else {}
    settings |= library_of(stack).settings(stack, job)
    needed = without(unset, {**job.inherited, **settings, **stack.environment})
    told = launcher.tell(stack, job, needed if job.remote else {})
    if job.remote:  # a remote shell's profile may set again what the stack removed
        public = without(stack.hidden, told.carried)
        if secret := [name for name, value in public.items() if looks_secret(name, value)]:
            notice(
                f"{stack.name}: {', '.join(secret)} may be secret, and so is kept off the ranks' "
                "command line. They get it only if the launcher passes the environment on."
            )
        program = [*env_words(unset, without(secret, public)), *program]
    command = launcher.command(stack, job, told.options, program)
    environment = without(unset, settings | told.settings) | stack.environment
    if scheduler := next((known for known in SCHEDULERS if known.name == job.scheduler), None):
        environment = without(unset, scheduler.step_settings) | environment
        unset += tuple(sorted((os.environ.keys() & scheduler.step_unset) - environment.keys()))
    if job.platform:  # what a simulator needs is no matter of tuning
        environment |= told.settings
    return LaunchLine(tuple(command), environment, unset, frozenset(stack.hidden))


def plain_command(stack: Stack, ranks: int, program: Sequence[str]) -> list[str]:
    """For a user to adapt: it leaves hosts and binding to the launcher."""
    job = Job(ranks, "free", 0, hostfile="HOSTFILE")
    return launcher_of(stack).command(stack, job, [], program)


def needs_allocation(stack: Stack) -> bool:
    """Whether a launch outside a job would fail, or would ask the scheduler for nodes."""
    if stack.needs_allocation is not None:
        return stack.needs_allocation
    asks = any(Path(stack.launcher).name in scheduler.launchers for scheduler in SCHEDULERS)
    return asks or launcher_of(stack).needs_allocation(stack)


def spans_nodes(stack: Stack) -> bool:
    return library_of(stack).spans_nodes(stack)


def cyclic_obstacle(stack: Stack) -> str:
    """Why a stack cannot deal its ranks to the nodes in turn; empty if it can."""
    if (why := library_of(stack).cyclic_obstacle) or launcher_of(stack).places_each_rank(stack):
        return why
    return "its launcher is not given a host for each rank; use a template with {hostfile}"


def wrong_launcher(stack: Stack, start: FailedStart | None = None) -> Diagnosis | None:
    """Why the launcher does not suit the library. Without a probe, only the settings can tell."""
    return launcher_of(stack).mismatch(stack, library_of(stack).pmi, start or FailedStart())
