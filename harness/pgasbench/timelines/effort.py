"""A variant's sources and their lines of code, which is the papers' measure of effort."""

import re
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.errors import require_known
from pgasbench.stacks.runtimes import RUNTIMES

INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
# Literals are matched too, so that the // inside one starts no comment.
LITERAL_OR_COMMENT = re.compile(
    r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')|//[^\n]*|/\*.*?\*/""", re.DOTALL
)


@dataclass(frozen=True)
class Source:
    name: str
    """Its path in the kernels' tree."""
    text: str

    @property
    def lines(self) -> int:
        return count_code(self.text)


@dataclass(frozen=True)
class Spelling:
    """A variant in one runtime."""

    runtime: str
    source: Source
    helpers: tuple[Source, ...]
    """The runtime's own headers that it includes, directly or not. common/ serves all alike."""

    @property
    def total(self) -> int:
        return sum(each.lines for each in (self.source, *self.helpers))


def count_code(text: str) -> int:
    """The lines that hold more than comments and blanks."""
    code = LITERAL_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return sum(bool(line.strip()) for line in code.splitlines())


def spellings(tree: Path, pattern: str, variant: str) -> list[Spelling]:
    """Read from the files alone, so that no compiler or runtime is needed."""
    files = [path for runtime in RUNTIMES for path in sorted((tree / runtime).glob("*/*.cpp"))]
    require_known("pattern", [pattern], sorted({path.parent.name for path in files}))
    files = [path for path in files if path.parent.name == pattern]
    require_known("variant", [variant], sorted({path.stem for path in files}), f"of {pattern}")
    runtimes = [path.parent.parent.name for path in files if path.stem == variant]
    return [_spelling(tree, each, f"{each}/{pattern}/{variant}.cpp") for each in runtimes]


def _spelling(tree: Path, runtime: str, name: str) -> Spelling:
    found: dict[str, Source] = {}
    pending = [name]
    while pending:
        if (current := pending.pop()) not in found:
            found[current] = Source(current, (tree / current).read_text("utf-8"))
            included = INCLUDE.findall(found[current].text)
            pending += [each for each in included if each.startswith(f"{runtime}/")]
    source = found.pop(name)
    return Spelling(runtime, source, tuple(found[each] for each in sorted(found)))
