"""Call a stack's compiler, with the stack's flags, libraries and environment."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.process import first_complaint
from pgasbench.stacks.stack import Stack

COMPILE_SECONDS = 300
# How bash, dash, Open MPI's wrappers, old compilers and common/new_enough.hpp put it.
COMPILER_FAULTS = {
    "is not installed": r"\d+: (?:eval: )?(\S+): (?:(?:command )?not found|No such file)"
    r"|unable to find the specified compiler\s+(\S+)",
    "is too old for C++17": r"(?:error|unrecognized|invalid).*-std=c\+\+17|too old for C\+\+17",
}


class DoesNotCompile(Refused):
    """The source is at fault, or else the message gives the fix."""

    def __init__(self, cause: str, output: str = "") -> None:
        super().__init__(cause)
        self.output = output


def compile_line(stack: Stack, arguments: Sequence[str | Path]) -> list[str]:
    """The command for `stack.shell`. Libraries among the arguments come before the runtime's."""
    libraries = () if "-c" in arguments else stack.libraries
    return [stack.wrapper, *stack.flags, *map(str, arguments), *libraries]


def compile_in(folder: Path, stack: Stack, arguments: Sequence[str | Path]) -> None:
    try:
        done = subprocess.run(
            compile_line(stack, arguments),
            cwd=folder,
            env=stack.shell.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=COMPILE_SECONDS,
        )
    except OSError as error:
        raise DoesNotCompile(f"cannot start {stack.wrapper}: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise DoesNotCompile(f"the compiler took more than {COMPILE_SECONDS} s") from error
    if done.returncode != 0:
        raise DoesNotCompile(cause_of_failure(done.stdout, stack), done.stdout)


def cause_of_failure(output: str, stack: Stack | None) -> str:
    """Why a build failed. Where the compiler behind a stack's wrapper is at fault, with the fix."""
    for fault, sign in COMPILER_FAULTS.items():
        if stack and (found := re.search(sign, output)):
            name = "".join(f" ({each})" for each in found.groups() if each)
            fix = (
                f"Name g++ 8 or later in {stack.compiler_variable}, as in "
                f"`export {stack.compiler_variable}=g++` or in the stack's `environment`"
                if stack.compiler_variable
                else "Load the module of g++ 8 or later, and a runtime that was built with it"
            )
            return f"the compiler that {Path(stack.wrapper).name} calls{name} {fault}. {fix}"
    return first_complaint(output.splitlines()).rstrip(".")
