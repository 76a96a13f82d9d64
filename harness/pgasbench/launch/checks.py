"""What would spoil a comparison, each with its fix."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pgasbench.base.cleanup import SHARED_MEMORY
from pgasbench.launch.choice import Choice
from pgasbench.launch.operations import passive_target, slow_operations
from pgasbench.launch.probe import Usable
from pgasbench.results.records import Diagnosis, Mark, StackInfo
from pgasbench.stacks.compiling import slowing_flag
from pgasbench.stacks.launch_line import wrong_launcher
from pgasbench.stacks.runtimes import generic_library, library_of
from pgasbench.stacks.stack import Stack, compiler_flags
from pgasbench.study.cases import Planner

SYS = Path("/sys")
ENOUGH_SHARED_BYTES = 2**30

# For each variable that chooses transports: the values that cannot drive a fast network.
SLOW_CHOICES = {
    "FI_PROVIDER": r"tcp|sockets|udp|net|shm|ofi_rxm",
    "UCX_TLS": r"tcp|self|sm|shm|mm|posix|sysv|cma|knem|xpmem",
    "UCX_NET_DEVICES": r"lo|(eth|en|ib|hsn|bond)[\w.]*",  # an RDMA device has a port: mlx5_0:1
}


def check_up(found: Choice, planner: Planner) -> list[Diagnosis]:
    """All of `doctor`'s checks, including those that need a launch."""
    real = [usable for usable in found.usable if not usable.stack.simulated]
    diagnoses = [*found.diagnoses, *inspect(real, found.unprobed)]
    diagnoses += filter(None, map(wrong_launcher, found.unprobed))
    for check in (passive_target, slow_operations):
        for usable in real:
            diagnoses += check(usable, planner)
    return diagnoses


def inspect(usable: Sequence[Usable], unprobed: Sequence[Stack] = ()) -> Iterator[Diagnosis]:
    """What can be told of this machine and these stacks without a launch."""
    networks = fast_networks()
    yield from small_shared_memory()
    for stack in (*(probed.stack for probed in usable), *unprobed):
        yield from slow_build(stack, compiler_flags())
        yield from slow_network(stack, networks)
    infos = [probed.info for probed in usable]
    yield from mixed_compilers(infos)
    for info in infos:
        yield from missing_capabilities(info)


def slow_build(stack: Stack, common_flags: Sequence[str]) -> Iterator[Diagnosis]:
    for mark in (Mark.UNOPTIMISED, Mark.DEBUG):
        if mark in stack.marks:
            yield Diagnosis(
                stack=stack.name,
                kind="slow-build",
                problem=f"Its build settings say: {mark}. Other stacks will look too good.",
                cure="Load another module, or an install built with -O2 and without debugging.",
            )
    if flag := slowing_flag((*common_flags, *stack.flags)):
        yield Diagnosis(
            stack=stack.name,
            kind="slow-build",
            problem=f"The kernels are compiled with {flag}.",
            cure="Remove that from the stack's `flags` or from CXXFLAGS.",
        )


def mixed_compilers(stacks: Sequence[StackInfo]) -> Iterator[Diagnosis]:
    for other in (info for info in stacks if info.compiler != stacks[0].compiler):
        yield Diagnosis(
            stack=other.name,
            kind="mixed-compilers",
            problem=f"Its packing and computing code was compiled by {other.compiler}, and that of "
            f"{stacks[0].name} by {stacks[0].compiler}, so their times differ in more than "
            "communication.",
            cure="Load the same compiler in each stack's `setup`, or name one in CXX by its path.",
        )


def missing_capabilities(info: StackInfo) -> Iterator[Diagnosis]:
    for capability in generic_library(info.runtime).capabilities:
        if capability.name not in info.capabilities:
            yield Diagnosis(
                stack=info.name,
                kind=capability.diagnosis_kind,
                problem=f"Its {capability.name} is missing or a stub: {capability.substitute}.",
                cure=capability.fix,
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
        cause, fix = found
        yield Diagnosis(
            stack=stack.name,
            kind="tcp",
            problem=f"Between nodes it uses sockets, not {networks[0]}: {cause}.",
            cure=fix,
        )


def _sockets(stack: Stack, network: str) -> tuple[str, str] | None:
    """Why a stack cannot use a fast network, and the fix."""
    library = library_of(stack)
    if built_without := library.sockets(stack, network):
        return built_without
    variables = stack.shell.variables
    for name, slow in (*SLOW_CHOICES.items(), *library.slow_choices):
        value = variables.get(name, "")
        only_slow = all(re.fullmatch(slow, choice) for choice in re.split("[,;]", value))
        if only_slow and _reads(stack, name):
            return f"{name}={value}", f"Unset {name}, or name the fast network in it."
    return None


def _reads(stack: Stack, variable: str) -> bool:
    """Whether a variable can concern a stack, as far as its transport is known."""
    others = "ofi|libfabric" if variable.startswith("UCX_") else "ucx"
    return not re.search(f"smp|ibv|{others}", stack.transport)
