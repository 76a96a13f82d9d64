"""Hand a student the broken program, and mark what comes back."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from pgasbench.base.errors import Refused
from pgasbench.lessons import programs
from pgasbench.lessons.catalog import Lesson
from pgasbench.lessons.choice import lacking
from pgasbench.lessons.programs import Run, Source, compile_all
from pgasbench.results.records import Record
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.stack import Stack

SCHEDULES = 40

Status = Literal["passed", "failed", "does-not-compile", "missing", "not-checked"]


class Mark(Record):
    """The result of one file, or of a folder that holds none."""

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
    return folder / f"{lesson.name}-{runtime}.cpp"


def start(lesson: Lesson, runtime: str, folder: Path) -> Path:
    path = exercise_path(lesson, runtime, folder)
    source = lesson.path(runtime).read_bytes()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(source)
    except OSError as error:
        if isinstance(error, FileExistsError) and folder.is_dir():
            raise Refused(
                f"{path} exists, and was left as it is. To start again, move it away or name "
                "another folder."
            ) from error
        raise Refused(f"Cannot write {path}: {error.strerror}. Name another folder.") from error
    return path


def runtimes_in(lesson: Lesson, folder: Path) -> list[str]:
    """The runtimes for which a folder holds this lesson's exercise."""
    try:
        return [each for each in lesson.runtimes if exercise_path(lesson, each, folder).is_file()]
    except OSError:
        return []


def check(
    lesson: Lesson,
    folders: Sequence[Path],
    stacks: Mapping[str, Stack],
    runtimes: Sequence[str],
    schedules: int,
    seed: int,
) -> Iterator[Mark]:
    """Mark each folder's files of these runtimes. No folder's fault keeps the next from a mark."""
    work: list[Mark | tuple[Path, Source]] = []
    for folder in folders:
        present = [each for each in runtimes_in(lesson, folder) if each in runtimes]
        work += [_collect(lesson, each, folder, stacks.get(each)) for each in present]
        if not present:
            names = " or ".join(exercise_path(lesson, each, folder).name for each in runtimes)
            message = f"Found no {names} there. --start writes one."
            work.append(Mark(folder=str(folder), status="missing", message=message))
    compile_all([each[1] for each in work if not isinstance(each, Mark)])
    for each in work:
        yield each if isinstance(each, Mark) else _mark(lesson, *each, schedules, seed)


def _collect(
    lesson: Lesson, runtime: str, folder: Path, stack: Stack | None
) -> Mark | tuple[Path, Source]:
    path = exercise_path(lesson, runtime, folder)
    try:
        if stack:
            return folder, Source(stack, path.name, path.read_bytes())
        message = lacking(runtime)
    except OSError as error:
        message = f"Cannot read it: {error.strerror}."
    return Mark(folder=str(folder), file=path.name, status="not-checked", message=message)


def _mark(lesson: Lesson, folder: Path, source: Source, schedules: int, seed: int) -> Mark:
    def mark(status: Status, message: str, run: Run | None = None) -> Mark:
        return Mark(
            folder=str(folder),
            file=source.name,
            stack=source.stack.name,
            status=status,
            message=message,
            hint=lesson.hint if status == "failed" else "",
            run=run,
            diff=lesson.diff(source.stack.runtime, source.text.decode(errors="replace")),
        )

    try:
        program = programs.compile_program(source)
        run = programs.run_schedules(source.stack, program, lesson.ranks, schedules, seed)
    except DoesNotCompile as refusal:
        return mark("does-not-compile", str(refusal))
    except Refused as refusal:
        return mark("not-checked", str(refusal))
    return mark("passed" if run.passed else "failed", run.verdict, run)
