"""Turn a stack file's entry into a stack: set up its environment, then ask its programs."""

from pathlib import Path
from typing import Any, get_args

from pgasbench.base.errors import Refused
from pgasbench.base.paths import fingerprint
from pgasbench.base.shell import Shell, evaluate
from pgasbench.stacks import wrappers
from pgasbench.stacks.config import Entry
from pgasbench.stacks.redact import SECRET_NAME, TUNING_NAME
from pgasbench.stacks.stack import LauncherKind, Stack

IDENTIFY = {"mpi": wrappers.mpi, "shmem": wrappers.shmem, "upcxx": wrappers.upcxx}
USUAL_WRAPPERS = {"mpi": "mpicxx", "shmem": "oshc++", "upcxx": "upcxx"}
ALSO_SHOWN = (
    *("LOADEDMODULES", "LD_LIBRARY_PATH", "SLURM_MPI_TYPE", "OMP_NUM_THREADS"),
    *("OMPI_CXX", "OSHMEM_CXX"),
)
USUAL_LAUNCHERS = {
    "hydra": (*wrappers.HYDRA_NAMES, "mpiexec"),
    "openmpi": wrappers.OPEN_MPI_NAMES,
    "srun": ("srun",),
    "upcxx-run": ("upcxx-run",),
    "pals": ("mpiexec",),
    "smpirun": ("smpirun",),
}


def configured(name: str, entry: Entry, file: Path) -> Stack:
    """An entry that does not work gives a stack with a fault, so that the others still run."""
    try:
        return _resolve(name, entry, file.parent)
    except Refused as refusal:
        return Stack(
            name=name,
            runtime=entry.runtime,
            implementation="",
            wrapper="",
            launcher_kind="template",
            launcher="",
            fault=f"{refusal} See [stacks.{name}] in {file}",
        )


def _resolve(name: str, entry: Entry, folder: Path) -> Stack:
    shell = evaluate(entry.setup, folder).with_variables(entry.environment)
    usual = "CC" if "CRAYPE_VERSION" in shell.variables and entry.runtime != "upcxx" else None
    wrapper = _program(entry.wrapper or usual or USUAL_WRAPPERS[entry.runtime], shell, folder)
    found = _identify(entry, Path(wrapper), shell)
    # Of the found stack's variables, only the library path was built on the set-up lines' value.
    extended = {key: text for key, text in found.environment.items() if key == "LD_LIBRARY_PATH"}
    shell = Shell(found.environment | dict(shell.added) | extended, shell.unset)
    environment = {key: text for key, text in shell.added.items() if key not in shell.unset}
    supernode = shell.variables.get("GASNET_SUPERNODE_MAXSIZE")
    stack = found.model_copy(
        update={
            "name": name,
            "transport": entry.transport or found.transport,
            "flags": (*found.flags, *entry.flags),
            "libraries": entry.libraries,
            "environment": environment,
            "unset": shell.unset,
            "hidden": tuple(sorted(key for key in environment if not _may_be_shown(key, entry))),
            "recipe": fingerprint(entry.setup, entry.environment),
            "shared_memory": supernode != "1" if entry.runtime == "upcxx" else found.shared_memory,
            "needs_allocation": entry.needs_allocation,
            **_launching(entry, found, shell, folder),
        }
    )
    if stack.simulated != (stack.launcher_kind == "smpirun"):
        raise Refused("smpirun and smpicxx work only with each other. Leave out the launcher.")
    if stack.launcher_kind == "srun" and stack.own_pmi and not stack.srun_pmi:
        arguments = (f"--mpi={stack.own_pmi}", *stack.launcher_arguments)
        return stack.model_copy(update={"launcher_arguments": arguments})
    return stack


def _may_be_shown(variable: str, entry: Entry) -> bool:
    """Set-up lines may export anything, so only what is known to matter to a run is shown."""
    matters = variable in entry.environment or variable in ALSO_SHOWN or TUNING_NAME.match(variable)
    return bool(matters) and not SECRET_NAME.search(variable)


def _program(name: str, shell: Shell, folder: Path) -> str:
    """A bare name is sought on the stack's PATH; a relative path starts at the stack file."""
    try:
        path = shell.which(str(folder / Path(name).expanduser()) if "/" in name else name)
    except RuntimeError:  # ~ of an unknown user
        path = None
    if path is None:
        raise Refused(f"There is no program {name!r}. Correct it, or load its module in `setup`.")
    return path


def _identify(entry: Entry, wrapper: Path, shell: Shell) -> Stack:
    offered = list(IDENTIFY[entry.runtime](wrapper, shell))
    if not offered:
        raise Refused(
            f"{wrapper.name} has no {entry.runtime} library. "
            "Load cray-mpich or cray-openshmemx in `setup`."
        )
    if entry.runtime != "upcxx":
        return offered[0]
    conduits = {stack.transport: stack for stack in offered}
    if entry.transport not in conduits:
        raise Refused(
            f"This UPC++ has no conduit {entry.transport!r}. Choose from: {', '.join(conduits)}."
        )
    return conduits[entry.transport]


def _launching(entry: Entry, found: Stack, shell: Shell, folder: Path) -> dict[str, Any]:
    if entry.launcher_template:
        launcher = _program(entry.launcher_template[0], shell, folder)
        template = (launcher, *entry.launcher_template[1:])
        return {"launcher_kind": "template", "launcher": launcher, "launcher_template": template}
    kind: str | None = entry.launcher_kind
    name = entry.launcher
    if name.lower() in USUAL_LAUNCHERS:
        kind, name = kind or name.lower(), ""
    if name:
        launcher = _program(name, shell, folder)
        kind = kind or wrappers.launcher_kind(launcher, shell)
    elif kind is None or kind == found.launcher_kind:
        kind, launcher = found.launcher_kind, found.launcher
    else:
        names = USUAL_LAUNCHERS[kind]
        own = None if kind == "pals" else wrappers.beside(Path(found.wrapper), names)
        # A login node may lack the launcher that the job's nodes have.
        launcher = own or shell.which(*names) or names[0]
    if kind is None:
        kinds = ", ".join(kind for kind in get_args(LauncherKind) if kind != "template")
        raise Refused(
            f"It is not known which options {name!r} takes. "
            f"Set launcher_kind to one of {kinds}, or write a launcher_template."
        )
    return {
        "launcher_kind": kind,
        "launcher": launcher,
        "launcher_arguments": entry.launcher_arguments,
    }
