"""The stack file: where it is, what it may say, and the stack that each of its entries gives."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import (
    BeforeValidator,
    model_validator,
)

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.paths import fingerprint
from pgasbench.base.shell import Shell, evaluate
from pgasbench.base.typed import Table, one_of, read_toml, respelt, validated
from pgasbench.stacks import runtimes
from pgasbench.stacks.launchers import LAUNCHERS, kind_at, launcher_of
from pgasbench.stacks.launchers.template import PLACEHOLDERS
from pgasbench.stacks.redact import SECRET_NAME
from pgasbench.stacks.runtimes import RUNTIMES, libraries_of
from pgasbench.stacks.stack import Stack

FILE_NAME = "pgasbench.toml"
SPELLINGS = {"openshmem": "shmem", "upc++": "upcxx", "open mpi": "openmpi"}
ALSO_SHOWN = ("LOADEDMODULES", "LD_LIBRARY_PATH", "SLURM_MPI_TYPE", "OMP_NUM_THREADS")


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("write text in quotes")
    if "\0" in str(value):
        raise ValueError("text cannot hold a NUL character")
    return str(value)


def _choice(value: object) -> str:
    name = _text(value).strip().lower()
    return SPELLINGS.get(name, name)


def _words(value: object) -> list[str]:
    """A list's items are words as they stand. One string is split as a shell would split it."""
    return list(map(_text, value)) if isinstance(value, list) else shlex.split(_text(value))


def _lines(value: object) -> str:
    return "\n".join(map(_text, value)) if isinstance(value, list) else _text(value)


def _variables(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError('write a table, such as { UCX_TLS = "rc,sm" }')
    for name in value:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} cannot be the name of a variable")
    return {name: _text(text) for name, text in value.items()}


def _stack_name(key: str) -> str:
    name = key.strip().lower()
    # The name must survive `--stack a,b`, and be part of a log file's name.
    if not re.fullmatch(r"[^,:/]{1,64}", name) or not name.isprintable():
        raise ValueError(f"the name {key!r} must have 1 to 64 characters, and none of , : /")
    return name


def _stacks(table: object) -> dict[str, object]:
    if not isinstance(table, dict):
        raise ValueError("write each stack as a table under a heading such as [stacks.mpich]")
    return respelt(table, _stack_name)


Name = Annotated[str, BeforeValidator(lambda value: _text(value).strip())]
LauncherKind = Annotated[str, BeforeValidator(lambda v: one_of("launcher", _choice(v), LAUNCHERS))]
Words = Annotated[tuple[str, ...], BeforeValidator(_words)]


class Entry(Table):
    """A `[stacks.NAME]` table. What it leaves out is found by asking the wrapper."""

    runtime: Annotated[str, BeforeValidator(lambda v: one_of("runtime", _choice(v), RUNTIMES))]
    setup: Annotated[str, BeforeValidator(_lines)] = ""
    environment: Annotated[dict[str, str], BeforeValidator(_variables)] = {}
    wrapper: Name = ""
    flags: Words = ()
    libraries: Words = ()
    transport: Annotated[str, BeforeValidator(_choice)] = ""
    launcher: Name = ""
    launcher_kind: LauncherKind = ""
    launcher_arguments: Words = ()
    launcher_template: Words = ()
    needs_allocation: bool | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "Entry":
        if not self.transport and (rule := libraries_of(self.runtime)[-1].transport_rule):
            raise ValueError(rule)
        if not self.launcher_template:
            if self.launcher_kind == "template":
                raise ValueError("this launcher_kind needs a launcher_template")
            return self
        if self.launcher or self.launcher_arguments or self.launcher_kind not in ("", "template"):
            raise ValueError("launcher_template is the whole command; drop the other launcher keys")
        for name in re.findall(r"\{([^{}]*)\}", " ".join(self.launcher_template)):
            one_of("launcher_template placeholder", name, PLACEHOLDERS)
        if "{program}" not in self.launcher_template[1:]:
            raise ValueError(
                "launcher_template needs a launcher, and {program} as a word by itself"
            )
        return self


class Config(Table):
    discover: bool = True
    """Whether the stacks that the environment offers join those named here."""
    stacks: Annotated[dict[str, Entry], BeforeValidator(_stacks)] = {}


def read_config(path: Path | None) -> Config:
    return validated(Config, read_toml(path, "stack file"), str(path)) if path else Config()


@dataclass(frozen=True)
class Site:
    """Where a command finds its stacks, and what it may do to get more."""

    option: Path | None = None
    """The value of --config."""
    offline: bool = False
    say: Callable[[str], None] = lambda message: None

    @property
    def chosen(self) -> Path | None:
        """The stack file, if the user named it. A command that we print must then name it too."""
        named = self.option or os.environ.get("PGASBENCH_CONFIG")
        return Path(named).expanduser().absolute() if named else None

    @property
    def file(self) -> Path | None:
        usual = (Path(FILE_NAME).absolute(), platformdirs.user_config_path("pgasbench") / FILE_NAME)
        return self.chosen or next(filter(os.path.lexists, usual), None)


def configured(name: str, entry: Entry, file: Path) -> Stack:
    """An entry that does not work gives a stack with a fault, so that the others still run."""
    try:
        return _resolve(name, entry, file.parent)
    except Refused as refusal:
        return Stack(
            name=name, runtime=entry.runtime, fault=f"{refusal} See [stacks.{name}] in {file}"
        )


def _resolve(name: str, entry: Entry, folder: Path) -> Stack:
    shell = evaluate(entry.setup, folder).with_variables(entry.environment)
    usual = (each.usual_wrapper(shell) for each in libraries_of(entry.runtime))
    wrapper = _program(entry.wrapper or next(filter(None, usual)), shell, folder)
    found = _identify(entry, Path(wrapper), shell)
    # Of the found stack's variables, only the library path was built on the set-up lines' value.
    extended = {key: text for key, text in found.environment.items() if key == "LD_LIBRARY_PATH"}
    shell = Shell(found.environment | dict(shell.added) | extended, shell.unset)
    environment = {key: text for key, text in shell.added.items() if key not in shell.unset}
    stack = found.but(
        name=name,
        transport=entry.transport or found.transport,
        flags=(*found.flags, *entry.flags),
        libraries=entry.libraries,
        environment=environment,
        unset=shell.unset,
        hidden=tuple(sorted(key for key in environment if not _may_be_shown(key, entry, found))),
        recipe=fingerprint(entry.setup, entry.environment),
        needs_allocation=entry.needs_allocation,
        **_launching(entry, found, shell, folder),
    )
    if stack.simulated != (stack.launcher_kind == "smpirun"):
        raise Refused("smpirun and smpicxx work only with each other. Leave out the launcher.")
    library = runtimes.library_of(stack)
    return launcher_of(stack).speaking(library.adjusted(stack), library.pmi)


def _may_be_shown(variable: str, entry: Entry, found: Stack) -> bool:
    """Set-up lines may export anything, so only what is known to matter to a run is shown."""
    named = (*entry.environment, *ALSO_SHOWN, found.compiler_variable)
    matters = variable in named or variable.startswith(runtimes.TUNING_PREFIXES)
    return matters and not SECRET_NAME.search(variable)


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
        modules = " or ".join(module for each in libraries for module in each.modules)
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
    name, usual = entry.launcher, [each.kind for each in LAUNCHERS.values() if each.programs]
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
