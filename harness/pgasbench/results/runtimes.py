"""The runtimes: each is a top-level folder of the kernels that holds a runtime.toml."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from pgasbench.base.paths import kernel_tree
from pgasbench.base.toml_input import Table, read_toml, validated

DATA_FILE = "runtime.toml"
UNKNOWN_COLOUR = "#CC79A7"


class RuntimeInfo(Table):
    """The content of a runtime.toml."""

    name: str
    """The folder's name. The file does not repeat it."""
    title: str
    """Its name in reports. A stack file may give this in place of `name`."""
    colour: Annotated[str, Field(pattern=r"^#[0-9A-Fa-f]{6}$")]
    suffix: Annotated[str, Field(pattern=r"^\.\w+$")]
    """Of its variants' files."""
    comment: Annotated[str, Field(min_length=1)]
    """What starts a comment line in those files."""

    @property
    def has_strict_layer(self) -> bool:
        """Whether `verify` and the lessons can judge its programs."""
        return (kernel_tree() / "strict" / self.name).is_dir()

    def variant_file(self, folder: str, variant: str) -> Path:
        """A variant's path in the kernels' tree. `folder` is that of its pattern."""
        return Path(self.name, folder, variant + self.suffix)


def _read(path: Path) -> RuntimeInfo:
    table = read_toml(path, "runtime's data file") | {"name": path.parent.name}
    return validated(RuntimeInfo, table, str(path))


RUNTIMES = {path.parent.name: _read(path) for path in sorted(kernel_tree().glob(f"*/{DATA_FILE}"))}
STRICT_RUNTIMES = [name for name, runtime in RUNTIMES.items() if runtime.has_strict_layer]


def runtime_title(name: str) -> str:
    """The title, or the name itself if a stored run has a runtime that this install lacks."""
    return RUNTIMES[name].title if name in RUNTIMES else name


def runtime_colour(name: str) -> str:
    """The colour, or a spare one if a stored run has a runtime that this install lacks."""
    return RUNTIMES[name].colour if name in RUNTIMES else UNKNOWN_COLOUR
