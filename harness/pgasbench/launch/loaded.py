"""Notice when the ranks load another MPI than the one that they were compiled with."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pgasbench.results.records import Mark, StackInfo

# Each pattern matches at the start of a relative path in its variable's list.
_RELATIVE_PATH = {
    "LD_LIBRARY_PATH": r"(?<![^:])(?=[^/$:])",
    "LD_PRELOAD": r"(?<![^: ])(?=[^/$: ]+/)",
}


def loader_paths() -> dict[str, str]:
    """The user's loader variables, made absolute because the ranks start in another folder."""
    return {
        name: re.sub(pattern, lambda _: f"{Path.cwd()}/", os.environ[name])
        for name, pattern in _RELATIVE_PATH.items()
        if name in os.environ
    }


def as_loaded(info: StackInfo, header: Mapping[str, Any]) -> StackInfo:
    """The stack as its ranks report it, if their version differs from the wrapper's.

    Only MPI reports a version. 4.1 and 4.1.6 count as the same.
    """
    version = header.get("version", "")
    if info.runtime != "mpi" or Mark.SIMULATED in info.marks or not version:
        return info
    parts = zip(re.findall(r"\d+", version), re.findall(r"\d+", info.version), strict=False)
    if all(loaded == built for loaded, built in parts):
        return info
    return info.but(
        implementation=header.get("implementation", ""),
        version=version,
        transport="",
        built_with=info.built_with or f"{info.implementation} {info.version}",
    )


def loading_warning(info: StackInfo) -> str:
    if not info.built_with:
        return ""
    return (
        f"{info.name} was built with {info.built_with}, but its ranks load {info.implementation} "
        f"{info.version}, which the results name. If that is not meant, check LD_LIBRARY_PATH "
        "and LD_PRELOAD"
    )
