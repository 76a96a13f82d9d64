"""`pgasbench lesson --check`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from more_itertools import map_reduce

from pgasbench.base.errors import Refused
from pgasbench.base.files import require_usable_cache
from pgasbench.base.paths import numbered
from pgasbench.cli.drawing import draw_schedule
from pgasbench.cli.output import print_json, results, say, table, tell
from pgasbench.launch.first_stacks import choose_stacks
from pgasbench.lessons import exercises, screen
from pgasbench.lessons.catalog import Lesson
from pgasbench.lessons.exercises import AnswerMark
from pgasbench.races.programs import Trial
from pgasbench.results.outputs import is_stream, prepare_output, write_output
from pgasbench.results.runtimes import runtime_title
from pgasbench.stacks.config import Site
from pgasbench.stacks.stack import Stack

ANOTHER_CSV = "Choose another --csv."


class HandedIn(NamedTuple):
    lessons: Sequence[Lesson]
    folders: Sequence[Path]
    stack: str | None


class Outputs(NamedTuple):
    csv: Path | None
    timeline: Path | None
    as_json: bool


def runtimes_for(lesson: Lesson, stacks: Mapping[str, Stack], named: str | None) -> list[str]:
    runtimes = list(stacks) if named else lesson.runtimes
    if runtimes[0] not in lesson.runtimes:
        lacks = f"{lesson.name} has no {runtime_title(runtimes[0])} program."
        fix = "Choose another stack, or leave --stack out."
        raise Refused(" ".join(filter(None, [lacks, lesson.about.absent.get(runtimes[0]), fix])))
    return runtimes


def mark_all(handed_in: HandedIn, site: Site, trial: Trial, outputs: Outputs) -> int:
    """Returns the exit status."""
    lessons, several = handed_in.lessons, len(handed_in.lessons) > 1
    # A glob of a class's folders may match a list of names, or earlier marks.
    folders = [path for path in dict.fromkeys(handed_in.folders) if not path.is_file()]
    if not folders:
        raise Refused(f"{handed_in.folders[0]} is a file. Give --check the folder that holds it.")
    for path in sorted(set(handed_in.folders) - set(folders)):
        say(f"Skipping {path}, which is no folder.")
    if outputs.csv:
        prepare_output(outputs.csv, exercises.CSV_SIGNATURE, ANOTHER_CSV)
    site = replace(site, marked=tuple(folders))
    needed = {
        runtime
        for lesson in lessons
        for folder in folders
        for runtime in exercises.answers_in(lesson, folder)
    }
    stacks = choose_stacks(needed, handed_in.stack, site)
    if stacks:
        require_usable_cache()
    trial = replace(trial, schedules=trial.schedules or exercises.SCHEDULES)
    marks: list[AnswerMark] = []
    try:
        for mark in _marks(handed_in._replace(folders=folders), stacks, trial):
            if not outputs.as_json and (mark.begun or not several):
                _show(mark)
            if outputs.timeline and mark.run:
                path = Path(mark.folder, mark.file)
                name = f"{Path(mark.folder).resolve().name}-{path.stem}"
                draw_schedule(mark.run.seen, f"{path} on {mark.stack}", name, outputs.timeline)
            marks.append(mark.but(run=mark.run and mark.run.but(seen=())))
    except BaseException:
        if outputs.csv and marks and not is_stream(outputs.csv):
            _write_csv(_beside(outputs.csv, "partial"), marks, folders)
        raise
    if outputs.as_json:
        listed = [mark.model_dump(mode="json") for mark in marks]
        asked = {"seed": trial.seed, "schedules": trial.schedules}
        print_json({"lesson": None if several else lessons[0].name, **asked, "marks": listed})
    elif several:
        _sum_up(marks)
    if outputs.csv:
        _write_csv(outputs.csv, marks, folders)
    return int(any(mark.status != "passed" for mark in marks))


def _marks(handed_in: HandedIn, stacks: Mapping[str, Stack], trial: Trial) -> Iterator[AnswerMark]:
    several = len(handed_in.lessons) > 1
    for lesson in handed_in.lessons:
        if several and handed_in.stack and stacks.keys().isdisjoint(lesson.runtimes):
            continue
        runtimes = runtimes_for(lesson, stacks, handed_in.stack)
        yield from exercises.check(lesson, handed_in.folders, stacks, runtimes, trial)


def _write_csv(path: Path, marks: Sequence[AnswerMark], folders: Sequence[Path]) -> None:
    places = {str(folder): place for place, folder in enumerate(folders)}
    lines = exercises.csv_lines(sorted(marks, key=lambda mark: places[mark.folder]))
    content = "".join(lines).encode(errors="replace")
    prepare_output(path, exercises.CSV_SIGNATURE, ANOTHER_CSV)
    # A teacher may have changed some of the earlier marks by hand.
    earlier = path.read_bytes() if path.exists() and not is_stream(path) else b""
    if earlier not in (b"", content):
        write_output(copy := _beside(path, "earlier"), earlier, fix=ANOTHER_CSV)
        say(f"The earlier marks are in {copy}")
    write_output(path, content, exercises.CSV_SIGNATURE, ANOTHER_CSV)
    say(f"Wrote {path}")


def _beside(path: Path, word: str) -> Path:
    """A free name, such as marks.partial.csv."""
    names = (path.with_suffix(f".{name}.csv") for name in numbered(word))
    return next(name for name in names if not name.exists())


def _show(mark: AnswerMark) -> None:
    where = f"{Path(mark.folder, mark.file)}{f' on {mark.stack}' if mark.stack else ''}"
    style = "bold green" if mark.status == "passed" else "bold red"
    tell(f"{where}: {mark.status.replace('-', ' ')}", style=style)
    lines = list(screen.run_lines(mark.run)) if mark.run else [(mark.message, "")]
    if mark.hint:
        lines.append((f"hint: {mark.hint}", ""))
    tell(screen.indented(lines))


def _sum_up(marks: Sequence[AnswerMark]) -> None:
    """A lesson counts as passed if one of its files does."""
    summary = table("Folder", "Passed", "Not passed", "Missing")
    for folder, own in map_reduce(marks, lambda mark: mark.folder).items():
        statuses = map_reduce(own, lambda mark: mark.lesson, lambda mark: mark.status)
        passed = [name for name, found in statuses.items() if "passed" in found]
        missing = [name for name, found in statuses.items() if found == ["missing"]]
        failed = [name for name in statuses if name not in (*passed, *missing)]
        count = f"{len(passed)} of {len(statuses)}"
        summary.add_row(folder, count, ", ".join(failed), ", ".join(missing))
    results.print(summary)
