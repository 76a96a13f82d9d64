"""Build a program that is not ours on the strict layer, with its loads and stores watched."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.paths import kernel_tree
from pgasbench.base.process import run_program
from pgasbench.stacks import compiling
from pgasbench.stacks.build import REFUSALS
from pgasbench.stacks.stack import Stack

# strict/hooks.cpp answers the sanitizer's calls. Unoptimised code keeps every line and load.
# With DWARF 5, addr2line loses the "./" of clang's file names, and misnames the headers of g++.
WATCHING_FLAGS = ("-O0", "-gdwarf-4", "-g1", "-fsanitize=thread", "-fno-builtin")
# glibc before 2.34 keeps dlsym and shm_open in libraries of their own.
SYSTEM_LIBRARIES = ("-pthread", "-ldl", "-lrt") if sys.platform == "linux" else ()
STAND_IN = re.compile(r"^(strict_in_place_of_(\w+)) ", re.MULTILINE)
C_SUFFIX = ".c"
SUFFIXES = (".cpp", C_SUFFIX, ".cc", ".cxx", ".c++", ".C")


def language_flags(name: str, stack: Stack) -> list[str]:
    """For a source that includes no header of ours."""
    if name.endswith(C_SUFFIX):
        return ["-x", "c"]
    interface = kernel_tree() / "strict" / stack.runtime / "interface.hpp"
    first = ["-idirafter", str(kernel_tree()), "-include", str(interface)]
    return ["-std=c++17", *first * interface.is_file()]


def link_watched(
    stack: Stack, folder: Path, objects: Sequence[str], layer: Path, flags: Sequence[str] = ()
) -> Path:
    """Link objects of a folder into its file `program`."""
    stand_ins = STAND_IN.findall(_tool(folder, "nm", "-P", "-g", layer))
    _tool(folder, "ld", "-r", *objects, "-o", "whole.o")
    own = re.findall(r"^(\S+) [^U]", _tool(folder, "nm", "-P", "-g", "whole.o"), re.MULTILINE)
    renamed = [(old, new) for new, old in stand_ins if old == "main" or old not in own]
    _tool(folder, "objcopy", *(f"--redefine-sym={old}={new}" for old, new in renamed), "whole.o")
    refusals = _tool(folder, "sh", kernel_tree() / REFUSALS, "whole.o", layer)
    (folder / "refusals.cxx").write_text(refusals)
    line = ["-O0", "whole.o", "refusals.cxx", str(layer), "-o", "draft", *flags, *SYSTEM_LIBRARIES]
    try:
        compiling.compile_in(folder, stack, line)
    except compiling.DoesNotCompile as failure:
        names = re.findall(r"undefined (?:reference to .|symbol: )([^'\n]+)", failure.output)
        missing = ", ".join(dict.fromkeys(n.removeprefix("strict_in_place_of_") for n in names))
        cause = f"nothing defines {missing}" if missing else str(failure)
        raise compiling.DoesNotCompile(cause, failure.output) from failure
    return (folder / "draft").replace(folder / "program")


def names_used(folder: Path) -> list[str]:
    """What the program that was linked there takes from libraries."""
    return _tool(folder, "nm", "-u", "whole.o").split()


def _tool(folder: Path, *command: str | Path) -> str:
    try:
        done = run_program(command, folder=folder)
    except OSError as error:
        raise Refused(f"Cannot start {command[0]}: {error.strerror}. Install binutils.") from error
    if done.returncode != 0:
        raise compiling.DoesNotCompile(" ".join(done.stderr.split())[:300], done.stderr)
    return done.stdout
