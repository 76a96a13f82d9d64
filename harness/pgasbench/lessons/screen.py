"""How a lesson looks in a terminal."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from pgasbench.base.causes import printable
from pgasbench.lessons.catalog import BROKEN, Lesson
from pgasbench.lessons.transcripts import Transcript, report
from pgasbench.results.records import RUNTIME_NAMES

NARROWEST_COLUMN = 38
STYLES = {
    "+": "green",
    "-": "red",
    "shim:": "yellow",
    "output:": "dim",
    "evidence:": "red",
    "trouble:": "red",
    "cost:": "bold",
}


def styled(lines: Iterable[str]) -> Text:
    def style(line: str) -> str:
        return next((name for start, name in STYLES.items() if line.startswith(start)), "")

    return Text("\n").join(Text(f"  {printable(line)}".rstrip(), style(line)) for line in lines)


def natural_width(lesson: Lesson) -> int:
    """The width at which the spellings stand side by side with no line folded."""
    return sum(3 + max(map(len, lesson.excerpt(each).splitlines())) for each in lesson.runtimes)


def spellings(lesson: Lesson, width: int) -> Iterator[RenderableType]:
    """The broken lines in each runtime: side by side, unless that would make them unreadable."""
    needed = NARROWEST_COLUMN * len(lesson.runtimes)
    for row in [lesson.runtimes] if width >= needed else [[each] for each in lesson.runtimes]:
        columns = (Column(RUNTIME_NAMES[each], overflow="fold") for each in row)
        table = Table(*columns, box=box.MINIMAL, pad_edge=False, show_edge=False)
        table.add_row(*(Text(lesson.excerpt(each)) for each in row))
        yield from (table, "")
    if width < needed:
        yield f"In a window of {needed} columns these stand side by side.\n"


def story(lesson: Lesson, runtime: str, transcript: Transcript) -> Iterator[Text]:
    """The broken program's run, then each fix with its own."""
    broken = transcript.runs[BROKEN]
    yield Text("The broken program", "bold")
    yield styled(report(broken))
    for fix in lesson.fixes_in(runtime):
        yield Text(f"\nFix: {fix.label}", "bold")
        yield styled(lesson.diff(runtime, lesson.source(runtime, fix.file)).splitlines())
        yield Text()
        yield styled(report(transcript.runs[fix.file], broken.shims))
