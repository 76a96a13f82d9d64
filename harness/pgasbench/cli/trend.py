"""`pgasbench trend`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pgasbench.analysis.history import TrendPoint, by_case, follow
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.reading import read_history
from pgasbench.cli import options
from pgasbench.cli.output import print_json, results, table, tell, warn_of
from pgasbench.results.store import gaps_of


class TrendOrder(str, Enum):
    time = "time"
    label = "label"


@options.app.command()
def trend(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Runs, or folders of runs.")],
    by: Annotated[
        TrendOrder,
        Option(help="time: in order of their start. label: side by side, grouped by label."),
    ] = TrendOrder.time,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Draw runs over time or side by side, and mark where their set-up changed."""
    from pgasbench.report.history import point_rows, write_page  # loads matplotlib

    points = list(follow(read_history(folders, by_label=by is TrendOrder.label)))
    warn_of([run for point in points for run in point.runs])
    page = write_page(points, out or folders[0] / "trend")
    if as_json:
        cases = [_case(outcomes, len(points)) for outcomes in by_case(points)]
        print_json({"runs": list(map(_run, points)), "cases": cases})
        return
    rows = table("run", "started", "set-up", "times")
    for row in point_rows(points):
        rows.add_row(*row)
    results.print(rows)
    tell(f"Page    {page}", f"Plots   {page.parent}")


def _run(point: TrendPoint) -> dict[str, object]:
    setup = [{"name": name, "a": old, "b": new} for name, old, new in point.setup]
    since_first = [
        change.example.case.model_dump(include=options.CASE_KEYS)
        | {
            "ratio": change.ratio.value,
            "interval": change.ratio.interval,
            "verdict": change.verdict,
        }
        for change in point.since_first
        if change.ratio
    ]
    return {
        "label": point.name,
        "started": point.started,
        "setup": setup,
        "unfinished": [gap.lack for gap in gaps_of(point.runs)],
        "since_first": since_first,
    }


def _case(outcomes: dict[int, Outcome], points: int) -> dict[str, object]:
    times = [outcomes[at].seconds if at in outcomes else None for at in range(points)]
    return next(iter(outcomes.values())).case.model_dump(include=options.CASE_KEYS) | {
        "seconds": [time.value if time else None for time in times],
        "intervals": [time.interval if time else None for time in times],
    }
