"""Find the stacks: those of the stack file, then those that the environment offers."""

import itertools
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from pgasbench.base.shell import Shell
from pgasbench.stacks import wrappers
from pgasbench.stacks.config import config_path, read_config
from pgasbench.stacks.configured import configured
from pgasbench.stacks.stack import INTEL_MPI, SIMGRID, Stack

WRAPPERS: dict[str, Callable[[Path, Shell], Iterator[Stack]]] = {
    "CC": wrappers.cray,
    "mpicxx.mpich": wrappers.mpi,
    "mpicxx.openmpi": wrappers.mpi,
    "mpicxx": wrappers.mpi,
    "oshc++": wrappers.shmem,
    "upcxx": wrappers.upcxx,
}
ALSO_CALLED_MPI = (INTEL_MPI, "mvapich2")
"""Commands and files that were written for release 0.1.0 know these as "mpi"."""


def discover(asked: Collection[str] = (), *, simulators: bool = False) -> list[Stack]:
    """Every real stack. One that the file names replaces the environment's stack of that name."""
    path = config_path()
    config = read_config(path)
    named = [configured(name, entry, path) for name, entry in config.stacks.items() if path]
    offered = scan(simulators=simulators) if config.discover else []
    if "mpi" in {*asked, *config.stacks} - {stack.name for stack in offered}:
        meant = next((stack for stack in offered if stack.name in ALSO_CALLED_MPI), None)
        offered = [
            stack.model_copy(update={"name": "mpi"}) if stack is meant else stack
            for stack in offered
        ]
    found = [*named, *(stack for stack in offered if stack.name not in config.stacks)]
    return [stack for stack in found if simulators or not stack.simulated]


def simulator_names(found: Iterable[Stack]) -> set[str]:
    """The stacks that stand for a simulator, installed or not."""
    return {SIMGRID, *(stack.name for stack in found if stack.simulated)}


def scan(*, simulators: bool = False) -> list[Stack]:
    """Every stack on PATH or in UPCXX_INSTALL. Of two with one name, the later gets a number."""
    shell = Shell()
    stacks: dict[str, Stack] = {}
    seen = set()
    sought = WRAPPERS | ({wrappers.SMPI_WRAPPER: wrappers.mpi} if simulators else {})
    for folder, (name, identify) in itertools.product(_folders(), sought.items()):
        wrapper = folder / name
        # Open MPI's wrappers are links to one program, which goes by the name it is called by.
        if shutil.which(wrapper) and (key := (wrapper.resolve(), identify)) not in seen:
            seen.add(key)
            for stack in identify(wrapper, shell):
                if stack.name in wrappers.CRAY_MODULES and stack.name in stacks:
                    continue  # another wrapper of the one loaded module
                stack = with_free_name(stack, stacks)
                stacks[stack.name] = stack
    return list(stacks.values())


def with_free_name(stack: Stack, taken: Collection[str]) -> Stack:
    names = itertools.chain([stack.name], (f"{stack.name}-{n}" for n in itertools.count(2)))
    return stack.model_copy(update={"name": next(name for name in names if name not in taken)})


def _folders() -> list[Path]:
    folders = [Path(folder).absolute() for folder in os.get_exec_path() if folder]
    if prefix := os.environ.get("UPCXX_INSTALL"):
        folders.insert(0, Path(prefix, "bin").absolute())
    return folders
