"""Compile a lesson's programs in the user's cache, launch them, and read what they print."""

import re
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pgasbench.base.causes import cause_of_crash
from pgasbench.base.errors import Refused
from pgasbench.base.files import locked
from pgasbench.base.paths import cache_folder, fingerprint, kernel_tree
from pgasbench.base.process import run_program
from pgasbench.launch.launch import local_job
from pgasbench.launch.source_lines import with_lines
from pgasbench.launch.supervision import run_foreign
from pgasbench.lessons.catalog import lesson_tree
from pgasbench.results.records import Record
from pgasbench.stacks import compiling
from pgasbench.stacks.build import REFUSALS, build_strict
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.stack import Stack

TIMED_FLAGS = ("-std=c++17", "-O2")
STRICT_FLAGS = ("-std=c++17", "-O0", "-g1", "-DLESSON_STRICT")
# glibc before 2.34 keeps dlsym and shm_open in libraries of their own.
SYSTEM_LIBRARIES = ("-pthread", "-ldl", "-lrt") if sys.platform == "linux" else ()
LAYER = "layer.o"
START_SECONDS = 30
SCHEDULE_SECONDS = 1
MOST_LINES = 200  # of each kind, since a student's program may print without end
REPORT = re.compile(r"(shim|evidence|verdict|cost): (.*)")
VERDICT = re.compile(r"passed (\d+) of (\d+) schedules?")


@dataclass(frozen=True)
class Source:
    stack: Stack
    name: str
    """What the compiler calls the file."""
    text: bytes
    timed: bool = False
    """Whether it is built to be timed, and so without the strict layer."""

    @property
    def flags(self) -> tuple[str, ...]:
        return TIMED_FLAGS if self.timed else STRICT_FLAGS


class Run(Record):
    """What one launch reported."""

    shims: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    costs: tuple[str, ...] = ()
    schedules: int = 0
    """How many were asked for; none in a launch that measures a cost."""
    passes: int | None = None
    """None if the program did not reach its verdict."""
    trouble: str = ""
    """How the launch went wrong, where no evidence explains it."""

    @property
    def passed(self) -> bool:
        return self.passes == self.schedules and not self.evidence and not self.trouble

    @property
    def verdict(self) -> str:
        if self.passes is not None:
            return f"passed {self.passes} of {self.schedules} schedules"
        return "did not finish"


def compile_all(sources: Sequence[Source]) -> list[Future[Path]]:
    """Compile in parallel, and to the end: a compiler beside a launch would spoil the costs."""
    pool = ThreadPoolExecutor(compiling.build_jobs())
    try:
        wait(programs := [pool.submit(compile_program, source) for source in sources])
    finally:
        pool.shutdown(cancel_futures=True)
    return programs


def compile_program(source: Source) -> Path:
    """The source is compiled apart from its folder, so only the lessons' own headers are seen."""
    home = _prepared(source)
    folder = home / fingerprint(source.text)
    with locked(folder):
        if not (folder / "program").is_file():
            folder.mkdir(exist_ok=True)
            (folder / source.name).write_bytes(source.text)
            _compile(["-I..", "-c", f"./{source.name}", "-o", "program.o"], folder, source)
            layer = [] if source.timed else [_refusals(folder), f"../{LAYER}"]
            _compile(["program.o", *layer, "-o", "draft", *SYSTEM_LIBRARIES], folder, source)
            (folder / "draft").replace(folder / "program")
    return folder / "program"


def _refusals(folder: Path) -> str:
    done = run_program(["sh", kernel_tree() / REFUSALS, "program.o", f"../{LAYER}"], folder=folder)
    if done.returncode != 0:
        raise Refused(f"Cannot list the program's calls: {done.stderr.strip()}. Install binutils.")
    (folder / "refusals.cxx").write_text(done.stdout)
    return "refusals.cxx"


def _prepared(source: Source) -> Path:
    """A folder in the cache with the layer and the headers, precompiled if that is possible."""
    stack = source.stack
    headers = {
        path.relative_to(tree): path.read_bytes()
        for tree, files in ((lesson_tree(), "support/*.hpp"), (kernel_tree(), "strict/**/*.[ch]pp"))
        for path in tree.glob(files)
    }
    shown = sorted(stack.shown_environment.items())
    key = fingerprint(sorted(headers.items()), source.flags, compiling.install_key(stack), shown)
    home = cache_folder() / "lessons" / key
    with locked(home):
        if not (home / "ready").is_file():
            for name, text in headers.items():
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).write_bytes(text)
            if not source.timed:
                shutil.copy(build_strict(stack, target="layer"), home / LAYER)
            header = f"support/{stack.runtime}.hpp"
            stub = replace(source, name="all.hpp", text=f'#include "{header}"\n'.encode())
            (home / stub.name).write_bytes(stub.text)
            with suppress(DoesNotCompile, FileNotFoundError):  # it only saves time
                _compile(["-I.", "-x", "c++-header", "-c", stub.name, "-o", "draft"], home, stub)
                (home / "draft").replace(home / f"{header}.gch")
            (home / "ready").touch()
    return home


def _compile(options: Sequence[str], folder: Path, source: Source) -> None:
    try:
        compiling.compile_in(folder, source.stack, [*source.flags, *options])
    except DoesNotCompile as failure:
        log = folder / "compiler.log"
        log.write_text(failure.output, encoding="utf-8")
        raise DoesNotCompile(
            f"{source.name} does not compile on {source.stack.name}: {failure}. "
            f"The whole output is in {log}"
        ) from failure


def run_schedules(stack: Stack, program: Path, ranks: int, schedules: int, seed: int = 1) -> Run:
    arguments = ["--seed", str(seed), "--schedules", str(schedules)]
    return _launch(stack, program, ranks, arguments, schedules)


def measure_cost(stack: Stack, program: Path, ranks: int, *, slow_rank: bool = False) -> Run:
    return _launch(stack, program, ranks, ["--cost", *["--slow-rank"] * slow_rank], 0)


def _launch(
    stack: Stack, program: Path, ranks: int, arguments: Sequence[str], schedules: int
) -> Run:
    seconds = START_SECONDS + SCHEDULE_SECONDS * schedules
    said: dict[str, list[str]] = {k: [] for k in ("shim", "evidence", "verdict", "cost", "other")}

    def hear(text: str) -> None:
        found = REPORT.match(text)
        kind, content = found.groups() if found else ("other", text)
        if len(said[kind]) < MOST_LINES:
            said[kind].append(with_lines(content.strip(), program))

    _, process = run_foreign(stack, local_job(ranks, 0), [str(program), *arguments], seconds, hear)

    counts = [found for text in said["verdict"] if (found := VERDICT.match(text))]
    passes = int(counts[0][1]) if len(counts) == 1 and int(counts[0][2]) == schedules else None
    if said["evidence"]:
        trouble = ""
    elif process.expired:
        trouble = f"it hung, and was stopped after {seconds} s"
    elif len(counts) > 1:
        trouble = "the ranks started as separate jobs: the launcher is not this library's"
    elif process.exit_status != 0:
        trouble = f"it ended with status {process.exit_status}: {cause_of_crash(said['other'])}"
    elif passes is None and not said["cost"]:
        trouble = "it ended without a result"
    else:
        trouble = ""
    return Run(
        shims=tuple(dict.fromkeys(said["shim"])),
        evidence=tuple(dict.fromkeys(said["evidence"])),
        costs=tuple(said["cost"]),
        schedules=schedules,
        passes=passes,
        trouble=trouble,
    )
