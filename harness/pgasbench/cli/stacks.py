"""The commands about stacks: `doctor`, `init` and `dropin`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from pgasbench.base.toml_input import validated
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import print_json, results, say, table, tell
from pgasbench.launch.checks import check_up
from pgasbench.launch.choice import Choice, choose, only_stack
from pgasbench.results.records import Diagnosis
from pgasbench.stacks.config import FILE_NAME, Site
from pgasbench.stacks.dropin import copy_dropin, link_line, preload_line
from pgasbench.stacks.stack import UNPROBED
from pgasbench.stacks.starter import write_starter
from pgasbench.study.request import Request
from pgasbench.study.study import Study

COLUMNS = ("runtime", "implementation", "version", "transport", "usable")
JSON_KEYS = {"name", *COLUMNS, "reason", "capabilities", "marks"}
StackName = Annotated[
    str | None, Option(help="The MPI that your program uses.", show_default="the only one")
]
Out = Annotated[Path, Option(metavar="DIR", help="Where to put the library.")]


@options.command(without={*options.STUDY_FLAGS} - {"stacks"})
def doctor(request: Request, site: Site, as_json: options.Json = False) -> None:
    """Build and test every stack, and report problems with their fixes."""
    names = validated(Study, request.options, "").stacks
    if path := site.file:
        say(f"Reading stacks from {path}")
    planner = load_planner(site)
    found = choose(planner, site, names, reprobe=True, simulators=True)
    diagnoses = check_up(found, planner)
    if as_json:
        print_json(
            {
                "stacks": [info.model_dump(include=JSON_KEYS) for info in found.infos],
                "diagnoses": [diagnosis.model_dump() for diagnosis in diagnoses],
            }
        )
    else:
        _print(found, diagnoses)


def _print(found: Choice, diagnoses: Sequence[Diagnosis]) -> None:
    waiting = {stack.name for stack in found.unprobed}
    overview = table("stack", *COLUMNS)
    for info in found.infos:
        state = "yes" if info.usable else "no"
        if info.name in waiting:
            state = UNPROBED
        verdict = ", ".join([state, *info.marks])
        overview.add_row(
            info.name, info.runtime, info.implementation, info.version, info.transport, verdict
        )
    results.print(overview)
    for usable in found.usable:
        stack = usable.stack
        if chosen := stack.shown_environment.get(stack.compiler_variable):
            results.print(f"{stack.name}: compiles with {stack.compiler_variable}={chosen}.")
    for info in found.infos:
        for capability in info.capabilities:
            tell(f"{info.name}: {capability} works.")
    for info in found.unusable:
        if info.name in waiting:
            tell(f"{info.name}: {info.reason}")
        else:
            tell(f"{info.name} is left out. {info.reason}")
    for diagnosis in diagnoses:
        if diagnosis not in found.diagnoses:  # those are part of a reason above
            subject = diagnosis.stack or "This host"
            tell(f"\n{subject}: {diagnosis.problem}", style="yellow")
            tell(f"  Fix: {diagnosis.cure}")


@options.app.command()
def init(
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path(FILE_NAME),
) -> None:
    """Write a commented stack file from the stacks and modules that this shell offers."""
    stacks = write_starter(out)
    option = "" if out == Path(FILE_NAME) else f" --config {shlex.quote(str(out))}"
    names = ", ".join(stack.name for stack in stacks) or "no stack yet"
    say(f"Wrote {out}, with {names}. Edit it, then check it with: pgasbench doctor{option}")


@options.command()
def dropin(site: Site, stack: StackName = None, out: Out = Path()) -> None:
    """Build the library that replaces MPI_Alltoall and MPI_Alltoallv in an unchanged program."""
    chosen = only_stack(load_planner(site), site, stack, "mpi")
    library = copy_dropin(chosen, out)
    first = "Run the stack's `setup` lines first.\n" if chosen.hidden else ""
    print(
        f"Built for {chosen.name}: {library}\n{first}\n"
        f"Preload it:  {preload_line(chosen, library)}\n"
        f"Or link it:  {link_line(chosen, library)}\n\n"
        "PGASBENCH_ALLTOALL_CHUNK=BYTES  sets the chunk (512)\n"
        "PGASBENCH_ALLTOALL_VERIFY=1     compares each result with the library's own\n"
        "PGASBENCH_ALLTOALL_REPORT=1     says at the end how many calls were served"
    )
