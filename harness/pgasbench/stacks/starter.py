"""A first stack file, from the stacks and modules that this shell offers."""

import json
import os
import shlex
import stat
from collections.abc import Sequence
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.shell import Shell
from pgasbench.results.outputs import write_output
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.stacks.discovery import scan
from pgasbench.stacks.runtimes import library_of
from pgasbench.stacks.stack import Stack

PREFACE = """\
# The stacks that pgasbench compares. Check them with: pgasbench doctor
#
# Copy a table under a new name for a second install, or for one install on another transport.
# Each stack's set-up lines and variables reach its own compiler and launcher, and no other.
# For a launcher that pgasbench does not know, replace the launcher keys by a whole command:
#   launcher_template = "aprun -n {ranks} -N {ppn} {program}"
# It may also hold {nodes}, {hosts} and {hostfile}.

# With false, the stacks on PATH are left out unless they are named here.
discover = true

# What `pgasbench submit` tells Slurm, PBS or Flux:
# [scheduler]
# account = "m123"
# queue = "debug"
"""

NOTHING_FOUND = f"""
# No compiler wrapper is on PATH. Name the module that brings one:
# [stacks.openmpi]
# runtime = "mpi"  # one of {", ".join(RUNTIMES)}
# setup = ["module load openmpi"]
# wrapper = "mpicxx"
"""


def write_starter(path: Path) -> list[Stack]:
    """Write a stack file for this shell's stacks, and return them. An existing file is kept."""
    stacks = scan()
    loaded = Shell().modules.items()
    modules = [shlex.quote(f"{name}/{version}" if version else name) for name, version in loaded]
    if os.path.lexists(path):
        raise Refused(f"{path} exists and is kept. Name another file with --out.")
    write_output(path, starting_file(stacks, modules), fix="Name another with --out.")
    path.chmod(path.stat().st_mode & ~(stat.S_IWGRP | stat.S_IWOTH))  # or it would not be trusted
    return stacks


def starting_file(stacks: Sequence[Stack], modules: Sequence[str]) -> str:
    """A table for each stack, with the set-up line that loads the given modules again."""
    return PREFACE + ("".join(_table(stack, modules) for stack in stacks) or NOTHING_FOUND)


def _table(stack: Stack, modules: Sequence[str]) -> str:
    title = " ".join(f"{stack.implementation or stack.runtime} {stack.version}".split())
    setup = [f"module load {module}" for module in modules]
    lines = [
        f"\n# {', '.join([title, *stack.marks])}",
        f"[stacks.{stack.name}]",
        f"runtime = {_toml(stack.runtime)}",
        f"setup = {_toml(setup)}" if setup else '# setup = ["module load NAME"]  # lines of bash',
        f"wrapper = {_toml(stack.wrapper)}",
    ]
    if library_of(stack).transport_rule:
        lines.append(f"transport = {_toml(stack.transport)}")
    lines += [
        "# flags = []  # added when compiling and linking",
        '# environment = { NAME = "value" }',
        f"launcher = {_toml(stack.launcher_kind)}"
        "  # hydra, openmpi, srun, upcxx-run, pals, flux or a path",
        "# launcher_arguments = []",
    ]
    return "\n".join(lines) + "\n"


def _toml(value: str | list[str]) -> str:
    """JSON's strings and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False, indent=2)
