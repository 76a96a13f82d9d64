"""Keep this machine's paths and secrets out of a run, which is made to be passed on."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pgasbench.base.paths import cache_folder, kernel_tree
from pgasbench.stacks.runtimes import TUNING_PREFIXES
from pgasbench.stacks.stack import Stack

SECRET_NAME = re.compile(r"token|secret|passw|credential|auth|cookie|(_|api)key", re.IGNORECASE)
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
            if SECRET_NAME.search(name) and len(value) >= SHORTEST_SECRET
        ]

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "<secret>")
        return FOLDERS.sub("", self._known.sub(lambda found: self._names[found[1]], text))


def tuning_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that can change a runtime's speed, without any that may be a secret."""
    return {
        name: value
        for name, value in sorted(environment.items())
        if name.startswith(TUNING_PREFIXES) and not SECRET_NAME.search(name)
    }
