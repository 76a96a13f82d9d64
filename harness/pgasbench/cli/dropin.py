"""`pgasbench dropin`."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

from typer import Option

from pgasbench.build import build_dropin
from pgasbench.cli import options
from pgasbench.cli.output import say
from pgasbench.errors import Refused
from pgasbench.survey import one_stack

Stack = Annotated[
    str | None, Option(help="The MPI that your program uses.", show_default="the only one")
]
Out = Annotated[Path, Option(metavar="DIR", help="Where to put the library.")]


def dropin(
    stack: Stack = None,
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
    preload = f'LD_LIBRARY_PATH={shlex.quote(folder)}:"$LD_LIBRARY_PATH" LD_PRELOAD={library.name}'
    link = shlex.join(
        ["-L", folder, "-Xlinker", "-rpath", "-Xlinker", folder, "-lpgasbench-alltoall"]
    )
    print(
        f"Built for {chosen.name}: {library}\n\n"
        f"Preload it:  {Path(chosen.launcher).name} -n 4 env {preload} ./program\n"
        f"Or link it:  {Path(chosen.wrapper).name} program.o -o program {link}\n\n"
        "PGASBENCH_ALLTOALL_CHUNK=BYTES  sets the chunk (512)\n"
        "PGASBENCH_ALLTOALL_VERIFY=1     compares each result with the library's own\n"
        "PGASBENCH_ALLTOALL_REPORT=1     says at the end how many calls were served"
    )


COMMANDS = {"dropin": dropin}
