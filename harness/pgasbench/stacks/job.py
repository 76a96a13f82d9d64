"""What a launcher is asked for, and the line that asks it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pgasbench.results.platform import Platform

MIB = 2**20
HEAP_SLACK = 32 * MIB
"""For the runtime's own use of the heap, the driver's collectives and alignment."""

# core: the launcher binds a rank to each core, for a program that cannot pin. cpu: the program pins
# its ranks. free: the ranks fit, but are to stay unbound. none: they do not fit.
Binding = Literal["core", "cpu", "free", "none"]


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
    nodefile: str = ""
    """A file that lists `hosts`. No command line could hold 10,000 of them."""
    spread: bool = False
    """Whether pinned ranks are shared among a node's NUMA domains. Otherwise they fill each."""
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

    @property
    def remote(self) -> bool:
        """Whether a rank may run where the user's environment does not reach."""
        return not self.local and not self.platform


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
        shown = {name: text for name, text in self.environment.items() if name not in self.hidden}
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


def env_words(unset: Sequence[str], settings: Mapping[str, str]) -> list[str]:
    """The words that put a program in a changed environment."""
    words = [word for name in unset for word in ("-u", name)]
    words += [f"{name}={value}" for name, value in settings.items()]
    return ["env", *words] if words else []
