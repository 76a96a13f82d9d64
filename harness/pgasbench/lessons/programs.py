"""Compile a lesson's programs in the user's cache."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.files import locked
from pgasbench.base.paths import cache_folder, fingerprint, kernel_tree
from pgasbench.lessons.catalog import Lesson, lesson_tree
from pgasbench.races.building import SYSTEM_LIBRARIES, WATCHING_FLAGS, build_watched, language_flags
from pgasbench.stacks import compiling
from pgasbench.stacks.build import build_strict
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.stack import Stack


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
            return tuple(language_flags(self.name, self.stack))
        return ("-std=c++17", "-O2" if self.timed else "-DLESSON_STRICT")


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
            options = [*source.flags, "-I.."]
            if not source.timed:
                return build_watched(source.stack, {source.name: options}, folder, folder)
            line = [*options, f"./{source.name}", "-o", "draft", *SYSTEM_LIBRARIES]
            compiling.compile_in(folder, source.stack, line)
            (folder / "draft").replace(folder / "program")
    return folder / "program"


def _prepared(source: Source) -> Path:
    """A folder in the cache with the headers, precompiled if that is possible."""
    stack = source.stack
    headers = {
        path.relative_to(tree): path.read_bytes()
        for tree, files in ((lesson_tree(), "support/*.hpp"), (kernel_tree(), "strict/**/*.[ch]pp"))
        for path in tree.glob(files)
    }
    shown = sorted(stack.shown_environment.items())
    flags = source.flags, WATCHING_FLAGS
    key = fingerprint(sorted(headers.items()), flags, compiling.install_key(stack), shown)
    home = cache_folder() / "lessons" / key
    with locked(home):
        if not (home / "ready").is_file():
            for name, text in headers.items():
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).write_bytes(text)
            if not source.timed:
                build_strict(stack, target="layer")  # first, so that its failure is no student's
            if not source.plain:
                _precompile(home, source)
            (home / "ready").touch()
    return home


def _precompile(home: Path, source: Source) -> None:
    header = f"support/{source.stack.runtime}.hpp"
    (home / "all.hpp").write_text(f'#include "{header}"\n')
    flags = source.flags if source.timed else (*source.flags, *WATCHING_FLAGS)
    line = [*flags, "-I.", "-x", "c++-header", "-c", "all.hpp", "-o", "draft"]
    with suppress(DoesNotCompile, FileNotFoundError):  # it only saves time
        compiling.compile_in(home, source.stack, line)
        (home / "draft").replace(home / f"{header}.gch")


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
