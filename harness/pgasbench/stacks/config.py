"""The stack file: where it is, and what it may say."""

import os
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from pgasbench.base.errors import Refused, unknown
from pgasbench.base.typed import main_fault, read_typed
from pgasbench.stacks.stack import LauncherKind

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE_NAME = "pgasbench.toml"
VARIABLE = "PGASBENCH_CONFIG"
PLACEHOLDERS = ("ranks", "nodes", "ppn", "hosts", "hostfile", "program")
SPELLINGS = {"openshmem": "shmem", "upc++": "upcxx", "open mpi": "openmpi"}


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("write text in quotes")
    if "\0" in str(value):
        raise ValueError("text cannot hold a NUL character")
    return str(value)


def _choice(value: object) -> str:
    word = _text(value).strip().lower()
    return SPELLINGS.get(word, word)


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


def _respell(table: object, spell: Callable[[str], str]) -> object:
    """A table with its keys in their plain spelling."""
    if not isinstance(table, dict):
        raise ValueError("write each stack as a table under a heading such as [stacks.mpich]")
    plain = {}
    for key, value in table.items():
        if spell(key) in plain:
            raise ValueError(f"{spell(key)!r} is given twice, in two spellings")
        plain[spell(key)] = value
    return plain


def _stack_name(key: str) -> str:
    name = key.strip().lower()
    # The name must survive `--stack a,b`, and be part of a log file's name.
    if not re.fullmatch(r"[^,:/]{1,64}", name) or not name.isprintable():
        raise ValueError(f"the name {key!r} must have 1 to 64 characters, and none of , : /")
    return name


Name = Annotated[str, BeforeValidator(lambda value: _text(value).strip())]
Words = Annotated[tuple[str, ...], BeforeValidator(_words)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, table: object) -> object:
        return _respell(table, lambda key: re.sub(r"[ -]", "_", key.strip().lower()))


class Entry(_Table):
    """A `[stacks.NAME]` table. What it leaves out is found by asking the wrapper."""

    runtime: Annotated[Literal["mpi", "shmem", "upcxx"], BeforeValidator(_choice)]
    setup: Annotated[str, BeforeValidator(_lines)] = ""
    environment: Annotated[dict[str, str], BeforeValidator(_variables)] = {}
    wrapper: Name = ""
    flags: Words = ()
    libraries: Words = ()
    transport: Annotated[str, BeforeValidator(_choice)] = ""
    launcher: Name = ""
    launcher_kind: Annotated[LauncherKind | None, BeforeValidator(_choice)] = None
    launcher_arguments: Words = ()
    launcher_template: Words = ()
    needs_allocation: bool | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "Entry":
        if self.runtime == "upcxx" and not self.transport:
            raise ValueError('a UPC++ stack must name its conduit, as in transport = "ibv"')
        if not self.launcher_template:
            if self.launcher_kind == "template":
                raise ValueError("this launcher_kind needs a launcher_template")
            return self
        if self.launcher or self.launcher_arguments or self.launcher_kind not in (None, "template"):
            raise ValueError("launcher_template is the whole command; drop the other launcher keys")
        for name in re.findall(r"\{([^{}]*)\}", " ".join(self.launcher_template)):
            if name not in PLACEHOLDERS:
                raise ValueError(
                    str(unknown("placeholder", name, PLACEHOLDERS, "in launcher_template"))
                )
        if "{program}" not in self.launcher_template[1:]:
            raise ValueError(
                "launcher_template needs a launcher, and {program} as a word by itself"
            )
        return self


class Config(_Table):
    discover: bool = True
    """Whether the stacks that the environment offers join those named here."""
    stacks: Annotated[
        dict[str, Entry], BeforeValidator(lambda table: _respell(table, _stack_name))
    ] = {}


def config_path() -> Path | None:
    if chosen := os.environ.get(VARIABLE):
        return Path(chosen).expanduser().absolute()
    usual = (Path(FILE_NAME).absolute(), platformdirs.user_config_path("pgasbench") / FILE_NAME)
    return next(filter(os.path.lexists, usual), None)


def read_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        return Config.model_validate(_document(path))
    except ValidationError as error:
        fault = main_fault(error)
        *table, key = map(str, fault["loc"] or [""])
        if fault["type"] == "extra_forbidden":
            place = f"in [{'.'.join(table)}] of {path}" if table else f"in {path}"
            raise unknown("key", key, (Entry if table else Config).model_fields, place) from None
        cause = fault["msg"].rstrip(".")
        raise Refused(f"{path}, {'.'.join([*table, key]) or 'top level'}: {cause}.") from None


def _document(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(read_typed(path, "stack file"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(
            f'{path} is not valid TOML: {error}. Text needs straight quotes: runtime = "mpi".'
        ) from error
