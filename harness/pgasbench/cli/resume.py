"""`pgasbench resume`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from pgasbench.cli import options
from pgasbench.cli.progress import StudyProgress
from pgasbench.cli.report import report
from pgasbench.running.studies import resume_study


def resume(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run to finish.")],
    hosts: options.Hosts = None,
    budget: options.Budget = None,
    config: options.Config = None,
) -> None:
    """Finish a run that was stopped, without repeating a finished sample."""
    resume_study(folder, options.load_planner(), StudyProgress(), hosts=hosts, budget=budget)
    report([folder])


COMMANDS = {"resume": resume}
