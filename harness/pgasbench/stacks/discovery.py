"""Find the stacks: those of the stack file, then those that the environment offers."""

import itertools
import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from pgasbench.base.errors import require_known
from pgasbench.base.paths import numbered
from pgasbench.base.shell import Shell
from pgasbench.results.records import DROPIN_SUFFIX
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.stacks import runtimes
from pgasbench.stacks.config import Site, read_config
from pgasbench.stacks.configured import configured
from pgasbench.stacks.runtimes import LIBRARIES, Library
from pgasbench.stacks.stack import Stack


def discover(site: Site, asked: Collection[str] = (), *, simulators: bool = False) -> list[Stack]:
    """Every real stack. One that the file names replaces the environment's stack of that name."""
    path = site.file
    config = read_config(path)
    named = [
        configured(name, entry, path, path.parent / config.folder)
        for name, entry in config.stacks.items()
        if path
    ]
    offered = scan(simulators=simulators) if config.discover else []
    found = [*named, *(stack for stack in offered if stack.name not in config.stacks)]
    return [stack for stack in found if simulators or not stack.simulated]


def runtimes_of(names: Sequence[str], found: Sequence[Stack]) -> set[str]:
    """The runtimes of the named stacks, installed or not."""
    known = {name: info.runtime for name, info in runtimes.KNOWN.items()}
    known |= {stack.name: stack.runtime for stack in found}
    twins = {name + DROPIN_SUFFIX: "mpi" for name in known if known[name] == "mpi"}
    require_known("stack", (name for name in names if name not in twins), known)
    return {(twins | known)[name] for name in names}


def simulator_names(found: Iterable[Stack]) -> set[str]:
    """The stacks that stand for a simulator, installed or not."""
    return {*runtimes.SIMULATORS, *(stack.name for stack in found if stack.simulated)}


def scan(*, simulators: bool = False) -> list[Stack]:
    """Every stack that this shell offers. Of two with one name, the later gets a number."""
    stacks: dict[str, Stack] = {}
    seen = set()
    for folder, (name, libraries) in itertools.product(_folders(), _wrappers(simulators)):
        wrapper = folder / name
        # Open MPI's wrappers are links to one program, which goes by the name it is called by.
        if shutil.which(wrapper) and (key := (wrapper.resolve(), libraries[0].runtime)) not in seen:
            for stack in runtimes.identify(wrapper, libraries, Shell()):
                seen.add(key)
                if stack.name in stacks and runtimes.library_of(stack).modules:
                    continue  # another wrapper of the one loaded module
                stack = with_free_name(stack, stacks)
                stacks[stack.name] = stack
    return list(stacks.values())


def _wrappers(simulators: bool) -> list[tuple[str, list[Library]]]:
    """Each wrapper's name, with the libraries that may use it. The common names come last."""
    libraries = [library for library in LIBRARIES if simulators or not library.simulates]
    own = [(name, [library]) for library in libraries for name in library.wrappers]
    common = [
        (runtimes.generic_library(runtime).common_wrapper, runtimes.libraries_of(runtime))
        for runtime in RUNTIMES
    ]
    return [*sorted(own, key=lambda pair: pair[0]), *common]


def with_free_name(stack: Stack, taken: Collection[str]) -> Stack:
    return stack.but(name=next(n for n in numbered(stack.name) if n not in taken))


def _folders() -> list[Path]:
    prefixes = filter(None, (os.environ.get(library.prefix_variable) for library in LIBRARIES))
    folders = [*(f"{prefix}/bin" for prefix in prefixes), *os.get_exec_path()]
    return [Path(folder).absolute() for folder in folders if folder]
