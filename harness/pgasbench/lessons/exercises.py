"""Hand a student the broken program, and mark what comes back."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pgasbench.base.errors import Refused
from pgasbench.base.files import csv_record, inert
from pgasbench.launch.first_stacks import lacking
from pgasbench.lessons import runs
from pgasbench.lessons.catalog import Lesson
from pgasbench.lessons.programs import Source, compile_all
from pgasbench.lessons.runs import Run
from pgasbench.races.building import SUFFIXES
from pgasbench.races.hints import ADVICE, Finding
from pgasbench.races.programs import Trial, without_comments
from pgasbench.results.outputs import write_output
from pgasbench.results.records import Record
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.stack import Stack

SCHEDULES = 40
NOT_BEGUN = "--start writes one."
DEPTHS = ("*", "*/*", "*/*/*")
SLEEP_HINT = " Sleeps are skipped here, because another rank can always be later than that."
HOPED_TO_OUTWAIT = {"buffer", "incomplete", "misread", "overwritten", "race", "early"}
CSV_COLUMNS = (
    *("folder", "lesson", "status", "file", "stack"),
    *("passes", "schedules", "message", "evidence", "hint"),
)
CSV_SIGNATURE = rf"\A{','.join(CSV_COLUMNS)}\r?\n"

Status = Literal["passed", "failed", "does-not-compile", "missing", "not-checked"]


class Mark(Record):
    """The result of one file, or of a folder that holds none."""

    lesson: str
    folder: str
    file: str = ""
    stack: str = ""
    status: Status
    message: str
    hint: str = ""
    run: Run | None = None
    diff: str = ""
    """What the student changed."""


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


def _missing(lesson: Lesson, folder: Path, runtimes: Sequence[str]) -> Mark:
    names = " or ".join(exercise_path(lesson, each, folder).name for each in runtimes)
    sources = (path for path in _files_in(folder) if path.suffix in SUFFIXES)
    near = [str(p.relative_to(folder)) for p in sources if lesson.name.lower() in p.name.lower()]
    fix = f"It has {', '.join(near)}: move or rename one." if near else NOT_BEGUN
    return _marked(lesson, folder, status="missing", message=f"Found no {names} there. {fix}")


def check(
    lesson: Lesson,
    folders: Sequence[Path],
    stacks: Mapping[str, Stack],
    runtimes: Sequence[str],
    trial: Trial,
) -> Iterator[Mark]:
    """Mark each folder's files of these runtimes. No folder's fault keeps the next from a mark."""
    work: list[Mark | tuple[Path, str, Source]] = []
    for folder in folders:
        answers = answers_in(lesson, folder)
        present = [each for each in runtimes if each in answers]
        work += [_collect(lesson, each, folder, answers[each], stacks) for each in present]
        work += [] if present else [_missing(lesson, folder, runtimes)]
    compile_all([each[2] for each in work if not isinstance(each, Mark)])
    for each in work:
        yield each if isinstance(each, Mark) else _mark(lesson, *each, trial)


def _marked(lesson: Lesson, folder: Path, **fields: Any) -> Mark:
    return Mark(lesson=lesson.name, folder=str(folder), **fields)


def _collect(
    lesson: Lesson, runtime: str, folder: Path, path: Path, stacks: Mapping[str, Stack]
) -> Mark | tuple[Path, str, Source]:
    file = str(path.relative_to(folder))
    try:
        if runtime in stacks:
            return folder, file, Source.of(lesson, stacks[runtime], path)
        message = lacking(runtime)
    except OSError as error:
        message = f"Cannot read it: {error.strerror}."
    return _marked(lesson, folder, file=file, status="not-checked", message=message)


def _mark(lesson: Lesson, folder: Path, file: str, source: Source, trial: Trial) -> Mark:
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
    return mark(status="failed", message=run.verdict, run=run, hint=_hint(lesson, run, runtime))


def _dropped(lesson: Lesson, source: Source) -> list[Finding]:
    def squeezed(code: bytes) -> bytes:
        return b"".join(without_comments(code).split())

    code, broken = squeezed(source.text), lesson.source(source.stack.runtime)
    lost = [kept for kept in lesson.about.keep if squeezed(kept.encode()) not in code]
    messages = [f"The program no longer has `{kept}`." for kept in lost]
    if re.search(rb"#(defineNDEBUG|undefassert|defineassert\()", code) and "assert" in broken:
        messages.append("The program turns its assertions off.")
    return [Finding(kind="dropped", message=message) for message in messages]


def _hint(lesson: Lesson, run: Run, runtime: str) -> str:
    """For the finding that is likeliest to have caused the others."""
    if not run.findings:
        return f"The program did not reach its end: {run.trouble.rstrip('.')}."
    cause, about = min(run.findings, key=lambda finding: finding.depth), lesson.about
    is_the_bug = cause.kind in (about.shows or ADVICE.keys() - {"dropped"})
    hint = about.hint * (is_the_bug and not cause.is_blocked_send) or cause.advice(runtime)
    return hint + SLEEP_HINT * (run.slept and cause.kind in HOPED_TO_OUTWAIT)


def csv_lines(marks: Iterable[Mark]) -> Iterator[str]:
    yield csv_record(CSV_COLUMNS)
    for mark in marks:
        run = mark.run or Run()
        evidence = next(iter(run.evidence), run.trouble)
        counts = {"passes": run.passes, "schedules": run.schedules or None}
        cells = mark.model_dump() | counts | {"evidence": evidence}
        yield csv_record(inert(cells[column]) for column in CSV_COLUMNS)
