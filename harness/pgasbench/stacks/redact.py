"""Keep this machine's paths and secrets out of a run, which is made to be passed on."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pgasbench.base.paths import cache_folder, kernel_tree
from pgasbench.stacks.runtimes import TUNING_PREFIXES
from pgasbench.stacks.stack import Stack

SECRET_NAME = re.compile(r"token|secret|passw|credential|auth|cookie|(_|api)key", re.IGNORECASE)
# Libraries have options such as MR_PROV_KEY=1 and MR_KEY_SIZE=128.
SWITCH = re.compile(r"-?\d{1,3}|y(es)?|no?|on|off|true|false|auto", re.IGNORECASE)
# These change a launch, but are not passed to other hosts, where they may mean something else.
LOCAL_VARIABLES = (
    "LD_PRELOAD",
    "LD_AUDIT",
    "LD_BIND_NOW",
    "SLURM_HINT",
    "SLURM_NETWORK",
    "SLURM_MPI_TYPE",
)
SHORTEST_SECRET = 8  # replacing a value like "1" everywhere would garble the text
# The folders of an absolute path, also after -I or -L. Every Linux has /dev, /proc and /sys.
FOLDERS = re.compile(
    r"(?:(?<=-[IL])|(?<![\w./>)]))/(?!(?:dev|proc|sys)/)(?:[\w.+@%~-]+/+)+",
)


class Redactor:
    """Replaces known folders by placeholders, and cuts other paths down to their base names."""

    def __init__(self, stacks: Iterable[Stack]) -> None:
        folders = {Path.cwd(): "<folder>", kernel_tree(): "<kernels>", Path.home(): "<home>"}
        variables = list(os.environ.items())
        for stack in stacks:
            variables += stack.environment.items()
            for program in map(Path, (stack.launcher, stack.wrapper)):
                if program.is_absolute():
                    folders[program.parent.parent] = "<prefix>"
        folders[cache_folder()] = "<cache>"
        self._names = {str(path): name for path, name in folders.items() if path != path.parent}
        longest_first = sorted(self._names, key=len, reverse=True)
        self._known = re.compile(
            rf"(?:(?<=-[IL])|(?<![\w.]))({'|'.join(map(re.escape, longest_first))})(?![\w-])"
        )
        self._secrets = [
            value
            for name, value in variables
            if is_secret(name, value) and len(value) >= SHORTEST_SECRET
        ]

    def without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "<secret>")
        return text

    def __call__(self, text: str) -> str:
        text = self.without_secrets(text)
        return FOLDERS.sub("", self._known.sub(lambda found: self._names[found[1]], text))


def is_secret(name: str, value: str) -> bool:
    is_option = name.startswith(TUNING_PREFIXES) and SWITCH.fullmatch(value)
    return bool(SECRET_NAME.search(name)) and not is_option


def tuning_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that can change a runtime's speed, without any that may be a secret."""
    return {
        name: value
        for name, value in sorted(environment.items())
        if name.startswith(TUNING_PREFIXES) and not is_secret(name, value)
    }


def recorded_variables(environment: Mapping[str, str]) -> dict[str, str]:
    local = {name: environment[name] for name in LOCAL_VARIABLES if environment.get(name)}
    return tuning_variables(environment) | local
