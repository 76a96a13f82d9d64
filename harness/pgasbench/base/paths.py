"""Where the kernels' sources and the user's cache are."""

import hashlib
import itertools
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from pgasbench.base.errors import Refused

PACKAGE = Path(__file__).resolve().parents[1]


def kernel_tree() -> Path:
    """The folder that holds kernels.mk: inside the package, or else the checkout's root."""
    packaged = PACKAGE / "kernels"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def home_folder() -> Path:
    """The user's home, or / for a user who has none, as in some containers."""
    try:
        return Path.home()
    except RuntimeError:
        return Path("/")


def cache_root() -> Path:
    chosen = os.environ.get("PGASBENCH_CACHE")
    try:
        return Path(chosen or platformdirs.user_cache_path("pgasbench")).expanduser().absolute()
    except RuntimeError as error:
        raise Refused(
            "There is no home for the cache. Set HOME, or set PGASBENCH_CACHE to a full path."
        ) from error


def cache_folder() -> Path:
    """This architecture's part of the cache, since unlike machines may share a home folder."""
    architecture = platform.machine()
    return cache_root() if architecture == "x86_64" else cache_root() / architecture


def fingerprint(*parts: object) -> str:
    """A short name that changes whenever one of the parts does."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def numbered(name: str) -> Iterator[str]:
    """The name, then name-2, name-3 and so on, among which to find a free one."""
    return itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
