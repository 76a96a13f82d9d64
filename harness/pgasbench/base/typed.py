"""Read the files that people type, and word what is wrong with them."""

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import tomli
import webencodings
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from typing_extensions import Self

from pgasbench.base.errors import Refused, refusing, unknown

TOO_DEEP = "nests its lists or tables too deeply."


def read_typed(path: Path, kind: str, most_mib: int = 1) -> str:
    """A file's text with plain spaces and line ends, and without a byte-order mark."""
    with refusing(f"read the {kind} {path}"), path.open("rb") as file:
        content = file.read((most_mib << 20) + 1)
    if len(content) > most_mib << 20:
        raise Refused(
            f"The {kind} {path} is larger than {most_mib} MiB. Write ranges in place of lists."
        )
    try:
        text, _ = webencodings.decode(content, "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Refused(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from error
    return re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def read_toml(path: Path, kind: str) -> dict[str, Any]:
    try:
        return tomli.loads(read_typed(path, kind))
    except RecursionError as error:
        raise Refused(f"{path} {TOO_DEEP}") from error
    except ValueError as error:
        if not isinstance(error, tomli.TOMLDecodeError):  # it is Python's own limit on integers
            raise Refused(f"{path} has a number of thousands of digits. Correct it.") from error
        fix = ' Text needs straight quotes: key = "text".' * ("Invalid value" in str(error))
        raise Refused(f"{path} is not valid TOML: {error}.{fix}") from error


def plain_key(key: str) -> str:
    """`check_only` for `Check-Only` and its like."""
    return re.sub(r"[ -]", "_", key.strip().lower())


def respelt(table: object, spell: Callable[[str], str] = plain_key) -> dict[str, Any]:
    """A table with its keys in their plain spelling."""
    if not isinstance(table, Mapping):
        raise ValueError("write a table: a [heading] with keys below it, or { key = value }")
    plain = {}
    for key, value in table.items():
        if spell(key) in plain:
            raise ValueError(f"{spell(key)!r} is given twice, in two spellings; keep one")
        plain[spell(key)] = value
    return plain


def word(value: object) -> object:
    """A name in any letter case."""
    return value.strip().lower() if isinstance(value, str) else value


def number(value: object) -> object:
    """A number, in quotes or not. Pydantic would take `true` for 1."""
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def one_of(kind: str, name: str, known: Collection[str]) -> str:
    """For a validator, whose error `validated` gives its place."""
    if name not in known:
        raise ValueError(unknown(kind, name, known))
    return name


class Frozen(BaseModel):
    # A command uses few of the models, and building all their validators would slow its start.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: object) -> Self:
        """A copy with these fields changed. They are not validated."""
        return self.model_copy(update=changes)


class Table(Frozen):
    """A table of such a file. A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid")
    example: ClassVar[str] = "Add it."

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, table: object) -> object:
        if isinstance(table, cls):
            return table
        return {one_of("key", key, cls.model_fields): v for key, v in respelt(table).items()}


AnyTable = TypeVar("AnyTable", bound=Table)


def validated(
    kind: type[AnyTable], document: object, source: str, folder: Path = Path()
) -> AnyTable:
    """Check a file's keys and values, or with no source the command line's.

    Validators find the source, and the folder at which its paths start, in their context.
    """
    try:
        return kind.model_validate(document, context=(source, folder))
    except RecursionError as error:
        raise Refused(f"{source} {TOO_DEEP}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        steps, missing = list(fault["loc"]), fault["type"] == "missing"
        last = steps.pop() if missing or (steps and isinstance(steps[-1], int)) else ""
        keys = "".join(f" #{at + 1} " if isinstance(at, int) else f".{at}" for at in steps)
        keys = keys.replace(" .", " ").strip(". ")
        place = ", ".join(filter(None, [source, keys])) if source else f"Option {keys}"
        if missing:
            raise Refused(f"{place} lacks the key {last}. {kind.example}") from error
        cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
        raise Refused(f"{place}: {cause}.") from error
