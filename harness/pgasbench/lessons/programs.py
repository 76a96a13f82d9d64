"""Compile a lesson's programs in the user's cache."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.files import locked
from pgasbench.base.paths import cache_folder, fingerprint, kernel_tree
from pgasbench.lessons.catalog import Lesson, lesson_tree
from pgasbench.races.building import SYSTEM_LIBRARIES, WATCHING_FLAGS, language_flags, link_watched
from pgasbench.stacks import compiling
from pgasbench.stacks.build import build_strict
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.stack import Stack

LAYER = "layer.o"


@dataclass(frozen=True)
class Source:
    stack: Stack
    name: str
    """What the compiler calls the file."""
    text: bytes
    timed: bool = False
    """Whether it is built to be timed, and so without the strict layer."""
    plain: bool = False
    """Whether it is an ordinary program, with no header of ours."""
    headers: tuple[tuple[str, bytes], ...] = ()
    """Its lesson's own, by name."""

    @classmethod
    def of(cls, lesson: Lesson, stack: Stack, path: Path) -> "Source":
        plain = lesson.is_plain(stack.runtime)
        return cls(stack, path.name, path.read_bytes(), plain=plain, headers=lesson.headers)

    @property
    def flags(self) -> tuple[str, ...]:
        if self.plain:
            return (*language_flags(self.name, self.stack), *WATCHING_FLAGS)
        return ("-std=c++17", *(["-O2"] if self.timed else [*WATCHING_FLAGS, "-DLESSON_STRICT"]))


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
    folder = home / fingerprint(source.name, source.text, source.headers)
    with locked(folder), _naming(source, folder):
        if not (folder / "program").is_file():
            folder.mkdir(exist_ok=True)
            for name, text in (*source.headers, (source.name, source.text)):
                (folder / name).write_bytes(text)
            _compile(["-I..", "-c", f"./{source.name}", "-o", "program.o"], folder, source)
            if not source.timed:
                return link_watched(source.stack, folder, ["program.o"], home / LAYER)
            _compile(["program.o", "-o", "draft", *SYSTEM_LIBRARIES], folder, source)
            (folder / "draft").replace(folder / "program")
    return folder / "program"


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
            if not source.plain:
                _precompile(home, source)
            (home / "ready").touch()
    return home


def _precompile(home: Path, source: Source) -> None:
    header = f"support/{source.stack.runtime}.hpp"
    (home / "all.hpp").write_text(f'#include "{header}"\n')
    with suppress(DoesNotCompile, FileNotFoundError):  # it only saves time
        _compile(["-I.", "-x", "c++-header", "-c", "all.hpp", "-o", "draft"], home, source)
        (home / "draft").replace(home / f"{header}.gch")


def _compile(options: Sequence[str], folder: Path, source: Source) -> None:
    compiling.compile_in(folder, source.stack, [*source.flags, *options])


@contextmanager
def _naming(source: Source, folder: Path) -> Iterator[None]:
    try:
        yield
    except DoesNotCompile as failure:
        log = folder / "compiler.log"
        log.write_text(failure.output, encoding="utf-8")
        raise DoesNotCompile(
            f"{source.name} does not compile on {source.stack.name}: {failure}. "
            f"The whole output is in {log}"
        ) from failure
