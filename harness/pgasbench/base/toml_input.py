"""Read and validate the text and TOML files that users write, and word their errors."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import tomli
import webencodings
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from typing_extensions import Self

from pgasbench.base.errors import Refused, refusing, unknown

TOO_DEEP = "nests its lists or tables too deeply."


def read_user_text(path: Path, kind: str, most_mib: int = 1) -> str:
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
        return tomli.loads(read_user_text(path, kind))
    except RecursionError as error:
        raise Refused(f"{path} {TOO_DEEP}") from error
    except ValueError as error:
        if not isinstance(error, tomli.TOMLDecodeError):  # it is Python's own limit on integers
            raise Refused(f"{path} has a number of thousands of digits. Correct it.") from error
        message = f"{path} is not valid TOML: {error}."
        if "Invalid value" in str(error):
            message += ' Text needs straight quotes: key = "text".'
        raise Refused(message) from error


def plain_key(key: str) -> str:
    """`check_only` for `Check-Only` and its like."""
    return re.sub(r"[ -]", "_", key.strip().lower())


def normalise_keys(table: object, spell: Callable[[str], str] = plain_key) -> dict[str, Any]:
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
    """A validator that lets a name be written in any letter case."""
    return value.strip().lower() if isinstance(value, str) else value


def number(value: object) -> object:
    """A validator that refuses booleans, since pydantic would take `true` for 1."""
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def one_of(kind: str, name: str, known: Collection[str]) -> str:
    """Require a known name. It raises ValueError, so that `validated` adds the file and key."""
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
    """A table of a user's TOML file. A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid")
    example: ClassVar[str] = "Add it."
    """The advice when a required key is missing."""

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, table: object) -> object:
        if isinstance(table, cls):
            return table
        return {
            one_of("key", key, cls.model_fields): value
            for key, value in normalise_keys(table).items()
        }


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
        raise Refused(_first_fault(error, source, kind.example)) from error


def _first_fault(error: ValidationError, source: str, example: str) -> str:
    fault = error.errors()[0]
    steps = list(fault["loc"])
    if fault["type"] == "missing":
        return f"{_place(source, steps[:-1])} lacks the key {steps[-1]}. {example}"
    if steps and isinstance(steps[-1], int):
        steps.pop()  # the key of a list is enough to find a bad item
    cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{_place(source, steps)}: {cause}."


def _place(source: str, steps: Sequence[int | str]) -> str:
    """Spell ("cases", 1, "set", "size") as "FILE, cases #2 set.size"."""
    keys, separator = "", ""
    for step in steps:
        if isinstance(step, int):
            keys, separator = f"{keys} #{step + 1}", " "
        else:
            keys, separator = f"{keys}{separator}{step}", "."
    if not source:
        return f"Option {keys}"
    return f"{source}, {keys}" if keys else source
