"""A stack is a description: how to compile for one installed runtime, and how to start it."""

import re
from typing import Literal

from pydantic import Field

from pgasbench.base.shell import Shell
from pgasbench.results.records import SIMULATED, Record, StackInfo

LauncherKind = Literal["hydra", "openmpi", "srun", "upcxx-run", "pals", "smpirun", "template"]

UNOPTIMISED = "unoptimised library"
DEBUG = "debug library"
SLOW_KERNELS = "unoptimised kernels"
UNPROBED = "built, not probed"
PUT_SIGNAL = "put-with-signal"
SIMGRID = "simgrid"
INTEL_MPI = "intel-mpi"
NEEDS_REAL_STACK = "This command needs a real stack. Only `run`, `plan` and `figure` simulate."


class Stack(Record):
    name: str
    runtime: str
    implementation: str
    version: str = ""
    transport: str = ""
    wrapper: str
    """The path of the compiler wrapper."""
    compiler_variable: str = ""
    """The variable that names the compiler behind the wrapper, if there is one."""
    flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    environment: dict[str, str] = Field(default_factory=dict)
    """Added for this stack's compiler and launcher alone. Only `shown_environment` may be told."""
    hidden: tuple[str, ...] = ()
    """The names in `environment` whose values may be secrets."""
    recipe: str = ""
    """A fingerprint of the stack file's set-up lines and variables."""
    launcher_kind: LauncherKind
    launcher: str
    """The path of the launcher."""
    launcher_arguments: tuple[str, ...] = ()
    launcher_template: tuple[str, ...] = ()
    """For the kind "template": a command whose words may hold {ranks}, {program} and the like."""
    unset: tuple[str, ...] = ()
    """Inherited variables that this stack's set-up lines removed."""
    shared_memory: bool = True
    """Whether ranks of one node talk through memory rather than through the network stack."""
    marks: tuple[str, ...] = ()
    needs_allocation: bool | None = None
    """Whether it can be launched only inside a job; None leaves that to its launcher's kind."""
    tcp_only: str = ""
    """Why its library can drive no network faster than TCP, where that is known."""
    fault: str = ""
    """Why the stack file's entry cannot be used."""

    @property
    def simulated(self) -> bool:
        return SIMULATED in self.marks

    @property
    def shell(self) -> Shell:
        return Shell(self.environment, self.unset)

    @property
    def shown_environment(self) -> dict[str, str]:
        """The stack's variables that may be printed and stored."""
        return {name: text for name, text in self.environment.items() if name not in self.hidden}

    @property
    def own_pmi(self) -> str:
        """The value of `srun --mpi` that the library speaks; empty for the site's default."""
        if self.runtime == "upcxx" or self.implementation.startswith("Cray"):
            return ""
        return "pmix" if self.implementation.startswith("Open MPI") else "pmi2"

    @property
    def srun_pmi(self) -> str:
        """The value of `srun --mpi` that the stack asks for, if any."""
        given = re.findall(r"--mpi[= ](\S+)", " ".join(self.launcher_arguments))
        return str(given[-1]) if given else self.environment.get("SLURM_MPI_TYPE", "")

    def info(self, reason: str = "") -> StackInfo:
        """What a run or `doctor` tells of the stack. A reason says why it cannot be used."""
        return StackInfo(
            name=self.name,
            runtime=self.runtime,
            implementation=self.implementation,
            version=self.version,
            transport=self.transport,
            usable=not reason,
            reason=reason,
            flags=(*self.flags, *self.libraries),
            environment=self.shown_environment,
            marks=self.marks,
        )


def _absent(name: str, runtime: str, implementation: str, reason: str) -> StackInfo:
    return StackInfo(
        name=name, runtime=runtime, implementation=implementation, usable=False, reason=reason
    )


_NO_UPCXX = (
    "No upcxx with this conduit is on PATH. Install UPC++ as https://upcxx.lbl.gov describes, "
    "then add its bin folder to PATH or set UPCXX_INSTALL."
)

# The stacks that every report accounts for, each with the cure for its absence.
STANDARD = {
    info.name: info
    for info in (
        _absent(
            "mpich",
            "mpi",
            "MPICH",
            "No mpicxx of MPICH is on PATH. Load its module, or have conda-forge's installed: "
            "pgasbench doctor --stack mpich",
        ),
        _absent(
            "openmpi",
            "mpi",
            "Open MPI",
            "No mpicxx of Open MPI is on PATH. Load its module, or install libopenmpi-dev.",
        ),
        _absent(
            "oshmem",
            "shmem",
            "Open MPI OSHMEM",
            "No oshc++ of Open MPI is on PATH. Load its module, or have conda-forge's installed: "
            "pgasbench doctor --stack oshmem",
        ),
        _absent(
            "sos",
            "shmem",
            "Sandia OpenSHMEM",
            "No oshc++ of Sandia OpenSHMEM is on PATH. Install it as "
            "https://github.com/Sandia-OpenSHMEM/SOS describes, then add its bin folder to PATH.",
        ),
        _absent("upcxx-smp", "upcxx", "UPC++", _NO_UPCXX),
        _absent("upcxx-udp", "upcxx", "UPC++", _NO_UPCXX),
    )
}

# The stacks whose absence is explained only to those who name them.
ON_REQUEST = {
    name: _absent(
        name,
        "mpi",
        library,
        f"No mpicxx of {library} is on PATH. Load its module, or name a stack file with --config.",
    )
    for name, library in {"mvapich": "MVAPICH", INTEL_MPI: "Intel MPI"}.items()
}
KNOWN = STANDARD | ON_REQUEST

NO_SIMGRID = _absent(
    SIMGRID,
    "mpi",
    "SimGrid SMPI",
    "No smpicxx is on PATH. Install libsimgrid-dev, or SimGrid as https://simgrid.org describes.",
)

OSHMEM_ENVIRONMENT = {
    # With its memory patcher, Open MPI 4.1's OSHMEM crashes in shmem_finalize.
    "OMPI_MCA_memory": "^patcher",
}
