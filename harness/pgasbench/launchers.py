"""Launch lines, as pure functions of a stack and a job."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pgasbench.stacks import LauncherKind, Stack

MIB = 2**20
HEAP_SLACK = 32 * MIB
"""For the runtime's own use of the heap, the driver's collectives and alignment."""

# core: the launcher binds a rank to each core. cpu: the binary pins a rank to each hardware
# thread that it may use. none: there are more ranks than those.
Binding = Literal["core", "cpu", "none"]

# Inherited values of these would override or contradict the heap that a job asks for.
RIVAL_HEAP_VARIABLES = ("SMA_SYMMETRIC_SIZE", "UPCXX_SEGMENT_MB", "GASNET_MAX_SEGSIZE")

LOOPBACK_ENVIRONMENT = {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "FI_SOCKETS_IFACE": "lo"}


@dataclass(frozen=True)
class Job:
    """What a launcher is asked for."""

    ranks: int
    binding: Binding
    heap_mib: int
    as_root: bool = False


@dataclass(frozen=True)
class LaunchLine:
    command: tuple[str, ...]
    environment: Mapping[str, str]

    def __str__(self) -> str:
        """As one would type it, with the launcher's base name."""
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        return " ".join([*settings, shlex.join([Path(self.command[0]).name, *self.command[1:]])])


def choose_binding(ranks: int, cores: int, cpus: int) -> Binding:
    if ranks > cpus:
        return "none"
    return "core" if ranks <= cores else "cpu"


def heap_mib(shared_bytes: int) -> int:
    """A heap for a case, with an eighth more against fragmentation by the cases before it."""
    return -(-(shared_bytes + shared_bytes // 8 + HEAP_SLACK) // MIB)


def launch_line(stack: Stack, job: Job, program: Sequence[str]) -> LaunchLine:
    """Start a stack's binary, which pins the ranks that its launcher did not."""
    return foreign_line(stack, job, [*program, *([] if job.binding == "none" else ["--pin"])])


def foreign_line(stack: Stack, job: Job, program: Sequence[str]) -> LaunchLine:
    """Start any program on this host, with all traffic on the loopback interface."""
    options, settings = _LAUNCHERS[stack.launcher_kind](stack, job)
    if stack.runtime == "shmem":
        heap = f"{job.heap_mib}M"
        settings |= {"SHMEM_SYMMETRIC_SIZE": heap, "SHMEM_SYMMETRIC_HEAP_SIZE": heap}
    if job.binding == "none":
        # The progress threads of libfabric and Sandia OpenSHMEM would spin as well.
        settings |= {"FI_SOCKETS_PE_WAITTIME": "0", "SHMEM_PROGRESS_INTERVAL": "0"}
    return LaunchLine(
        (stack.launcher, "-n", str(job.ranks), *options, *stack.launcher_arguments, *program),
        LOOPBACK_ENVIRONMENT | settings | stack.environment,
    )


_Request = tuple[list[str], dict[str, str]]
"""A launcher's options and environment variables."""


def _hydra(stack: Stack, job: Job) -> _Request:
    binding = "core" if job.binding == "core" else "none"
    return ["-launcher", "fork", "-hosts", "localhost", "-iface", "lo", "-bind-to", binding], {}


def _open_mpi(stack: Stack, job: Job) -> _Request:
    # Open MPI yields when it counts more ranks than slots, so the slots must be counted right.
    options = {
        "core": ["--map-by", "core", "--bind-to", "core"],
        "cpu": ["--use-hwthread-cpus", "--bind-to", "none"],
        "none": ["--oversubscribe", "--bind-to", "none"],
    }[job.binding]
    if job.as_root:
        options.append("--allow-run-as-root")
    settings = {"OMPI_MCA_btl_tcp_if_include": "lo"}
    # From version 5 the channel between daemons refuses loopback; one host has no other daemon.
    if stack.version.startswith(("3.", "4.")):
        settings["OMPI_MCA_oob_tcp_if_include"] = "lo"
    return options, settings


def _upcxx_run(stack: Stack, job: Job) -> _Request:
    options, settings = ["-shared-heap", f"{job.heap_mib}MB"], {}
    if stack.transport == "udp":
        options.append("-localhost")
        settings = {"GASNET_MASTERIP": "127.0.0.1", "GASNET_WORKERIP": "127.0.0.0"}
    if job.binding == "none":
        settings["UPCXX_OVERSUBSCRIBED"] = "1"
    return options, settings


_LAUNCHERS: dict[LauncherKind, Callable[[Stack, Job], _Request]] = {
    "hydra": _hydra,
    "openmpi": _open_mpi,
    "upcxx-run": _upcxx_run,
}
