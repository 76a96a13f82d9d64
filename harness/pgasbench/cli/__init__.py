"""The command line. It parses and prints; each command is a module with one function."""

import signal
import sys

import typer

from pgasbench.cli import bench, doctor, listing, plan, report, run
from pgasbench.cli.output import complain
from pgasbench.errors import Refused

app = typer.Typer(
    help="Compare UPC++, OpenSHMEM and MPI on the communication patterns of real applications.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(doctor.doctor)
app.command("list")(listing.listing)
app.command()(plan.plan)
app.command()(run.run)
app.command()(report.report)
app.command()(bench.bench)


def main() -> None:
    # Unwind as for Ctrl-C, so that a running launch is ended with all its ranks.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="pgasbench")
    except Refused as refusal:
        complain(str(refusal))
        sys.exit(2)
