"""A trend in words, and as a page with its pictures."""

from collections.abc import Sequence
from pathlib import Path

from more_itertools import map_reduce

from pgasbench.analysis import selection, wording
from pgasbench.analysis.history import Point, by_case
from pgasbench.analysis.outcomes import Outcome
from pgasbench.base.errors import refusing
from pgasbench.plots.history import write_trend
from pgasbench.report.page import MAX_CASES, render
from pgasbench.results.records import FAILURES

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
    with refusing(f"write the trend to {folder}", "Name another folder with --out."):
        folder.mkdir(parents=True, exist_ok=True)
        page = render(
            PAGE,
            points=point_rows(points),
            pictures=write_trend(points, folder),
            outcomes=[each for point in points for each in point.outcomes],
            headings=["Case", *(f"{at + 1}. {points[at].name}" for at in shown)],
            cases=cases,
        )
        (folder / PAGE).write_text(page, encoding="utf-8")
    return folder / PAGE


def _changed(point: Point, first: bool) -> tuple[str, str]:
    failed = [wording.case(each) for each in point.outcomes if each.case.status in FAILURES]
    times = [f"{len(failed)} failed: {wording.some(failed)}"] * bool(failed)
    if first:
        return "", "\n".join(times)
    groups = map_reduce(point.changes, lambda each: each.verdict)
    for verdict in (each for each in ("slower", "faster") if each in groups):
        cases = [
            f"{wording.case(x.example)} ({wording.ratio(x.ratio)})"
            for x in groups[verdict]
            if x.ratio
        ]
        times.append(f"{len(cases)} {verdict}: {wording.some(cases)}")
    rest = [
        f"{len(x)} {word}"
        for word, x in groups.items()
        if word not in ("failed", "slower", "faster")
    ]
    times += [", ".join(rest)] if point.changes else ["nothing to compare with the run before"]
    setup = (f"{name}: {old or 'none'} {ARROW} {new or 'none'}" for name, old, new in point.setup)
    return "\n".join(setup) or "the same", "\n".join(filter(None, times))


def _time(outcome: Outcome | None) -> str:
    if outcome and outcome.seconds:
        return f"{wording.duration(outcome.seconds.value)}\n{wording.durations(outcome.seconds)}"
    return outcome.case.status if outcome else ""
