"""`pgasbench lesson`."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.output import complain, print_json, results, say, table, tell
from pgasbench.lessons import exercises, screen, transcripts
from pgasbench.lessons.catalog import Lesson, all_lessons, find_lesson
from pgasbench.lessons.choice import choose_stacks, lacking
from pgasbench.results.records import RUNTIME_NAMES
from pgasbench.stacks.config import Site
from pgasbench.stacks.stack import Stack

Name = Annotated[
    str | None, Argument(metavar="[NAME]", help="A lesson.", show_default="list the lessons")
]
Folders = Annotated[
    list[Path] | None, Argument(metavar="[DIR]...", help="More folders for --check.")
]
StackName = Annotated[
    str | None, Option(help="Use this stack alone.", show_default="one of each runtime")
]
Start = Annotated[
    Path | None, Option(metavar="DIR", help="Copy the broken program there, for you to fix.")
]
Check = Annotated[
    list[Path] | None,
    Option(metavar="DIR...", help="Build and run the fixes in these folders. Exits 1 on a fault."),
]
Schedules = Annotated[
    int | None,
    Option(
        min=1,
        max=10_000,
        help="How many seeded schedules a program must pass.",
        show_default=f"{transcripts.SCHEDULES}, and {exercises.SCHEDULES} for --check",
    ),
]
Seed = Annotated[int, Option(min=0, max=10**9, help="The first schedule's seed.")]
Json = Annotated[bool, Option("--json", help="Print the list, or the marks of --check, as JSON.")]


@options.command()
def lesson(
    site: Site,
    name: Name = None,
    folders: Folders = None,
    stack: StackName = None,
    start: Start = None,
    check: Check = None,
    schedules: Schedules = None,
    seed: Seed = 1,
    as_json: Json = False,
) -> None:
    """See a synchronization bug happen, fix it, and see what the fix costs."""
    if name is None:
        if start or check or stack:
            names = ", ".join(each.name for each in all_lessons())
            raise Refused(f"Name a lesson first: {names}.")
        _list(as_json)
        return
    chosen = find_lesson(name)
    for option, folder in (("--start", start), *(("--check", each) for each in check or ())):
        if folder and str(folder).startswith("--"):
            raise Refused(f"{option} needs a folder before {folder}, as in {option} lab.")
    if start and check:
        raise Refused("Give --start or --check, not both: edit the program in between.")
    if folders and not check:
        raise Refused(f"Unexpected {folders[0]}. Name one lesson; folders follow --check.")
    if as_json and not check:
        raise Refused("--json is for the list of lessons and for --check.")

    handed_in = [*(check or ()), *(folders or ())]
    needed = {each for folder in handed_in for each in exercises.runtimes_in(chosen, folder)}
    stacks = choose_stacks(needed if check else chosen.runtimes, stack, site)
    runtimes = list(stacks) if stack else chosen.runtimes
    if runtimes[0] not in chosen.runtimes:
        reason = chosen.absent.get(runtimes[0], "")
        raise Refused(
            f"{chosen.name} has no {RUNTIME_NAMES[runtimes[0]]} program. {reason} "
            "Choose another stack, or leave --stack out."
        )
    if start:
        _start(chosen, next((each for each in runtimes if each in stacks), ""), start, stack)
    elif check:
        count = schedules or exercises.SCHEDULES
        marks = []
        for mark in exercises.check(chosen, handed_in, stacks, runtimes, count, seed):
            marks.append(mark)
            if not as_json:
                _show_mark(mark)
        if as_json:
            listed = [mark.model_dump(mode="json") for mark in marks]
            print_json({"lesson": chosen.name, "seed": seed, "schedules": count, "marks": listed})
        raise Exit(any(mark.status != "passed" for mark in marks))
    else:
        _introduce(chosen)
        _walk(chosen, stacks, runtimes, schedules or transcripts.SCHEDULES, seed)


def _list(as_json: bool) -> None:
    if as_json:
        told = {"name", "title", "bug", "fix", "ranks"}
        print_json([e.model_dump(include=told) | {"runtimes": e.runtimes} for e in all_lessons()])
        return
    listing = table("Lesson", "The bug", "The fix", "Runtimes")
    listing.columns[0].no_wrap = True
    for each in all_lessons():
        runtimes = ", ".join(RUNTIME_NAMES[runtime] for runtime in each.runtimes)
        listing.add_row(each.name, each.bug, each.fix, runtimes)
    results.print(listing)
    results.print(f"Begin with: pgasbench lesson {all_lessons()[0].name}")


def _introduce(lesson: Lesson) -> None:
    results.print(f"{lesson.name}: {lesson.title}", style="bold")
    results.print(f"The bug: {lesson.bug}\nThe fix: {lesson.fix}\n")
    usual = results.width
    if not results.is_terminal and "COLUMNS" not in os.environ:
        results.width = max(usual, screen.natural_width(lesson), 3 * screen.NARROWEST_COLUMN)
    for part in screen.spellings(lesson, results.width):
        results.print(part)
    results.width = usual
    for runtime, reason in lesson.absent.items():
        results.print(f"Not in {RUNTIME_NAMES[runtime]}: {reason}\n")


def _walk(
    lesson: Lesson, stacks: Mapping[str, Stack], runtimes: Sequence[str], schedules: int, seed: int
) -> None:
    if stacks:
        say(f"Building for {', '.join(stack.name for stack in stacks.values())}")
    faults: list[str] = []
    showings = transcripts.walk(lesson, stacks, runtimes, schedules, seed)
    for runtime, transcript, why_recorded, found in showings:
        faults += found
        label = "RECORDED from a real run, not run here" if why_recorded else "run just now"
        results.print()
        results.rule(Text(f"{RUNTIME_NAMES[runtime]}: {label}", "bold"), align="left")
        if why_recorded:
            tell(f"{why_recorded}\nThe source is in {lesson.path(runtime)}")
        tell(f"On {transcript.setting}\n")
        for part in screen.story(lesson, runtime, transcript):
            tell(part)
    results.print(f"\nFix it yourself: pgasbench lesson {lesson.name} --start lab")
    for fault in faults:
        complain(f"{fault} `pgasbench doctor` tests the stack, and --stack chooses another.")
    raise Exit(bool(faults))


def _start(lesson: Lesson, runtime: str, folder: Path, stack: str | None) -> None:
    path = exercises.start(lesson, runtime or lesson.runtimes[0], folder)
    if not runtime:
        say(lacking(lesson.runtimes[0]))
    words = ["pgasbench", "lesson", lesson.name, "--check", str(folder)]
    print(
        f"Wrote {path}\nThe bug: {lesson.bug}\n"
        "It lies between `// lesson: begin` and `// lesson: end`. When you have fixed it:\n"
        f"  {shlex.join([*words, *(['--stack', stack] if stack else [])])}"
    )


def _show_mark(mark: exercises.Mark) -> None:
    where = f"{Path(mark.folder, mark.file)}{f' on {mark.stack}' if mark.stack else ''}"
    style = "bold green" if mark.status == "passed" else "bold red"
    tell(f"{where}: {mark.status.replace('-', ' ')}", style=style)
    lines = list(transcripts.report(mark.run)) if mark.run else [mark.message]
    tell(screen.styled(lines + [f"hint: {mark.hint}"] * bool(mark.hint)))
