"""How a lesson looks in a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from pgasbench.base.causes import printable
from pgasbench.lessons.catalog import BROKEN, Lesson
from pgasbench.lessons.runs import LessonRun
from pgasbench.lessons.transcripts import Transcript
from pgasbench.races.programs import shown_output
from pgasbench.results.runtimes import runtime_title

NARROWEST_COLUMN = 38
MOST_EVIDENCE = 3
MOST_OUTPUT = 12
DIFF_STYLES = {"+": "green", "-": "red"}


def indented(lines: Iterable[tuple[str, str]]) -> Text:
    """Join lines, each of which comes with its style."""
    return Text("\n").join(Text(f"  {printable(line)}".rstrip(), style) for line, style in lines)


def run_lines(run: LessonRun, known_shims: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
    """Each line of a run, with its style. A shim that was described before is only mentioned."""
    for shim in dict.fromkeys("as above" if shim in known_shims else shim for shim in run.shims):
        yield f"shim: {shim}", "yellow"
    for line in shown_output(run.output, MOST_OUTPUT):
        yield f"output: {line}", "dim"
    for message in run.evidence[:MOST_EVIDENCE]:
        yield f"evidence: {message}", "red"
    if run.trouble:
        yield f"trouble: {run.trouble}", "red"
    yield f"verdict: {run.verdict}", ""
    # With few cores, a launch with a slow rank and one without give the same count.
    for cost in dict.fromkeys(run.costs):
        yield f"cost: {cost}", "bold"


def natural_width(lesson: Lesson) -> int:
    """The width at which the spellings stand side by side with no line folded."""
    return sum(3 + max(map(len, lesson.excerpt(name).splitlines())) for name in lesson.runtimes)


def spellings(lesson: Lesson, width: int) -> Iterator[RenderableType]:
    """The broken lines in each runtime: side by side, unless that would make them unreadable."""
    needed = NARROWEST_COLUMN * len(lesson.runtimes)
    for row in [lesson.runtimes] if width >= needed else [[name] for name in lesson.runtimes]:
        columns = (Column(runtime_title(name), overflow="fold") for name in row)
        table = Table(*columns, box=box.MINIMAL, pad_edge=False, show_edge=False)
        table.add_row(*(Text(lesson.excerpt(name)) for name in row))
        yield from (table, "")
    if width < needed:
        yield f"In a window of {needed} columns these stand side by side.\n"


def story(lesson: Lesson, runtime: str, transcript: Transcript) -> Iterator[Text]:
    """The broken program's run, then each fix with its own."""
    broken = transcript.runs[BROKEN]
    yield Text("The broken program", "bold")
    yield indented(run_lines(broken))
    for fix in lesson.fixes_in(runtime):
        yield Text(f"\nFix: {fix.label}", "bold")
        diff = lesson.diff(runtime, lesson.source(runtime, fix.file))
        yield indented((line, DIFF_STYLES.get(line[:1], "")) for line in diff.splitlines())
        yield Text()
        yield indented(run_lines(transcript.runs[fix.file], broken.shims))
