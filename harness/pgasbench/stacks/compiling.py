"""Call a stack's compiler, with the stack's flags, libraries and environment."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pgasbench.base.causes import OWN_TAG, first_complaint
from pgasbench.base.errors import Refused
from pgasbench.base.paths import fingerprint
from pgasbench.base.process import run_program
from pgasbench.base.shell import Shell
from pgasbench.results.machine import allowed_cpus, processor
from pgasbench.stacks.runtimes import BUILD_VARIABLES
from pgasbench.stacks.stack import Stack

COMPILE_SECONDS = 300
MOST_JOBS = 8  # a login node has many cores, and many users
# An enclosing make would pass its own variables and job server down through these.
ENCLOSING_MAKE = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES")
# How bash, dash, Open MPI's wrappers, old compilers and common/new_enough.hpp put it.
COMPILER_FAULTS = {
    "is not installed": r"\d+: (?:eval: )?(\S+): (?:(?:command )?not found|No such file)"
    r"|unable to find the specified compiler\s+(\S+)",
    "is too old for C++17": r"(?:error|unrecognized|invalid).*-std=c\+\+17|PGASBENCH_OLD_COMPILER",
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
    run_compiler(compile_line(stack, arguments), folder, stack, COMPILE_SECONDS)


def run_compiler(
    command: Sequence[str], folder: Path, stack: Stack | None, seconds: float | None = None
) -> None:
    """Run a compiler, or the make that calls it, in the stack's environment."""
    variables = (stack.shell if stack else Shell()).variables
    environment = {name: text for name, text in variables.items() if name not in ENCLOSING_MAKE}
    try:
        done = run_program(command, environment, folder=folder, seconds=seconds)
    except OSError as error:
        raise DoesNotCompile(f"cannot start {command[0]}: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise DoesNotCompile(f"the compiler took more than {seconds} s") from error
    if done.returncode != 0:
        cause = cause_of_failure(done.stderr or done.stdout, stack).removeprefix(OWN_TAG)
        raise DoesNotCompile(cause, done.stdout + done.stderr)


def build_settings(stack: Stack) -> object:
    """What decides a stack's binaries, without what differs between a login shell and a job."""
    relevant = sorted(item for item in stack.shell.variables.items() if item[0] in BUILD_VARIABLES)
    return stack.runtime, stack.wrapper, stack.flags, stack.libraries, stack.recipe, relevant


def install_key(stack: Stack) -> str:
    """For a folder of the cache. It also changes when a runtime is upgraded in place."""
    wrapper = stack.shell.which(stack.wrapper)
    if wrapper is None:
        raise Refused(f"There is no compiler at {stack.wrapper}. Correct the path.")
    install = wrapper, Path(wrapper).stat().st_mtime, stack.version
    return fingerprint(*install, build_settings(stack), tuned_for(stack.flags))


def tuned_for(flags: Sequence[str]) -> str:
    """This processor, if the flags ask for code that another, as on a compute node, may not run."""
    return processor() if any(re.search("=native$|^-xHost$", flag) for flag in flags) else ""


def build_jobs() -> int:
    return min(allowed_cpus(), MOST_JOBS)


def slowing_flag(flags: Sequence[str]) -> str:
    """The flag that makes a build unfit for timing, if any. The last of a kind counts."""
    for kind, slow in (("-O", "-O[0g]"), ("-codemode", ".*debug"), ("-fsanitize=", ".*")):
        given = [flag for flag in flags if flag.startswith(kind)]
        if given and re.fullmatch(slow, given[-1]):
            return given[-1]
    return ""


def cause_of_failure(output: str, stack: Stack | None) -> str:
    """Why a build failed. Where the compiler behind a stack's wrapper is at fault, with the fix."""
    for fault, sign in COMPILER_FAULTS.items():
        if stack and (found := re.search(sign, output)):
            name = "".join(f" ({group})" for group in found.groups() if group)
            fix = (
                f"Name g++ 8 or later in {stack.compiler_variable}, as in "
                f"`export {stack.compiler_variable}=g++` or in the stack's `environment`"
                if stack.compiler_variable
                else "Load the module of g++ 8 or later, and a runtime that was built with it"
            )
            return f"the compiler that {Path(stack.wrapper).name} calls{name} {fault}. {fix}"
    return first_complaint(output.splitlines()).rstrip(".")
