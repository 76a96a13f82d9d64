"""Sandia OpenSHMEM, and any OpenSHMEM that no other file claims."""

from pathlib import Path

from pgasbench.base.shell import Shell
from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers.hydra import HYDRA_NAMES
from pgasbench.stacks.runtimes import Capability, Library, beside, sites_launcher
from pgasbench.stacks.runtimes.mpich import CONDA_MPICH
from pgasbench.stacks.stack import Stack

# A header may declare put-with-signal where the library has a stub that hangs or aborts.
PUT_SIGNAL = Capability(
    name="put-with-signal",
    variable="PGASBENCH_PUT_SIGNAL",
    case="halo/push:local=4x4x4x4",
    diagnosis_kind="put-signal",
    substitute="put, fence and flag stand in",
    fix="To measure it, use Sandia OpenSHMEM 1.5. Open MPI, up to 5.0.11 at least, never "
    "raises the signal of a non-blocking put over UCX.",
)


class Sandia(Library):
    runtime, common_wrapper, pmi = "shmem", "oshc++", "pmi2"
    heap_variables = ("SHMEM_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE")
    capabilities = (PUT_SIGNAL,)
    names, title = ("sos",), "Sandia OpenSHMEM"
    missing = (
        "No oshc++ of Sandia OpenSHMEM is on PATH. Install it as "
        "https://github.com/Sandia-OpenSHMEM/SOS describes, then add its bin folder to PATH."
    )
    tuning, build_variables = ("SHMEM_", "SMA_"), ("SHMEM_CXX",)
    rival_variables = ("SMA_SYMMETRIC_SIZE",)
    slow_choices = (("SHMEM_OFI_PROVIDER", "tcp|sockets|udp|net|ofi_rxm"),)
    progress_fix = "a provider with atomics in hardware (FI_PROVIDER)"

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack]:
        libraries = shell.ask(wrapper, "-showlibs")
        transports = {"-lfabric": "libfabric", "-lucp": "ucx", "-lportals": "portals"}
        # Sandia OpenSHMEM has no launcher of its own: its oshrun takes the first that it finds.
        hydra = beside(wrapper, HYDRA_NAMES) or shell.which(*HYDRA_NAMES)
        stack = self.stack(
            wrapper,
            "hydra",
            transport=", ".join(name for flag, name in transports.items() if flag in libraries),
            launcher=hydra or CONDA_MPICH.stack().launcher,
            shared_memory=False,
        ).but(**sites_launcher(shell))
        if "-lsma" in libraries:
            return [stack.but(compiler_variable="SHMEM_CXX")]
        return [stack.but(name="shmem", implementation="")]

    def settings(self, stack: Stack, job: Job) -> dict[str, str]:
        calm = {"SHMEM_PROGRESS_INTERVAL": "0"} if job.binding == "none" else {}
        return super().settings(stack, job) | calm
