"""Set the MPI that the ranks have loaded against the one that their wrapper belongs to."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pgasbench.results.records import SIMULATED, StackInfo


def loader_paths() -> dict[str, str]:
    """The user's, with relative paths made absolute, since the ranks start in another folder."""
    relative = {"LD_LIBRARY_PATH": r"(?<![^:])(?=[^/$:])", "LD_PRELOAD": r"(?<![^: ])(?=[^/$: ]+/)"}
    return {
        name: re.sub(pattern, lambda _: f"{Path.cwd()}/", os.environ[name])
        for name, pattern in relative.items()
        if name in os.environ
    }


def as_loaded(info: StackInfo, header: Mapping[str, Any]) -> StackInfo:
    """Only MPI tells its release. Wrapper and library may give it to a different depth."""
    version = header.get("version", "")
    if info.runtime != "mpi" or SIMULATED in info.marks or not version:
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
    return info.built_with and (
        f"{info.name} was built with {info.built_with}, but its ranks load {info.implementation} "
        f"{info.version}, which the results name. If that is not meant, check LD_LIBRARY_PATH "
        "and LD_PRELOAD"
    )
