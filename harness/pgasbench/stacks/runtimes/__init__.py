"""The libraries behind the runtimes. A file in this folder that derives from Library adds one.

Each runtime has one generic library, with an empty `implementation`. It takes any compiler wrapper
that no other library claims, and declares what all libraries of the runtime need.
"""

import itertools
import re
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pgasbench.base.errors import Refused
from pgasbench.base.plugins import by_name, load_plugins
from pgasbench.base.shell import Shell
from pgasbench.results.runtimes import DATA_FILE, RUNTIMES
from pgasbench.schedulers import scheduler_here
from pgasbench.stacks.conda import Default
from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers import LAUNCHERS
from pgasbench.stacks.stack import Stack, compiler

PROGRESS_THREAD = "(a thread for each rank, which needs a spare core)"


@dataclass(frozen=True)
class Capability:
    """An optional feature that a library may declare and yet lack. Only a launch can tell."""

    name: str
    variable: str
    """The kernels use the feature where this is 1."""
    case: str
    """A small case that uses it."""
    diagnosis_kind: str
    substitute: str
    """What the kernels do without it."""
    fix: str


class Library:
    runtime: str
    """The folder of the kernels that it compiles."""
    implementation = ""
    """How its stacks' `implementation` begins. Empty for the generic library."""
    order = 2
    """Libraries are asked about a wrapper from the lowest up, so that quick tests come first."""
    wrappers: tuple[str, ...] = ()
    """The names of compiler wrappers that only it uses."""
    prefix_variable = ""
    """May name an install that is not on PATH."""
    modules: tuple[str, ...] = ()
    """The environment modules, if it is they and not the wrapper that make a stack."""
    transport_rule = ""
    """What to tell a stack file without `transport`, if an install offers a stack for each."""

    # Only the generic library sets these three, and they hold for the whole runtime.
    common_wrapper = ""
    """The name of the compiler wrapper that any of its libraries may use."""
    heap_variables: tuple[str, ...] = ()
    """Set to the size of a job's shared heap, such as 64M."""
    capabilities: tuple[Capability, ...] = ()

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
    progress_setting: tuple[str, str] | None = None
    """The variable and value that `progress_fix` recommends, if it does."""

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack] | None:
        """The stacks that a compiler wrapper offers; None if it is another library's."""
        raise NotImplementedError

    def stack(self, wrapper: Path, launcher_kind: str, **fields: Any) -> Stack:
        """Make a stack, by default with the first of `names` and the wrapper's own launcher."""
        programs = LAUNCHERS[launcher_kind].programs
        launcher = beside(wrapper, programs) or programs[-1]
        usual = {"wrapper": str(wrapper), "launcher_kind": launcher_kind, "launcher": launcher}
        name = self.names[0] if self.names else ""
        return self.absent(name).but(fault="", **usual | fields)

    def absent(self, name: str) -> Stack:
        """The stack of this name where the library is not installed."""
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
        settings = dict.fromkeys(generic_library(self.runtime).heap_variables, f"{job.heap_mib}M")
        if job.binding == "none":
            settings["FI_SOCKETS_PE_WAITTIME"] = "0"
        if job.binding != "core":
            settings |= dict.fromkeys(self.unbinding, "0")
        return settings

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


def _load_libraries() -> list[Library]:
    """All libraries, each runtime's in the order in which they are asked about a wrapper."""
    libraries = load_plugins(__name__, Library)
    # These two refuse a name that is used twice.
    by_name("stack", libraries, lambda library: library.names)
    by_name(
        "library",
        libraries,
        lambda library: [f"{library.runtime}/{library.implementation or 'generic'}"],
    )
    for library in libraries:
        if library.runtime not in RUNTIMES:
            raise Refused(
                f"{type(library).__module__} names the runtime {library.runtime!r}, but the "
                f"kernels have no {library.runtime}/{DATA_FILE}. Add it, or correct the name."
            )
    for runtime in RUNTIMES:
        if not any(lib.runtime == runtime and not lib.implementation for lib in libraries):
            raise Refused(
                f"The runtime {runtime!r} has a {DATA_FILE} but no back end. Add a Library "
                f"with that `runtime` and no `implementation` in {Path(__file__).parent}."
            )
    return sorted(libraries, key=lambda lib: (lib.runtime, not lib.implementation, lib.order))


# The back ends import the definitions above, so they are loaded only now.
LIBRARIES = _load_libraries()
_NAMED = sorted((lib.runtime, name, lib) for lib in LIBRARIES for name in lib.names)
KNOWN = {name: library.absent(name) for _, name, library in _NAMED}
STANDARD = {name: KNOWN[name] for _, name, library in _NAMED if library.standard}
SIMULATORS = {name: KNOWN[name] for _, name, library in _NAMED if library.simulates}
DEFAULTS = [library.default for library in LIBRARIES if library.default]

TUNING_PREFIXES = (
    *("UCX_", "FI_", "PSM_", "PSM2_", "PSM3_", "UCC_", "HCOLL_", "SHARP_", "XPMEM_", "UCM_"),
    *("IBV_", "RDMAV_", "MLX5_", "HWLOC_", "GLIBC_TUNABLES", "MALLOC_", "HUGETLB_"),
    *("PGASBENCH_ATOMICS", "PGASBENCH_HUGE_PAGES", "PGASBENCH_VECTORS"),
    *(prefix for library in LIBRARIES for prefix in library.tuning),
)
BUILD_VARIABLES = {"LOADEDMODULES", "CPATH", "LIBRARY_PATH"}
BUILD_VARIABLES |= {name for library in LIBRARIES for name in library.build_variables}
RIVAL_HEAP_VARIABLES = {name for library in LIBRARIES for name in library.rival_variables}


def libraries_of(runtime: str) -> list[Library]:
    return [library for library in LIBRARIES if library.runtime == runtime]


def generic_library(runtime: str) -> Library:
    return next(library for library in libraries_of(runtime) if not library.implementation)


def library_of(stack: Stack) -> Library:
    """The first library with whose `implementation` the stack's begins."""
    libraries = libraries_of(stack.runtime)
    return next(lib for lib in libraries if stack.implementation.startswith(lib.implementation))


def identify(wrapper: Path, libraries: Iterable[Library], shell: Shell) -> list[Stack]:
    """The stacks of the first library that claims a wrapper."""
    answers = (library.stacks(wrapper, shell) for library in libraries)
    return next((stacks for stacks in answers if stacks is not None), [])
