"""A user's own variant files, laid over a copy of the installed kernels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.files import locked
from pgasbench.base.paths import cache_folder, fingerprint, kernel_tree
from pgasbench.results.records import PatternInfo
from pgasbench.stacks.build import read_sources
from pgasbench.stacks.own_parameters import OwnParameter, declared_in
from pgasbench.stacks.runtimes import RUNTIMES

LAYOUT = f"Lay it out like the sources, as in mpi/halo/mine.cpp, under {', '.join(RUNTIMES)}."

_NAME = re.compile(r"[a-z0-9]+([-_][a-z0-9]+)*")
_LIKE = re.compile(r"^\W*?//\s*like\s*:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)
_REGISTERED = re.compile(r'\bRegister(?:Exchange)?\s*<[^;]*?>\s*\w+\s*[({]\s*"([^"]*)"')
_FOR_BOTH = re.compile(r"\bRegisterExchange\s*<")
_COMMENT = re.compile(r"//.*?$|/\*.*?\*/", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Overlay:
    """Two folders in the cache, named after their content, so that no later edit reaches them."""

    files: Path
    """The user's files alone."""
    tree: Path
    """The installed kernels, the user's files, and their entries for the catalog."""
    variants: frozenset[tuple[str, str, str]]
    """Each one's runtime, pattern and name."""

    def changes(self, runtime: str) -> bool:
        """Whether this runtime's binary needs building again."""
        return (self.files / runtime).is_dir()

    def has(self, runtime: str, pattern: str, variant: str) -> bool:
        return (runtime, pattern, variant) in self.variants


@dataclass(frozen=True)
class _Entry:
    """What a variant's file adds to the catalog."""

    patterns: tuple[str, ...]
    like: str
    parameters: tuple[OwnParameter, ...]

    def in_cpp(self, variant: str) -> str:
        own = ", ".join(each.in_cpp() for each in self.parameters)
        return "".join(
            f'{{"{p}", "{variant}", "{self.like}", {{{own}}}}},\n' for p in self.patterns
        )


def lay_over(folder: Path, patterns: Sequence[PatternInfo]) -> Overlay:
    """Check a folder's files against the installed patterns, and make the tree to build."""
    if not folder.is_dir():
        raise Refused(f"There is no folder {folder} to take variants from. Correct the path.")
    own, installed = read_variant_files(folder), read_sources(kernel_tree())
    entries: dict[tuple[str, str], _Entry] = {}
    variants = set()
    for name, content in own.items():
        if name.suffix == ".cpp":
            entry = _entry_of(folder, name, content.decode(errors="replace"), patterns)
            if entries.setdefault((name.parent.name, name.stem), entry) != entry:
                raise Refused(
                    f"{folder / name} is like {entry.like}, and its file for another runtime "
                    "is not declared the same way. Give both the same `// Like:` line, "
                    "`// Parameter:` lines and kind of `Register`, or different names."
                )
            variants |= {(name.parts[0], pattern, name.stem) for pattern in entry.patterns}
        elif name in installed:
            raise Refused(f"{folder / name} would replace a header of pgasbench. Rename it.")
    if not entries:
        raise Refused(f"{folder} holds no variant. {LAYOUT}")
    rows = "".join(entries[pattern, name].in_cpp(name) for pattern, name in sorted(entries))
    source = f'#include "common/catalog.hpp"\n\nconst pgasbench::AddLike own[] = {{\n{rows}}};\n'
    added = {Path("common/own/entries.cpp"): source.encode()}
    return Overlay(_stored(own), _stored(installed | own | added), frozenset(variants))


def read_variant_files(folder: Path) -> dict[Path, bytes]:
    """The C++ files, without the hidden ones that editors and version control leave."""
    # rglob would not enter a runtime's folder that is a link.
    paths = [*folder.glob("*.[ch]pp"), *(p for f in folder.glob("*/") for p in f.rglob("*.[ch]pp"))]
    names = sorted(path.relative_to(folder) for path in paths)
    try:
        return {
            name: (folder / name).read_bytes()
            for name in names
            if not any(part.startswith(".") for part in name.parts)
        }
    except OSError as error:
        raise Refused(f"Cannot read {error.filename}: {error.strerror}.") from error


def _entry_of(folder: Path, name: Path, text: str, patterns: Sequence[PatternInfo]) -> _Entry:
    path, variant = folder / name, name.stem
    if len(name.parts) != 3 or name.parts[0] not in RUNTIMES:
        raise Refused(f"{path} is not at RUNTIME/PATTERN/NAME.cpp in its folder. {LAYOUT}")
    offered = {pattern.name: [each.name for each in pattern.variants] for pattern in patterns}
    pattern = name.parent.name
    require_known("pattern", [pattern], offered, f"in {path}")
    served = [each for each in patterns if pattern in (each.name, each.folder)]
    if all(each.folder != pattern for each in served):
        raise Refused(
            f"{path}: {pattern} runs the variants of {served[0].folder}. Move the file to "
            f"{name.parts[0]}/{served[0].folder}/, and register it with RegisterExchange."
        )
    if variant in offered[pattern]:
        raise Refused(
            f"{path}: pgasbench already has a variant {pattern}/{variant}. "
            "Give the file, and the `Register` in it, a name of your own."
        )
    if not _NAME.fullmatch(variant):
        raise Refused(
            f"{path}: a variant's name has lower-case letters, digits, - and _. Rename it."
        )
    like = _LIKE.search(text)
    if not like:
        raise Refused(
            f"{path} does not say whose parameters and plan it takes. Add a line "
            f"`// Like: NAME` with one of {', '.join(offered[pattern])}."
        )
    require_known("variant", [like[1].lower()], offered[pattern], f"after `Like:` in {path}")
    # A copied file that kept its model's name would be timed in the model's place.
    code = _COMMENT.sub("", text)
    if set(_REGISTERED.findall(code)) != {variant}:
        raise Refused(
            f"{path} must register its own name, and no other: "
            f'const Register<YourClass> your_variant("{variant}");'
        )
    model = like[1].lower()
    served = [each for each in served if each.name == pattern or _FOR_BOTH.search(code)]
    taken = {p.name for each in served for p in each.parameters}
    taken |= {p.name for v in served[0].variants if v.name == model for p in v.parameters}
    return _Entry(tuple(each.name for each in served), model, declared_in(text, path, taken))


def _stored(files: Mapping[Path, bytes]) -> Path:
    folder = cache_folder() / "variants" / fingerprint(sorted(files.items()))
    with locked(folder):
        if not folder.is_dir():
            draft = folder.with_suffix(".draft")
            for name, content in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            draft.rename(folder)
    return folder
