"""`pgasbench bench`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from pgasbench.bench import page
from pgasbench.bench.rounds import Bench
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import say, warn
from pgasbench.cli.progress import RunProgress
from pgasbench.results.store import default_folder
from pgasbench.stacks.config import Site
from pgasbench.study.request import Request

Osu = Annotated[
    list[str] | None,
    Option(
        metavar="[STACK=]DIR", help="An install of the OSU Micro-Benchmarks; one for each stack."
    ),
]
Prk = Annotated[
    str | None, Option(metavar="DIR", help="A built tree of the Parallel Research Kernels.")
]
Bale = Annotated[
    str | None, Option(metavar="DIR", help="An install of bale, built for one of the OpenSHMEMs.")
]
Update = Annotated[
    Path | None, Option(metavar="PAGE", help="Write the main rows into a Markdown page.")
]


@options.command(without={*options.STUDY_FLAGS} - {"stacks", "launches", "timeout", "seed"})
def bench(
    request: Request,
    site: Site,
    osu: Osu = None,
    prk: Prk = None,
    bale: Bale = None,
    update: Update = None,
    out: options.Out = None,
) -> None:
    """Compare pgasbench's speed with FFTW, OSU, the Parallel Research Kernels and bale."""
    if update:
        page.surroundings(update)  # refuse a page without markers before the run
    work = Bench.of(request, out or default_folder(), load_planner(site), RunProgress(site), site)
    result = work.carry_out(osu or (), prk, bale)
    print(result.tables)
    say(f"Tables  {work.folder / page.TABLE_FILE}")
    if update and result.failed:
        warn(f"A case failed, so {update} is left as it was.")
    elif update:
        page.splice(update, result.headlines)
    raise Exit(1 if result.failed else 0)
