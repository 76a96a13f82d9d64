"""Read a small text file as any editor may have saved it."""

import codecs
import re
import sys
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pgasbench.base.errors import Refused

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

LARGEST_FILE = 2**20


def read_typed(path: Path, kind: str) -> str:
    """A file's text with plain spaces and line ends, and without a byte-order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise Refused(f"Cannot read the {kind} {path}: {error.strerror}.") from error
    if len(content) > LARGEST_FILE:
        raise Refused(f"The {kind} {path} is larger than 1 MiB. Write ranges in place of lists.")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Refused(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from error
    return re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def read_toml(path: Path, kind: str) -> dict[str, Any]:
    try:
        return dict(_plain_keys(tomllib.loads(read_typed(path, kind)), path))
    except RecursionError as error:
        raise Refused(f"{path} nests its lists or tables too deeply for a {kind}.") from error
    except ValueError as error:
        raise Refused(f"{path} is not valid TOML: {error}.") from error


def main_fault(error: ValidationError) -> ErrorDetails:
    """The fault to report. A misspelt key also makes the right one missing, and is the cause."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    fault["msg"] = fault["msg"].removeprefix("Value error, ")
    return fault


def _plain_keys(value: Any, path: Path) -> Any:
    """A document with `Check-Only` and its like spelt `check_only`."""
    if isinstance(value, list):
        return [_plain_keys(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        plain = key.strip().lower().replace("-", "_")
        if plain in table:
            raise Refused(f"{path} has the key {plain!r} twice in one table. Keep one of them.")
        table[plain] = _plain_keys(item, path)
    return table
