"""`pgasbench trace`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import complain, tell
from pgasbench.results.store import default_folder
from pgasbench.stacks.config import Site
from pgasbench.study.request import Request
from pgasbench.timelines.events import CLOCKS, STEPS, Timeline
from pgasbench.timelines.files import read_trace, store_trace, write_pictures
from pgasbench.timelines.record import RANKS, NotTraced, SlowRank, record, traced_launch
from pgasbench.timelines.sequence import Ordering


@options.command(
    without={*options.SIMULATION, *options.TIMING, *options.REPORTING, "scale"},
    single={"stacks", "variants", "ranks", "nodes", "ppn", "set"},
    ranks=str(RANKS),
    stacks="the first that has the variant",
)
def trace(
    request: Request,
    site: Site,
    pattern: Annotated[str, Argument(help="A pattern, or a trace's .json file to draw again.")],
    slow_rank: Annotated[int | None, Option(min=0, help="This rank starts a step late.")] = None,
    slow_step: Annotated[
        int | None,
        Option(min=1, max=STEPS, help="The step that it starts late.", show_default="the last"),
    ] = None,
    delay: Annotated[
        int | None,
        Option(
            min=1, max=60_000, help="How late, in ms.", show_default="80, or more for slow steps"
        ),
    ] = None,
    out: options.Out = None,
) -> None:
    """Record each rank's phases and waits, as a picture and as a file that Perfetto opens."""
    if pattern.endswith(".json"):
        if any((request.options, slow_rank is not None, slow_step, delay)):
            raise Refused("A stored trace is only drawn again. Give it no option but --out.")
        path = Path(pattern)
        _draw(read_trace(path), path, out or path.parent)
        return
    if slow_rank is None and (slow_step or delay):
        raise Refused("--slow-step and --delay describe a slow rank. Name it with --slow-rank.")
    seconds = delay / 1e3 if delay else None
    slow = None if slow_rank is None else SlowRank(slow_rank, slow_step or STEPS, seconds)
    launch = traced_launch(request.of(pattern), load_planner(site), site)
    try:
        timeline = record(launch, slow)
    except NotTraced as failure:
        complain(str(failure))
        raise Exit(1) from failure
    path = store_trace(timeline, out or default_folder(), timeline.name)
    _draw(timeline, path, path.parent)
    tell(f"Trace:   {path} (open it at https://ui.perfetto.dev)")


def _draw(timeline: Timeline | Ordering, trace: Path, folder: Path) -> None:
    pictures = write_pictures(timeline, trace, folder)
    if isinstance(timeline, Timeline):
        tell(f"{timeline.title}: all {STEPS} steps passed their check.")
        if timeline.delay:
            tell(timeline.finding())
        tell(CLOCKS)
    tell(*(f"Picture: {path}" for path in pictures))
