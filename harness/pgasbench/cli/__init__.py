"""The command line. It parses and prints. Each module adds its commands to `app`."""

import importlib
import pkgutil
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from pgasbench import __version__
from pgasbench.base.errors import Refused, refusing
from pgasbench.base.files import RESTRICTIONS, restriction
from pgasbench.base.provenance import commit
from pgasbench.cli.options import app
from pgasbench.cli.output import complain, open_streams

for _found in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_found.name}")


def _print_version(asked: bool) -> None:
    if asked:
        suffix = f" (commit {known})" if (known := commit()) else ""
        print(f"pgasbench {__version__}{suffix}")
        raise typer.Exit


@app.callback()
def _own_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Typer takes the options that stand before any command from this signature."""


def main() -> None:
    # Unwind as for Ctrl-C, so that a running launch is ended with all its ranks.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # nohup has it ignored
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    open_streams()
    try:
        with refusing("use the current folder", "Change to another."):
            Path.cwd()
        app(prog_name="pgasbench")
    except Refused as refusal:
        complain(str(refusal))
        sys.exit(2)
    except OSError as error:
        if error.errno not in RESTRICTIONS:
            raise
        complain(restriction(error))
        sys.exit(2)
