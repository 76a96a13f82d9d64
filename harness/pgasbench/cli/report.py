"""`pgasbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.output import results
from pgasbench.results.store import INFO_FILE


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Run folders.")],
    out: options.Out = None,
) -> None:
    """Write summary.csv, the plots and report.html again from the samples of runs."""
    # pandas and matplotlib take seconds to load, which no other command should pay.
    from pgasbench.report.report import write_report
    from pgasbench.report.terminal import print_result

    if out and (out / INFO_FILE).exists() and out.resolve() not in map(Path.resolve, folders):
        raise Refused(f"{out} holds another run. Name another folder with --out.")
    written = write_report(folders, out)
    print_result(written, results)
    if written.failed:
        raise Exit(1)


COMMANDS = {"report": report}
