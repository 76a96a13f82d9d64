"""MPICH. Every MPI that no other file claims descends from it, as MVAPICH does."""

import re
from pathlib import Path

from pgasbench.base.shell import Shell
from pgasbench.results.records import Mark
from pgasbench.stacks.conda import TRANSPORTS, Default
from pgasbench.stacks.runtimes import (
    PROGRESS_THREAD,
    Library,
    beside,
    sites_launcher,
    version_in,
    with_a_compiler,
)
from pgasbench.stacks.stack import Stack

# conda-forge's MPICH 5.0 is built without optimisation, and would flatter every ratio.
CONDA_MPICH = Default(
    name="mpich",
    runtime="mpi",
    implementation="MPICH",
    pins=("mpich ==4.3.2 h*_105", "fftw ==3.3.10 mpi_mpich_*", *TRANSPORTS),
    transport="ch4",
    libraries="-lmpi",
    launcher_kind="hydra",
    launcher="mpiexec.hydra",
)


def _slow_build_marks(build: str) -> tuple[Mark, ...]:
    """From the output of mpichversion."""
    marks = []
    compiler_line = re.search(r"\bCC:.*", build)
    if compiler_line and not re.search(r"\s-O([1-3s]|fast|\s|$)", compiler_line[0]):
        marks.append(Mark.UNOPTIMISED)
    # "dbg" and "debug" only add symbols; the other values add checks to every call.
    if re.search(r"--enable-g=\S*(all|most|mem|log|mutex|handle)", build):
        marks.append(Mark.DEBUG)
    return tuple(marks)


class Mpich(Library):
    runtime, common_wrapper, pmi = "mpi", "mpicxx", "pmi2"
    wrappers: tuple[str, ...] = ("mpicxx.mpich",)
    names, title = ("mpich",), "MPICH"
    missing = (
        "No mpicxx of MPICH is on PATH. Load its module, or have conda-forge's installed: "
        "pgasbench doctor --stack mpich"
    )
    default: Default | None = CONDA_MPICH
    tuning: tuple[str, ...] = ("MPICH_", "MPIR_CVAR_", "MPIR_PARAM_", "HYDRA_")
    settings_files: tuple[str, ...] = ("mpich.conf", "mpiexec.hydra.conf", "~/.mpiexec.hydra.conf")
    build_variables = ("MPICH_CXX",)
    progress_fix = f"MPIR_CVAR_ASYNC_PROGRESS=1 {PROGRESS_THREAD}"
    progress_setting = ("MPIR_CVAR_ASYNC_PROGRESS", "1")

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack] | None:
        banner = shell.ask(wrapper, "-v").partition("\n")[0]
        reporter = beside(wrapper, ["mpichversion"])
        build = shell.ask(reporter) if reporter else ""
        # The wrapper of MVAPICH 4 calls itself MPICH's.
        fork = re.search(r"(MVAPICH[\w-]*) [Vv]ersion:?\s+(\S+)", f"{build}\n{banner}")
        plain = ("MPICH" if "MPICH" in banner else "", version_in(banner))
        library, version = fork.groups() if fork else plain
        found = re.search(r"Device:\s*(.*)", build)
        device = found[1].strip() if found else ""
        sockets = device in ("ch3:nemesis", "ch3:nemesis:tcp", "ch3:sock")
        stack = self.stack(
            wrapper,
            "hydra",
            name=library.lower() or "mpi",
            implementation=library,
            version=version,
            transport=device,
            compiler_variable="MPICH_CXX",
            marks=_slow_build_marks(build),
            tcp_only=f"it was built with the device {device}" if sockets else "",
        )
        return [with_a_compiler(stack.but(**sites_launcher(shell)), shell)]


class Mvapich(Mpich):
    implementation, names, title, standard = "MVAPICH", ("mvapich",), "", False
    wrappers, common_wrapper, missing, default = (), "", Library.missing, None
    tuning = (*Mpich.tuning, "MV2_", "MVP_")
    settings_files = (*Mpich.settings_files, "mvapich*.conf", "~/.mvapich*.conf")
    unbinding = ("MV2_ENABLE_AFFINITY", "MVP_ENABLE_AFFINITY")

    def stacks(self, wrapper: Path, shell: Shell) -> None:
        """One question to the wrapper tells MPICH and MVAPICH apart, so it is asked only once."""
