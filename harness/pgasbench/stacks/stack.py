"""A stack is a description: how to compile for one installed runtime, and how to start it."""

import os
import shlex
from collections.abc import Mapping

from pydantic import Field

from pgasbench.base.shell import Shell
from pgasbench.results.records import Diagnosis, Mark, Record, StackInfo, Value

UNPROBED = "built, not probed"
NEEDS_REAL_STACK = "This command needs a real stack. Only `run`, `plan` and `figure` simulate."


class Stack(Record):
    name: str
    runtime: str
    implementation: str = ""
    version: str = ""
    transport: str = ""
    wrapper: str = ""
    """The path of the compiler wrapper."""
    compiler_variable: str = ""
    """The variable that names the compiler behind the wrapper, if there is one."""
    flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    environment: dict[str, str] = Field(default_factory=dict)
    """Added for this stack's compiler and launcher alone. Only `shown_environment` may be told."""
    local_environment: dict[str, str] = Field(default_factory=dict)
    """Added for a job on this host alone, whose hardware is known."""
    hidden: tuple[str, ...] = ()
    """The names in `environment` whose values may be secrets."""
    recipe: str = ""
    """A fingerprint of the stack file's set-up lines and variables."""
    launcher_kind: str = "template"
    launcher: str = ""
    """The path of the launcher."""
    launcher_arguments: tuple[str, ...] = ()
    launcher_template: tuple[str, ...] = ()
    """For the kind "template": a command whose words may hold {ranks}, {program} and the like."""
    unset: tuple[str, ...] = ()
    """Inherited variables that this stack's set-up lines removed."""
    shared_memory: bool = True
    """Whether ranks of one node talk through memory rather than through the network stack."""
    marks: tuple[str, ...] = ()
    needs_allocation: bool | None = None
    """Whether it can be launched only inside a job; None leaves that to its launcher's kind."""
    tcp_only: str = ""
    """Why its library can drive no network faster than TCP, where that is known."""
    fault: str = ""
    """Why it cannot be used."""
    diagnosis: Diagnosis | None = None
    """The cause that was recognised in its failed probe."""
    dropin: bool = False
    """Whether it is another's twin with the drop-in preloaded, and runs only what that serves."""

    @property
    def simulated(self) -> bool:
        return Mark.SIMULATED in self.marks

    @property
    def shell(self) -> Shell:
        return Shell(self.environment, self.unset)

    @property
    def shown_environment(self) -> dict[str, str]:
        """The stack's variables that a run records, through a Redactor."""
        return {name: text for name, text in self.environment.items() if name not in self.hidden}

    def with_variables(self, variables: Mapping[str, str]) -> "Stack":
        return self.but(environment={**self.environment, **variables})

    def tuned(self, variables: Mapping[str, Value]) -> "Stack":
        """With the variables of `--env`, of which an empty one is removed."""
        removed = [name for name, value in variables.items() if value == ""]
        given = self.environment | {name: str(value) for name, value in variables.items()}
        return self.but(
            environment={name: text for name, text in given.items() if name not in removed},
            unset=(*self.unset, *removed),
        )

    def info(self) -> StackInfo:
        """What a run or `doctor` tells of the stack."""
        return StackInfo(
            name=self.name,
            runtime=self.runtime,
            implementation=self.implementation,
            version=self.version,
            transport=self.transport,
            usable=not self.fault,
            reason=self.fault,
            flags=(*self.flags, *self.libraries),
            environment=self.shown_environment,
            marks=self.marks,
        )


def compiler(stack: Stack | None = None) -> list[str]:
    """The command that compiles common/: the user's, unless a stack's set-up brings another."""
    users = shlex.split(os.environ.get("CXX", "")) or ["g++"]
    if stack is None:
        return users
    name, *flags = shlex.split(stack.shell.variables.get("CXX", "")) or ["g++"]
    path = stack.shell.which(name)
    if [name, *flags] == users and path in (None, Shell().which(name)):
        return users
    return [path or name, *flags]


def compiler_flags() -> list[str]:
    return ["-O3", *shlex.split(os.environ.get("CXXFLAGS", ""))]
