"""A trend in words, and as a page with its pictures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from pgasbench.analysis import selection, wording
from pgasbench.analysis.history import TrendPoint, by_case
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.regression import Change
from pgasbench.plots.history import write_trend
from pgasbench.report.page import MAX_CASES, render
from pgasbench.results.outputs import PAGE_SIGNATURE, write_output
from pgasbench.results.records import FAILURES
from pgasbench.results.store import gaps_of

PAGE = "trend.html"
ARROW = "\N{RIGHTWARDS ARROW}"
MAX_COLUMNS = 8
"""The table of cases shows at most this many runs."""


def point_rows(points: Sequence[TrendPoint]) -> list[tuple[str, str, str, str]]:
    """Word each point: its name, its start, and what changed in its set-up and in its times."""
    return [
        (
            f"{at + 1}. {point.name}",
            point.started[:16].replace("T", " "),
            _setup_text(point) if at > 0 else "",
            "\n".join(_time_lines(point, is_first=at == 0)),
        )
        for at, point in enumerate(points)
    ]


def write_page(points: Sequence[TrendPoint], folder: Path) -> Path:
    shown = selection.spread(range(len(points)), MAX_COLUMNS)
    cases = [
        [wording.case(next(iter(case.values()))), *(_time(case.get(at)) for at in shown)]
        for case in selection.spread(by_case(points), MAX_CASES)
    ]
    page = render(
        PAGE,
        points=point_rows(points),
        pictures=write_trend(points, folder),
        outcomes=[outcome for point in points for outcome in point.outcomes],
        headings=["Case", *(f"{at + 1}. {points[at].name}" for at in shown)],
        cases=cases,
    )
    write_output(folder / PAGE, page, PAGE_SIGNATURE)
    return folder / PAGE


def _setup_text(point: TrendPoint) -> str:
    lines = (f"{name}: {old or 'none'} {ARROW} {new or 'none'}" for name, old, new in point.setup)
    return "\n".join(lines) or "the same"


def _time_lines(point: TrendPoint, is_first: bool) -> Iterator[str]:
    for gap in gaps_of(point.runs):
        yield f"Unfinished: {gap.lack}"
    if failed := [wording.case(o) for o in point.outcomes if o.case.status in FAILURES]:
        yield f"{len(failed)} failed: {wording.some(failed)}"
    if is_first:
        return
    if not point.changes:
        yield "nothing to compare with the run before"
    yield from _clear_changes(point.changes)
    others = Counter(
        change.verdict
        for change in point.changes
        if change.verdict not in ("failed", "slower", "faster")
    )
    if others:
        yield ", ".join(f"{count} {verdict}" for verdict, count in others.items())
    for line in _clear_changes(point.since_first):
        yield f"Since the first run, {line}"


def _clear_changes(changes: Sequence[Change]) -> Iterator[str]:
    for verdict in ("slower", "faster"):
        cases = [
            f"{wording.case(change.example)} ({wording.ratio(change.ratio)})"
            for change in changes
            if change.ratio and change.verdict == verdict
        ]
        if cases:
            yield f"{len(cases)} {verdict}: {wording.some(cases)}"


def _time(outcome: Outcome | None) -> str:
    if outcome and outcome.seconds:
        return f"{wording.duration(outcome.seconds.value)}\n{wording.durations(outcome.seconds)}"
    return outcome.case.status if outcome else ""
