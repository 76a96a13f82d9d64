"""The stack that an entry of the stack file gives."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.paths import fingerprint
from pgasbench.base.shell import Shell, evaluate
from pgasbench.stacks import runtimes
from pgasbench.stacks.config import Entry
from pgasbench.stacks.launchers import LAUNCHERS, kind_at, launcher_of
from pgasbench.stacks.redact import LOCAL_VARIABLES
from pgasbench.stacks.runtimes import TUNING_PREFIXES, Library, libraries_of
from pgasbench.stacks.stack import Stack

ALSO_SHOWN = ("LOADEDMODULES", "LD_LIBRARY_PATH", "OMP_NUM_THREADS")


def configured(name: str, entry: Entry, file: Path, folder: Path) -> Stack:
    """An entry that does not work gives a stack with a fault, so that the others still run."""
    try:
        return _resolve(name, entry, folder)
    except Refused as refusal:
        return Stack(
            name=name, runtime=entry.runtime, fault=f"{refusal} See [stacks.{name}] in {file}"
        )


def _resolve(name: str, entry: Entry, folder: Path) -> Stack:
    shell = evaluate(entry.setup, folder).with_variables(entry.environment)
    wrapper = _program(entry.wrapper or _usual_wrapper(name, entry.runtime, shell), shell, folder)
    found = _identify(entry, Path(wrapper), shell)
    # Of the found stack's variables, only the library path was built on the set-up lines' value.
    extended = {key: text for key, text in found.environment.items() if key == "LD_LIBRARY_PATH"}
    shell = Shell(found.environment | dict(shell.added) | extended, shell.unset)
    environment = {key: text for key, text in shell.added.items() if key not in shell.unset}
    stack = found.but(
        name=name,
        transport=entry.transport or found.transport,
        flags=(*found.flags, *entry.flags),
        libraries=(*found.libraries, *entry.libraries),
        environment=environment,
        unset=shell.unset,
        hidden=tuple(sorted(environment.keys() - _shown(environment, entry, found))),
        recipe=fingerprint(entry.setup, entry.environment),
        needs_allocation=entry.needs_allocation,
        **_launching(entry, found, shell, folder),
    )
    if stack.simulated != (stack.launcher_kind == "smpirun"):
        raise Refused("smpirun and smpicxx work only with each other. Leave out the launcher.")
    library = runtimes.library_of(stack)
    return launcher_of(stack).speaking(library.adjusted(stack), library.pmi)


def _usual_wrapper(name: str, runtime: str, shell: Shell) -> str:
    """For a table that names none. Where the stack's name tells its library, no other will do."""
    libraries = libraries_of(runtime)
    usual = [wrapper for library in libraries if (wrapper := library.usual_wrapper(shell))]
    if shell.which(usual[-1]) not in (None, Shell().which(usual[-1])):
        usual.reverse()  # what the set-up lines bring comes before Cray's CC, which is always there
    library = _library_called(name, libraries)
    if library is None or not library.implementation:
        return usual[0]
    for wrapper in filter(None, map(shell.which, [*reversed(usual), *library.wrappers])):
        if library in map(runtimes.library_of, runtimes.identify(Path(wrapper), libraries, shell)):
            return wrapper
    raise Refused(
        f"No compiler wrapper of {library.implementation} is on its PATH. Load the module in "
        "`setup`, or name a `wrapper`."
    )


def _library_called(name: str, libraries: Sequence[Library]) -> Library | None:
    """The library that a stack's name begins with, as in openmpi-ucx."""
    for library in libraries:
        if any(re.match(rf"{known}(?![a-z])", name) for known in library.names):
            return library
    return None


def _shown(environment: Mapping[str, str], entry: Entry, found: Stack) -> set[str]:
    """Set-up lines may export anything, so only what is known to matter to a run is shown."""
    named = (*entry.environment, *ALSO_SHOWN, *LOCAL_VARIABLES, found.compiler_variable)
    matter = (name for name in environment if name in named or name.startswith(TUNING_PREFIXES))
    return set(matter)


def _program(name: str, shell: Shell, folder: Path) -> str:
    """A bare name is sought on the stack's PATH; a relative path starts at the stack file."""
    try:
        path = shell.which(str(folder / Path(name).expanduser()) if "/" in name else name)
    except RuntimeError:  # ~ of an unknown user
        path = None
    if path is None:
        raise Refused(f"There is no program {name!r}. Correct it, or load its module in `setup`.")
    return path


def _identify(entry: Entry, wrapper: Path, shell: Shell) -> Stack:
    libraries = libraries_of(entry.runtime)
    offered = runtimes.identify(wrapper, libraries, shell)
    if not offered:
        modules = " or ".join(module for library in libraries for module in library.modules)
        raise Refused(f"{wrapper.name} has no {entry.runtime} library. Load {modules} in `setup`.")
    if not runtimes.library_of(offered[0]).transport_rule:
        return offered[0]
    transports = {stack.transport: stack for stack in offered}
    require_known("transport", [entry.transport], transports, f"of {wrapper.name}")
    return transports[entry.transport]


def _launching(entry: Entry, found: Stack, shell: Shell, folder: Path) -> dict[str, Any]:
    if entry.launcher_template:
        launcher = _program(entry.launcher_template[0], shell, folder)
        template = (launcher, *entry.launcher_template[1:])
        return {"launcher_kind": "template", "launcher": launcher, "launcher_template": template}
    kind: str | None = entry.launcher_kind
    name = entry.launcher
    usual = [known.kind for known in LAUNCHERS.values() if known.programs]
    if name.lower() in usual:
        kind, name = kind or name.lower(), ""
    if name:
        launcher = _program(name, shell, folder)
        kind = kind or kind_at(launcher, shell)
    elif not kind or kind == found.launcher_kind:
        kind, launcher = found.launcher_kind, found.launcher
    else:
        names = LAUNCHERS[kind].programs
        own = None if LAUNCHERS[kind].of_scheduler else runtimes.beside(Path(found.wrapper), names)
        # A login node may lack the launcher that the job's nodes have.
        launcher = own or shell.which(*names) or names[0]
    if not kind:
        raise Refused(
            f"It is not known which options {name!r} takes. "
            f"Set launcher_kind to one of {', '.join(usual)}, or write a launcher_template."
        )
    return {
        "launcher_kind": kind,
        "launcher": launcher,
        "launcher_arguments": entry.launcher_arguments,
    }
