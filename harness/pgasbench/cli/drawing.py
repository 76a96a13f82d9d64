"""`--timeline`, which `verify` and `lesson` share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from pgasbench.cli.output import say
from pgasbench.races.records import Schedule
from pgasbench.timelines.files import store_trace, write_pictures
from pgasbench.timelines.sequence import most_telling, ordering_of

TimelineFolder = Annotated[
    Path | None,
    Option(
        "--timeline", metavar="DIR", help="Draw a failing schedule there, or else a passing one."
    ),
]


def draw_schedule(schedules: Sequence[Schedule], title: str, name: str, folder: Path) -> None:
    if not (schedule := most_telling(schedules)):
        say(f"{title}: no call was made, so there is no timeline.")
        return
    ordering = ordering_of(schedule, title)
    trace = store_trace(ordering, folder, re.sub(r"[^\w+-]+", "-", name).strip("-")[-120:])
    pictures = write_pictures(ordering, trace, folder)
    say(f"Timeline: {', '.join(map(str, pictures))}, and for https://ui.perfetto.dev {trace}")
