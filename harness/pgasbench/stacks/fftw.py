"""Find the FFTW that a stack can link, by trying."""

import json
import re
import tempfile
from pathlib import Path

from pgasbench.base.files import replace_text
from pgasbench.base.paths import cache_folder, fingerprint
from pgasbench.stacks.compiling import DoesNotCompile, compile_in, install_key
from pgasbench.stacks.stack import Stack

PREFIX_VARIABLES = ("FFTW_ROOT", "FFTW_HOME", "FFTW_DIR")
SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH")
INSTALLED_LIBRARIES = Path("/etc/ld.so.cache")
HAS_MPI = "-DPGASBENCH_FFTW_MPI"

SERIAL = "#include <fftw3.h>\nint main() { fftw_cleanup(); }\n"
WITH_MPI = "#include <fftw3-mpi.h>\nint main() { MPI_Init(0, 0); fftw_mpi_init(); }\n"

Options = tuple[list[str], list[str]]


def added_to(stack: Stack) -> Stack:
    """The stack with the FFTW that it can link among its flags and libraries."""
    return _with(stack, *options_for(stack))


def search_key(stack: Stack) -> str:
    """It changes whenever a search might find another FFTW."""
    variables = stack.shell.variables
    hints = [variables.get(name) for name in (*PREFIX_VARIABLES, *SEARCH_VARIABLES)]
    installed = INSTALLED_LIBRARIES.exists() and INSTALLED_LIBRARIES.stat().st_mtime
    return fingerprint(install_key(stack), hints, installed)


def options_for(stack: Stack) -> Options:
    """The compiler flags and libraries that give a stack's binary its FFTs; none without FFTW."""
    memory = cache_folder() / "fftw" / f"{search_key(stack)}.json"
    try:
        flags, libraries = json.loads(memory.read_text())
    except (OSError, ValueError):
        flags, libraries = _search(stack)
        memory.parent.mkdir(parents=True, exist_ok=True)
        replace_text(memory, json.dumps([flags, libraries]))
    return flags, libraries


def _search(stack: Stack) -> Options:
    flags, where = [], []
    if named := next(filter(None, map(stack.shell.variables.get, PREFIX_VARIABLES)), None):
        prefix = Path(named)
        prefix = prefix.parent if prefix.name in ("lib", "lib64") else prefix  # as Cray's FFTW_DIR
        flags = ["-I", str(prefix / "include")]
        for folder in (str(prefix / name) for name in ("lib", "lib64") if (prefix / name).is_dir()):
            where += ["-L", folder, "-Xlinker", "-rpath", "-Xlinker", folder]
    serial, parallel = [*where, "-lfftw3"], [*where, "-lfftw3_mpi", "-lfftw3"]
    if _link(_with(stack, flags, serial), SERIAL) is None:
        return [], []
    flags.append("-DPGASBENCH_FFTW")
    real_mpi = stack.runtime == "mpi" and not stack.simulated
    needed = _link(_with(stack, flags, parallel), WITH_MPI) if real_mpi else None
    # FFTW's library for another MPI links without complaint, but brings that MPI along.
    if needed is None or len(set(re.findall(r"\blibmpi(?:ch)?\.so[.\d]*(?= =>)", needed))) > 1:
        return flags, serial
    return [*flags, HAS_MPI], parallel


def _with(stack: Stack, flags: list[str], libraries: list[str]) -> Stack:
    more = {"flags": (*stack.flags, *flags), "libraries": (*stack.libraries, *libraries)}
    return stack.but(**more)


def _link(stack: Stack, source: str) -> str | None:
    """The shared libraries that a trial program needs, or None if it does not build."""
    with tempfile.TemporaryDirectory(prefix="pgasbench-") as scratch:
        Path(scratch, "trial.cpp").write_text(source)
        try:
            compile_in(Path(scratch), stack, ["trial.cpp", "-o", "trial"])
        except DoesNotCompile:
            return None
        return stack.shell.ask("ldd", Path(scratch, "trial"))
