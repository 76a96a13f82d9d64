"""Write the files that users name: atomically, and never over a file that is not our own."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.files import replace_bytes
from pgasbench.results.columns import CASE_COLUMNS

STAMP = "Written by pgasbench"
"""In the files whose formats have room for a comment or a creator."""
SUMMARY_FILE, PAGE_FILE = "summary.csv", "report.html"
# A signature is a pattern that only pgasbench's own files of one kind hold.
PAGE_SIGNATURE = "<title>pgasbench: "
SUMMARY_SIGNATURE = rf"\A{','.join(CASE_COLUMNS[:5])},"
SIGNATURE_BYTES = 16 << 20
STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/")
ANOTHER_FOLDER = "Name another folder with --out."


def write_output(
    path: Path, content: str | bytes, signature: str = STAMP, fix: str = ANOTHER_FOLDER
) -> None:
    prepare_output(path, signature, fix)
    data = content if isinstance(content, bytes) else content.encode(errors="replace")
    with refusing(f"write {path}", fix):
        if is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
        else:
            replace_bytes(path.resolve(), data)


def prepare_output(path: Path, signature: str, fix: str) -> None:
    """Make the file's folder and check that it can be written. Call it before long work."""
    _require_replaceable(path, signature, fix)
    with refusing(f"write {path}", fix):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not (is_stream(path) or os.access(path.resolve().parent, os.W_OK)):
        raise Refused(f"Cannot write {path}: its folder is not writable. {fix}")


def require_room_for_report(folder: Path, fix: str = ANOTHER_FOLDER) -> None:
    """Refuse a folder in which the report would replace a user's own files."""
    _require_replaceable(folder / SUMMARY_FILE, SUMMARY_SIGNATURE, fix)
    _require_replaceable(folder / PAGE_FILE, PAGE_SIGNATURE, fix)


def _require_replaceable(path: Path, signature: str, fix: str) -> None:
    """Refuse a file without the signature, unless it is empty, as one from mktemp is."""
    if is_stream(path):
        return
    if path.suffix == ".jsonl" or path.name in ("run.json", "submission.json"):
        raise Refused(f"{path} is kept, since a run's own files have such names. {fix}")
    start = b""
    with refusing(f"write {path}", fix), suppress(FileNotFoundError), path.open("r+b") as file:
        start = file.read(SIGNATURE_BYTES)
    if start and not re.search(signature.encode(), start) and not _is_from_unstamped_run(path):
        raise Refused(
            f"{path} is kept, since pgasbench did not write it as this output. {fix} "
            "Or move that file away."
        )


def is_stream(path: Path) -> bool:
    """Whether a path is like /dev/stdout, which must be written to and not replaced."""
    with suppress(OSError):
        return str(path).startswith(STREAMS) or path.is_char_device() or path.is_fifo()
    return False


def _is_from_unstamped_run(path: Path) -> bool:
    """Runs that call their version 0.1.0 hold pictures and figures' tables with no stamp."""
    folder = path.resolve().parent
    if folder.name in ("plots", "figures", "trend"):
        folder = folder.parent
    elif path.name != "compare.png":
        return False
    folder = folder.parent if folder.name == "merged" else folder
    with suppress(OSError):
        infos = (*folder.glob("run.json"), *folder.glob("*/run.json"))
        return any(b'"version": "0.1.0"' in info.read_bytes() for info in infos)
    return False
