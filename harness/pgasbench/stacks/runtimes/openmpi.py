"""Open MPI and its OSHMEM, and what `ompi_info` tells of an install."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pgasbench.base.shell import Shell
from pgasbench.results.records import Mark
from pgasbench.stacks.conda import TRANSPORTS, Default
from pgasbench.stacks.launchers.openmpi import Mpirun
from pgasbench.stacks.runtimes import Library, beside, with_a_compiler
from pgasbench.stacks.stack import Stack

QUESTION = ("--parsable", "--config", "--param", "all", "all", "--level", "9")

# With its memory patcher, Open MPI 4.1's OSHMEM crashes in shmem_finalize.
OSHMEM_ENVIRONMENT = {"OMPI_MCA_memory": "^patcher"}
# Only a network card needs libfabric, and Open MPI 5 sleeps for a second as it gives it up.
QUICK_START = {"OMPI_MCA_btl": "^ofi", "OMPI_MCA_mtl": "^ofi"}
# UCX's newer protocols make a system call for each get within a node. The older ones copy.
GETS_BY_COPY = {"UCX_PROTO_ENABLE": "n"}
# Under `ulimit -s unlimited`, as in most jobs, Linux puts the libraries below a relocatable
# program. OSHMEM then takes their data for the program's own, and crashes in shmem_init.
FIXED_ADDRESS = "-no-pie"
# The components that can drive InfiniBand or Slingshot, by framework.
FAST_COMPONENTS = {
    "pml": ("ucx",),
    "mtl": ("ofi",),
    "btl": ("openib", "uct", "ofi"),
}


@dataclass(frozen=True)
class OmpiInfo:
    """The parsable output of `ompi_info`; empty where that program is missing."""

    text: str

    @property
    def debug(self) -> bool:
        return bool(re.search(r"^option:(mem_)?debug:(yes|true)$", self.text, re.MULTILINE))

    def selection(self, framework: str) -> str:
        """The components that the site and the user allow ("a,b") or exclude ("^a,b")."""
        found = re.search(rf"^mca:{framework}:base:param:{framework}:value:(.*)", self.text, re.M)
        return found[1].strip('" ') if found else ""

    def allows(self, framework: str, component: str) -> bool:
        selection = self.selection(framework)
        listed = component in selection.removeprefix("^").split(",")
        return not selection or listed != selection.startswith("^")

    def offers(self, framework: str, component: str) -> bool:
        built = f"\nmca:{framework}:{component}:" in f"\n{self.text}"
        return built and self.allows(framework, component)

    @property
    def tcp_only(self) -> bool:
        # A matching transport needs the pml "cm", and a byte transport the pml "ob1".
        carriers = {"pml": "ucx", "mtl": "cm", "btl": "ob1"}
        return self.offers("btl", "tcp") and not any(
            self.offers(framework, component) and self.allows("pml", carriers[framework])
            for framework, components in FAST_COMPONENTS.items()
            for component in components
        )

    @property
    def transport(self) -> str:
        """Empty where Open MPI chooses among several networks as it starts."""
        if self.selection("pml") == "ucx":
            return "ucx"
        return "shared memory, tcp" if self.tcp_only else ""

    def start_up_settings(self) -> dict[str, str]:
        """Leave out PSM where it has no device. Each of its libraries sleeps 0.1 s as it loads."""
        selection = self.selection("mtl") or "^"
        idle = [name for name in ("psm", "psm2") if self.offers("mtl", name)]
        has_device = any(Path("/dev").glob("ipath*")) or any(Path("/dev").glob("hfi1*"))
        if has_device or not idle or not selection.startswith("^"):
            return {}
        return {"OMPI_MCA_mtl": "^" + ",".join(filter(None, [selection[1:], *idle]))}

    def window_settings(self) -> dict[str, str]:
        """Undo an exclusion of osc pt2pt, such as Debian's.

        Before version 5, only that component makes windows across hosts without RDMA. It has the
        lowest priority, so that allowing it changes nothing where another one serves.
        """
        selection = self.selection("osc")
        if not selection.startswith("^") or self.allows("osc", "pt2pt"):
            return {}
        rest = [name for name in selection[1:].split(",") if name != "pt2pt"]
        return {"OMPI_MCA_osc": f"^{','.join(rest)}" if rest else ""}


class OpenMpi(Library):
    runtime, implementation, pmi = "mpi", "Open MPI", "pmix"
    wrappers: tuple[str, ...] = ("mpicxx.openmpi",)
    names = ("openmpi",)
    missing = "No mpicxx of Open MPI is on PATH. Load its module, or install libopenmpi-dev."
    tuning, build_variables = ("OMPI_MCA_", "PRTE_MCA_", "PMIX_MCA_"), ("OMPI_CXX",)
    settings_files = (
        *("*-mca-params*.conf", "openmpi*/*-mca-params*.conf", "prte.conf"),
        *(f"~/.{folder}/mca-params.conf" for folder in ("openmpi", "pmix", "prte")),
    )
    progress_fix = "OMPI_MCA_osc=sm,ucx on an RDMA network"
    progress_setting: tuple[str, str] | None = ("OMPI_MCA_osc", "sm,ucx")

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack] | None:
        found = re.search(r"Open (?:MPI|SHMEM) (\S+)", shell.ask(wrapper, "--showme:version"))
        if not found:
            return None
        reporter = beside(wrapper, ["ompi_info"])
        info = OmpiInfo(shell.ask(reporter, *QUESTION) if reporter else "")
        stack = self.stack(
            wrapper,
            "openmpi",
            version=found[1],
            compiler_variable=self.build_variables[0],
            launcher=beside(wrapper, Mpirun.programs) or "mpirun",
            local_environment=info.start_up_settings(),
            marks=(Mark.DEBUG,) if info.debug else (),
            **self.network(info, found[1], shell),
        )
        return [with_a_compiler(stack, shell)]

    def network(self, info: OmpiInfo, version: str, shell: Shell) -> dict[str, Any]:
        keeps_osc = "OMPI_MCA_osc" in shell.variables or not version.startswith("4.")
        no_fast_network = "ompi_info allows neither UCX, libfabric nor verbs"
        return {
            "transport": info.transport,
            "environment": {} if keeps_osc else info.window_settings(),
            "tcp_only": no_fast_network if info.tcp_only else "",
        }

    def sockets(self, stack: Stack, network: str) -> tuple[str, str] | None:
        if not stack.tcp_only or "hfi1" in network:  # it has its own way to Omni-Path
            return None
        return stack.tcp_only, "Use a build with UCX or libfabric; with UCX, set OMPI_MCA_pml=ucx."

    def one_sided_fix(self, stack: Stack) -> str:
        if stack.runtime == "mpi" and stack.version.startswith("4."):
            return "Without RDMA, Open MPI 4 needs OMPI_MCA_osc=sm,pt2pt across hosts."
        return super().one_sided_fix(stack)


class Oshmem(OpenMpi):
    runtime, implementation, wrappers = "shmem", "Open MPI OSHMEM", ()
    names = ("oshmem",)
    missing = (
        "No oshc++ of Open MPI is on PATH. Load its module, or have conda-forge's installed: "
        "pgasbench doctor --stack oshmem"
    )
    default = Default(
        name="oshmem",
        runtime=runtime,
        implementation=implementation,
        pins=("openmpi ==5.0.10 h*_1", "fftw ==3.3.10 mpi_openmpi_*", *TRANSPORTS),
        transport="ucx",
        libraries=f"-loshmem -lmpi {FIXED_ADDRESS}",
        launcher_kind="openmpi",
        launcher="mpirun",
        environment=OSHMEM_ENVIRONMENT | GETS_BY_COPY,
        local_environment=QUICK_START,
    )
    build_variables = ("OSHMEM_CXX",)
    progress_fix, progress_setting = Library.progress_fix, None
    shares_files = False

    def network(self, info: OmpiInfo, version: str, shell: Shell) -> dict[str, Any]:
        return {
            "transport": "ucx",
            "environment": OSHMEM_ENVIRONMENT,
            "libraries": (FIXED_ADDRESS,),
        }
