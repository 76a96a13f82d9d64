"""The program, and the options that its commands share. A study's are declared with its keys."""

import functools
import os
import shlex
from collections.abc import Callable, Collection
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from pgasbench.base.errors import Refused
from pgasbench.cli.output import messages, say
from pgasbench.figures.studies import FIGURE_FLAGS, find_figures
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.stack import compiler
from pgasbench.study.cases import Planner
from pgasbench.study.request import Request
from pgasbench.study.study import FLAGS, Flag

What = Annotated[
    list[str] | None,
    Argument(help="Patterns, suites, figures, study files or runs.", show_default="quick"),
]
Out = Annotated[Path | None, Option(metavar="DIR", help="The output folder.")]
Junit = Annotated[
    Path | None, Option("--junit", metavar="FILE", help="Write the verdicts as JUnit XML too.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
CASE_KEYS = {"pattern", "variant", "stack", "ranks", "nodes", "parameters"}
"""What names a case in JSON."""

STUDY_FLAGS = FLAGS | FIGURE_FLAGS
SITE_FLAGS = {
    "offline": Flag("Never install a runtime from conda-forge.", kind=bool),
    "config": Flag("The stack file.", kind=Path, metavar="FILE"),
}
ONE_VALUE = {
    "ranks": "The number of ranks.",
    "nodes": "The number of nodes.",
    "ppn": "Ranks per node.",
    "variants": "The variant.",
    "stacks": "The stack.",
    "set": "One value of a parameter, such as size=8; may be repeated.",
}
"""The help of an option where it takes no list."""
# What a command may have no use for.
SIMULATION = {"platform", "memory", "simulate"}
TIMING = {"launches", "seconds", "precision", "budget", "check_only"}
REPORTING = {"env", "baseline", "share", "label"}

app = Typer(
    help="Compare UPC++, OpenSHMEM and MPI on the communication patterns of real applications.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Command = Callable[..., None]


def command(
    without: Collection[str] = (), single: Collection[str] = (), group: Typer = app, **defaults: str
) -> Callable[[Command], Command]:
    """Add a command. Its `request` gathers a study's options, and `site` --config and --offline.

    For the help, `single` names the keys of which it takes one value, and `defaults` its own.
    """

    def option(key: str, flag: Flag) -> Parameter:
        shown = defaults.get(key, flag.default) or False
        name = f"--{flag.name or key.replace('_', '-')}"
        text = ONE_VALUE[key] if key in single else flag.help
        told = Option(name, help=text, metavar=flag.metavar, show_default=shown)
        annotation = Annotated[flag.kind | None, told]  # type: ignore[name-defined]
        return Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

    def decorate(function: Command) -> Command:
        own = signature(function).parameters
        flags = (STUDY_FLAGS if "request" in own else {}) | SITE_FLAGS

        @functools.wraps(function)
        def call(**values: Any) -> None:
            values["site"] = Site(values.pop("config"), bool(values.pop("offline", None)), say)
            given = {key: values.pop(key) for key in flags if key in values}
            if "request" in own:
                chosen = {key: value for key, value in given.items() if value not in (None, [])}
                values["request"] = Request((), chosen, find_figures)
            function(**values)

        parameters = [
            parameter for parameter in own.values() if parameter.name not in ("request", "site")
        ]
        parameters += [option(key, flag) for key, flag in flags.items() if key not in without]
        call.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        group.command()(call)
        return function

    return decorate


def load_planner(site: Site | None = None) -> Planner:
    """Where the system's compiler cannot build it, a stack's stands in for this whole command."""
    with messages.status("Compiling the shared kernel code, if it changed"):
        try:
            return Planner.load()
        except Refused:
            others = (compiler(stack) for stack in discover(site or Site()))
            other = next(
                (command_line for command_line in others if command_line != compiler()), None
            )
            if not other or "CXX" in os.environ:
                raise
            os.environ["CXX"] = shlex.join(other)
            return Planner.load()
