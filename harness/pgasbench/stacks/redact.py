"""Keep this machine's paths and secrets out of a run, which is made to be passed on."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pgasbench.base.paths import cache_folder, home_folder, kernel_tree
from pgasbench.stacks.harmless import CREDENTIALS, looks_secret, shown, shown_arguments
from pgasbench.stacks.job import LaunchLine
from pgasbench.stacks.runtimes import TUNING_PREFIXES
from pgasbench.stacks.stack import Stack, compiler_flags

# These change a launch, but are not passed to other hosts, where they may mean something else.
LOCAL_VARIABLES = (
    "LD_PRELOAD",
    "LD_AUDIT",
    "LD_BIND_NOW",
    "SLURM_HINT",
    "SLURM_NETWORK",
    "SLURM_MPI_TYPE",
)
# Replacing shorter values wherever they stand would garble the text.
SHORTEST_SETTING = 4
SHORTEST_OTHER = 8
# The folders of an absolute path, also after -I or -L. Every Linux has /dev, /proc and /sys.
FOLDERS = re.compile(
    r"(?:(?<=-[IL])|(?<![\w./>)]))/(?!(?:dev|proc|sys)/)(?:[\w.+@%~-]+/+)+",
)


class Redactor:
    """Replaces values that are not known to be harmless by stand-ins, and paths by their ends."""

    def __init__(self, stacks: Iterable[Stack]) -> None:
        stacks = list(stacks)
        folders = {Path.cwd(): "<folder>", kernel_tree(): "<kernels>", home_folder(): "<home>"}
        for program in (Path(name) for s in stacks for name in (s.launcher, s.wrapper)):
            if program.is_absolute():
                folders[program.parent.parent] = "<prefix>"
        folders[cache_folder()] = "<cache>"
        self._names = {str(path): name for path, name in folders.items() if path != path.parent}
        self._known = re.compile(rf"(?:(?<=-[IL])|(?<![\w.]))({_any_of(self._names)})(?![\w-])")
        pairs = (pair for stack in stacks for pair in _stand_ins(stack))
        self._stand_ins = {text: told for text, told in pairs if text != told}
        long_enough = (text for text in self._stand_ins if len(text) >= SHORTEST_SETTING)
        self._concealed = re.compile(rf"(?<!\w)({_any_of(long_enough)})(?!\w)")

    def __call__(self, text: str) -> str:
        return self._without_paths(self._without_values(text))

    def value(self, name: str, value: str) -> str:
        """A variable's."""
        return self._without_paths(shown(name, value))

    def line(self, line: LaunchLine) -> str:
        """Word by word, since quoting changes how a value is spelt."""
        words = (self._stand_ins.get(x) or self._without_values(x) for x in line.command[1:])
        settings = {
            name: self._without_values(f"{name}={value}").partition("=")[2]
            for name, value in line.environment.items()
        }
        told = replace(line, command=(line.command[0], *words), environment=settings)
        return self._without_paths(str(told))

    def _without_values(self, text: str) -> str:
        text = self._concealed.sub(lambda found: self._stand_ins[found[1]], text)
        return CREDENTIALS.sub("<secret>", text)

    def _without_paths(self, text: str) -> str:
        text = FOLDERS.sub("", self._known.sub(lambda found: self._names[found[1]], text))
        return text.encode(errors="replace").decode()  # a variable may hold any bytes


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _stand_ins(stack: Stack) -> Iterator[tuple[str, str]]:
    """Each form in which a value may turn up in a launch's line or output, and its stand-in."""
    variables = stack.shell.variables
    settings = {*recorded_variables(variables), *stack.shown_environment}
    for name, value in variables.items():
        if (told := shown(name, value)) == value:
            continue
        yield f"{name}={value}", f"{name}={told}"
        if name in settings or name in stack.hidden or looks_secret(name, value):
            shortest = SHORTEST_SETTING if name in settings else SHORTEST_OTHER
            parts = zip(value.split(), shown_arguments(value.split()), strict=True)
            yield from (pair for pair in (*parts, (value, told)) if len(pair[0]) >= shortest)
    arguments = (*stack.launcher_template[1:], *stack.launcher_arguments)
    yield from zip(arguments, shown_arguments(arguments), strict=True)
    for flag in (*stack.flags, *compiler_flags()):
        name, equals, value = flag.partition("=")
        if equals and name.startswith("-D"):
            yield flag, f"{name}={shown(name, value)}"


def tuning_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that can change a runtime's speed."""
    return {
        name: value
        for name, value in sorted(environment.items())
        if name.startswith(TUNING_PREFIXES)
    }


def recorded_variables(environment: Mapping[str, str]) -> dict[str, str]:
    local = {name: environment[name] for name in LOCAL_VARIABLES if environment.get(name)}
    return tuning_variables(environment) | local
