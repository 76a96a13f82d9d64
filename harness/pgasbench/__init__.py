"""Compare UPC++, OpenSHMEM and MPI on the communication patterns of real applications."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from pgasbench.base.errors import Refused

if TYPE_CHECKING:
    from pgasbench.analysis.summary import Frames

__version__ = "0.3.0"
__all__ = ["Refused", "load"]


def load(folder: str | PathLike[str], *more: str | PathLike[str]) -> "Frames":
    """Return the `samples` and the `summary` of a run, a submission, or several merged.

    Raises Refused, with the file and line or the version, if a run is damaged or too new.
    """
    from pgasbench.analysis.summary import load_frames

    return load_frames([Path(path).expanduser() for path in (folder, *more)])
