"""The drop-in all-to-all on a stack: preloaded in our launches, or in a user's own program."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from pgasbench.results.outputs import write_output
from pgasbench.stacks.build import build_dropin
from pgasbench.stacks.compiling import compile_line
from pgasbench.stacks.harmless import looks_secret
from pgasbench.stacks.job import env_words
from pgasbench.stacks.launch_line import plain_command
from pgasbench.stacks.stack import Stack

PROGRAM = "./program"


def preloaded(stack: Stack) -> Stack:
    library, own = build_dropin(stack), stack.shell.variables
    environment = {
        # LD_PRELOAD splits at spaces, and the search path does not.
        "LD_LIBRARY_PATH": _joined(str(library.parent), own.get("LD_LIBRARY_PATH")),
        "LD_PRELOAD": _joined(library.name, own.get("LD_PRELOAD")),
        "PGASBENCH_ALLTOALL_REPORT": "1",  # so that the log shows how many calls it served
    }
    return stack.with_variables(environment)


def copy_dropin(stack: Stack, folder: Path) -> Path:
    built = build_dropin(stack)
    library = folder.absolute() / built.name
    write_output(library, built.read_bytes(), signature="PGASBENCH_ALLTOALL_CHUNK")
    return library


def preload_line(stack: Stack, library: Path) -> str:
    search = _joined(str(library.parent), stack.shown_environment.get("LD_LIBRARY_PATH"))
    inherited = '"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"'
    preload = f"env LD_LIBRARY_PATH={shlex.quote(search)}{inherited} LD_PRELOAD={library.name}"
    before, _, after = _typed(stack, plain_command(stack, 4, [PROGRAM])).rpartition(PROGRAM)
    return f"{before}{preload} {PROGRAM}{after}"


def link_line(stack: Stack, library: Path) -> str:
    where = ["-L", str(library.parent), "-Xlinker", "-rpath", "-Xlinker", str(library.parent)]
    arguments = ["program.o", "-o", "program", *where, "-lpgasbench-alltoall"]
    return _typed(stack, compile_line(stack, arguments))


def _joined(*parts: str | None) -> str:
    return ":".join(filter(None, parts))


def _typed(stack: Stack, command: Sequence[str]) -> str:
    """A command in the stack's environment, for the user's own shell."""
    program, *arguments = command
    if shutil.which(Path(program).name) == program:
        program = Path(program).name
    variables = stack.shown_environment.items()
    told = {name: "SECRET" if looks_secret(name, value) else value for name, value in variables}
    return shlex.join([*env_words(stack.unset, told), program, *arguments])
