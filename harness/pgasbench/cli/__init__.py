"""The command line. It parses and prints; each command is a module that lists it in COMMANDS."""

import importlib
import pkgutil
import signal
import sys
from typing import Annotated

import typer

from pgasbench import __version__
from pgasbench.base.errors import Refused
from pgasbench.base.provenance import commit
from pgasbench.cli.output import complain

app = typer.Typer(
    help="Compare UPC++, OpenSHMEM and MPI on the communication patterns of real applications.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _found in pkgutil.iter_modules(__path__):
    _module = importlib.import_module(f"{__name__}.{_found.name}")
    for _name, _command in getattr(_module, "COMMANDS", {}).items():
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name)
        else:
            app.command(_name)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        known = commit()
        print(f"pgasbench {__version__}{f' (commit {known})' if known else ''}")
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
    try:
        app(prog_name="pgasbench")
    except Refused as refusal:
        complain(str(refusal))
        sys.exit(2)
