"""The arguments that several commands share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pgasbench.base.errors import Refused
from pgasbench.cli.output import messages, say
from pgasbench.launch.choice import for_its_stacks
from pgasbench.running.precision import budget_of
from pgasbench.stacks.stack import NEEDS_REAL_STACK
from pgasbench.study.cases import Case, Planner, plan_cases
from pgasbench.study.composition import compose, variants_folder
from pgasbench.study.rank_counts import fit_suites
from pgasbench.study.study import Study


def _use_config(path: Path | None) -> Path | None:
    if path is not None:
        os.environ["PGASBENCH_CONFIG"] = str(path.absolute())
    return path


What = Annotated[
    list[str] | None,
    Argument(help="Patterns, suites, study files or runs to repeat.", show_default="quick"),
]
Stacks = Annotated[list[str] | None, Option("--stack", help="Only this stack; may be repeated.")]
Variants = Annotated[
    list[str] | None, Option("--variant", help="Only this variant; may be repeated.")
]
Ranks = Annotated[str | None, Option(help="Rank counts: 4, 2,4 or 2..64.", show_default="2")]
Nodes = Annotated[
    str | None, Option(help="Node counts: 2, 1,2 or 1..64.", show_default="all hosts")
]
Ppn = Annotated[
    str | None, Option(help="Ranks per node: 24 or 1,6,24.", show_default="the hosts' slots")
]
Hosts = Annotated[
    str | None,
    Option(help="Hosts, such as node01,node02, with ranges in brackets, or a file of them."),
]
Bind = Annotated[str | None, Option(help="core or none.", show_default="core, if the ranks fit")]
Config = Annotated[
    Path | None, Option(metavar="FILE", help="The file that names stacks.", callback=_use_config)
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=V[,V...]", help="A parameter's values, such as size=8..1MiB."),
]
Launches = Annotated[int | None, Option(help="Launches of each case.", show_default="6")]
Precision = Annotated[
    str | None, Option(metavar="5%", help="Launch again the cases whose interval is wider.")
]
Budget = Annotated[
    str | None,
    Option(metavar="TIME", help="When --precision gives up: 90s, 1h30m.", show_default="10m"),
]
VariantsFrom = Annotated[
    str | None, Option(metavar="DIR", help="Add your own variants, such as DIR/mpi/halo/mine.cpp.")
]
CheckOnly = Annotated[bool, Option("--check-only", help="Check the results and time nothing.")]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="Time limit of one case.", show_default="120")
]
Seed = Annotated[int | None, Option(help="Decides data, delays and order.", show_default="1")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The folder to write.")]
Platform = Annotated[
    str | None,
    Option(metavar="NAME|FILE", help="Simulate this machine with SimGrid; `list` names some."),
]
Memory = Annotated[
    str | None, Option(metavar="SIZE", help="The most that a simulation takes.", show_default="8GB")
]
Simulate = Annotated[bool, Option("--simulate", help="A figure on a simulated machine.")]
Offline = Annotated[bool, Option("--offline", help="Never install a runtime from conda-forge.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def load_planner() -> Planner:
    with messages.status("Compiling the shared kernel code, if it changed"):
        return Planner.load()


def read_request(
    what: Sequence[str] | None, assignments: Sequence[str] | None, **options: object
) -> tuple[Planner, Study, list[Case]]:
    """The study that the arguments describe, and its cases. Options are named as a study's keys.

    Only a command that passes `platform`, even as None, can simulate.
    """
    given = {
        key: value for key, value in options.items() if value is not None and value is not False
    }
    planner = load_planner()
    if folder := variants_folder(what or (), given, planner.patterns):
        with messages.status("Compiling the catalog with your variants"):
            planner = planner.with_variants(folder)
    if planner.overlay:
        given["variants_from"] = str(planner.overlay.files)  # a queued job sees no later edit
    study = compose(what or (), given, assignments or (), planner.patterns)
    if study.platform and "platform" not in options:
        raise Refused(NEEDS_REAL_STACK)
    budget_of(study)
    study, notes = fit_suites(study, planner)
    cases = for_its_stacks(study, plan_cases(study, planner))
    if not cases:
        raise Refused("These stacks have none of these variants; see `pgasbench list`.")
    for note in notes:
        say(note)
    return planner, study, cases
