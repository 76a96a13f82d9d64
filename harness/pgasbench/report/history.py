"""A trend in words, and as a page with its pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from more_itertools import map_reduce

from pgasbench.analysis import selection, wording
from pgasbench.analysis.history import Point, by_case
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
"""Of runs, in the table of cases."""


def point_rows(points: Sequence[Point]) -> list[tuple[str, str, str, str]]:
    """Word each point: its name, its start, and what changed in its set-up and in its times."""
    return [
        (
            f"{at + 1}. {point.name}",
            point.started[:16].replace("T", " "),
            *_changed(point, first=not at),
        )
        for at, point in enumerate(points)
    ]


def write_page(points: Sequence[Point], folder: Path) -> Path:
    shown = selection.spread(range(len(points)), MAX_COLUMNS)
    cases = [
        [wording.case(next(iter(case.values()))), *(_time(case.get(at)) for at in shown)]
        for case in selection.spread(by_case(points), MAX_CASES)
    ]
    page = render(
        PAGE,
        points=point_rows(points),
        pictures=write_trend(points, folder),
        outcomes=[each for point in points for each in point.outcomes],
        headings=["Case", *(f"{at + 1}. {points[at].name}" for at in shown)],
        cases=cases,
    )
    write_output(folder / PAGE, page, PAGE_SIGNATURE)
    return folder / PAGE


def _changed(point: Point, first: bool) -> tuple[str, str]:
    failed = [wording.case(each) for each in point.outcomes if each.case.status in FAILURES]
    times = [f"Unfinished: {gap.lack}" for gap in gaps_of(point.runs)]
    if failed:
        times.append(f"{len(failed)} failed: {wording.some(failed)}")
    if first:
        return "", "\n".join(times)
    groups = map_reduce(point.changes, lambda each: each.verdict)
    times += _clear_changes(point.changes)
    rest = [
        f"{len(x)} {word}"
        for word, x in groups.items()
        if word not in ("failed", "slower", "faster")
    ]
    times += [", ".join(rest)] if point.changes else ["nothing to compare with the run before"]
    times += (f"Since the first run, {told}" for told in _clear_changes(point.since_first))
    setup = (f"{name}: {old or 'none'} {ARROW} {new or 'none'}" for name, old, new in point.setup)
    return "\n".join(setup) or "the same", "\n".join(filter(None, times))


def _clear_changes(changes: Sequence[Change]) -> Iterator[str]:
    for verdict in ("slower", "faster"):
        cases = [
            f"{wording.case(each.example)} ({wording.ratio(each.ratio)})"
            for each in changes
            if each.ratio and each.verdict == verdict
        ]
        if cases:
            yield f"{len(cases)} {verdict}: {wording.some(cases)}"


def _time(outcome: Outcome | None) -> str:
    if outcome and outcome.seconds:
        return f"{wording.duration(outcome.seconds.value)}\n{wording.durations(outcome.seconds)}"
    return outcome.case.status if outcome else ""
