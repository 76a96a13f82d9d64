"""Cray's CC links whatever library has its module loaded. The site's scheduler launches."""

from pathlib import Path

from pgasbench.base.shell import Shell
from pgasbench.stacks.runtimes import PROGRESS_THREAD, Library, loading_from, sites_launcher
from pgasbench.stacks.stack import Stack


class CrayMpich(Library):
    runtime, implementation, order = "mpi", "Cray MPICH", 1
    wrappers, build_variables = ("CC",), ("PE_ENV",)
    modules: tuple[str, ...] = ("cray-mpich", "cray-mpich-ucx")
    shares_files = False  # XPMEM maps the other ranks' memory
    progress_fix = f"MPICH_ASYNC_PROGRESS=1 {PROGRESS_THREAD}"
    progress_setting: tuple[str, str] | None = ("MPICH_ASYNC_PROGRESS", "1")

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack] | None:
        prefix = shell.variables.get("CRAY_MPICH_DIR")  # which holds an mpicxx too
        in_prefix = wrapper.is_relative_to(prefix) if prefix else False
        if wrapper.name != self.usual_wrapper(shell) and not in_prefix:
            return None
        pals = "cray-pals" in shell.modules or not shell.which("srun")
        launcher = "mpiexec" if pals else "srun"
        return [
            self.stack(
                wrapper,
                "pals" if pals else "srun",
                name=module,
                version=shell.modules[module],
                transport="ucx" if module.endswith("ucx") else "libfabric",
                environment=self.environment(shell),
                launcher=shell.which(launcher) or launcher,
            ).but(**sites_launcher(shell))
            for module in self.modules
            if module in shell.modules
        ]

    def usual_wrapper(self, shell: Shell) -> str:
        return "CC" if "CRAYPE_VERSION" in shell.variables else ""

    def environment(self, shell: Shell) -> dict[str, str]:
        return {}


class CrayShmem(CrayMpich):
    runtime, implementation, modules = "shmem", "Cray OpenSHMEMX", ("cray-openshmemx",)
    progress_fix, progress_setting = Library.progress_fix, None

    def environment(self, shell: Shell) -> dict[str, str]:
        """Otherwise the binary loads the system's default version, whichever module is loaded."""
        prefix = shell.variables.get("CRAY_OPENSHMEMX_DIR")
        return loading_from(f"{prefix}/lib64", shell) if prefix else {}
