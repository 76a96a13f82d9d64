"""`pgasbench init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from pgasbench.base.errors import Refused
from pgasbench.base.shell import Shell
from pgasbench.cli.output import say
from pgasbench.doctor.starter import starting_file
from pgasbench.stacks.config import FILE_NAME
from pgasbench.stacks.discovery import scan


def init(
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path(FILE_NAME),
) -> None:
    """Write a commented stack file from the stacks and modules that this shell offers."""
    stacks = scan()
    loaded = Shell().modules.items()
    modules = [shlex.quote(f"{name}/{version}" if version else name) for name, version in loaded]
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(starting_file(stacks, modules))
    except FileExistsError:
        raise Refused(f"{out} exists and is kept. Name another file with --out.") from None
    except OSError as error:
        raise Refused(f"Cannot write {out}: {error.strerror}. Name another with --out.") from error
    option = "" if out == Path(FILE_NAME) else f" --config {shlex.quote(str(out))}"
    names = ", ".join(stack.name for stack in stacks) or "no stack yet"
    say(f"Wrote {out}, with {names}. Edit it, then check it with: pgasbench doctor{option}")


COMMANDS = {"init": init}
