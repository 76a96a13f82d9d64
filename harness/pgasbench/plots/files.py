"""Save a picture, with the stamp by which it is known for ours."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from pgasbench.results.outputs import ANOTHER_FOLDER, STAMP, write_output


def save_picture(figure: Figure, path: Path, fix: str = ANOTHER_FOLDER) -> None:
    """The path's suffix names the format."""
    content = io.BytesIO()
    undated = {"Date": None} if path.suffix == ".svg" else {}
    figure.savefig(content, format=path.suffix[1:], metadata={"Creator": STAMP, **undated})
    write_output(path, content.getvalue(), fix=fix)
