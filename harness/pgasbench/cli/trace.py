"""`pgasbench trace`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pgasbench.base.errors import Refused, require_known
from pgasbench.cli import options
from pgasbench.cli.output import complain, results, say
from pgasbench.launch.choice import survey
from pgasbench.launch.launch import Launch
from pgasbench.running.loop import default_folder, require_launches
from pgasbench.running.schedule import assign
from pgasbench.study.cases import Case, Planner
from pgasbench.study.room import require_room
from pgasbench.study.study import Study
from pgasbench.timelines.events import CLOCKS, STEPS, Timeline, read_trace, write_trace
from pgasbench.timelines.record import NotTraced, SlowRank, record

RANKS = 8  # in the halo, four of a rank's seven fellows are then not its neighbours
SMALL = {"halo": "local=4x4x4x4", "shift": "particles=5000", "transpose": "local=4096"}
"""Sizes at which eight ranks on a laptop do little but communicate."""
SIZES = {"local", "lattice", "particles", "grid"}


def trace(
    pattern: Annotated[str, Argument(help="A pattern, or a trace's .json file to draw again.")],
    variant: Annotated[str | None, Option(help="The variant to trace.")] = None,
    stack: Annotated[
        str | None, Option(help="The stack.", show_default="the first that has the variant")
    ] = None,
    ranks: Annotated[int, Option(min=1, help="The number of ranks.")] = RANKS,
    ppn: options.Ppn = None,
    hosts: options.Hosts = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="NAME=V", help="A parameter's value.")
    ] = None,
    slow_rank: Annotated[int | None, Option(min=0, help="This rank starts a step late.")] = None,
    slow_step: Annotated[
        int | None, Option(min=1, max=STEPS, help="Which step.", show_default="the last")
    ] = None,
    delay: Annotated[
        int | None,
        Option(min=1, max=60_000, help="Milliseconds.", show_default="80, or more for slow steps"),
    ] = None,
    timeout: options.Timeout = None,
    out: options.Out = None,
    offline: options.Offline = False,
    config: options.Config = None,
) -> None:
    """Record each rank's phases and waits, as a picture and as a file that Perfetto opens."""
    if pattern.endswith(".json"):
        if any((variant, stack, assignments, slow_rank is not None, slow_step, delay)):
            raise Refused("A stored trace is only drawn again. Give it no option but --out.")
        path = Path(pattern)
        _draw(read_trace(path), (out or path.parent) / f"{path.stem}.png")
        return
    slow = _slow_rank(slow_rank, slow_step, delay, ranks)
    _require_variant(pattern.lower(), variant)
    planner, study, cases = options.read_request(
        [pattern],
        _sized(pattern.lower(), assignments or []),
        stacks=[stack] if stack else None,
        variants=[variant],
        ranks=ranks,
        ppn=ppn,
        hosts=hosts,
        timeout=timeout,
        check_only=True,
    )
    launch = _only_launch(planner, study, cases, offline)
    try:
        timeline = record(launch, slow)
    except NotTraced as failure:
        complain(str(failure))
        raise Exit(1) from failure
    path = _free_path(out or default_folder(), timeline.name)
    with _writing(path):
        write_trace(timeline, path)
    _draw(timeline, path.with_suffix(".png"))
    results.print(f"Trace:   {path} (open it at https://ui.perfetto.dev)", soft_wrap=True)


def _slow_rank(
    rank: int | None, step: int | None, delay: int | None, ranks: int
) -> SlowRank | None:
    if rank is None:
        if step or delay:
            raise Refused("--slow-step and --delay describe a slow rank. Name it with --slow-rank.")
        return None
    if rank >= ranks:
        raise Refused(f"--slow-rank {rank} is none of the {ranks} ranks. Give 0 to {ranks - 1}.")
    return SlowRank(rank, step or STEPS, delay / 1e3 if delay else None)


def _require_variant(pattern: str, variant: str | None) -> None:
    patterns = {each.name: each for each in options.load_planner().patterns}
    require_known("pattern", [pattern], patterns)
    if not variant:
        names = ", ".join(each.name for each in patterns[pattern].variants)
        raise Refused(f"Name the variant to trace with --variant: {names}.")


def _sized(pattern: str, assignments: list[str]) -> list[str]:
    names = {each.partition("=")[0].strip().lower() for each in assignments}
    if pattern in SMALL and not names & SIZES:
        return [*assignments, SMALL[pattern]]
    return assignments


def _only_launch(planner: Planner, study: Study, cases: Sequence[Case], offline: bool) -> Launch:
    if len(cases) > 1:
        raise Refused(f"A trace shows one case, and these are {len(cases)}. Give single values.")
    require_room(cases, study)
    for runtime in cases[0].runtimes:  # one at a time, so that no more is built than is needed
        found = survey(planner, study.stacks, [runtime], offline=offline, say=say)
        if launches := assign(study, cases, found.usable):
            break
    require_launches(study, launches, found)
    return launches[0]


def _free_path(folder: Path, name: str) -> Path:
    """An earlier trace in the folder is kept."""
    path, number = folder / f"{name}.json", 1
    with _writing(path):
        while path.exists() or path.with_suffix(".png").exists():
            number += 1
            path = folder / f"{name}-{number}.json"
    return path


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}. Choose another --out.") from error


def _draw(timeline: Timeline, path: Path) -> None:
    from pgasbench.timelines.picture import write_picture  # matplotlib is slow to load

    with _writing(path):
        write_picture(timeline, path)
    checked = f"{timeline.title}: all {STEPS} steps passed their check."
    for line in filter(None, (checked, timeline.finding(), CLOCKS, f"Picture: {path}")):
        results.print(line, soft_wrap=True)


COMMANDS = {"trace": trace}
