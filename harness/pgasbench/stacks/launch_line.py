"""Launch lines, as pure functions of a stack and a job."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pgasbench.results.platform import Platform
from pgasbench.stacks.launchers import smpirun as smpi
from pgasbench.stacks.stack import LauncherKind, Stack

MIB = 2**20
HEAP_SLACK = 32 * MIB
"""For the runtime's own use of the heap, the driver's collectives and alignment."""

# core: the launcher binds a rank to each core. cpu: the binary pins a rank to each CPU that it may
# use, whole cores first. free: the ranks fit, but are to stay unbound. none: they do not fit.
Binding = Literal["core", "cpu", "free", "none"]

# Inherited values of these would override or contradict the heap that a job asks for.
RIVAL_HEAP_VARIABLES = ("SMA_SYMMETRIC_SIZE", "UPCXX_SEGMENT_MB", "GASNET_MAX_SEGSIZE")

LOOPBACK_ENVIRONMENT = {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "FI_SOCKETS_IFACE": "lo"}

PLACEHOLDER = re.compile(r"\{(ranks|nodes|ppn|hosts|hostfile)\}")


@dataclass(frozen=True)
class Job:
    """What a launcher is asked for."""

    ranks: int
    binding: Binding
    heap_mib: int
    as_root: bool = False
    nodes: int = 1
    hosts: tuple[str, ...] = ()
    """One for each node; empty for this host alone or the launcher's own choice."""
    cyclic: bool = False
    """Whether ranks are dealt to the nodes in turn. Otherwise consecutive ranks fill a node."""
    scheduler: str = ""
    """Whose allocation the job is in, if any."""
    hostfile: str = ""
    """A file that lists `rank_hosts`, for the launchers that read one."""
    inherited: Mapping[str, str] = field(default_factory=dict)
    """The user's own variables that ranks on other hosts need too."""
    platform: Platform | None = None
    """The machine that a simulator is to model. `hosts` are then its nodes."""
    memory_cap: int = 0
    """For a simulator, in bytes."""

    @property
    def ppn(self) -> int:
        return self.ranks // self.nodes

    @property
    def rank_hosts(self) -> tuple[str, ...]:
        """Each rank's host. Host files and checks follow this."""
        if self.cyclic:
            return self.hosts * self.ppn
        return tuple(host for host in self.hosts for _ in range(self.ppn))

    @property
    def local(self) -> bool:
        """Whether the job stays on this host, outside any allocation."""
        return self.nodes == 1 and not self.hosts and not self.scheduler


@dataclass(frozen=True)
class LaunchLine:
    command: tuple[str, ...]
    environment: Mapping[str, str]
    unset: tuple[str, ...] = ()
    hidden: frozenset[str] = frozenset()
    """Variables of the stack's set-up lines that may be secrets, and are never shown."""

    def __str__(self) -> str:
        """As one would type it, with the launcher's base name."""
        removal = [shlex.join(env_words(self.unset, {}))] if self.unset else []
        shown = _without(self.environment, self.hidden)
        settings = [f"{name}={shlex.quote(value)}" for name, value in shown.items()]
        command = shlex.join([Path(self.command[0]).name, *self.command[1:]])
        return " ".join([*removal, *settings, command])


def choose_binding(ranks: int, cores: int, cpus: int) -> Binding:
    if ranks > cpus:
        return "none"
    return "core" if ranks <= cores else "cpu"


def heap_mib(shared_bytes: int) -> int:
    """A heap for a case, with an eighth more against fragmentation by the cases before it."""
    return -(-(shared_bytes + shared_bytes // 8 + HEAP_SLACK) // MIB)


def spans_nodes(stack: Stack) -> bool:
    return not (stack.runtime == "upcxx" and stack.transport == "smp")


def launch_line(stack: Stack, job: Job, program: Sequence[str]) -> LaunchLine:
    """Start a stack's binary, which pins the ranks that its launcher did not."""
    if job.platform:
        return _simulated_line(stack, job, job.platform, program)
    pinned = job.binding in ("core", "cpu")
    return foreign_line(stack, job, [*program, *(["--pin"] if pinned else [])])


def foreign_line(stack: Stack, job: Job, program: Sequence[str]) -> LaunchLine:
    """Start any program. The traffic of a local job stays on the loopback interface."""
    unset = tuple(name for name in stack.unset if name not in stack.environment)

    def kept(variables: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in variables.items() if name not in unset}

    settings = _runtime_settings(stack, job)
    needed = {} if job.local else kept({**job.inherited, **settings, **stack.environment})
    request = _LAUNCHERS[stack.launcher_kind](stack, job, needed)
    hidden = frozenset(stack.hidden)
    if not job.local:
        # A remote shell's profile may set again what the stack removed.
        program = [*env_words(unset, _without(request.carried, hidden)), *program]
    if stack.launcher_kind == "template":
        command = _fill(stack, job, program)
    else:
        options = [*request.options, *stack.launcher_arguments]
        command = [stack.launcher, "-n", str(job.ranks), *options, *program]
    environment = kept(settings | request.settings) | stack.environment
    return LaunchLine(tuple(command), environment, unset, hidden)


def plain_command(stack: Stack, ranks: int, program: Sequence[str]) -> list[str]:
    """For a user to adapt: it leaves hosts and binding to the launcher."""
    if stack.launcher_kind == "template":
        return _fill(stack, Job(ranks, "free", 0, hostfile="HOSTFILE"), program)
    return [stack.launcher, "-n", str(ranks), *stack.launcher_arguments, *program]


def _simulated_line(
    stack: Stack, job: Job, platform: Platform, program: Sequence[str]
) -> LaunchLine:
    options = [*smpi.options(platform, job.memory_cap), *stack.launcher_arguments]
    command = (stack.launcher, "-n", str(job.ranks), *options, *program)
    # SMPI copies the program for each rank. In the launch's folder, no copy outlives a kill.
    environment = stack.environment | {"TMPDIR": "."}
    return LaunchLine(command, environment, stack.unset, frozenset(stack.hidden))


def _without(variables: Mapping[str, str], names: frozenset[str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}


def _runtime_settings(stack: Stack, job: Job) -> dict[str, str]:
    # srun and PALS start ranks on a compute node even when they are called outside an allocation.
    here = job.local and stack.launcher_kind not in ("srun", "pals")
    settings = dict(LOOPBACK_ENVIRONMENT) if here else {}
    heap = f"{job.heap_mib}M"
    if stack.runtime == "shmem":
        settings |= {"SHMEM_SYMMETRIC_SIZE": heap, "SHMEM_SYMMETRIC_HEAP_SIZE": heap}
    if stack.runtime == "upcxx" and stack.launcher_kind != "upcxx-run":
        settings |= {"UPCXX_SHARED_HEAP_SIZE": f"{heap}B", "GASNET_MAX_SEGSIZE": f"{heap}B/P"}
    if job.binding == "none":
        # The progress threads of libfabric and Sandia OpenSHMEM would spin as well.
        settings |= {"FI_SOCKETS_PE_WAITTIME": "0", "SHMEM_PROGRESS_INTERVAL": "0"}
        if stack.runtime == "upcxx":
            settings["UPCXX_OVERSUBSCRIBED"] = "1"
    return settings


def env_words(unset: Sequence[str], settings: Mapping[str, str]) -> list[str]:
    """The words that put a program in a changed environment."""
    words = [word for name in unset for word in ("-u", name)]
    words += [f"{name}={value}" for name, value in settings.items()]
    return ["env", *words] if words else []


@dataclass(frozen=True)
class _Request:
    """How one launcher is told of a job, and of the variables that its remote ranks need."""

    options: list[str]
    settings: dict[str, str] = field(default_factory=dict)
    carried: Mapping[str, str] = field(default_factory=dict)
    """The variables that it cannot pass on, which go on the ranks' own command line."""


def _hydra(stack: Stack, job: Job, needed: Mapping[str, str]) -> _Request:
    if job.local:
        where = ["-launcher", "fork", "-hosts", "localhost", "-iface", "lo"]
    else:
        in_a_row = 1 if job.cyclic else job.ppn  # Hydra goes round the hosts until all are placed
        where = [*_listed("-hosts", job.hosts), "-ppn", str(in_a_row), "-genvall"]
    return _Request([*where, "-bind-to", "core" if job.binding == "core" else "none"])


def _open_mpi(stack: Stack, job: Job, needed: Mapping[str, str]) -> _Request:
    root = ["--allow-run-as-root"] if job.as_root else []
    if job.local:
        # Open MPI yields when it counts more ranks than slots, so the slots must be counted right.
        options = {
            "core": ["--map-by", "core", "--bind-to", "core"],
            "cpu": ["--use-hwthread-cpus", "--bind-to", "none"],
            "free": ["--use-hwthread-cpus", "--bind-to", "none"],
            "none": ["--oversubscribe", "--bind-to", "none"],
        }[job.binding]
        settings = {"OMPI_MCA_btl_tcp_if_include": "lo"}
        # From version 5 the channel between daemons refuses loopback; one host has no other daemon.
        if stack.version.startswith(("3.", "4.")):
            settings["OMPI_MCA_oob_tcp_if_include"] = "lo"
        return _Request([*options, *root], settings)
    # Only the sequential mapper keeps the order of hosts; the others begin with this one.
    where = ["--hostfile", job.hostfile] if job.hosts else []
    mapper = "seq" if job.hosts else "node" if job.cyclic else f"ppr:{job.ppn}:node"
    options = [
        *(*where, "--map-by", f"{mapper}:OVERSUBSCRIBE", "--bind-to", "none", *root),
        *(word for name in needed for word in ("-x", name)),
    ]
    # An allocation's slots are the tasks that were asked for, and say nothing of its CPUs.
    return _Request(options, {"OMPI_MCA_mpi_yield_when_idle": str(int(job.binding == "none"))})


def _srun(stack: Stack, job: Job, needed: Mapping[str, str]) -> _Request:
    options = ["--cpu-bind=none", "--export=ALL", "--kill-on-bad-exit=1"]
    if job.binding == "none":
        options.append("--overcommit")
    if list(job.hosts) != sorted(job.hosts, key=_counting_order):
        # Slurm sorts a node list, and keeps only the order of a host file.
        return _Request(["--distribution=arbitrary", *options], {"SLURM_HOSTFILE": job.hostfile})
    order = "cyclic" if job.cyclic else "block"
    where = ["-N", str(job.nodes), f"--ntasks-per-node={job.ppn}", f"--distribution={order}"]
    return _Request([*where, *_listed("--nodelist", job.hosts), *options])


def _pals(stack: Stack, job: Job, needed: Mapping[str, str]) -> _Request:
    where = ["--ppn", str(job.ppn), *_listed("--hosts", job.hosts)]
    return _Request([*where, "--cpu-bind", "none", "--envall"])


def _upcxx_run(stack: Stack, job: Job, needed: Mapping[str, str]) -> _Request:
    heap = ["-shared-heap", f"{job.heap_mib}MB"]
    if stack.transport == "udp":
        return _udp(stack, job, needed, heap)
    if job.local or not spans_nodes(stack):
        return _Request(heap)
    servers = {"GASNET_SSH_SERVERS": ",".join(job.hosts)} if job.hosts else {}
    return _Request([*heap, "-N", str(job.nodes), *_listed("-E", list(needed))], servers)


def _udp(stack: Stack, job: Job, needed: Mapping[str, str], heap: list[str]) -> _Request:
    """The udp conduit has a spawner of its own, which knows neither -N nor -E."""
    if job.local:
        loopback = {"GASNET_MASTERIP": "127.0.0.1", "GASNET_WORKERIP": "127.0.0.0"}
        return _Request([*heap, "-localhost"], loopback)
    if stack.environment.get("GASNET_SPAWNFN", "S").upper() != "S":
        return _Request(heap, {"GASNET_CSPAWN_SERVERS": ",".join(job.rank_hosts)}, needed)
    if job.scheduler != "Slurm" or {"GASNET_SPAWNFN", "GASNET_SSH_CMD"} & stack.environment.keys():
        # The spawner garbles an argument that holds an apostrophe. Its ENV_CMD goes as it is,
        # between the double quotes of a local shell, to the remote shell.
        remote = shlex.join(env_words((), needed) or ["env"])
        settings = {"GASNET_ENV_CMD": re.sub(r'([\\"$`])', r"\\\1", remote)}
        return _Request([*heap, *_listed("-ssh-servers", job.rank_hosts)], settings)
    srun = _srun(stack, job, needed)  # many sites allow no ssh between nodes
    spawner = {
        "GASNET_SPAWNFN": "C",
        "GASNET_CSPAWN_CMD": f"srun -n %N {shlex.join(srun.options)} %C",
        "GASNET_WORKER_RANK": "SLURM_PROCID",
    }
    return _Request(heap, spawner | srun.settings)


def _template(stack: Stack, job: Job, needed: Mapping[str, str]) -> _Request:
    return _Request([], carried=needed)


def _fill(stack: Stack, job: Job, program: Sequence[str]) -> list[str]:
    """A user's template, in which {program} is a word by itself."""
    values = {
        "ranks": str(job.ranks),
        "nodes": str(job.nodes),
        "ppn": str(job.ppn),
        "hosts": ",".join(job.hosts) or "localhost",
        "hostfile": job.hostfile,
    }
    command: list[str] = []
    for word in stack.launcher_template:
        if word == "{program}":
            command += [*stack.launcher_arguments, *program]
        else:
            command.append(PLACEHOLDER.sub(lambda found: values[found[1]], word))
    return command


def _listed(option: str, values: Sequence[str]) -> list[str]:
    return [option, ",".join(values)] if values else []


def _counting_order(host: str) -> str:
    """A key that puts node9 before node10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), host)


_LAUNCHERS: dict[LauncherKind, Callable[[Stack, Job, Mapping[str, str]], _Request]] = {
    "hydra": _hydra,
    "openmpi": _open_mpi,
    "srun": _srun,
    "pals": _pals,
    "upcxx-run": _upcxx_run,
    "template": _template,
}
