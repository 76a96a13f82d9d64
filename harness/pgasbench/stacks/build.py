"""Compile the kernels in the user's cache.

The sources are mirrored into a stage, where make sees only relative paths and rebuilds only what
changed. A finished binary is then copied to a folder named after its content, so that a later
build cannot change it under a run that is using it. A node without a compiler uses the binary that
was last built, on any node that shares the cache, from the same sources and settings.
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

from pgasbench.base.errors import Refused
from pgasbench.base.files import locked
from pgasbench.base.paths import cache_folder, fingerprint, kernel_tree
from pgasbench.base.shell import Shell
from pgasbench.stacks import compiling, fftw
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.runtimes import RUNTIMES
from pgasbench.stacks.stack import Stack, compiler, compiler_flags

SOURCE_FOLDERS = ("common", *RUNTIMES, "simgrid", "strict")
PRODUCTS = {
    "dropin": "libpgasbench-alltoall.so",
    "strict": "pgasbench-strict",
    "layer": "strict-watcher.o",
}
MAKEFILE = Path("kernels.mk")
REFUSALS = Path("strict/refusals.sh")
_COMMON_TURN = threading.Lock()


def compiler_version(stack: Stack | None = None) -> str:
    """Of the compiler of common/."""
    shell = stack.shell if stack else Shell()
    return shell.ask(*compiler(stack), "--version").partition("\n")[0]


def kernel_hash(tree: Path | None = None) -> str:
    sources = read_sources(tree or kernel_tree())
    return fingerprint(sorted((str(name), text) for name, text in sources.items()))


def build_planner(tree: Path | None = None) -> Path:
    if _missing_tool():
        return _built_elsewhere(_latest(None, tree))
    with _staged(tree) as stage:
        common = _common(None)
        _make(stage, "planner", common)
        return _publish(stage / common["COMMON_BUILD"] / "pgasbench-plan", _latest(None, tree))


def build(stack: Stack, tree: Path | None = None) -> Path:
    """A stack's binary, from the installed sources or from another tree laid out like them."""
    (result,) = build_all([stack], tree)
    if isinstance(result, Refused):
        raise result
    return result


def build_all(stacks: Sequence[Stack], tree: Path | None = None) -> list[Path | Refused]:
    """For each stack its binary, or why it does not compile."""

    def attempt(stack: Stack, make: Callable[[Stack, Path], Path]) -> Path | Refused:
        try:
            return Refused(stack.fault) if stack.fault else make(stack, _latest(stack, tree))
        except Refused as refusal:
            return refusal

    if all(map(_missing_tool, stacks)):
        return [attempt(stack, lambda s, latest: _built_elsewhere(latest, s)) for stack in stacks]
    with _staged(tree) as stage, ThreadPoolExecutor(compiling.build_jobs()) as pool:
        make = partial(_build_stack, stage)
        return list(pool.map(lambda stack: attempt(stack, make), stacks))


def build_dropin(stack: Stack) -> Path:
    """The library that replaces an MPI's all-to-alls."""
    return _build_other(stack, "dropin", None)


def build_strict(stack: Stack, tree: Path | None = None, target: str = "strict") -> Path:
    """The variants on the strict layer, or with the target "layer" that alone, for a program."""
    if stack.simulated or sys.platform != "linux":
        raise Refused("The strict layer needs real ranks on Linux. Verify on such a stack.")
    if tree and tree != kernel_tree():  # so that each edit of that tree starts from these objects
        _build_other(stack, target, None)
    return _build_other(stack, target, tree)


def _build_other(stack: Stack, target: str, tree: Path | None) -> Path:
    latest = Path(f"{_latest(stack, tree)}-{target}")
    if _missing_tool(stack):
        return _built_elsewhere(latest, stack)
    with _staged(tree) as stage:
        stack = stack if target == "dropin" else fftw.added_to(stack)
        return _make_for(stage, stack, target, latest)


def _build_stack(stage: Path, stack: Stack, latest: Path) -> Path:
    if _missing_tool(stack):
        return _built_elsewhere(latest, stack)
    with _COMMON_TURN:  # stacks with one compiler share these objects
        _make(stage, "common", _common(stack), stack)
    return _make_for(stage, fftw.added_to(stack), "binary", latest)


def _common(stack: Stack | None) -> dict[str, str]:
    """make's variables for common/."""
    command, flags = compiler(stack), compiler_flags()
    key = fingerprint(command, compiler_version(stack), compiling.tuned_for([*command, *flags]))
    return {
        "CXX": shlex.join(command),
        "CXXFLAGS": shlex.join(flags),
        "COMMON_BUILD": f"build/{key}",
    }


def _make_for(stage: Path, stack: Stack, target: str, latest: Path) -> Path:
    common = _common(stack)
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
        return _publish(stage / variables["BUILD"] / product, latest)


def _latest(stack: Stack | None, tree: Path | None) -> Path:
    """The link to the last binary of a stack, or of the planner."""
    settings = stack and compiling.build_settings(stack)
    key = fingerprint(kernel_hash(tree), compiler(), compiler_flags(), settings)
    return cache_folder() / "binaries" / "latest" / key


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
    files = [path for name in SOURCE_FOLDERS for path in (tree / name).rglob("*.[ch]pp")]
    return {
        path.relative_to(tree): path.read_bytes()
        for path in (tree / MAKEFILE, tree / REFUSALS, *files)
        if path.is_file()
    }


def _mirror(tree: Path, stage: Path) -> None:
    """Copy by content, not by date: a file that did not change keeps its date in the stage."""
    wanted, present = read_sources(tree), read_sources(stage)
    if wanted.get(MAKEFILE) != present.get(MAKEFILE):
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


def _publish(binary: Path, latest: Path) -> Path:
    content = hashlib.sha256(binary.read_bytes()).hexdigest()[:16]
    published = cache_folder() / "binaries" / content / binary.name
    if not published.exists():
        published.parent.mkdir(parents=True, exist_ok=True)
        draft = published.with_name(f"draft-{os.getpid()}-{binary.parent.name}")
        shutil.copy(binary, draft)
        draft.replace(published)
    latest.parent.mkdir(exist_ok=True)
    link = latest.with_name(f"draft-{uuid.uuid4().hex}")
    link.symlink_to(Path("..", content, binary.name))
    link.replace(latest)
    return published
