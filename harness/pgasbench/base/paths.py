"""Where the kernels' sources and the user's cache are, and how processes share that cache."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from pgasbench.base.errors import Refused

PACKAGE = Path(__file__).resolve().parents[1]


def kernel_tree() -> Path:
    """The folder that holds kernels.mk: inside the package, or else the checkout's root."""
    packaged = PACKAGE / "kernels"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def cache_folder() -> Path:
    chosen = os.environ.get("PGASBENCH_CACHE")
    return Path(chosen or platformdirs.user_cache_path("pgasbench")).expanduser().absolute()


def fingerprint(*parts: object) -> str:
    """A short name that changes whenever one of the parts does."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Have a folder of the cache to oneself. The lock ends with the process that holds it."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        file = folder.with_name(f"{folder.name}.lock").open("w")
    except OSError as error:
        raise Refused(
            f"Cannot write to the cache in {cache_folder()}: {error.strerror}. "
            "Set PGASBENCH_CACHE to a folder of your own."
        ) from error
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
