"""Compile the kernels in the user's cache.

The sources are mirrored into a stage, where make sees only relative paths and rebuilds only what
changed. A finished binary is then copied to a folder named after its content, so that a later
build cannot change it under a run that is using it. A node without a compiler uses the binary that
was last built, on any node that shares the cache, from the same sources and settings.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.paths import cache_folder, fingerprint, kernel_tree, locked
from pgasbench.base.process import output_of
from pgasbench.base.shell import Shell
from pgasbench.results.machine import allowed_cpus
from pgasbench.stacks import fftw
from pgasbench.stacks.compiling import cause_of_failure
from pgasbench.stacks.stack import Stack

RUNTIMES = ("mpi", "shmem", "upcxx")
SOURCE_FOLDERS = ("common", *RUNTIMES, "simgrid")
DROPIN = "libpgasbench-alltoall.so"
MAKEFILE = Path("kernels.mk")
MOST_JOBS = 8  # a login node has many cores, and many users

# An enclosing make would pass its own variables and job server down through these.
ENCLOSING_MAKE = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES")
# These change what a wrapper compiles or links, while its path stays the same.
BUILD_VARIABLE = re.compile(
    r"LOADEDMODULES|PE_ENV|CPATH|LIBRARY_PATH|I_MPI_ROOT|(MPICH|I_MPI|OMPI|O?SHMEM)_CXX"
)


def compiler() -> list[str]:
    """The command that compiles common/."""
    return shlex.split(os.environ.get("CXX", "")) or ["g++"]


def compiler_flags() -> list[str]:
    return ["-O3", *shlex.split(os.environ.get("CXXFLAGS", ""))]


def compiler_version(command: Sequence[str]) -> str:
    return output_of([*command, "--version"]).partition("\n")[0]


def kernel_hash(tree: Path | None = None) -> str:
    sources = read_sources(tree or kernel_tree())
    return fingerprint(sorted((str(name), text) for name, text in sources.items()))


def build_planner(tree: Path | None = None) -> Path:
    if _missing_tool():
        return _built_elsewhere(_latest(None, tree))
    with _staged(tree) as (stage, common):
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

    if _missing_tool():
        return [attempt(stack, lambda _, latest: _built_elsewhere(latest)) for stack in stacks]
    with _staged(tree) as (stage, common), ThreadPoolExecutor(_jobs()) as pool:
        _make(stage, "common", common)
        make = partial(_build_stack, stage, common)
        return list(pool.map(lambda stack: attempt(stack, make), stacks))


def build_dropin(stack: Stack) -> Path:
    """The library that replaces an MPI's all-to-alls."""
    with _staged(None) as (stage, common):
        latest = _latest(stack, None)
        return _make_for(stage, common, stack, "dropin", latest.with_name(f"{latest.name}-dropin"))


def _build_stack(stage: Path, common: Mapping[str, str], stack: Stack, latest: Path) -> Path:
    return _make_for(stage, common, fftw.added_to(stack), "binary", latest)


def _make_for(
    stage: Path, common: Mapping[str, str], stack: Stack, target: str, latest: Path
) -> Path:
    # make cannot see that a runtime was upgraded in place, so each install gets its own folder.
    wrapper = shutil.which(stack.wrapper)
    if wrapper is None:
        raise Refused(f"There is no compiler at {stack.wrapper}. Correct the path.")
    install = fingerprint(wrapper, Path(wrapper).stat().st_mtime, stack.version, _settings(stack))
    variables = {
        **common,
        "RUNTIME": stack.runtime,
        "BUILD": f"{common['COMMON_BUILD']}-{stack.runtime}-{install}",
        "WRAPPER": shlex.quote(stack.wrapper),
        "STACK_FLAGS": shlex.join(stack.flags),
        "STACK_LIBS": shlex.join(stack.libraries),
    }
    with locked(stage / variables["BUILD"]):  # two stacks may differ only in their launcher
        _make(stage, target, variables, stack)
        product = DROPIN if target == "dropin" else f"pgasbench-{stack.runtime}"
        return _publish(stage / variables["BUILD"] / product, latest)


def _settings(stack: Stack) -> object:
    """What decides a stack's binary, without what differs between a login shell and a job."""
    variables = stack.shell.variables
    relevant = sorted(item for item in variables.items() if BUILD_VARIABLE.fullmatch(item[0]))
    return stack.runtime, stack.wrapper, stack.flags, stack.libraries, stack.recipe, relevant


def _latest(stack: Stack | None, tree: Path | None) -> Path:
    """The link to the last binary of a stack, or of the planner."""
    key = fingerprint(kernel_hash(tree), compiler(), compiler_flags(), stack and _settings(stack))
    return cache_folder() / "binaries" / "latest" / key


def _missing_tool() -> str | None:
    return next((tool for tool in ("make", compiler()[0]) if not shutil.which(tool)), None)


def _built_elsewhere(latest: Path) -> Path:
    if not latest.exists():
        raise Refused(
            f"{_missing_tool()} is not on PATH, and the cache holds no binary with these settings. "
            "Install make and g++, name a C++17 compiler in CXX, or run `pgasbench doctor` first "
            "on a node that has them and shares the cache."
        )
    return latest.resolve()


def _jobs() -> int:
    return min(allowed_cpus(), MOST_JOBS)


@contextmanager
def _staged(tree: Path | None) -> Iterator[tuple[Path, dict[str, str]]]:
    """A locked stage that mirrors the tree, and make's variables for common/."""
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
        common = {
            "CXX": shlex.join(compiler()),
            "CXXFLAGS": shlex.join(compiler_flags()),
            "COMMON_BUILD": f"build/{fingerprint(compiler_version(compiler()))}",
        }
        yield stage, common


def read_sources(tree: Path) -> dict[Path, bytes]:
    files = [path for name in SOURCE_FOLDERS for path in (tree / name).rglob("*.[ch]pp")]
    return {
        path.relative_to(tree): path.read_bytes()
        for path in (tree / MAKEFILE, *files)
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
    shell = stack.shell if stack else Shell()
    settings = [f"{name}={value.replace('$', '$$')}" for name, value in variables.items()]
    done = subprocess.run(
        [shutil.which("make") or "make", "-f", MAKEFILE, f"-j{_jobs()}", target, *settings],
        cwd=stage,
        env={name: text for name, text in shell.variables.items() if name not in ENCLOSING_MAKE},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        log = stage / f"failed-{fingerprint(settings)}.log"
        log.write_text(done.stdout + done.stderr)
        cause = cause_of_failure(done.stderr, stack).removeprefix("pgasbench: ")
        raise Refused(f"The kernels do not compile: {cause}. The whole output is in {log}")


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
