"""Find the stacks that the environment offers, by asking every compiler wrapper what it is."""

import itertools
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from pgasbench import embedded
from pgasbench.process import output_of
from pgasbench.stacks import OSHMEM_ENVIRONMENT, UNOPTIMISED, Stack

CONDUITS = ("smp", "udp", "ibv", "ofi", "ucx", "aries")
HYDRA_NAMES = ("mpiexec.hydra", "mpiexec.mpich")
OPEN_MPI_NAMES = ("mpiexec.openmpi", "mpirun", "mpiexec")


def discover() -> list[Stack]:
    """Every stack on PATH or in UPCXX_INSTALL. Of two with one name, the later gets a number."""
    stacks: dict[str, Stack] = {}
    seen = set()
    for folder in _folders():
        for name, identify in _WRAPPERS.items():
            wrapper = folder / name
            # Open MPI's wrappers are links to one program, which goes by the name it is called by.
            if shutil.which(wrapper) and (key := (wrapper.resolve(), identify)) not in seen:
                seen.add(key)
                for stack in identify(wrapper):
                    stack = with_free_name(stack, stacks)
                    stacks[stack.name] = stack
    return list(stacks.values())


def with_free_name(stack: Stack, taken: Collection[str]) -> Stack:
    names = itertools.chain([stack.name], (f"{stack.name}-{n}" for n in itertools.count(2)))
    return stack.model_copy(update={"name": next(name for name in names if name not in taken)})


def _folders() -> list[Path]:
    folders = [Path(folder).absolute() for folder in os.get_exec_path() if folder]
    if prefix := os.environ.get("UPCXX_INSTALL"):
        folders.insert(0, Path(prefix, "bin").absolute())
    return folders


def _beside(wrapper: Path, names: Sequence[str]) -> str | None:
    """A program of the wrapper's own install; one from elsewhere may belong to another library."""
    for folder, name in itertools.product((wrapper.resolve().parent, wrapper.parent), names):
        if shutil.which(folder / name):
            return str(folder / name)
    return None


def _version(text: str) -> str:
    found = re.search(r"\d+\.\d+[\w.]*", text)
    return found[0] if found else ""


def _open_mpi_version(wrapper: Path) -> str | None:
    found = re.search(r"Open (?:MPI|SHMEM) (\S+)", output_of([wrapper, "--showme:version"]))
    return found[1] if found else None


def _open_mpi(wrapper: Path, version: str) -> Stack:
    return Stack(
        name="openmpi",
        runtime="mpi",
        implementation="Open MPI",
        version=version,
        transport="shared memory",
        wrapper=str(wrapper),
        launcher_kind="openmpi",
        launcher=_beside(wrapper, OPEN_MPI_NAMES) or "mpirun",
    )


def _mpi(wrapper: Path) -> Iterator[Stack]:
    if version := _open_mpi_version(wrapper):
        yield _open_mpi(wrapper, version)
        return
    # Every other MPI with an mpicxx descends from MPICH and comes with Hydra.
    banner = output_of([wrapper, "-v"]).partition("\n")[0]
    reporter = _beside(wrapper, ["mpichversion"])
    build = output_of([reporter]) if reporter else ""
    device = re.search(r"Device:\s*(.*)", build)
    compiler = re.search(r"MPICH CC:.*", build)
    unoptimised = compiler is not None and not re.search(r"\s-O([1-3s]|fast|\s|$)", compiler[0])
    yield Stack(
        name="mpich" if "MPICH" in banner else "mpi",
        runtime="mpi",
        implementation="MPICH" if "MPICH" in banner else "",
        version=_version(banner),
        transport=device[1].strip() if device else "",
        wrapper=str(wrapper),
        launcher_kind="hydra",
        launcher=_beside(wrapper, (*HYDRA_NAMES, "mpiexec")) or "mpiexec",
        marks=(UNOPTIMISED,) if unoptimised else (),
    )


def _shmem(wrapper: Path) -> Iterator[Stack]:
    if version := _open_mpi_version(wrapper):
        yield _open_mpi(wrapper, version).model_copy(
            update={
                "name": "oshmem",
                "runtime": "shmem",
                "implementation": "Open MPI OSHMEM",
                "transport": "ucx",
                "environment": OSHMEM_ENVIRONMENT,
            }
        )
        return
    libraries = output_of([wrapper, "-showlibs"])
    is_sos = "-lsma" in libraries
    transports = {"-lfabric": "libfabric", "-lucp": "ucx", "-lportals": "portals"}
    # Sandia OpenSHMEM has no launcher of its own: its oshrun takes the first that it finds.
    hydra = _beside(wrapper, HYDRA_NAMES) or next(filter(None, map(shutil.which, HYDRA_NAMES)), "")
    yield Stack(
        name="sos" if is_sos else "shmem",
        runtime="shmem",
        implementation="Sandia OpenSHMEM" if is_sos else "",
        transport=", ".join(name for flag, name in transports.items() if flag in libraries),
        wrapper=str(wrapper),
        launcher_kind="hydra",
        launcher=hydra or embedded.DEFAULTS["mpich"].stack().launcher,
        shared_memory=False,
    )


def _upcxx(wrapper: Path) -> Iterator[Stack]:
    # Asked for a conduit that does not exist, upcxx-meta lists those that do.
    meta = _beside(wrapper, ["upcxx-meta"]) or "upcxx-meta"
    offered = re.findall(r"\w+", output_of([meta, "CXX"], {"UPCXX_NETWORK": "none"}))
    version = _version(output_of([wrapper, "--version"]))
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
            launcher=_beside(wrapper, ["upcxx-run"]) or "upcxx-run",
            shared_memory=not networked,
        )


_WRAPPERS: dict[str, Callable[[Path], Iterator[Stack]]] = {
    "mpicxx.mpich": _mpi,
    "mpicxx.openmpi": _mpi,
    "mpicxx": _mpi,
    "oshc++": _shmem,
    "upcxx": _upcxx,
}
