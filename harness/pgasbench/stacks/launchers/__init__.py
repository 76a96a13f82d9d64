"""The programs that start ranks. A file in this folder that derives from Launcher adds one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pgasbench.base.plugins import load_plugins
from pgasbench.base.shell import Shell
from pgasbench.results.records import Diagnosis
from pgasbench.stacks.job import Job
from pgasbench.stacks.stack import Stack

ONE_RANK_JOBS = "but this job has 1:"
"""From a binary whose ranks did not find each other."""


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

    def mismatch(self, stack: Stack, pmi: str, output: str) -> Diagnosis | None:
        """Whether it does not suit the library, by its settings or by a probe's output."""
        if ONE_RANK_JOBS not in output and not (pmi and self.pmi and pmi != self.pmi):
            return None
        return Diagnosis(
            stack=stack.name,
            kind="foreign-launcher",
            problem=f"The launcher {stack.launcher} {effect_in(output)}: "
            "it belongs to another library.",
            cure=f"Set `launcher` to the one that came with {stack.wrapper}.",
        )


def effect_in(output: str) -> str:
    return f"{'started' if ONE_RANK_JOBS in output else 'may start'} separate one-rank jobs"


def listed(option: str, values: Sequence[str]) -> list[str]:
    return [option, ",".join(values)] if values else []


def naming(option: str, job: Job) -> list[str]:
    """An option that takes a file of the job's nodes, if those are chosen."""
    return [option, job.nodefile] if job.hosts else []


# The files import what stands above.
LAUNCHERS = {each.kind: each for each in load_plugins(__name__, Launcher)}


def launcher_of(stack: Stack) -> Launcher:
    return LAUNCHERS[stack.launcher_kind]


def kind_at(path: str, shell: Shell) -> str | None:
    """Whose options a program takes, if that can be told."""
    known = LAUNCHERS.values()
    if kinds := [each.kind for each in known if each.is_at(Path(path))]:
        return kinds[0]
    banner = shell.ask(path, "--version")
    return next((e.kind for e in known if e.banner and re.search(e.banner, banner)), None)
