"""Read a small text file as any editor may have saved it."""

import codecs
import re
from pathlib import Path

from pgasbench.errors import Refused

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
