"""`pgasbench import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pgasbench.cli import options
from pgasbench.cli.output import say, warn
from pgasbench.cli.report import report
from pgasbench.running.importing import import_lines
from pgasbench.running.loop import default_folder


def import_(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="What a binary printed with --json.")
    ],
    stack: Annotated[
        str | None, Option(help="A name for the stack.", show_default="LIBRARY-imported")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="A new run, or one to add to.")] = None,
) -> None:
    """Take in the output of a binary that was launched by hand, and report on it."""
    folder = out or default_folder()
    count = import_lines(files, folder, options.load_planner(), stack, warn)
    say(f"Samples added to {folder}: {count}")
    report([folder])


COMMANDS = {"import": import_}
