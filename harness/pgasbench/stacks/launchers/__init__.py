"""The programs that start ranks. A file in this folder that derives from Launcher adds one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pgasbench.base.plugins import by_name, load_plugins
from pgasbench.base.shell import Shell
from pgasbench.results.records import Diagnosis
from pgasbench.stacks.job import Job
from pgasbench.stacks.stack import Stack


@dataclass(frozen=True)
class FailedStart:
    """What a failed probe showed of the launcher."""

    output: str = ""
    one_rank_jobs: bool = False
    """Whether the ranks did not find each other, so that each ran alone."""

    @property
    def effect(self) -> str:
        return f"{'started' if self.one_rank_jobs else 'may start'} separate one-rank jobs"


@dataclass(frozen=True)
class Told:
    """How a launcher is told of a job, and of the variables that its remote ranks need."""

    options: list[str]
    settings: dict[str, str] = field(default_factory=dict)
    carried: Mapping[str, str] = field(default_factory=dict)
    """The variables that it cannot pass on, which go on the ranks' own command line."""


class Launcher:
    kind: str
    """Its name in a stack file."""
    programs: tuple[str, ...] = ()
    """Its usual names, the most telling first."""
    banner = ""
    """A pattern in its answer to --version."""
    pmi = ""
    """The protocol by which its ranks find each other, if it has only one."""
    of_scheduler = False
    """Whether it starts ranks on a compute node even when it is called outside an allocation."""

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        raise NotImplementedError

    def command(
        self, stack: Stack, job: Job, options: Sequence[str], program: Sequence[str]
    ) -> list[str]:
        return [stack.launcher, "-n", str(job.ranks), *options, *stack.launcher_arguments, *program]

    def files(self, job: Job) -> dict[str, str]:
        """By name, what it needs in the folder in which it starts."""
        return {}

    def is_at(self, path: Path) -> bool:
        """Whether the path alone shows a program to be this launcher."""
        return (path.name,) == self.programs

    def reads_hostfile(self, job: Job) -> bool:
        return job.remote

    def places_each_rank(self, stack: Stack) -> bool:
        """Whether it can deal the ranks to the nodes in turn."""
        return True

    def needs_allocation(self, stack: Stack) -> bool:
        return self.of_scheduler

    def speaking(self, stack: Stack, pmi: str) -> Stack:
        """The stack with the arguments that suit its library's protocol."""
        return stack

    def mismatch(self, stack: Stack, pmi: str, start: FailedStart) -> Diagnosis | None:
        """Whether it does not suit the library, by its settings or by a failed probe."""
        protocols_agree = not pmi or not self.pmi or pmi == self.pmi
        if protocols_agree and not start.one_rank_jobs:
            return None
        return Diagnosis(
            stack=stack.name,
            kind="foreign-launcher",
            problem=f"The launcher {stack.launcher} {start.effect}: it belongs to another library.",
            cure=f"Set `launcher` to the one that came with {stack.wrapper}.",
        )


def listed(option: str, values: Sequence[str]) -> list[str]:
    return [option, ",".join(values)] if values else []


def naming(option: str, job: Job) -> list[str]:
    """An option that takes a file of the job's nodes, if those are chosen."""
    return [option, job.nodefile] if job.hosts else []


# The back ends import the definitions above, so they are loaded only now.
LAUNCHERS = by_name("launcher", load_plugins(__name__, Launcher), lambda launcher: [launcher.kind])


def launcher_of(stack: Stack) -> Launcher:
    return LAUNCHERS[stack.launcher_kind]


def kind_at(path: str, shell: Shell) -> str | None:
    """Whose options a program takes, if that can be told."""
    for launcher in LAUNCHERS.values():
        if launcher.is_at(Path(path)):
            return launcher.kind
    banner = shell.ask(path, "--version")
    for launcher in LAUNCHERS.values():
        if launcher.banner and re.search(launcher.banner, banner):
            return launcher.kind
    return None
