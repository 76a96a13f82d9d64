"""A variant's sources and their lines of code, which is the papers' measure of effort."""

import re
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.errors import require_known
from pgasbench.results.runtimes import RUNTIMES, RuntimeInfo

INCLUDE = re.compile(r'^\s*#?\s*include\s*"([^"]+)"', re.MULTILINE)
LITERAL = r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')"""


@dataclass(frozen=True)
class SourceFile:
    name: str
    """Its path in the kernels' tree."""
    text: str
    lines: int
    """Its lines of code."""


@dataclass(frozen=True)
class VariantSource:
    """A variant in one runtime."""

    runtime: str
    source: SourceFile
    helpers: tuple[SourceFile, ...]
    """The runtime's own headers that it includes, directly or not. common/ serves all alike."""

    @property
    def total(self) -> int:
        return sum(file.lines for file in (self.source, *self.helpers))


def count_code(text: str, comment: str = "//") -> int:
    """Count the lines that hold more than comments and blanks."""
    # Literals are matched too, so that a comment's marker inside one starts no comment.
    literal_or_comment = rf"{LITERAL}|{re.escape(comment)}[^\n]*|/\*.*?\*/"
    code = re.sub(literal_or_comment, _without_comment, text, flags=re.DOTALL)
    return sum(bool(line.strip()) for line in code.splitlines())


def _without_comment(found: re.Match[str]) -> str:
    """A literal as it is; of a comment, only its line ends."""
    return found[1] or re.sub(r"[^\n]", "", found[0])


def variant_sources(tree: Path, pattern: str, variant: str) -> list[VariantSource]:
    """Find a variant in each runtime that has it. No compiler or runtime is needed."""
    files = [
        path
        for runtime in RUNTIMES.values()
        for path in (tree / runtime.name).glob(f"*/*{runtime.suffix}")
    ]
    require_known("pattern", [pattern], sorted({path.parent.name for path in files}))
    variants = {path.stem for path in files if path.parent.name == pattern}
    require_known("variant", [variant], sorted(variants), f"of {pattern}")
    return [
        _with_helpers(tree, runtime, str(runtime.variant_file(pattern, variant)))
        for runtime in RUNTIMES.values()
        if (tree / runtime.variant_file(pattern, variant)).is_file()
    ]


def _with_helpers(tree: Path, runtime: RuntimeInfo, name: str) -> VariantSource:
    found: dict[str, SourceFile] = {}
    pending = [name]
    while pending:
        if (current := pending.pop()) not in found:
            text = (tree / current).read_text("utf-8")
            found[current] = SourceFile(current, text, count_code(text, runtime.comment))
            pending += [
                path for path in INCLUDE.findall(text) if path.startswith(f"{runtime.name}/")
            ]
    source = found.pop(name)
    return VariantSource(runtime.name, source, tuple(found[path] for path in sorted(found)))
