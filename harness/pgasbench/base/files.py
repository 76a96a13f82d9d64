"""Files that other processes and programs read: locks, whole replacements, and CSV cells."""

import csv
import errno
import fcntl
import io
import os
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.paths import cache_folder, cache_root

NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524)
"""How a file system without locks answers. 524 is the kernel's ENOTSUPP, as from Cray's DVS."""
RESTRICTIONS = (
    *(errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.EFBIG),
    *(errno.EMFILE, errno.EAGAIN, errno.ENAMETOOLONG, errno.ELOOP, errno.ENOTDIR),
)
"""The errors that come from a site's rules or a user's paths, and not from a bug of ours."""
ANOTHER_CACHE = "Set PGASBENCH_CACHE to a folder of your own, in which programs may run."
PRIVATE = 0o600
"""The mode of a file that may hold secrets."""
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def lock(path: Path, *, wait: bool = True) -> BinaryIO:
    """Lock a file until it is closed or this process ends, however that happens.

    Without `wait`, a lock that is taken raises BlockingIOError. Where there are no locks, work goes
    on without: a lock file that a killed job left would stop every later one.
    """
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        if error.errno not in NO_LOCKS:
            file.close()
            raise
    return file


def writing_to_cache() -> AbstractContextManager[None]:
    return refusing(f"write to the cache in {cache_folder()}", ANOTHER_CACHE)


def require_usable_cache() -> None:
    with writing_to_cache():
        cache_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_folder()).close()
    if sys.platform == "linux" and os.statvfs(cache_folder()).f_flag & os.ST_NOEXEC:
        raise Refused(f"The cache in {cache_folder()} is mounted noexec. {ANOTHER_CACHE}")


def restriction(error: OSError) -> str:
    """The message for an error in RESTRICTIONS that no caller has explained."""
    path = Path(error.filename) if isinstance(error.filename, str | Path) else None
    if path and path.is_relative_to(cache_root()):
        return f"Cannot use {path}: {error.strerror}. {ANOTHER_CACHE}"
    if path:
        return (
            f"Cannot use {path}: {error.strerror}. Check its rights and its disk, or use another."
        )
    return (
        f"The system refused: {error.strerror}. Check `ulimit -a`, and the room for the output and "
        f"in {cache_root()}, which PGASBENCH_CACHE moves."
    )


def locked(folder: Path) -> BinaryIO:
    """Lock a folder of the cache."""
    with writing_to_cache():
        folder.parent.mkdir(parents=True, exist_ok=True)
        return lock(folder.with_name(f"{folder.name}.lock"))


def replace_text(path: Path, text: str) -> None:
    replace_bytes(path, text.encode())


def replace_bytes(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Write a file atomically. An existing file keeps its permissions; a new one gets `mode`."""
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if path.exists():
                os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def csv_record(cells: Iterable[object]) -> str:
    """A record of a CSV file, with its line end."""
    record = io.StringIO()
    csv.writer(record).writerow(cells)
    return record.getvalue()


def inert(cell: object) -> object:
    """Escape a CSV cell that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
