"""The lessons in lessons/, or in a lecturer's folder: each one's description and its programs."""

import difflib
import os
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from pgasbench.base.errors import Refused, refusing, unknown
from pgasbench.base.paths import fingerprint, kernel_tree
from pgasbench.base.toml_input import Table, one_of, read_toml, validated
from pgasbench.races.building import SUFFIXES
from pgasbench.races.hints import BY_KIND
from pgasbench.results.runtimes import STRICT_RUNTIMES

BROKEN = "broken"
DESCRIPTION = "lesson.toml"
MARKED = re.compile(r"// lesson: begin\n(.*?)[ \t]*// lesson: end", re.DOTALL)
USES_SUPPORT = re.compile(rb'#\s*include\s*"support/')

Runtime = Annotated[str, AfterValidator(lambda name: one_of("runtime", name, STRICT_RUNTIMES))]
FindingKind = Annotated[str, AfterValidator(lambda name: one_of("kind of finding", name, BY_KIND))]


def lesson_tree() -> Path:
    return kernel_tree() / "lessons"


class Fix(Table):
    example = 'Write file = "NAME" and label = "TEXT" under [[fixes]].'
    file: str
    label: str
    runtimes: tuple[Runtime, ...] = ()
    """By default, those that have the file."""


class Description(Table):
    example = 'Write title = "TEXT" and ranks = 2.'
    title: str
    ranks: int = Field(ge=2, le=16)
    task: str = ""
    """What the program is meant to do. It gives nothing away."""
    bug: str = ""
    fix: str = ""
    hint: str = ""
    shows: tuple[FindingKind, ...] = ()
    """The kinds of finding that the hint is for; by default all."""
    keep: tuple[str, ...] = ()
    """Code that an answer must still have."""
    order: float = 0
    counts: bool = False
    """Whether its cost is a count, which the strict layer makes, and no time."""
    slow_rank: bool = False
    """Whether its programs can tell what one slow rank costs."""
    absent: dict[Runtime, str] = Field(default_factory=dict)
    """For a runtime in which the mistake cannot be made, the reason."""
    fixes: tuple[Fix, ...] = ()


@dataclass(frozen=True)
class Lesson:
    folder: Path
    about: Description

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def is_own(self) -> bool:
        return self.folder.parent != lesson_tree()

    @property
    def spelling(self) -> str:
        """What names it in a command."""
        if not self.is_own:
            return self.name
        return f"./{self.folder}" if len(self.folder.parts) == 1 else str(self.folder)

    @property
    def ranks(self) -> int:
        return self.about.ranks

    @property
    def runtimes(self) -> list[str]:
        return [runtime for runtime in STRICT_RUNTIMES if self.path(runtime).is_file()]

    @property
    def is_timed(self) -> bool:
        """Ranks that share cores would time the operating system, so they count if they can."""
        crowded = self.about.slow_rank and self.ranks > (os.cpu_count() or 1)
        return not self.about.counts and not crowded

    def is_plain(self, runtime: str) -> bool:
        """Whether it is an ordinary program, which runs one schedule and has no cost."""
        texts = [self.path(runtime).read_bytes(), *dict(self.headers).values()]
        return not any(map(USES_SUPPORT.search, texts))

    @property
    def headers(self) -> tuple[tuple[str, bytes], ...]:
        paths = (path for path in sorted(self.folder.iterdir()) if path.suffix in (".h", ".hpp"))
        return tuple((path.name, path.read_bytes()) for path in paths)

    def fixes_in(self, runtime: str) -> list[Fix]:
        return [
            fix
            for fix in self.about.fixes
            if runtime in fix.runtimes
            or (not fix.runtimes and self.path(runtime, fix.file).is_file())
        ]

    def programs(self, runtime: str) -> list[str]:
        return [BROKEN, *(fix.file for fix in self.fixes_in(runtime))]

    def path(self, runtime: str, program: str = BROKEN) -> Path:
        paths = [self.folder / runtime / f"{program}{suffix}" for suffix in ("", *SUFFIXES)]
        return next((path for path in paths if path.suffix and path.is_file()), paths[1])

    def source(self, runtime: str, program: str = BROKEN) -> str:
        with refusing(f"read {(path := self.path(runtime, program))}"):
            return path.read_text(encoding="utf-8-sig", errors="replace")

    def excerpt(self, runtime: str) -> str:
        """The lines of the broken program that matter."""
        parts = MARKED.findall(source := self.source(runtime)) or [source]
        return "\n...\n".join(textwrap.dedent(part).rstrip() for part in parts)

    def diff(self, runtime: str, fixed: str) -> str:
        """What a source changes in the broken program, apart from the opening comment."""
        before, after = (_code(text) for text in (self.source(runtime), fixed))
        lines = list(difflib.unified_diff(before, after, n=2, lineterm=""))[3:]
        return "\n".join(" ..." if line.startswith("@@") else line.rstrip() for line in lines)

    def source_hash(self, runtime: str) -> str:
        return fingerprint([self.source(runtime, name) for name in self.programs(runtime)])


def read_lesson(folder: Path) -> Lesson:
    path = folder / DESCRIPTION
    lesson = Lesson(folder, validated(Description, read_toml(path, "lesson"), str(path)))
    if not lesson.runtimes:
        wanted = ", ".join(f"{runtime}/{BROKEN}.cpp" for runtime in STRICT_RUNTIMES)
        raise Refused(
            f"The lesson in {folder} has no program. Add one of {wanted}, or the same in C."
        )
    for fix in lesson.about.fixes:
        paths = [lesson.path(runtime, fix.file) for runtime in fix.runtimes or lesson.runtimes]
        if not (all if fix.runtimes else any)(map(Path.is_file, paths)):
            lost = next(file for file in paths if not file.is_file())
            raise Refused(f"{path} names a fix, and there is no {lost}. Add it, or correct `file`.")
    return lesson


def all_lessons(tree: Path | None = None) -> list[Lesson]:
    """In the order in which they are taught."""
    lessons = [
        read_lesson(path.parent) for path in (tree or lesson_tree()).glob(f"*/{DESCRIPTION}")
    ]
    return sorted(lessons, key=lambda lesson: (lesson.about.order, lesson.name))


def lessons_named(name: str) -> list[Lesson]:
    """One of ours, or a folder's own, or all that a folder holds, which may be none."""
    if ours := [lesson for lesson in all_lessons() if lesson.name == name]:
        return ours
    folder = Path(name)
    with refusing(f"read {folder}"):
        return [read_lesson(folder)] if (folder / DESCRIPTION).is_file() else all_lessons(folder)


def no_such_lesson(name: str) -> Refused:
    known = unknown("lesson", name, [lesson.name for lesson in all_lessons()])
    return Refused(f"{known} Or name a folder that has a {DESCRIPTION}.")


def find_lesson(name: str) -> Lesson:
    if len(found := lessons_named(name)) != 1:
        raise no_such_lesson(name)
    return found[0]


def _code(source: str) -> list[str]:
    body = re.sub(r"\A(//.*\n|\n)*", "", source.removeprefix("\ufeff").replace("\r\n", "\n"))
    return [line for line in body.splitlines() if not line.strip().startswith("// lesson: ")]
