"""Make figures: each one's run on the stacks that suit it, then its sheet and its files."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.reading import read_runs
from pgasbench.base.errors import Refused
from pgasbench.figures import catalog
from pgasbench.figures.catalog import Figure
from pgasbench.figures.files import write_sheet
from pgasbench.figures.look import Look
from pgasbench.figures.points import coordinates_of
from pgasbench.figures.ranges import further_studies
from pgasbench.figures.shares import share_of
from pgasbench.figures.sheets import Sheet, computed, measured
from pgasbench.figures.simulated import simulated
from pgasbench.figures.studies import simulates
from pgasbench.launch.choice import candidates, choose_first
from pgasbench.results import machine
from pgasbench.results.records import DROPIN_SUFFIX
from pgasbench.results.store import default_folder, gaps_of, is_run, read_run, require_free
from pgasbench.running.loop import Observer
from pgasbench.running.studies import run_study
from pgasbench.schedulers import allocation
from pgasbench.stacks.config import Site
from pgasbench.stacks.fftw import HAS_MPI, options_for
from pgasbench.stacks.runtimes import RUNTIMES, library_of
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case, Planner, plan_cases
from pgasbench.study.request import Plan, Request, for_its_stacks, make_plan, runtimes_for
from pgasbench.study.room import bytes_per_node, require_room
from pgasbench.study.study import Study

FAMILIES = ("mpi",), tuple(runtime for runtime in RUNTIMES if runtime != "mpi")


def make_figures(
    request: Request,
    existing: Sequence[Path],
    out: Path | None,
    look: Look,
    site: Site,
    observer: Callable[[str, str], Observer],
) -> Iterator[tuple[Sheet, list[Path]]]:
    """Run the figures that the request names, or draw them from existing runs.

    `observer` is given the names of a run's figures, and of those that are still to come.
    """
    if existing and request.options.keys() - {"simulate"}:
        raise Refused(
            "--from draws what a run holds. Give it no options but --simulate, --out, --json "
            "and those of the picture."
        )
    simulate = simulates(request.options)
    if not simulate and existing and all(map(_is_simulated, existing)):
        site.say(f"{existing[0]} is a simulated run, so its figures are simulated too.")
        simulate = True
    by_study = map_reduce(catalog.find(request.targets, simulated=simulate), lambda f: f.folder)
    if existing and catalog.EVERY_FIGURE in request.targets:  # stored runs may lack a calibration
        by_study = {
            study: figures
            for study, figures in by_study.items()
            if not figures[0].is_calibration or any((each / study).is_dir() for each in existing)
        }
    root = existing[0] if existing else out or default_folder()
    target = out if existing and out else root / ("merged" if existing[1:] else "") / "figures"

    # Every refusal that can be foreseen comes before the first launch.
    work = []
    for study, figures in by_study.items():
        folders = [each / study if (each / study).is_dir() else each for each in existing]
        folders, plan = folders or [root / study if len(by_study) > 1 else root], None
        if not existing or figures[0].is_computed:
            plan = make_plan(request.of(figures[0].name), Planner.load(), site, simulates=True)
        if plan and not figures[0].is_computed:
            require_free(folders[0])
            plan = within_memory(figures[0], plan, site)
            require_room(plan.cases, plan.study)
        work.append((figures, folders, plan))

    for done, (figures, folders, plan) in enumerate(work, start=1):
        if plan and figures[0].is_computed:
            made = [computed(each, plan.cases) for each in figures]
        else:
            later = " ".join(each.name for others, *_ in work[done:] for each in others)
            watcher = observer(" ".join(each.name for each in figures), later)
            if plan:
                _run(figures, plan, folders[0], watcher, site)
            runs = read_runs(folders)
            for warning in (*gaps_of(runs), *(each for run in runs for each in run.warnings)):
                watcher.warn(str(warning))
            made = [(simulated if simulate else measured)(each, runs) for each in figures]
            for sheet in made if existing[1:] else ():
                for folder in _undrawn(sheet, folders):
                    watcher.warn(f"{sheet.figure.name} has no point from {folder}.")
        for sheet in made:
            yield sheet, write_sheet(sheet, target, look=look)


def _run(
    figures: Sequence[Figure], plan: Plan, folder: Path, watcher: Observer, site: Site
) -> None:
    study = _on_stacks(figures[0], plan, site)
    run_study(study, folder, plan.planner, watcher, site)
    if study.platform:
        for other, inside in further_studies(figures, study, read_run(folder)):
            site.say(f"Simulating the verdicts' cases again, for {inside.name}.")
            run_study(other, inside, plan.planner, watcher, site)


def _is_simulated(folder: Path) -> bool:
    return is_run(folder) and bool(read_run(folder).info.study.get("platform"))


def _undrawn(sheet: Sheet, folders: Sequence[Path]) -> list[Path]:
    outcomes = (row.outcome for row in sheet.rows if row.outcome)
    drawn = {seen.run.folder.resolve() for each in outcomes for seen in each.observations}
    return [f for f in folders if not any(run.is_relative_to(f.resolve()) for run in drawn)]


def within_memory(figure: Figure, plan: Plan, site: Site) -> Plan:
    """Without the shares that overfill a node, unless all do."""

    def fits(cases: Sequence[Case]) -> bool:
        return all(bytes_per_node(case) <= room for case in cases)

    granted = allocation()
    room = (granted and granted.memory_bytes) or machine.memory_bytes()
    shared = [c for c in plan.cases if share_of(figure.experiment, coordinates_of(c, c.nodes))]
    dropped = [case for case in shared if not fits([case])]
    if plan.study.platform or len(dropped) in (0, len(shared)):
        return plan
    kept = tuple(
        group
        for group in plan.study.cases
        if fits(plan_cases(plan.study.but(cases=(group,)), plan.planner))
    )
    shapes = wording.some(list(dict.fromkeys(case.local_shape for case in dropped)))
    site.say(f"{figure.name} leaves out the shares that do not fit in memory: {shapes}.")
    study = plan.study.but(cases=kept)
    return Plan(plan.planner, study, for_its_stacks(study, plan_cases(study, plan.planner), site))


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
