"""Ask a compiler wrapper what it is, and describe the stacks that it offers."""

import itertools
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pgasbench.base.shell import Shell
from pgasbench.results.records import SIMULATED
from pgasbench.stacks import conda as embedded
from pgasbench.stacks.build import compiler
from pgasbench.stacks.runtimes.openmpi import Report
from pgasbench.stacks.stack import (
    DEBUG,
    INTEL_MPI,
    OSHMEM_ENVIRONMENT,
    SIMGRID,
    UNOPTIMISED,
    LauncherKind,
    Stack,
)

CONDUITS = ("smp", "udp", "ibv", "ofi", "ucx", "aries")
HYDRA_NAMES = ("mpiexec.hydra", "mpiexec.mpich")
OPEN_MPI_NAMES = ("mpiexec.openmpi", "mpirun", "mpiexec")
SMPI_WRAPPER = "smpicxx"
CRAY_MODULES = {
    "cray-mpich": ("mpi", "Cray MPICH"),
    "cray-mpich-ucx": ("mpi", "Cray MPICH"),
    "cray-openshmemx": ("shmem", "Cray OpenSHMEMX"),
}


def beside(wrapper: Path, names: Sequence[str]) -> str | None:
    """A program of the wrapper's own install; one from elsewhere may belong to another library."""
    for folder, name in itertools.product((wrapper.resolve().parent, wrapper.parent), names):
        if shutil.which(folder / name):
            return str(folder / name)
    return None


def mpi(wrapper: Path, shell: Shell) -> Iterator[Stack]:
    if wrapper.name == SMPI_WRAPPER:
        yield _simgrid(wrapper, shell)
    elif is_cray(wrapper, shell):
        yield from (stack for stack in cray(wrapper, shell) if stack.runtime == "mpi")
    elif version := _open_mpi_version(wrapper, shell):
        yield _with_a_compiler(_open_mpi(wrapper, version, shell), shell)
    else:
        launcher = beside(wrapper, (*HYDRA_NAMES, "mpiexec"))
        # Intel's wrappers say nothing without their compiler, and never the whole version.
        banner = shell.ask(launcher, "--version") if launcher else ""
        if intel := re.search(r"Intel\(R\) MPI Library.*? (\d.*?) Build", banner):
            yield _intel(wrapper, str(launcher), intel[1], shell)
        else:
            yield _with_a_compiler(_mpich(wrapper, launcher or "mpiexec", shell), shell)


def shmem(wrapper: Path, shell: Shell) -> Iterator[Stack]:
    if is_cray(wrapper, shell):
        yield from (stack for stack in cray(wrapper, shell) if stack.runtime == "shmem")
    elif version := _open_mpi_version(wrapper, shell):
        oshmem = _open_mpi(wrapper, version, shell).model_copy(
            update={
                "name": "oshmem",
                "runtime": "shmem",
                "implementation": "Open MPI OSHMEM",
                "transport": "ucx",
                "compiler_variable": "OSHMEM_CXX",
                "environment": OSHMEM_ENVIRONMENT,
                "tcp_only": "",
            }
        )
        yield _with_a_compiler(oshmem, shell)
    else:
        yield _sandia(wrapper, shell)


def upcxx(wrapper: Path, shell: Shell) -> Iterator[Stack]:
    # Asked for a conduit that does not exist, upcxx-meta lists those that do.
    meta = beside(wrapper, ["upcxx-meta"]) or "upcxx-meta"
    offered = re.findall(r"\w+", shell.with_variables({"UPCXX_NETWORK": "none"}).ask(meta, "CXX"))
    version = _version(shell.ask(wrapper, "--version"))
    for conduit in [name for name in CONDUITS if name in offered] or ["smp"]:
        networked = conduit == "udp"
        yield Stack(
            name=f"upcxx-{conduit}",
            runtime="upcxx",
            implementation="UPC++",
            version=version,
            transport=conduit,
            wrapper=str(wrapper),
            flags=(f"-network={conduit}", "-codemode=opt", "-threadmode=seq"),
            environment={"GASNET_SUPERNODE_MAXSIZE": "1"} if networked else {},
            launcher_kind="upcxx-run",
            launcher=beside(wrapper, ["upcxx-run"]) or "upcxx-run",
            shared_memory=not networked,
        )


def is_cray(wrapper: Path, shell: Shell) -> bool:
    """Whether this is Cray's CC, or the mpicxx that cray-mpich brings."""
    if wrapper.name == "CC":
        return "CRAYPE_VERSION" in shell.variables
    prefix = shell.variables.get("CRAY_MPICH_DIR")
    return bool(prefix and wrapper.is_relative_to(prefix))


def cray(wrapper: Path, shell: Shell) -> Iterator[Stack]:
    """CC links whatever library has its module loaded. The site's scheduler launches."""
    if not is_cray(wrapper, shell):
        return
    pals = "cray-pals" in shell.modules or not shell.which("srun")
    launcher = "mpiexec" if pals else "srun"
    for module in sorted(CRAY_MODULES.keys() & shell.modules.keys()):
        runtime, implementation = CRAY_MODULES[module]
        environment = {}
        if runtime == "shmem" and (prefix := shell.variables.get("CRAY_OPENSHMEMX_DIR")):
            # Otherwise the binary loads the system's default version, whichever module is loaded.
            environment = _loading_from(f"{prefix}/lib64", shell)
        yield Stack(
            name=module,
            runtime=runtime,
            implementation=implementation,
            version=shell.modules[module],
            transport="ucx" if module.endswith("ucx") else "libfabric",
            wrapper=str(wrapper),
            environment=environment,
            launcher_kind="pals" if pals else "srun",
            launcher=shell.which(launcher) or launcher,
        )


def launcher_kind(launcher: str, shell: Shell) -> LauncherKind | None:
    """Whose options a launcher takes, if that can be told."""
    name = Path(launcher).name
    if name == "srun":
        return "srun"
    if name == "upcxx-run":
        return "upcxx-run"
    if name == "smpirun":
        return "smpirun"
    if "pals" in Path(launcher).resolve().parts:
        return "pals"
    banner = shell.ask(launcher, "--version")
    if re.search(r"HYDRA|Intel\(R\) MPI", banner):
        return "hydra"
    return "openmpi" if re.search(r"Open ?(MPI|RTE)|open-mpi", banner) else None


def _version(text: str) -> str:
    found = re.search(r"\d+\.\d+[\w.]*", text)
    return found[0] if found else ""


def _loading_from(folder: str, shell: Shell) -> dict[str, str]:
    folders = [folder, *shell.variables.get("LD_LIBRARY_PATH", "").split(":")]
    return {"LD_LIBRARY_PATH": ":".join(dict.fromkeys(filter(None, folders)))}


def _with_a_compiler(stack: Stack, shell: Shell) -> Stack:
    """conda's wrappers call a compiler that their package does not bring. Ours stands in."""
    if stack.compiler_variable in shell.variables:
        return stack
    own = re.match(r"\S*-conda[-_]\S+", shell.ask(stack.wrapper, "-show"))
    if not own or shell.which(own[0]):
        return stack
    environment = stack.environment | {stack.compiler_variable: shlex.join(compiler())}
    return stack.model_copy(update={"environment": environment})


def _open_mpi_version(wrapper: Path, shell: Shell) -> str | None:
    found = re.search(r"Open (?:MPI|SHMEM) (\S+)", shell.ask(wrapper, "--showme:version"))
    return found[1] if found else None


def _open_mpi(wrapper: Path, version: str, shell: Shell) -> Stack:
    report = Report.of(beside(wrapper, ["ompi_info"]), shell)
    chosen = "OMPI_MCA_osc" in shell.variables
    return Stack(
        name="openmpi",
        runtime="mpi",
        implementation="Open MPI",
        version=version,
        transport=report.transport,
        wrapper=str(wrapper),
        compiler_variable="OMPI_CXX",
        environment=report.window_settings() if version.startswith("4.") and not chosen else {},
        launcher_kind="openmpi",
        launcher=beside(wrapper, OPEN_MPI_NAMES) or "mpirun",
        marks=(DEBUG,) if report.debug else (),
        tcp_only="ompi_info allows neither UCX, libfabric nor verbs" if report.tcp_only else "",
    )


def _intel(wrapper: Path, launcher: str, version: str, shell: Shell) -> Stack:
    environment = {}
    if "I_MPI_ROOT" not in shell.variables:  # as after `pip install`, which runs no set-up script
        root = wrapper.resolve().parents[1]
        environment = {"I_MPI_ROOT": str(root)}
        if (root / "lib/libfabric.so.1").exists() and "FI_PROVIDER_PATH" not in shell.variables:
            environment["FI_PROVIDER_PATH"] = str(root / "lib")
            environment |= _loading_from(str(root / "lib"), shell)
    return Stack(
        name=INTEL_MPI,
        runtime="mpi",
        implementation="Intel MPI",
        version=version,
        transport="libfabric",
        wrapper=str(wrapper),
        compiler_variable="I_MPI_CXX",
        environment=environment,
        launcher_kind="hydra",
        launcher=launcher,
    )


def _mpich(wrapper: Path, launcher: str, shell: Shell) -> Stack:
    """Every other MPI with an mpicxx descends from MPICH and comes with Hydra."""
    banner = shell.ask(wrapper, "-v").partition("\n")[0]
    reporter = beside(wrapper, ["mpichversion"])
    build = shell.ask(reporter) if reporter else ""
    # The wrapper of MVAPICH 4 calls itself MPICH's.
    fork = re.search(r"(MVAPICH[\w-]*) [Vv]ersion:?\s+(\S+)", f"{build}\n{banner}")
    library, version = fork.groups() if fork else ("MPICH" * ("MPICH" in banner), _version(banner))
    found = re.search(r"Device:\s*(.*)", build)
    device = found[1].strip() if found else ""
    built_with = re.search(r"\bCC:.*", build)
    marks = {
        UNOPTIMISED: built_with and not re.search(r"\s-O([1-3s]|fast|\s|$)", built_with[0]),
        # "dbg" and "debug" only add symbols; the other values add checks to every call.
        DEBUG: re.search(r"--enable-g=\S*(all|most|mem|log|mutex|handle)", build),
    }
    sockets = device in ("ch3:nemesis", "ch3:nemesis:tcp", "ch3:sock")
    return Stack(
        name=library.lower() or "mpi",
        runtime="mpi",
        implementation=library,
        version=version,
        transport=device,
        wrapper=str(wrapper),
        compiler_variable="MPICH_CXX",
        launcher_kind="hydra",
        launcher=launcher,
        marks=tuple(mark for mark, applies in marks.items() if applies),
        tcp_only=f"it was built with the device {device}" if sockets else "",
    )


def _simgrid(wrapper: Path, shell: Shell) -> Stack:
    return Stack(
        name=SIMGRID,
        runtime="mpi",
        implementation="SimGrid SMPI",
        version=_version(shell.ask(wrapper, "--version")),
        wrapper=str(wrapper),
        launcher_kind="smpirun",
        launcher=beside(wrapper, ["smpirun"]) or "smpirun",
        marks=(SIMULATED,),
    )


def _sandia(wrapper: Path, shell: Shell) -> Stack:
    libraries = shell.ask(wrapper, "-showlibs")
    is_sos = "-lsma" in libraries
    transports = {"-lfabric": "libfabric", "-lucp": "ucx", "-lportals": "portals"}
    # Sandia OpenSHMEM has no launcher of its own: its oshrun takes the first that it finds.
    hydra = beside(wrapper, HYDRA_NAMES) or shell.which(*HYDRA_NAMES)
    return Stack(
        name="sos" if is_sos else "shmem",
        runtime="shmem",
        implementation="Sandia OpenSHMEM" if is_sos else "",
        transport=", ".join(name for flag, name in transports.items() if flag in libraries),
        wrapper=str(wrapper),
        compiler_variable="SHMEM_CXX" if is_sos else "",
        launcher_kind="hydra",
        launcher=hydra or embedded.DEFAULTS["mpich"].stack().launcher,
        shared_memory=False,
    )
