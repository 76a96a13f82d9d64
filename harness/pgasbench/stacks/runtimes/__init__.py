"""The libraries behind the runtimes. A file in this folder that derives from Library adds one."""

import itertools
import re
import shlex
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pgasbench.base.plugins import load_plugins
from pgasbench.base.shell import Shell
from pgasbench.schedulers import scheduler_here
from pgasbench.stacks.conda import Default
from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers import LAUNCHERS
from pgasbench.stacks.stack import Stack, compiler

PROGRESS_THREAD = "(a thread for each rank, which needs a spare core)"


class Library:
    runtime: str
    """The folder of the kernels that it compiles."""
    implementation = ""
    """How its stacks' `implementation` begins. Empty for the one library of each runtime that takes
    whatever no other claims."""
    order = 2
    """Libraries are asked about a wrapper from the lowest up, so that quick tests come first."""
    wrappers: tuple[str, ...] = ()
    """The names of compiler wrappers that only it uses."""
    common_wrapper = ""
    """The name that any library of the runtime may use, given by the one that takes the rest."""
    prefix_variable = ""
    """May name an install that is not on PATH."""
    modules: tuple[str, ...] = ()
    """The environment modules, if it is they and not the wrapper that make a stack."""
    transport_rule = ""
    """What to tell a stack file without `transport`, if an install offers a stack for each."""

    names: tuple[str, ...] = ()
    """The stacks that may be asked for where it is not installed."""
    standard = True
    """Whether every report accounts for them. Otherwise only those who name them are told."""
    title = ""
    """In place of an empty `implementation`."""
    missing = "No mpicxx of {} is on PATH. Load its module, or name a stack file with --config."
    default: Default | None = None
    """For a machine that has no library of this runtime."""
    simulates = False

    tuning: tuple[str, ...] = ()
    """The prefixes of its variables, which a run records and passes to other hosts."""
    settings_files: tuple[str, ...] = ()
    """Patterns for the files that tune it, below `~` or below a folder etc."""
    build_variables: tuple[str, ...] = ()
    """These change what its wrapper compiles or links, while the wrapper's path stays the same."""
    rival_variables: tuple[str, ...] = ()
    """Inherited values of these would override or contradict the heap that a job asks for."""
    pmi = ""
    """The value of `srun --mpi` that it speaks; empty for the site's default."""
    transfers_from_heap = False
    """Whether the local ends of transfers over a network lie in the shared heap too."""
    shares_files = True
    """Whether the memory that ranks of one node share lies in /dev/shm."""
    unbinding: tuple[str, ...] = ()
    """The variables that, set to 0, keep the library from binding its ranks."""
    cyclic_obstacle = ""
    """Why its ranks cannot be dealt to the nodes in turn."""

    slow_choices: tuple[tuple[str, str], ...] = ()
    """Each variable that chooses its transports, with the values that drive no fast network."""
    progress_fix = "asynchronous progress, or an RDMA transport"
    """What lets a one-sided call finish while its target computes."""

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack] | None:
        """The stacks that a compiler wrapper offers; None if it is another library's."""
        raise NotImplementedError

    def stack(self, wrapper: Path, launcher_kind: str, **fields: Any) -> Stack:
        """For `stacks`: by default under its first name, with the launcher beside the wrapper."""
        programs = LAUNCHERS[launcher_kind].programs
        launcher = beside(wrapper, programs) or programs[-1]
        usual = {"wrapper": str(wrapper), "launcher_kind": launcher_kind, "launcher": launcher}
        return self.absent("".join(self.names[:1])).but(fault="", **usual | fields)

    def absent(self, name: str) -> Stack:
        title = self.title or self.implementation
        fault = self.missing.format(title)
        return Stack(name=name, runtime=self.runtime, implementation=title, fault=fault)

    def usual_wrapper(self, shell: Shell) -> str:
        """For a stack file that names none."""
        return self.common_wrapper

    def adjusted(self, stack: Stack) -> Stack:
        """A stack after its file has changed its environment."""
        return stack

    def settings(self, stack: Stack, job: Job) -> dict[str, str]:
        """The variables that give a job its heap and binding, and calm oversubscribed ranks."""
        names = ("SHMEM_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE") * (self.runtime == "shmem")
        calm = {"FI_SOCKETS_PE_WAITTIME": "0"} if job.binding == "none" else {}
        unbound = {} if job.binding == "core" else dict.fromkeys(self.unbinding, "0")
        return dict.fromkeys(names, f"{job.heap_mib}M") | calm | unbound

    def spans_nodes(self, stack: Stack) -> bool:
        return True

    def sockets(self, stack: Stack, network: str) -> tuple[str, str] | None:
        """Why its build cannot use a fast network, and the fix."""
        return (stack.tcp_only, "Use a build with UCX or libfabric.") if stack.tcp_only else None

    def one_sided_fix(self, stack: Stack) -> str:
        """For a fetch-add that fails."""
        return "Run latency with --variant fetch-add on this stack, and read its log."


def beside(wrapper: Path, names: Sequence[str]) -> str | None:
    """A program of the wrapper's own install; one from elsewhere may belong to another library."""
    for folder, name in itertools.product((wrapper.resolve().parent, wrapper.parent), names):
        if shutil.which(folder / name):
            return str(folder / name)
    return None


def version_in(text: str) -> str:
    found = re.search(r"\d+\.\d+[\w.]*", text)
    return found[0] if found else ""


def loading_from(folder: str, shell: Shell) -> dict[str, str]:
    folders = [folder, *shell.variables.get("LD_LIBRARY_PATH", "").split(":")]
    return {"LD_LIBRARY_PATH": ":".join(dict.fromkeys(filter(None, folders)))}


def sites_launcher(shell: Shell) -> dict[str, str]:
    """A stack's keys for Flux or PALS where they start the machine's jobs; otherwise none."""
    if (here := scheduler_here()) and here.name == "Flux":
        return {"launcher_kind": "flux", "launcher": shell.which("flux") or "flux"}
    mpiexec = shell.which("mpiexec")
    # A login node may have the module and lack its program.
    if LAUNCHERS["pals"].is_at(Path(mpiexec)) if mpiexec else "cray-pals" in shell.modules:
        return {"launcher_kind": "pals", "launcher": mpiexec or "mpiexec"}
    return {}


def with_a_compiler(stack: Stack, shell: Shell) -> Stack:
    """conda's wrappers call a compiler that their package does not bring. Ours stands in."""
    if stack.compiler_variable in shell.variables:
        return stack
    own = re.match(r"\S*-conda[-_]\S+", shell.ask(stack.wrapper, "-show"))
    if not own or shell.which(own[0]):
        return stack
    return stack.with_variables({stack.compiler_variable: shlex.join(compiler())})


# The files import what stands above.
LIBRARIES = load_plugins(__name__, Library)
LIBRARIES.sort(key=lambda each: (each.runtime, not each.implementation, each.order))
RUNTIMES = tuple(dict.fromkeys(each.runtime for each in LIBRARIES))
_NAMED = sorted(((e.runtime, name), e) for e in LIBRARIES for name in e.names)
KNOWN = {name: each.absent(name) for (_, name), each in _NAMED}
STANDARD = {name: KNOWN[name] for (_, name), each in _NAMED if each.standard}
SIMULATORS = {name: KNOWN[name] for (_, name), each in _NAMED if each.simulates}
DEFAULTS = [each.default for each in LIBRARIES if each.default]
_BENEATH: tuple[str, ...] = (
    "UCX_",
    "FI_",
    "PSM_",
    "PSM2_",
    "PSM3_",
    "UCC_",
    "HCOLL_",
    "SHARP_",
    "XPMEM_",
)
_BENEATH += ("UCM_", "IBV_", "RDMAV_", "MLX5_", "HWLOC_", "GLIBC_TUNABLES", "MALLOC_", "HUGETLB_")
_OURS = ("PGASBENCH_ATOMICS", "PGASBENCH_HUGE_PAGES", "PGASBENCH_VECTORS")
TUNING_PREFIXES = (*_BENEATH, *_OURS, *(prefix for each in LIBRARIES for prefix in each.tuning))
BUILD_VARIABLES = {"LOADEDMODULES", "CPATH", "LIBRARY_PATH"}
BUILD_VARIABLES |= {name for each in LIBRARIES for name in each.build_variables}
RIVAL_HEAP_VARIABLES = {name for each in LIBRARIES for name in each.rival_variables}


def libraries_of(runtime: str) -> list[Library]:
    return [each for each in LIBRARIES if each.runtime == runtime]


def library_of(stack: Stack) -> Library:
    libraries = libraries_of(stack.runtime)
    return next(each for each in libraries if stack.implementation.startswith(each.implementation))


def identify(wrapper: Path, libraries: Iterable[Library], shell: Shell) -> list[Stack]:
    """The stacks of the first library that claims a wrapper."""
    answers = (each.stacks(wrapper, shell) for each in libraries)
    return next((stacks for stacks in answers if stacks is not None), [])
