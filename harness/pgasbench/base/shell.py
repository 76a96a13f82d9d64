"""The environment of one stack: what its set-up lines change, and programs asked inside it."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pgasbench.base.causes import first_paragraph
from pgasbench.base.errors import Refused
from pgasbench.base.process import run_program

ANSWER_SECONDS = 30
SETUP_SECONDS = 120
SHORTEST_HIDDEN = 4
SHELLS_OWN = re.compile(r"(_|PWD|OLDPWD|SHLVL|BASH_FUNC_.*)$")

# Reads the set-up lines from its input, and prints the environment before and after them. It stops
# at a line that fails, but not inside a site's script, which may fail commands on purpose.
# It is one line, so that $LINENO counts the user's lines.
EVALUATOR = "; ".join(
    [
        "IFS= read -rd '' _lines",
        "exec 3>&1 1>&2",
        '_dump() { /usr/bin/env -0 >&3; printf "\\0" >&3; }',
        "_dump",
        'for _init in "$MODULESHOME/init/bash" /etc/profile.d/{lmod,modules}.sh',
        'do declare -F module >/dev/null || [[ ! -r $_init ]] || . "$_init"',
        "done",
        "trap '_dump; printf %s \"$_failed\" >&3' EXIT",
        "trap '[[ $BASH_SOURCE ]] || { _failed=$LINENO; exit 1; }' ERR",
        "eval \"$_lines\"$'\\n:'",
    ]
)


@dataclass(frozen=True)
class Shell:
    """The user's environment, with one stack's changes."""

    added: Mapping[str, str] = field(default_factory=dict)
    unset: tuple[str, ...] = ()

    @property
    def variables(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name not in self.unset}
        return kept | dict(self.added)

    @property
    def modules(self) -> dict[str, str]:
        """The version of each loaded environment module."""
        loaded = filter(None, self.variables.get("LOADEDMODULES", "").split(":"))
        parts = (module.partition("/") for module in loaded)
        return {name: version for name, _, version in parts}

    def with_variables(self, variables: Mapping[str, str]) -> "Shell":
        unset = tuple(name for name in self.unset if name not in variables)
        return Shell({**self.added, **variables}, unset)

    def which(self, *names: str) -> str | None:
        """The path of the first of these programs that exists."""
        paths = (shutil.which(name, path=self.variables.get("PATH", "")) for name in names)
        return next((str(Path(path).absolute()) for path in paths if path), None)

    def ask(self, *command: str | Path) -> str:
        """What a program says when asked about itself; nothing if it cannot run."""
        try:
            done = run_program(command, self.variables, seconds=ANSWER_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return done.stdout + done.stderr


def evaluate(lines: str, folder: Path) -> Shell:
    """Run set-up lines in a bash of their own, and keep only what they did to its environment."""
    return _evaluate(lines, folder, frozenset(os.environ.items())) if lines.strip() else Shell()


@functools.cache
def _evaluate(lines: str, folder: Path, inherited: frozenset[tuple[str, str]]) -> Shell:
    try:
        done = subprocess.run(
            [shutil.which("bash") or "/bin/bash", "--norc", "-c", EVALUATOR],
            cwd=folder,
            env=dict(inherited),
            input=lines.encode(),
            capture_output=True,
            timeout=SETUP_SECONDS,
        )
    except OSError as error:
        raise Refused(f"Its set-up lines need bash: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise Refused(
            f"Its set-up lines did not end within {SETUP_SECONDS} s. Try them in bash."
        ) from error
    # The evaluator may have died before it printed all three parts.
    first, second, failed_line = [*os.fsdecode(done.stdout).split("\0\0"), "", ""][:3]
    before, after = _parse(first), _parse(second)
    added = {name: value for name, value in after.items() if before.get(name) != value}
    if done.returncode != 0 or not after:
        output = _without_values(done.stderr.decode(errors="replace"), added.values())
        place = f"Line {failed_line} of its set-up" if failed_line else "Its set-up"
        cause = first_paragraph(output.splitlines()).rstrip(".")
        raise Refused(f"{place} failed: {cause}. Try the lines in bash.")
    return Shell(added, tuple(sorted(before.keys() - after.keys())))


def _without_values(text: str, values: Iterable[str]) -> str:
    """Hide the values that set-up lines gave to variables, since any may be a secret."""
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= SHORTEST_HIDDEN:
            text = text.replace(value, "<value>")
    return text


def _parse(dump: str) -> dict[str, str]:
    pairs = (entry.partition("=") for entry in dump.split("\0") if entry)
    return {name: value for name, _, value in pairs if not SHELLS_OWN.match(name)}
