"""Write docs/lessons/NAME.md from each lesson's description and programs.

With --check, write nothing, and fail if a chapter differs from what would be written.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pgasbench.lessons.catalog import BROKEN, Lesson, all_lessons
from pgasbench.lessons.transcripts import recording_path
from pgasbench.results.runtimes import STRICT_RUNTIMES, runtime_title

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs" / "lessons"


def fenced(language: str, lines: Iterable[str]) -> str:
    return "\n".join([f"```{language}", *lines, "```"])


def link(lesson: Lesson, runtime: str, program: str) -> str:
    return f"[{program}.cpp](../../lessons/{lesson.name}/{runtime}/{program}.cpp)"


def chapter(lesson: Lesson) -> Iterator[str]:
    """Its paragraphs."""
    yield f"<!-- Written by tools/lesson_chapters.py from lessons/{lesson.name}/. -->"
    yield f"# `{lesson.name}`: {lesson.about.title}"
    about = lesson.about
    yield f"- **The bug:** {about.bug}\n- **The fix:** {about.fix}\n- **Hint:** {about.hint}"
    command = f"pgasbench lesson {lesson.name}"
    yield fenced("sh", [command, f"{command} --start lab", f"{command} --check lab"])
    yield (
        "The first command runs each program below, and shows what goes wrong and what each fix "
        "costs.\nFor a runtime that you lack, it shows a recorded run. "
        "[The overview](README.md) says how to read the runs."
    )
    for runtime in STRICT_RUNTIMES:
        name = runtime_title(runtime)
        yield f"## {name}"
        if runtime in lesson.runtimes:
            yield from section(lesson, runtime)
        else:
            yield lesson.about.absent[runtime]


def section(lesson: Lesson, runtime: str) -> Iterator[str]:
    recording = recording_path(lesson, runtime).resolve().relative_to(ROOT)
    yield f"From {link(lesson, runtime, BROKEN)} ([recorded runs](../../{recording})):"
    yield fenced("cpp", [lesson.excerpt(runtime)])
    for fix in lesson.fixes_in(runtime):
        yield f"### Fix: {fix.label}"
        yield f"What {link(lesson, runtime, fix.file)} changes:"
        yield fenced("diff", [lesson.diff(runtime, lesson.source(runtime, fix.file))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--folder", type=Path, default=DOCS, help="default: docs/lessons")
    arguments = parser.parse_args()
    stale = []
    for lesson in all_lessons():
        path = arguments.folder / f"{lesson.name}.md"
        text = "\n\n".join(chapter(lesson)) + "\n"
        if not arguments.check:
            path.write_text(text, encoding="utf-8")
        elif not path.is_file() or path.read_text(encoding="utf-8") != text:
            stale.append(path.name)
    if stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run tools/lesson_chapters.py.")


if __name__ == "__main__":
    main()
