"""`pgasbench dropin`."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.output import say
from pgasbench.launch.choice import one_stack
from pgasbench.stacks.build import build_dropin
from pgasbench.stacks.compiling import compile_line
from pgasbench.stacks.launch_line import env_words, plain_command
from pgasbench.stacks.stack import Stack

PROGRAM = "./program"

StackName = Annotated[
    str | None, Option(help="The MPI that your program uses.", show_default="the only one")
]
Out = Annotated[Path, Option(metavar="DIR", help="Where to put the library.")]


def dropin(
    stack: StackName = None,
    out: Out = Path(),
    offline: options.Offline = False,
    config: options.Config = None,
) -> None:
    """Build the library that replaces MPI_Alltoall and MPI_Alltoallv in an unchanged program."""
    chosen = one_stack(options.load_planner(), stack, "mpi", offline=offline, say=say)
    built = build_dropin(chosen)
    library = out.absolute() / built.name
    try:
        out.mkdir(parents=True, exist_ok=True)
        library.unlink(missing_ok=True)  # a program may have the old one mapped
        shutil.copy(built, library)
    except OSError as error:
        raise Refused(f"Cannot write {library}: {error.strerror}. Name another --out.") from error

    folder = str(library.parent)
    # LD_PRELOAD splits at spaces, and the search path does not.
    search = ":".join(filter(None, [folder, chosen.shown_environment.get("LD_LIBRARY_PATH")]))
    inherited = '"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"'
    preload = f"env LD_LIBRARY_PATH={shlex.quote(search)}{inherited} LD_PRELOAD={library.name}"
    before, _, after = _typed(chosen, plain_command(chosen, 4, [PROGRAM])).rpartition(PROGRAM)
    where = ["-L", folder, "-Xlinker", "-rpath", "-Xlinker", folder]
    link = compile_line(chosen, ["program.o", "-o", "program", *where, "-lpgasbench-alltoall"])
    first = "Run the stack's `setup` lines first.\n" * bool(chosen.hidden)
    print(
        f"Built for {chosen.name}: {library}\n{first}\n"
        f"Preload it:  {before}{preload} {PROGRAM}{after}\n"
        f"Or link it:  {_typed(chosen, link)}\n\n"
        "PGASBENCH_ALLTOALL_CHUNK=BYTES  sets the chunk (512)\n"
        "PGASBENCH_ALLTOALL_VERIFY=1     compares each result with the library's own\n"
        "PGASBENCH_ALLTOALL_REPORT=1     says at the end how many calls were served"
    )


def _typed(stack: Stack, command: Sequence[str]) -> str:
    """A command in the stack's environment, for the user's own shell."""
    program, *arguments = command
    if shutil.which(Path(program).name) == program:
        program = Path(program).name
    return shlex.join([*env_words(stack.unset, stack.shown_environment), program, *arguments])


COMMANDS = {"dropin": dropin}
