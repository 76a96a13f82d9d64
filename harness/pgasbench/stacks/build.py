"""Compile the kernels in the user's cache.

The sources are mirrored into a stage, where make sees only relative paths and rebuilds only what
changed. A finished binary is then copied to a folder named after its content, so that a later
build cannot change it under a run that is using it, and the same build is never made twice. A node
without a compiler uses the binary that was last built, on any node that shares the cache, from the
same sources and settings.
"""

import hashlib
import os
import shlex
import shutil
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from pgasbench.base.errors import Refused
from pgasbench.base.files import locked, writing_to_cache
from pgasbench.base.paths import cache_folder, fingerprint, kernel_tree
from pgasbench.base.shell import Shell
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.stacks import compiling, fftw
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.stack import Stack, compiler, compiler_flags

SOURCE_FOLDERS = ("common", *RUNTIMES, "simgrid", "strict")
SOURCE_SUFFIXES = {".cpp", ".hpp", ".mk", ".sh", *(runtime.suffix for runtime in RUNTIMES.values())}
PRODUCTS = {
    "planner": "pgasbench-plan",
    "dropin": "libpgasbench-alltoall.so",
    "strict": "pgasbench-strict",
    "layer": "strict-watcher.o",
}
MAKEFILE = Path("kernels.mk")
REFUSALS = Path("strict/refusals.sh")
_COMMON_TURN = threading.Lock()
Found = TypeVar("Found")


def compiler_version(stack: Stack | None = None) -> str:
    """The first line of `--version` of the compiler that builds common/."""
    shell = stack.shell if stack else Shell()
    return shell.ask(*compiler(stack), "--version").partition("\n")[0]


def kernel_hash(tree: Path | None = None) -> str:
    sources = read_sources(tree or kernel_tree())
    return fingerprint(sorted((str(name), text) for name, text in sources.items()))


def build_planner(tree: Path | None = None) -> Path:
    return _build("planner", None, tree)


def build(stack: Stack, tree: Path | None = None) -> Path:
    """A stack's binary, from the installed sources or from another tree laid out like them."""
    (result,) = build_all([stack], tree)
    if isinstance(result, Refused):
        raise result
    return result


def build_all(stacks: Sequence[Stack], tree: Path | None = None) -> list[Path | Refused]:
    """For each stack its binary, or why it does not compile."""

    def attempt(step: Callable[[Stack], Found], stack: Stack) -> Found | Refused:
        try:
            return Refused(stack.fault) if stack.fault else step(stack)
        except Refused as refusal:
            return refusal

    cached = partial(_cached, "binary", sources=kernel_hash(tree))
    found = [attempt(cached, stack) for stack in stacks]
    if None not in found:
        return list(filter(None, found))
    with _staged(tree) as stage, ThreadPoolExecutor(compiling.build_jobs()) as pool:
        make = partial(_build_in, stage, "binary")
        return list(pool.map(lambda stack, known: known or attempt(make, stack), stacks, found))


def build_dropin(stack: Stack) -> Path:
    """The library that replaces an MPI's all-to-alls."""
    return _build("dropin", stack, None)


def build_strict(stack: Stack, tree: Path | None = None, target: str = "strict") -> Path:
    """The variants on the strict layer, or with the target "layer" that alone, for a program."""
    runtime = RUNTIMES[stack.runtime]
    if not runtime.has_strict_layer:
        raise Refused(
            f"{runtime.title} has no strict layer, so its programs cannot be checked for races. "
            "Choose a stack of another runtime with --stack."
        )
    if stack.simulated or sys.platform != "linux":
        raise Refused("The strict layer needs real ranks on Linux. Verify on such a stack.")
    if tree and tree != kernel_tree():  # so that each edit of that tree starts from these objects
        _build(target, stack, None)
    return _build(target, stack, tree)


def _build(target: str, stack: Stack | None, tree: Path | None) -> Path:
    if found := _cached(target, stack, kernel_hash(tree)):
        return found
    with _staged(tree) as stage:
        return _build_in(stage, target, stack)


def _cached(target: str, stack: Stack | None, sources: str) -> Path | None:
    """What was built before. It takes no lock, and so waits for no other command's build."""
    latest = _latest(target, stack, sources)
    if _missing_tool(stack):
        return _built_elsewhere(latest, stack)
    same = _same_build(target, stack, sources)
    if not same.exists():
        return None
    published = Path(os.path.normpath(same.parent / same.readlink()))
    if latest.resolve() != published.resolve():
        _link(latest, published)
    return published


def _build_in(stage: Path, target: str, stack: Stack | None) -> Path:
    common = _common(stack)
    if stack is None:
        _make(stage, target, common)
        published = _publish(stage / common["COMMON_BUILD"] / PRODUCTS[target])
    else:
        if target == "binary":
            with _COMMON_TURN:  # stacks with one compiler share these objects
                _make(stage, "common", common, stack)
        linked = stack if target == "dropin" else fftw.added_to(stack)
        published = _make_for(stage, target, linked, common)
    sources = kernel_hash(stage)
    _link(_latest(target, stack, sources), published)
    _link(_same_build(target, stack, sources), published)
    return published


def _common(stack: Stack | None) -> dict[str, str]:
    """make's variables for common/."""
    command, flags = compiler(stack), compiler_flags()
    key = fingerprint(command, compiler_version(stack), compiling.tuned_for([*command, *flags]))
    return {
        "CXX": shlex.join(command),
        "CXXFLAGS": shlex.join(flags),
        "COMMON_BUILD": f"build/{key}",
    }


def _make_for(stage: Path, target: str, stack: Stack, common: Mapping[str, str]) -> Path:
    variables = {
        **common,
        "RUNTIME": stack.runtime,
        "BUILD": f"{common['COMMON_BUILD']}-{stack.runtime}-{compiling.install_key(stack)}",
        "WRAPPER": shlex.quote(stack.wrapper),
        "STACK_FLAGS": shlex.join(stack.flags),
        "STACK_LIBS": shlex.join(stack.libraries),
    }
    with locked(stage / variables["BUILD"]):  # two stacks may differ only in their launcher
        _make(stage, target, variables, stack)
        product = PRODUCTS.get(target, f"pgasbench-{stack.runtime}")
        return _publish(stage / variables["BUILD"] / product)


def _latest(target: str, stack: Stack | None, sources: str) -> Path:
    """The link to the last build with these settings, which can be found without a compiler."""
    settings = compiling.build_settings(stack) if stack else None
    key = fingerprint(target, sources, compiler(), compiler_flags(), settings)
    return cache_folder() / "binaries" / "latest" / key


def _same_build(target: str, stack: Stack | None, sources: str) -> Path:
    """The link to the build with these settings, and with the compiler and libraries of today."""
    installs = (compiling.install_key(stack), fftw.search_key(stack)) if stack else None
    key = fingerprint(target, sources, _common(stack), installs)
    return cache_folder() / "binaries" / "same" / key


def _missing_tool(stack: Stack | None = None) -> str | None:
    return next((tool for tool in ("make", compiler(stack)[0]) if not shutil.which(tool)), None)


def _built_elsewhere(latest: Path, stack: Stack | None = None) -> Path:
    if not latest.exists():
        raise Refused(
            f"{_missing_tool(stack)} is not on PATH, and the cache holds no binary with these "
            "settings. Install make and g++, name a C++17 compiler in CXX, or run `pgasbench "
            "doctor` first on a node that has them and shares the cache."
        )
    return latest.resolve()


@contextmanager
def _staged(tree: Path | None) -> Iterator[Path]:
    """A locked stage that mirrors the tree."""
    own = cache_folder() / "stages" / fingerprint(str(kernel_tree()))
    tree = tree or kernel_tree()
    stage = own if tree == kernel_tree() else own.with_name(f"{own.name}-other")
    with locked(stage):
        if stage != own and read_sources(stage) != read_sources(tree):
            # Another tree is most often an edited copy, so it starts from the objects at hand.
            with locked(own):
                shutil.rmtree(stage, ignore_errors=True)
                if own.is_dir():
                    shutil.copytree(own, stage)
        _mirror(tree, stage)
        yield stage


def read_sources(tree: Path) -> dict[Path, bytes]:
    """All that a build reads, by its path in the tree."""
    files = [path for name in SOURCE_FOLDERS for path in (tree / name).rglob("*")]
    return {
        path.relative_to(tree): path.read_bytes()
        for path in (tree / MAKEFILE, *files)
        if path.suffix in SOURCE_SUFFIXES and path.is_file()
    }


def _mirror(tree: Path, stage: Path) -> None:
    """Copy by content, not by date: a file that did not change keeps its date in the stage."""
    wanted, present = read_sources(tree), read_sources(stage)
    if any(name.suffix == ".mk" and wanted.get(name) != present[name] for name in present):
        shutil.rmtree(stage / "build", ignore_errors=True)
    for name in present.keys() - wanted.keys():
        (stage / name).unlink()
        for binary in stage.glob("build/*/pgasbench-*"):  # make does not relink for a lost file
            binary.unlink()
    for name, content in wanted.items():
        if present.get(name) != content:
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_bytes(content)


def _make(
    stage: Path, target: str, variables: Mapping[str, str], stack: Stack | None = None
) -> None:
    settings = [f"{name}={value.replace('$', '$$')}" for name, value in variables.items()]
    make = [shutil.which("make") or "make", "-f", str(MAKEFILE), f"-j{compiling.build_jobs()}"]
    try:
        compiling.run_compiler([*make, target, *settings], stage, stack)
    except DoesNotCompile as failure:
        log = stage / f"failed-{fingerprint(settings)}.log"
        log.write_text(failure.output, "utf-8")
        raise Refused(
            f"The kernels do not compile: {failure}. The whole output is in {log}"
        ) from failure


def _publish(binary: Path) -> Path:
    content = hashlib.sha256(binary.read_bytes()).hexdigest()[:16]
    published = cache_folder() / "binaries" / content / binary.name
    if not published.exists():
        published.parent.mkdir(parents=True, exist_ok=True)
        draft = published.with_name(f"draft-{uuid.uuid4().hex}")
        shutil.copy(binary, draft)
        draft.replace(published)
    return published


def _link(link: Path, published: Path) -> None:
    with writing_to_cache():
        link.parent.mkdir(exist_ok=True)
        draft = link.with_name(f"draft-{uuid.uuid4().hex}")
        draft.symlink_to(Path("..", published.parent.name, published.name))
        draft.replace(link)
