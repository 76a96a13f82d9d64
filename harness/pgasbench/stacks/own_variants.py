"""A user's own variant files, laid over a copy of the installed kernels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.files import locked
from pgasbench.base.paths import cache_folder, fingerprint, kernel_tree
from pgasbench.results.records import PatternInfo, VariantInfo
from pgasbench.results.runtimes import RUNTIMES, RuntimeInfo
from pgasbench.stacks.build import read_sources
from pgasbench.stacks.own_parameters import OwnParameter, declarations, declared_in

LAYOUT = f"Lay it out like the sources, as in mpi/halo/mine.cpp, under {', '.join(RUNTIMES)}."
HEADER_SUFFIX = ".hpp"

_NAME = re.compile(r"[a-z0-9]+([-_][a-z0-9]+)*")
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
class _CatalogEntry:
    """What a variant's file adds to the catalog."""

    patterns: tuple[str, ...]
    like: str
    parameters: tuple[OwnParameter, ...]

    def in_cpp(self, variant: str) -> str:
        own = ", ".join(parameter.in_cpp() for parameter in self.parameters)
        return "".join(
            f'{{"{p}", "{variant}", "{self.like}", {{{own}}}}},\n' for p in self.patterns
        )


def lay_over(folder: Path, patterns: Sequence[PatternInfo]) -> Overlay:
    """Check a folder's files against the installed patterns, and make the tree to build."""
    if not folder.is_dir():
        raise Refused(f"There is no folder {folder} to take variants from. Correct the path.")
    own, installed = read_variant_files(folder), read_sources(kernel_tree())
    entries: dict[tuple[str, str], _CatalogEntry] = {}
    variants = set()
    for name, content in own.items():
        if name.suffix != HEADER_SUFFIX:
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
    return Overlay(_cached_tree(own), _cached_tree(installed | own | added), frozenset(variants))


def read_variant_files(folder: Path) -> dict[Path, bytes]:
    """The sources and headers, without the hidden ones that editors and version control leave."""
    paths = list(folder.glob("*"))
    for runtime_folder in folder.glob("*/"):  # one rglob would not enter a folder that is a link
        paths += runtime_folder.rglob("*")
    suffixes = {HEADER_SUFFIX, *(runtime.suffix for runtime in RUNTIMES.values())}
    names = sorted(path.relative_to(folder) for path in paths if path.suffix in suffixes)
    try:
        return {
            name: (folder / name).read_bytes()
            for name in names
            if not any(part.startswith(".") for part in name.parts)
        }
    except OSError as error:
        raise Refused(f"Cannot read {error.filename}: {error.strerror}.") from error


def _entry_of(
    folder: Path, name: Path, text: str, patterns: Sequence[PatternInfo]
) -> _CatalogEntry:
    path, runtime = folder / name, RUNTIMES.get(name.parts[0])
    if len(name.parts) != 3 or not runtime or name.suffix != runtime.suffix:
        suffix = runtime.suffix if runtime else name.suffix
        raise Refused(f"{path} is not at RUNTIME/PATTERN/NAME{suffix} in its folder. {LAYOUT}")
    pattern = _pattern_of(path, runtime, patterns)
    _require_new_name(path, pattern)
    model = _model_of(path, text, runtime, pattern)
    code = _COMMENT.sub("", text) if runtime.suffix == ".cpp" else text
    _require_registered(path, code)
    served = [pattern]
    if _FOR_BOTH.search(code):
        served = [other for other in patterns if other.folder == pattern.name]
    taken = {parameter.name for owner in served for parameter in owner.parameters}
    taken |= {parameter.name for parameter in model.parameters}
    parameters = declared_in(text, path, runtime.comment, taken)
    return _CatalogEntry(tuple(owner.name for owner in served), model.name, parameters)


def _pattern_of(path: Path, runtime: RuntimeInfo, patterns: Sequence[PatternInfo]) -> PatternInfo:
    known = {pattern.name: pattern for pattern in patterns}
    require_known("pattern", [path.parent.name], known, f"in {path}")
    pattern = known[path.parent.name]
    if pattern.variants_of:
        raise Refused(
            f"{path}: {pattern.name} runs the variants of {pattern.folder}. Move the file to "
            f"{runtime.name}/{pattern.folder}/, and register it with RegisterExchange."
        )
    return pattern


def _require_new_name(path: Path, pattern: PatternInfo) -> None:
    if any(variant.name == path.stem for variant in pattern.variants):
        raise Refused(
            f"{path}: pgasbench already has a variant {pattern.name}/{path.stem}. "
            "Give the file, and the `Register` in it, a name of your own."
        )
    if not _NAME.fullmatch(path.stem):
        raise Refused(
            f"{path}: a variant's name has lower-case letters, digits, - and _. Rename it."
        )


def _model_of(path: Path, text: str, runtime: RuntimeInfo, pattern: PatternInfo) -> VariantInfo:
    """The installed variant that the file's `Like:` line names."""
    offered = {variant.name: variant for variant in pattern.variants}
    words = " ".join(declarations("like", text, runtime.comment)).lower().split()
    if not words:
        raise Refused(
            f"{path} does not say whose parameters and plan it takes. Add a line "
            f"`{runtime.comment} Like: NAME` with one of {', '.join(offered)}."
        )
    require_known("variant", words[:1], offered, f"after `Like:` in {path}")
    return offered[words[0]]


def _require_registered(path: Path, code: str) -> None:
    """A copied file that kept its model's name would be timed in the model's place."""
    name = path.stem
    if path.suffix == ".cpp" and set(_REGISTERED.findall(code)) != {name}:
        raise Refused(
            f"{path} must register its own name, and no other: "
            f'const Register<YourClass> your_variant("{name}");'
        )
    if not re.search(f"[\"']{re.escape(name)}[\"']", code):
        raise Refused(f'{path} must register its own name. Put "{name}" in place of its model\'s.')


def _cached_tree(files: Mapping[Path, bytes]) -> Path:
    folder = cache_folder() / "variants" / fingerprint(sorted(files.items()))
    with locked(folder):
        if not folder.is_dir():
            draft = folder.with_suffix(".draft")
            for name, content in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            draft.rename(folder)
    return folder
