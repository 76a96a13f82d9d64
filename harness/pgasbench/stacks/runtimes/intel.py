"""Intel MPI. Its wrappers say nothing without their compiler, and never the whole version."""

import platform
import re
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.shell import Shell
from pgasbench.stacks.launchers.hydra import Hydra
from pgasbench.stacks.runtimes import PROGRESS_THREAD, Library, beside, loading_from
from pgasbench.stacks.stack import Stack

SLURMS_FOLDERS = ("lib64", "lib", "lib64/slurm", f"lib/{platform.machine()}-linux-gnu")


class IntelMpi(Library):
    runtime, implementation, order, pmi = "mpi", "Intel MPI", 3, "pmi2"
    names, standard = ("intel-mpi",), False
    tuning, build_variables = ("I_MPI_",), ("I_MPI_ROOT", "I_MPI_CXX")
    settings_files = ("mpiexec.conf", "~/.mpiexec.conf")
    unbinding = ("I_MPI_PIN",)
    slow_choices = (("I_MPI_OFI_PROVIDER", "tcp|sockets"),)
    progress_fix = f"I_MPI_ASYNC_PROGRESS=1 {PROGRESS_THREAD}"
    progress_setting = ("I_MPI_ASYNC_PROGRESS", "1")

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack] | None:
        launcher = beside(wrapper, Hydra.programs)
        banner = shell.ask(launcher, "--version") if launcher else ""
        if not (found := re.search(r"Intel\(R\) MPI Library.*? (\d.*?) Build", banner)):
            return None
        environment = {}
        if "I_MPI_ROOT" not in shell.variables:  # `pip install` runs no set-up script
            root = wrapper.resolve().parents[1]
            environment = {"I_MPI_ROOT": str(root)}
            if (root / "lib/libfabric.so.1").exists() and "FI_PROVIDER_PATH" not in shell.variables:
                environment["FI_PROVIDER_PATH"] = str(root / "lib")
                environment |= loading_from(str(root / "lib"), shell)
        known = {"version": found[1], "transport": "libfabric", "compiler_variable": "I_MPI_CXX"}
        return [self.stack(wrapper, "hydra", environment=environment, **known)]

    def adjusted(self, stack: Stack) -> Stack:
        """Under srun, the ranks find each other only through Slurm's own PMI library."""
        if stack.launcher_kind != "srun" or "I_MPI_PMI_LIBRARY" in stack.shell.variables:
            return stack
        prefix = Path(stack.launcher).resolve().parent.parent
        for folder in SLURMS_FOLDERS:
            if library := min(Path(prefix, folder).glob("libpmi2.so*"), default=None):
                return stack.with_variables({"I_MPI_PMI_LIBRARY": str(library)})
        raise Refused(
            "Under srun, Intel MPI needs Slurm's libpmi2.so, and none is beside srun. Name it in "
            "I_MPI_PMI_LIBRARY, or leave out `launcher` for Intel's mpiexec."
        )
