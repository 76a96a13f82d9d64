"""Hand a student the broken program, and mark what comes back."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from pgasbench.base.errors import Refused
from pgasbench.base.files import csv_record, inert
from pgasbench.launch.first_stacks import lacking
from pgasbench.lessons import runs
from pgasbench.lessons.catalog import Lesson
from pgasbench.lessons.programs import Source, compile_all
from pgasbench.lessons.runs import LessonRun
from pgasbench.races.building import SUFFIXES, without_comments
from pgasbench.races.hints import BLOCKED_SEND, BY_KIND
from pgasbench.races.programs import Trial
from pgasbench.races.result import Finding
from pgasbench.results.outputs import write_output
from pgasbench.results.records import Record
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.stack import Stack

SCHEDULES = 40
DEPTHS = ("*", "*/*", "*/*/*")
SLEEP_HINT = " Sleeps are skipped here, because another rank can always be later than that."
HOPED_TO_OUTWAIT = {"buffer", "incomplete", "misread", "overwritten", "race", "early"}
CSV_COLUMNS = (
    *("folder", "lesson", "status", "file", "stack"),
    *("passes", "schedules", "message", "evidence", "hint"),
)
CSV_SIGNATURE = rf"\A{','.join(CSV_COLUMNS)}\r?\n"

MarkStatus = Literal["passed", "failed", "does-not-compile", "missing", "not-checked"]


class AnswerMark(Record):
    """The result of one file, or of a folder that holds none."""

    lesson: str
    folder: str
    file: str = ""
    stack: str = ""
    status: MarkStatus
    message: str
    hint: str = ""
    run: LessonRun | None = None
    diff: str = ""
    """What the student changed."""
    begun: bool = Field(default=True, exclude=True)
    """False if the folder has no file that looks like an answer."""


class _Answer(NamedTuple):
    folder: Path
    file: str
    source: Source


def exercise_path(lesson: Lesson, runtime: str, folder: Path) -> Path:
    return folder / f"{lesson.name}-{runtime}{lesson.path(runtime).suffix}"


def start(lesson: Lesson, runtime: str, folder: Path) -> Path:
    path = exercise_path(lesson, runtime, folder)
    if os.path.lexists(path):
        raise Refused(
            f"{path} exists, and was left as it is. To start again, move it away or name "
            "another folder."
        )
    write_output(path, lesson.path(runtime).read_bytes(), fix="Name another folder.")
    return path


def _files_in(folder: Path) -> list[Path]:
    try:
        return sorted(path for depth in DEPTHS for path in folder.glob(depth) if path.is_file())
    except OSError:
        return []


def answers_in(lesson: Lesson, folder: Path) -> dict[str, Path]:
    """By runtime. Students hand in folders within folders, but of two such files none is taken."""
    found, files = {}, _files_in(folder)
    for runtime in lesson.runtimes:
        exact = exercise_path(lesson, runtime, folder)
        alike = [path for path in files if path.name.lower() == exact.name.lower()]
        if exact in alike or len(alike) == 1:
            found[runtime] = exact if exact in alike else alike[0]
    return found


def _missing(lesson: Lesson, folder: Path, runtimes: Sequence[str]) -> AnswerMark:
    names = " or ".join(exercise_path(lesson, runtime, folder).name for runtime in runtimes)
    sources = (path for path in _files_in(folder) if path.suffix in SUFFIXES)
    near = [str(p.relative_to(folder)) for p in sources if lesson.name.lower() in p.name.lower()]
    fix = f"It has {', '.join(near)}: move or rename one." if near else "--start writes one."
    message = f"Found no {names} there. {fix}"
    return _marked(lesson, folder, status="missing", message=message, begun=bool(near))


def check(
    lesson: Lesson,
    folders: Sequence[Path],
    stacks: Mapping[str, Stack],
    runtimes: Sequence[str],
    trial: Trial,
) -> Iterator[AnswerMark]:
    """Mark each folder's files of these runtimes. No folder's fault keeps the next from a mark."""
    work: list[AnswerMark | _Answer] = []
    for folder in folders:
        paths = answers_in(lesson, folder)
        present = [runtime for runtime in runtimes if runtime in paths]
        work += [_collect(lesson, runtime, folder, paths[runtime], stacks) for runtime in present]
        if not present:
            work.append(_missing(lesson, folder, runtimes))
    compile_all([item.source for item in work if isinstance(item, _Answer)])
    for item in work:
        yield _mark(lesson, item, trial) if isinstance(item, _Answer) else item


def _marked(lesson: Lesson, folder: Path, **fields: Any) -> AnswerMark:
    return AnswerMark(lesson=lesson.name, folder=str(folder), **fields)


def _collect(
    lesson: Lesson, runtime: str, folder: Path, path: Path, stacks: Mapping[str, Stack]
) -> AnswerMark | _Answer:
    file = str(path.relative_to(folder))
    try:
        if runtime in stacks:
            return _Answer(folder, file, Source.of(lesson, stacks[runtime], path))
        message = lacking(runtime)
    except OSError as error:
        message = f"Cannot read it: {error.strerror}."
    return _marked(lesson, folder, file=file, status="not-checked", message=message)


def _mark(lesson: Lesson, answer: _Answer, trial: Trial) -> AnswerMark:
    folder, file, source = answer
    runtime = source.stack.runtime
    diff = lesson.diff(runtime, source.text.decode(errors="replace"))
    mark = partial(_marked, lesson, folder, file=file, stack=source.stack.name, diff=diff)
    try:
        run = runs.run_schedules(source, replace(trial, ranks=lesson.ranks))
        if run.passed and (dropped := _dropped(lesson, source) or runs.probe(source, lesson.ranks)):
            run = run.failing_for(dropped)
    except DoesNotCompile as refusal:
        return mark(status="does-not-compile", message=str(refusal))
    except Refused as refusal:
        return mark(status="not-checked", message=str(refusal))
    if run.passed:
        return mark(status="passed", message=run.verdict, run=run)
    return mark(status="failed", message=run.verdict, run=run, hint=_hint(lesson, run))


def _dropped(lesson: Lesson, source: Source) -> list[Finding]:
    def squeezed(code: bytes) -> bytes:
        return b"".join(without_comments(code).split())

    code, broken = squeezed(source.text), lesson.source(source.stack.runtime)
    lost = [kept for kept in lesson.about.keep if squeezed(kept.encode()) not in code]
    messages = [f"The program no longer has `{kept}`." for kept in lost]
    if re.search(rb"#(defineNDEBUG|undefassert|defineassert\()", code) and "assert" in broken:
        messages.append("The program turns its assertions off.")
    return [runs.dropped(message) for message in messages]


def _hint(lesson: Lesson, run: LessonRun) -> str:
    """For the finding that is likeliest to have caused the others."""
    if not run.findings:
        return f"The program did not reach its end: {run.trouble.rstrip('.')}."
    finding, about = min(run.findings, key=lambda finding: finding.depth), lesson.about
    is_the_bug = finding.kind in (about.shows or BY_KIND.keys() - {"dropped"})
    hint = finding.hint
    if about.hint and is_the_bug and finding.cause != BLOCKED_SEND:
        hint = about.hint
    if run.slept and finding.kind in HOPED_TO_OUTWAIT:
        hint += SLEEP_HINT
    return hint


def csv_lines(marks: Iterable[AnswerMark]) -> Iterator[str]:
    yield csv_record(CSV_COLUMNS)
    for mark in marks:
        run = mark.run or LessonRun()
        evidence = next(iter(run.evidence), run.trouble)
        counts = {"passes": run.passes, "schedules": run.schedules or None}
        cells = mark.model_dump() | counts | {"evidence": evidence}
        yield csv_record(inert(cells[column]) for column in CSV_COLUMNS)
