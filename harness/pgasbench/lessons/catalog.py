"""What lessons/ holds: each lesson's description, and the text of its programs."""

import difflib
import os
import re
import textwrap
from pathlib import Path

from pydantic import Field

from pgasbench.base.errors import require_known
from pgasbench.base.paths import fingerprint, kernel_tree
from pgasbench.base.typed import read_toml
from pgasbench.results.records import RUNTIME_NAMES, Record

BROKEN = "broken"
MARKED = re.compile(r"// lesson: begin\n(.*?)[ \t]*// lesson: end", re.DOTALL)


def lesson_tree() -> Path:
    return kernel_tree() / "lessons"


class Fix(Record):
    file: str
    label: str
    runtimes: tuple[str, ...]


class Lesson(Record):
    name: str
    title: str
    bug: str
    fix: str
    hint: str
    ranks: int
    order: float
    counts: bool = False
    """Whether its cost is a count, which the strict layer makes, and no time."""
    absent: dict[str, str] = Field(default_factory=dict)
    """For a runtime in which the mistake cannot be made, the reason."""
    fixes: tuple[Fix, ...]

    @property
    def runtimes(self) -> list[str]:
        return [runtime for runtime in RUNTIME_NAMES if self.path(runtime).is_file()]

    @property
    def has_slow_rank(self) -> bool:
        """Whether its programs can tell what one slow rank costs."""
        return self.name == "arrival"

    @property
    def is_timed(self) -> bool:
        """Ranks that share cores would time the operating system, so they count if they can."""
        crowded = self.has_slow_rank and self.ranks > (os.cpu_count() or 1)
        return not self.counts and not crowded

    def fixes_in(self, runtime: str) -> list[Fix]:
        return [fix for fix in self.fixes if runtime in fix.runtimes]

    def programs(self, runtime: str) -> list[str]:
        return [BROKEN, *(fix.file for fix in self.fixes_in(runtime))]

    def path(self, runtime: str, program: str = BROKEN) -> Path:
        return lesson_tree() / self.name / runtime / f"{program}.cpp"

    def source(self, runtime: str, program: str = BROKEN) -> str:
        return self.path(runtime, program).read_text(encoding="utf-8")

    def excerpt(self, runtime: str) -> str:
        """The lines of the broken program that matter."""
        parts = MARKED.findall(self.source(runtime))
        return "\n...\n".join(textwrap.dedent(part).rstrip() for part in parts)

    def diff(self, runtime: str, fixed: str) -> str:
        """What a source changes in the broken program, apart from the opening comment."""
        before, after = (_code(text) for text in (self.source(runtime), fixed))
        lines = list(difflib.unified_diff(before, after, n=2, lineterm=""))[3:]
        return "\n".join(" ..." if line.startswith("@@") else line.rstrip() for line in lines)

    def source_hash(self, runtime: str) -> str:
        return fingerprint([self.source(runtime, each) for each in self.programs(runtime)])


def all_lessons() -> list[Lesson]:
    """In the order in which they are taught."""
    lessons = [
        Lesson(name=path.parent.name, **read_toml(path, "lesson"))
        for path in lesson_tree().glob("*/lesson.toml")
    ]
    return sorted(lessons, key=lambda lesson: lesson.order)


def find_lesson(name: str) -> Lesson:
    lessons = {lesson.name: lesson for lesson in all_lessons()}
    require_known("lesson", [name], lessons)
    return lessons[name]


def _code(source: str) -> list[str]:
    body = re.sub(r"\A(//.*\n|\n)*", "", source)
    return [line for line in body.splitlines() if not line.strip().startswith("// lesson: ")]
