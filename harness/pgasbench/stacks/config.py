"""The stack file: where it is, and what it may say."""

import grp
import os
import pwd
import re
import shlex
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    model_validator,
)

from pgasbench.base import units
from pgasbench.base.errors import Refused, notice, refusing
from pgasbench.base.toml_input import Table, normalise_keys, one_of, read_toml, validated
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.schedulers import QUEUES
from pgasbench.schedulers.queue import one_word_each
from pgasbench.stacks.launchers import LAUNCHERS
from pgasbench.stacks.launchers.template import PLACEHOLDERS
from pgasbench.stacks.runtimes import generic_library

FILE_NAME = "pgasbench.toml"
LAUNCHER_SPELLINGS = {"open mpi": "openmpi"}
SCHEDULER_SPELLINGS = dict.fromkeys(("pbs pro", "pbspro", "openpbs"), "pbs")


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("write text in quotes")
    if "\0" in str(value):
        raise ValueError("text cannot hold a NUL character")
    return str(value)


def _lower(value: object) -> str:
    return _text(value).strip().lower()


def _runtime(value: object) -> str:
    name = _lower(value)
    by_title = {runtime.title.lower(): runtime.name for runtime in RUNTIMES.values()}
    return one_of("runtime", by_title.get(name, name), RUNTIMES)


def _launcher_kind(value: object) -> str:
    name = _lower(value)
    return one_of("launcher", LAUNCHER_SPELLINGS.get(name, name), LAUNCHERS)


def _scheduler(value: object) -> str:
    name = _lower(value)
    return one_of("scheduler", SCHEDULER_SPELLINGS.get(name, name), QUEUES)


def _words(value: object) -> list[str]:
    """A list's items are words as they stand. One string is split as a shell would split it."""
    return list(map(_text, value)) if isinstance(value, list) else shlex.split(_text(value))


def _options(words: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(one_word_each(words))
    except Refused as refusal:
        raise ValueError(refusal) from refusal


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
    return normalise_keys(table, _stack_name)


Name = Annotated[str, BeforeValidator(lambda value: _text(value).strip())]
Words = Annotated[tuple[str, ...], BeforeValidator(_words)]


class Entry(Table):
    """A `[stacks.NAME]` table. What it leaves out is found by asking the wrapper."""

    runtime: Annotated[str, BeforeValidator(_runtime)]
    setup: Annotated[str, BeforeValidator(_lines)] = ""
    environment: Annotated[dict[str, str], BeforeValidator(_variables)] = {}
    wrapper: Name = ""
    flags: Words = ()
    libraries: Words = ()
    transport: Annotated[str, BeforeValidator(_lower)] = ""
    launcher: Name = ""
    launcher_kind: Annotated[str, BeforeValidator(_launcher_kind)] = ""
    launcher_arguments: Words = ()
    launcher_template: Words = ()
    needs_allocation: bool | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "Entry":
        if not self.transport and (rule := generic_library(self.runtime).transport_rule):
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


class SchedulerTable(Table):
    """The `[scheduler]` table: what every job at a site needs."""

    name: Annotated[str, BeforeValidator(_scheduler)] = ""
    account: Name = ""
    queue: Name = ""
    partition: Name = ""
    """Slurm's word for the queue."""
    constraint: Name = ""
    options: Annotated[Words, AfterValidator(_options)] = ()
    memory: Annotated[float | None, BeforeValidator(units.memory)] = None
    """Of a compute node, where the scheduler does not tell."""


class Config(Table):
    discover: bool = True
    """Whether the stacks that the environment offers join those named here."""
    folder: Name = ""
    """Where set-up lines run and relative paths start, if not in the file's own folder."""
    scheduler: SchedulerTable = SchedulerTable()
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
    marked: tuple[Path, ...] = ()
    """Students' folders, from which no stack file is taken."""

    @property
    def chosen(self) -> Path | None:
        """The stack file, if the user named it. A command that we print must then name it too."""
        named = self.option or os.environ.get("PGASBENCH_CONFIG")
        return Path(os.path.expanduser(named)).absolute() if named else None  # noqa: PTH111 (no home)

    @property
    def file(self) -> Path | None:
        if named := self.chosen:
            if self._is_handed_in(named):
                raise Refused(f"{named} is in a folder that is to be marked. Name one outside.")
            return named
        usual = [Path(FILE_NAME).absolute()]
        with suppress(RuntimeError):  # a user with no home
            usual.append(platformdirs.user_config_path("pgasbench") / FILE_NAME)
        for path in filter(os.path.lexists, usual):
            if not self._is_handed_in(path):
                _require_trusted(path)
                return path
            notice(f"{path} is not used, since it is in a folder that is being marked.")
        return None

    def _is_handed_in(self, path: Path) -> bool:
        places = (path.parent.resolve(), path.resolve())
        return any(x.is_relative_to(folder.resolve()) for x in places for folder in self.marked)


def _require_trusted(path: Path) -> None:
    """Its set-up lines run as this user, who has not asked for this file."""
    with refusing(f"read the stack file {path}"):
        link, file = path.lstat(), path.stat()
    name_it = f"read it and name it with --config {shlex.quote(str(path))}"
    if {link.st_uid, file.st_uid} != {os.geteuid()}:
        raise Refused(f"The stack file {path} belongs to another user. To use it, {name_it}")
    if file.st_mode & stat.S_IWOTH or (
        file.st_mode & stat.S_IWGRP and _is_shared(path, file.st_gid)
    ):
        raise Refused(f"Others may write the stack file {path}. Run chmod go-w on it, or {name_it}")


def _is_shared(path: Path, group_id: int) -> bool:
    """Many systems give each user a group of their own. With an ACL, its bits are for others."""
    with suppress(OSError):
        if sys.platform == "linux" and "system.posix_acl_access" in os.listxattr(path):
            return True
    try:
        group, user = grp.getgrgid(group_id), pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return True
    return {group.gr_name, *group.gr_mem} != {user}
