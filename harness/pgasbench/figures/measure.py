"""Make figures: each one's run on the stacks that suit it, then its sheet and its files."""

from collections.abc import Callable, Iterator
from pathlib import Path

from more_itertools import map_reduce

from pgasbench.analysis.reading import read_runs
from pgasbench.base.errors import Refused
from pgasbench.figures import catalog
from pgasbench.figures.catalog import Figure
from pgasbench.figures.files import write_sheet
from pgasbench.figures.sheets import Sheet, computed, measured
from pgasbench.figures.simulated import simulated
from pgasbench.figures.studies import simulates
from pgasbench.launch.choice import candidates, choose_first
from pgasbench.results.records import DROPIN_SUFFIX
from pgasbench.results.store import default_folder, is_run, read_run, require_free
from pgasbench.running.loop import Observer
from pgasbench.running.studies import run_study
from pgasbench.stacks.config import Site
from pgasbench.stacks.fftw import HAS_MPI, options_for
from pgasbench.stacks.runtimes import RUNTIMES, library_of
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Planner
from pgasbench.study.request import Plan, Request, make_plan, runtimes_for
from pgasbench.study.room import require_room
from pgasbench.study.study import Study

FAMILIES = ("mpi",), tuple(runtime for runtime in RUNTIMES if runtime != "mpi")


def make_figures(
    request: Request,
    existing: Path | None,
    out: Path | None,
    site: Site,
    observer: Callable[[str, str], Observer],
) -> Iterator[tuple[Sheet, list[Path]]]:
    """Run the figures that the request names, or draw them from an existing run.

    `observer` is given the names of a run's figures, and of those that are still to come.
    """
    if existing and request.options.keys() - {"simulate"}:
        raise Refused(
            "--from draws what a run holds. Give it no options but --simulate, --out and --json."
        )
    simulate = simulates(request.options)
    if (
        not simulate
        and existing
        and is_run(existing)
        and read_run(existing).info.study.get("platform")
    ):
        site.say(f"{existing} is a simulated run, so its figures are simulated too.")
        simulate = True
    by_study = map_reduce(catalog.find(request.targets, simulated=simulate), lambda f: f.folder)
    root = existing or out or default_folder()

    # Every refusal that can be foreseen comes before the first launch.
    work = []
    for study, figures in by_study.items():
        nested = (root / study).is_dir() if existing else len(by_study) > 1
        folder, plan = root / study if nested else root, None
        if not existing or figures[0].is_computed:
            plan = make_plan(request.of(figures[0].name), Planner.load(), site, simulates=True)
        if plan and not figures[0].is_computed:
            require_free(folder)
            require_room(plan.cases, plan.study)
        work.append((figures, folder, plan))

    for done, (figures, folder, plan) in enumerate(work, start=1):
        if plan and figures[0].is_computed:
            made = [computed(each, plan.cases) for each in figures]
        else:
            later = " ".join(each.name for others, *_ in work[done:] for each in others)
            watcher = observer(" ".join(each.name for each in figures), later)
            if plan:
                run_study(_on_stacks(figures[0], plan, site), folder, plan.planner, watcher, site)
            runs = read_runs([folder])
            for warning in (warning for run in runs for warning in run.warnings):
                watcher.warn(warning)
            made = [(simulated if simulate else measured)(each, runs) for each in figures]
        for sheet in made:
            yield sheet, write_sheet(sheet, out if existing and out else root / "figures")


def _on_stacks(figure: Figure, plan: Plan, site: Site) -> Study:
    """The study on its own stacks, or else on one MPI and one PGAS stack."""

    def handicap(stack: Stack) -> tuple[bool, ...]:
        lacks_fft = plan.cases[0].pattern == "fft" and HAS_MPI not in options_for(stack)[0]
        slow_link = bool(library_of(stack).sockets(stack, "")) or not stack.shared_memory
        return lacks_fft, slow_link, bool(stack.marks), stack.runtime == "shmem"

    names = list(plan.study.stacks)
    for family in () if names else FAMILIES:
        if runtimes := [runtime for runtime in runtimes_for(plan.cases) if runtime in family]:
            first = choose_first(plan.planner, site, plan.cases, runtimes, handicap)
            names += [each.stack.name for each in first.usable]
    # A preloaded MPI is one more stack in the same rounds, so that its launches pair up.
    if figure.experiment.dropin and names and not plan.study.platform:
        plain = (s for s in candidates(site, names) if s.runtime == "mpi" and not s.dropin)
        names += [stack.name + DROPIN_SUFFIX for stack in plain]
    return plan.study.but(stacks=tuple(dict.fromkeys(names)))
