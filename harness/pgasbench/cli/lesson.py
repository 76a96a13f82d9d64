"""`pgasbench lesson`."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

from rich.text import Text
from typer import Argument, Exit, Option

from pgasbench.base.errors import Refused
from pgasbench.base.files import require_usable_cache
from pgasbench.cli import marking, options
from pgasbench.cli.drawing import TimelineFolder, draw_schedule
from pgasbench.cli.output import complain, print_json, results, say, table, tell
from pgasbench.launch.first_stacks import choose_stacks, lacking
from pgasbench.lessons import exercises, screen, transcripts
from pgasbench.lessons.catalog import MARKED, Lesson, all_lessons, lessons_named, no_such_lesson
from pgasbench.races.programs import Trial
from pgasbench.results.repeat import with_config
from pgasbench.results.runtimes import runtime_title
from pgasbench.stacks.config import Site
from pgasbench.stacks.stack import Stack

Name = Annotated[
    str | None,
    Argument(
        metavar="[NAME]",
        help="A lesson, or a folder with your own.",
        show_default="list the lessons, or with --check mark them all",
    ),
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
    Option(
        metavar="DIR...", help="Build and run the fixes in these folders. Exits 1 if one fails."
    ),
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
Seed = Annotated[int, Option(min=0, max=10**9, help="Chooses the schedules.")]
Csv = Annotated[Path | None, Option(metavar="FILE", help="Write the marks of --check there.")]
Json = Annotated[bool, Option("--json", help="Print the list, or the marks of --check, as JSON.")]


class Commands(NamedTuple):
    """Those that a lesson prints keep the student's choices."""

    stack: str | None
    site: Site

    def line(self, lesson: Lesson, *words: str) -> str:
        chosen = ["--stack", self.stack] if self.stack else []
        line = shlex.join(["pgasbench", "lesson", lesson.spelling, *words, *chosen])
        return with_config(f"{line} --offline" if self.site.offline else line, self.site.chosen)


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
    csv: Csv = None,
    timeline: TimelineFolder = None,
    as_json: Json = False,
) -> None:
    """See a synchronization bug happen, fix it, and see what the fix costs."""
    paths = [("--start", start), ("--csv", csv), ("--timeline", timeline)]
    for option, path in (*paths, *(("--check", folder) for folder in check or ())):
        if path and str(path).startswith("--"):
            what = "file" if option == "--csv" else "folder"
            raise Refused(f"{option} needs a {what} before {path}, as in {option} lab.")
    if start and check:
        raise Refused("Give --start or --check, not both: edit the program in between.")
    lessons = lessons_named(name) if name else []
    if name and not lessons:
        if not (check and os.path.lexists(name)):
            raise no_such_lesson(name)
        folders = [Path(name), *(folders or ())]
    trial, commands = (
        Trial(seed=seed, schedules=schedules, events=bool(timeline)),
        Commands(stack, site),
    )
    if check:
        handed_in = marking.HandedIn(lessons or all_lessons(), [*check, *(folders or ())], stack)
        raise Exit(
            marking.mark_all(handed_in, site, trial, marking.Outputs(csv, timeline, as_json))
        )
    if folders:
        raise Refused(f"Unexpected {folders[0]}. Name one lesson; folders follow --check.")
    if csv:
        raise Refused("--csv is for the marks of --check.")
    if len(lessons) != 1:
        lessons = lessons or all_lessons()
        if start or timeline:
            raise Refused(f"Name a lesson first: {', '.join(known.spelling for known in lessons)}.")
        _list(lessons, commands, as_json)
        return
    if as_json:
        raise Refused("--json is for the list of lessons and for --check.")
    (chosen,) = lessons
    stacks = choose_stacks(chosen.runtimes, stack, site)
    runtimes = marking.runtimes_for(chosen, stacks, stack)
    if start:
        _start(
            chosen,
            next((runtime for runtime in runtimes if runtime in stacks), ""),
            start,
            commands,
        )
        return
    _introduce(chosen)
    trial = replace(trial, schedules=schedules or transcripts.SCHEDULES)
    faults = _walk(chosen, stacks, runtimes, trial, timeline)
    tell(f"\nFix it yourself: {commands.line(chosen, '--start', 'lab')}")
    for fault in faults:
        complain(f"{fault} `pgasbench doctor` tests the stack, and --stack chooses another.")
    raise Exit(bool(faults))


def _list(lessons: Sequence[Lesson], commands: Commands, as_json: bool) -> None:
    if as_json:
        told = {"title", "task", "bug", "fix", "ranks"}
        print_json(
            [
                {
                    "name": lesson.name,
                    **lesson.about.model_dump(include=told),
                    "runtimes": lesson.runtimes,
                }
                for lesson in lessons
            ]
        )
        return
    listing = table("Lesson", "The program", "Runtimes")
    listing.columns[0].no_wrap = True
    for lesson in lessons:
        runtimes = ", ".join(runtime_title(runtime) for runtime in lesson.runtimes)
        listing.add_row(lesson.name, lesson.about.task, runtimes)
    results.print(listing)
    tell(f"Each program has one bug. Begin with: {commands.line(lessons[0], '--start', 'lab')}")


def _introduce(lesson: Lesson) -> None:
    about = lesson.about
    results.print(f"{lesson.name}: {about.title}", style="bold")
    told = {"The bug": about.bug, "The fix": about.fix}
    results.print("".join(f"{label}: {text}\n" for label, text in told.items() if text))
    usual = results.width
    if not results.is_terminal and "COLUMNS" not in os.environ:
        results.width = max(usual, screen.natural_width(lesson), 3 * screen.NARROWEST_COLUMN)
    for part in screen.spellings(lesson, results.width):
        results.print(part)
    results.width = usual
    for runtime, reason in about.absent.items():
        results.print(f"Not in {runtime_title(runtime)}: {reason}\n")


def _walk(
    lesson: Lesson,
    stacks: Mapping[str, Stack],
    runtimes: Sequence[str],
    trial: Trial,
    timeline: Path | None,
) -> list[str]:
    """Returns what did not go as the lesson says."""
    if stacks:
        require_usable_cache()
        say(f"Building for {', '.join(stack.name for stack in stacks.values())}")
    faults: list[str] = []
    for runtime, transcript, why_not, found in transcripts.walk(lesson, stacks, runtimes, trial):
        faults += found
        label = "RECORDED from a real run, not run here" if transcript else "not run"
        results.print()
        heading = f"{runtime_title(runtime)}: {label if why_not else 'run just now'}"
        results.rule(Text(heading, "bold"), align="left")
        if why_not:
            tell(f"{why_not}\nThe source is in {lesson.path(runtime)}")
        if not transcript:
            continue
        tell(f"On {transcript.setting}\n")
        for part in screen.story(lesson, runtime, transcript):
            tell(part)
        if timeline and not why_not:
            for program, run in transcript.runs.items():
                title = f"{lesson.name}/{program} on {transcript.stack}"
                draw_schedule(run.seen, title, f"{lesson.name}-{runtime}-{program}", timeline)
    return faults


def _start(lesson: Lesson, runtime: str, folder: Path, commands: Commands) -> None:
    path = exercises.start(lesson, runtime or lesson.runtimes[0], folder)
    if not runtime:
        say(lacking(lesson.runtimes[0]))
    is_marked = MARKED.search(lesson.source(runtime or lesson.runtimes[0]))
    where = " between `// lesson: begin` and `// lesson: end`" if is_marked else ""
    tell(
        *filter(None, [f"Wrote {path}", lesson.about.task]),
        f"Find its bug{where}. To see it fail, and later to check your fix:",
        f"  {commands.line(lesson, '--check', str(folder))}",
    )
