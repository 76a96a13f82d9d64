"""`pgasbench calibrate`."""

import shlex
from pathlib import Path
from typing import Annotated

import tomli_w
from typer import Argument, Option

from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.reading import read_runs
from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.output import tell, warn_of
from pgasbench.models import calibration
from pgasbench.results.outputs import write_output
from pgasbench.results.platform import find_platform


@options.app.command()
def calibrate(
    run: Annotated[Path, Argument(help="A run of rate and latency on two nodes.")],
    out: Annotated[Path, Option(metavar="FILE", help="The platform file to write.")],
    stack: Annotated[str | None, Option(help="The MPI, where the run has several.")] = None,
    like: Annotated[
        str, Option(metavar="NAME|FILE", help="Copy the topology from this platform.")
    ] = "fat-tree",
) -> None:
    """Make a platform from a run on two nodes, to simulate hundreds."""
    runs = read_runs([run])
    warn_of(runs)
    platform = calibration.calibrate(gather(runs), find_platform(like, "--like"), stack)
    platform = platform.but(name=out.stem)
    if out.exists():
        raise Refused(f"{out} exists already. Remove it, or name another file with --out.")
    table = platform.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
    write_output(out, tomli_w.dumps(table), fix="Name another file with --out.")
    later = f"pgasbench run halo --platform {shlex.quote(str(out))} --nodes 2..64 --ppn 1"
    tell(str(platform), f"Look ahead with: {later}")
