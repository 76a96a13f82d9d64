"""What would spoil a comparison, each with its cure. Nothing here launches anything."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pgasbench.results.records import Record, StackInfo
from pgasbench.stacks.stack import DEBUG, PUT_SIGNAL, UNOPTIMISED, Stack

SYS = Path("/sys")
SHARED_MEMORY = Path("/dev/shm")
ENOUGH_SHARED_BYTES = 2**30
ONE_RANK_JOBS = "but this job has 1:"
BUSY_SECONDS = 0.02

# For each variable that chooses transports: the values that cannot drive a fast network.
SLOW_CHOICES = {
    "FI_PROVIDER": r"tcp|sockets|udp|net|shm|ofi_rxm",
    "I_MPI_OFI_PROVIDER": r"tcp|sockets",
    "SHMEM_OFI_PROVIDER": r"tcp|sockets|udp|net|ofi_rxm",
    "UCX_TLS": r"tcp|self|sm|shm|mm|posix|sysv|cma|knem|xpmem",
    "UCX_NET_DEVICES": r"lo|(eth|en|ib|hsn|bond)[\w.]*",  # an RDMA device has a port: mlx5_0:1
}
PROGRESS_CURES = {
    "MPICH": "MPIR_CVAR_ASYNC_PROGRESS=1 (a thread for each rank, which needs a spare core)",
    "MVAPICH": "MPIR_CVAR_ASYNC_PROGRESS=1 (a thread for each rank, which needs a spare core)",
    "Intel MPI": "I_MPI_ASYNC_PROGRESS=1 (a thread for each rank, which needs a spare core)",
    "Cray MPICH": "MPICH_ASYNC_PROGRESS=1 (a thread for each rank, which needs a spare core)",
    "Open MPI": "OMPI_MCA_osc=sm,ucx on an RDMA network",
    "Sandia OpenSHMEM": "a provider with atomics in hardware (FI_PROVIDER)",
    "UPC++": "a conduit with atomics in hardware (ibv, ofi, ucx)",
}


class Diagnosis(Record):
    stack: str = ""
    """Empty for a fault of the machine."""
    kind: str
    problem: str
    cure: str

    def __str__(self) -> str:
        return f"{self.problem} {self.cure}"


def wrong_launcher(stack: Stack, output: str = "") -> Diagnosis | None:
    """Whether the launcher does not suit the library, by its settings or by a probe's output."""
    apart = ONE_RANK_JOBS in output
    effect = "started separate one-rank jobs" if apart else "may start separate one-rank jobs"
    if stack.launcher_kind == "srun":
        unsuited = stack.own_pmi and not stack.srun_pmi.startswith(stack.own_pmi)
        if not (apart or unsuited or "direct launched using srun" in output):
            return None
        cure = (
            f'Set launcher_arguments = ["--mpi={stack.own_pmi}"].'
            if unsuited
            else "Put another value of `srun --mpi=list` in launcher_arguments, "
            "or use the library's own launcher."
        )
        used = f"--mpi={stack.srun_pmi}" if stack.srun_pmi else "with the site's default --mpi"
        return Diagnosis(
            stack=stack.name, kind="srun-mpi", problem=f"srun {used} {effect}.", cure=cure
        )
    foreign = {"pmix": "hydra", "pmi2": "openmpi"}.get(stack.own_pmi) == stack.launcher_kind
    if not (apart or foreign):
        return None
    return Diagnosis(
        stack=stack.name,
        kind="foreign-launcher",
        problem=f"The launcher {stack.launcher} {effect}: it belongs to another library.",
        cure=f"Set `launcher` to the one that came with {stack.wrapper}.",
    )


def slow_build(stack: Stack, common_flags: Sequence[str]) -> Iterator[Diagnosis]:
    for mark in (UNOPTIMISED, DEBUG):
        if mark in stack.marks:
            yield Diagnosis(
                stack=stack.name,
                kind="slow-build",
                problem=f"Its own build record marks it: {mark}. Its rivals will look too good.",
                cure="Load another module, or an install built with -O2 and without debugging.",
            )
    if flag := slowing_flag((*common_flags, *stack.flags)):
        yield Diagnosis(
            stack=stack.name,
            kind="slow-build",
            problem=f"The kernels are compiled with {flag}.",
            cure="Remove that from the stack's `flags` or from CXXFLAGS.",
        )


def slowing_flag(flags: Sequence[str]) -> str:
    """The flag that makes a build unfit for timing, if any. The last of a kind counts."""
    for kind, slow in (("-O", "-O[0g]"), ("-codemode", ".*debug"), ("-fsanitize=", ".*")):
        given = [flag for flag in flags if flag.startswith(kind)]
        if given and re.fullmatch(slow, given[-1]):
            return given[-1]
    return ""


def stubbed_put_signal(info: StackInfo) -> Iterator[Diagnosis]:
    if info.runtime == "shmem" and PUT_SIGNAL not in info.capabilities:
        yield Diagnosis(
            stack=info.name,
            kind="put-signal",
            problem=f"Its {PUT_SIGNAL} is missing or a stub: put, fence and flag stand in.",
            cure="To measure it, use Sandia OpenSHMEM 1.5. Open MPI, up to 5.0.11 at least, never "
            "raises the signal of a non-blocking put over UCX.",
        )


def stalled(stack: Stack, seconds: float, where: str) -> Iterator[Diagnosis]:
    """Judge the time of a fetch-add whose target was computing."""
    if seconds > BUSY_SECONDS / 2:
        library = stack.implementation.partition(" from ")[0]
        yield Diagnosis(
            stack=stack.name,
            kind="passive-target",
            problem=f"A fetch-add {where} took {seconds * 1e3:.0f} ms while its target computed "
            f"for {BUSY_SECONDS * 1e3:.0f} ms: one-sided calls wait for the target to call in.",
            cure="Expect little overlap, or add a second stack with "
            f"{PROGRESS_CURES.get(library, 'asynchronous progress, or an RDMA transport')}.",
        )


def small_shared_memory() -> Iterator[Diagnosis]:
    if SHARED_MEMORY.is_dir():
        free = shutil.disk_usage(SHARED_MEMORY).free
        if free < ENOUGH_SHARED_BYTES:
            yield Diagnosis(
                kind="small-shm",
                problem=f"{SHARED_MEMORY} has only {free // 2**20} MiB free. Windows and heaps "
                "live there, so large cases will die of SIGBUS or take a slower path.",
                cure="Remove your old files from it, or give a container more: --shm-size=4g.",
            )


def fast_networks() -> list[str]:
    """This host's Slingshot cards, and its InfiniBand, RoCE or Omni-Path cards with a live port."""
    cards = [f"Slingshot ({card.name})" for card in sorted(SYS.glob("class/cxi/cxi*"))]
    for state in sorted(SYS.glob("class/infiniband/*/ports/*/state")):
        try:
            if state.read_text().split()[-1:] == ["ACTIVE"]:
                cards.append(f"RDMA ({state.parents[2].name}:{state.parent.name})")
        except OSError:
            continue
    return cards


def slow_network(stack: Stack, networks: Sequence[str]) -> Iterator[Diagnosis]:
    if networks and (found := _sockets(stack, networks[0])):
        yield Diagnosis(
            stack=stack.name,
            kind="tcp",
            problem=f"Between nodes it uses sockets, not {networks[0]}: {found[0]}.",
            cure=found[1],
        )


def _sockets(stack: Stack, network: str) -> tuple[str, str] | None:
    """Why a stack cannot use a fast network, and the cure."""
    if stack.runtime == "upcxx" and stack.transport == "udp":
        return "its conduit is udp", 'Use transport = "ibv" on InfiniBand, or "ofi" on Slingshot.'
    psm2 = "hfi1" in network and stack.implementation == "Open MPI"  # its own way to Omni-Path
    if stack.tcp_only and not psm2:
        return stack.tcp_only, (
            "Use a build with UCX or libfabric; for Open MPI with UCX, set OMPI_MCA_pml=ucx."
        )
    variables = stack.shell.variables
    for name, slow in SLOW_CHOICES.items():
        value = variables.get(name, "")
        if _reads(stack, name) and all(re.fullmatch(slow, v) for v in re.split("[,;]", value)):
            return f"{name}={value}", f"Unset {name}, or name the fast network in it."
    return None


def _reads(stack: Stack, variable: str) -> bool:
    """Whether a variable can concern a stack, as far as its transport is known."""
    if variable.startswith("SHMEM_") and stack.runtime != "shmem":
        return False
    others = "ofi|libfabric" if variable.startswith("UCX_") else "ucx"
    return not re.search(f"smp|ibv|{others}", stack.transport)
