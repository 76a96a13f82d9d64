"""Find the FFTW that a stack can link, by trying."""

import json
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pgasbench.paths import cache_folder, fingerprint
from pgasbench.shell import Shell
from pgasbench.stacks import Stack

PREFIX_VARIABLES = ("FFTW_ROOT", "FFTW_HOME", "FFTW_DIR")
SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH")
INSTALLED_LIBRARIES = Path("/etc/ld.so.cache")
TRIAL_SECONDS = 120

SERIAL = "#include <fftw3.h>\nint main() { fftw_cleanup(); }\n"
WITH_MPI = "#include <fftw3-mpi.h>\nint main() { MPI_Init(0, 0); fftw_mpi_init(); }\n"

Options = tuple[list[str], list[str]]


def options_for(stack: Stack) -> Options:
    """The compiler flags and libraries that give a stack's binary its FFTs; none without FFTW."""
    shell = Shell(stack.environment, stack.unset)
    hints = [shell.variables.get(name) for name in (*PREFIX_VARIABLES, *SEARCH_VARIABLES)]
    installed = INSTALLED_LIBRARIES.exists() and INSTALLED_LIBRARIES.stat().st_mtime
    key = fingerprint(stack.wrapper, stack.version, stack.flags, stack.libraries, hints, installed)
    memory = cache_folder() / "fftw" / f"{key}.json"
    try:
        flags, libraries = json.loads(memory.read_text())
    except (OSError, ValueError):
        flags, libraries = _search(stack, shell)
        memory.parent.mkdir(parents=True, exist_ok=True)
        memory.write_text(json.dumps([flags, libraries]))
    return flags, libraries


def _search(stack: Stack, shell: Shell) -> Options:
    flags, where = [], []
    if named := next(filter(None, map(shell.variables.get, PREFIX_VARIABLES)), None):
        prefix = Path(named)
        prefix = prefix.parent if prefix.name in ("lib", "lib64") else prefix  # as Cray's FFTW_DIR
        flags = ["-I", str(prefix / "include")]
        for folder in (str(prefix / name) for name in ("lib", "lib64") if (prefix / name).is_dir()):
            where += ["-L", folder, "-Xlinker", "-rpath", "-Xlinker", folder]
    serial, parallel = [*where, "-lfftw3"], [*where, "-lfftw3_mpi", "-lfftw3"]
    if _link(stack, shell, SERIAL, [*flags, *serial]) is None:
        return [], []
    flags.append("-DPGASBENCH_FFTW")
    real_mpi = stack.runtime == "mpi" and not stack.simulated
    needed = _link(stack, shell, WITH_MPI, [*flags, *parallel]) if real_mpi else None
    # FFTW's library for another MPI links without complaint, but brings that MPI along.
    if needed is None or len(set(re.findall(r"\blibmpi(?:ch)?\.so[.\d]*(?= =>)", needed))) > 1:
        return flags, serial
    return [*flags, "-DPGASBENCH_FFTW_MPI"], parallel


def _link(stack: Stack, shell: Shell, source: str, options: Sequence[str]) -> str | None:
    """The shared libraries that a trial program needs, or None if it does not build."""
    with tempfile.TemporaryDirectory(prefix="pgasbench-") as scratch:
        Path(scratch, "trial.cpp").write_text(source)
        command = [stack.wrapper, *stack.flags, "trial.cpp", "-o", "trial", *stack.libraries]
        try:
            subprocess.run(
                [*command, *options],
                cwd=scratch,
                env=shell.variables,
                capture_output=True,
                timeout=TRIAL_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return None
        return shell.ask("ldd", Path(scratch, "trial"))
