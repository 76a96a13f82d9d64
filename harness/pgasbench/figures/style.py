"""What an author chooses of a picture: its width, style and labels, and whether it is bare."""

import io
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from pgasbench.base import units
from pgasbench.base.errors import Refused, unknown
from pgasbench.base.toml_input import read_user_text
from pgasbench.plots.style import RC

WIDTH = 9.0
WIDTHS = (2, 30)
"""In inches."""
FIGURE_RC = {"lines.linewidth": 1.2, "lines.markersize": 4.5, "legend.fontsize": "small"}
# Journals refuse matplotlib's default Type 3 fonts, and ask for the width that they name.
FORCED_RC = {"pdf.fonttype": 42, "savefig.bbox": "standard"}


@dataclass(frozen=True)
class FigureStyle:
    bare: bool = False
    width: float = WIDTH
    rc: Mapping[Any, Any] = field(default_factory=dict)
    """The settings of the matplotlib style that --style names."""
    labels: Mapping[str, str] = field(default_factory=dict)
    drawn_labels: dict[str, None] = field(default_factory=dict)
    """Every label that was drawn with it so far."""

    def label(self, text: str) -> str:
        self.drawn_labels[text] = None
        return self.labels.get(text, text)

    def styled(self) -> AbstractContextManager[None]:
        sharp = {"savefig.dpi": 300} if self.bare else {}
        coloured = (axis for axis in "xy" if f"{axis}tick.color" in self.rc)
        ticks = {f"{axis}tick.labelcolor": "inherit" for axis in coloured}
        return matplotlib.style.context([RC, FIGURE_RC, sharp, ticks, dict(self.rc), FORCED_RC])

    def unused_labels(self) -> list[str]:
        """Return a warning for each --label that matched nothing. Call it after drawing."""
        known = "; ".join(filter(None, self.drawn_labels))
        unused = (old for old in self.labels if old not in self.drawn_labels)
        return [f"No label reads {old!r}. These were drawn: {known}." for old in unused]


def style_from_options(
    bare: bool, width: str | None, name: str | None, labels: Sequence[str]
) -> FigureStyle:
    """Check the values of --bare, --width, --style and --label."""
    style = FigureStyle(bare, _inches(width), _matplotlib_style(name), dict(map(_renaming, labels)))
    if name:  # one that needs LaTeX would fail after the run
        try:
            with style.styled():
                trial = Figure()
                trial.suptitle("trial")
                trial.savefig(io.BytesIO(), format="pdf")
        except RuntimeError as error:
            cause = str(error).splitlines()[0]
            raise Refused(f"--style {name} cannot draw here: {cause}. Change it.") from error
    return style


def _inches(width: str | None) -> float:
    try:
        inches = WIDTH if width is None else units.inches(width)
    except ValueError as error:
        raise Refused(f"--width: {error}.") from error
    if not WIDTHS[0] <= inches <= WIDTHS[1]:
        raise Refused(f"--width {width} is {inches:.3g}in. Give {WIDTHS[0]} to {WIDTHS[1]}in.")
    return inches


def _matplotlib_style(name: str | None) -> Mapping[Any, Any]:
    if name is None:
        return {}
    if name in matplotlib.style.library:
        return matplotlib.style.library[name]
    if not Path(name).is_file():
        raise unknown("matplotlib style or file", name, matplotlib.style.available)
    return _read_style(Path(name))


def _read_style(path: Path) -> Mapping[Any, Any]:
    with tempfile.TemporaryDirectory() as folder:  # matplotlib reads files, and only plain UTF-8
        plain = Path(folder, path.name)
        plain.write_text(read_user_text(path, "style"), encoding="utf-8")
        try:
            return matplotlib.rc_params_from_file(plain, True, use_default_template=False)
        except ValueError as error:
            raise Refused(f"{path} is no matplotlib style: {error}") from error


def _renaming(assignment: str) -> tuple[str, str]:
    """Split `OLD = NEW` at the first " = ", or else at the last "=": a label may contain one."""
    if " = " in assignment:
        old, _, new = assignment.partition(" = ")
    else:
        old, _, new = assignment.rpartition("=")
    if not old.strip():
        raise Refused(f"--label {assignment} renames nothing. Write 'OLD = NEW'.")
    return old.strip(), new.strip()
