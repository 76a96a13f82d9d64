"""Make figures: each one's run on the stacks that suit it, then its data and its files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.reading import read_runs
from pgasbench.base.errors import Refused
from pgasbench.figures import catalog
from pgasbench.figures.catalog import Figure
from pgasbench.figures.data import FigureData, computed, measured
from pgasbench.figures.files import write_figure
from pgasbench.figures.points import coordinates_of
from pgasbench.figures.ranges import further_studies
from pgasbench.figures.shares import share_of
from pgasbench.figures.simulated import simulated
from pgasbench.figures.studies import simulates
from pgasbench.figures.style import FigureStyle
from pgasbench.launch.choice import candidates, choose_first
from pgasbench.results import machine
from pgasbench.results.records import DROPIN_SUFFIX
from pgasbench.results.store import default_folder, is_run, read_run, require_free, warnings_of
from pgasbench.running.loop import Observer
from pgasbench.running.studies import run_study
from pgasbench.schedulers import allocation
from pgasbench.stacks.config import Site
from pgasbench.stacks.fftw import HAS_MPI, options_for
from pgasbench.stacks.runtimes import library_of
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case, Planner, plan_cases
from pgasbench.study.memory_limits import bytes_per_node, require_room
from pgasbench.study.request import Plan, Request, for_its_stacks, make_plan, runtimes_for
from pgasbench.study.study import Study


@dataclass(frozen=True)
class FigureGroup:
    """The figures that are drawn from one study's run."""

    figures: Sequence[Figure]
    folders: Sequence[Path]
    """The existing runs to read, or the one folder of the run to make."""
    plan: Plan | None
    """None if the figures are drawn from existing runs."""

    @property
    def names(self) -> str:
        return " ".join(figure.name for figure in self.figures)


def make_figures(
    request: Request,
    existing: Sequence[Path],
    out: Path | None,
    style: FigureStyle,
    site: Site,
    make_observer: Callable[[str, str], Observer],
) -> Iterator[tuple[FigureData, list[Path]]]:
    """Run the figures that the request names, or draw them from existing runs.

    `make_observer` is given the names of a run's figures, and of those that are still to come.
    """
    if existing and request.options.keys() - {"simulate"}:
        raise Refused(
            "--from draws what a run holds. Give it no options but --simulate, --out, --json "
            "and those of the picture."
        )
    root = existing[0] if existing else out or default_folder()
    by_study = _figures_by_study(request, existing, site)
    # Every refusal that can be foreseen comes before the first launch.
    groups = []
    for study, figures in by_study.items():
        if existing:
            folders = [run / study if (run / study).is_dir() else run for run in existing]
        else:
            folders = [root / study if len(by_study) > 1 else root]
        plan = _plan(request, figures[0], None if existing else folders[0], site)
        groups.append(FigureGroup(figures, folders, plan))

    if existing and out:
        target = out
    elif len(existing) > 1:
        target = root / "merged" / "figures"
    else:
        target = root / "figures"
    for done, group in enumerate(groups, start=1):
        if group.plan and group.figures[0].is_computed:
            made = [computed(figure, group.plan.cases) for figure in group.figures]
        else:
            still_to_come = " ".join(later.names for later in groups[done:])
            observer = make_observer(group.names, still_to_come)
            if group.plan:
                _run(group.figures, group.plan, group.folders[0], observer, site)
            made = _read_data(group, observer)
        for data in made:
            yield data, write_figure(data, target, style=style)


def _figures_by_study(
    request: Request, existing: Sequence[Path], site: Site
) -> dict[str, list[Figure]]:
    """The requested figures, by the name of their run's folder."""
    simulate = simulates(request.options)
    if not simulate and existing and all(map(_is_simulated, existing)):
        site.say(f"{existing[0]} is a simulated run, so its figures are simulated too.")
        simulate = True
    wanted = catalog.find(request.targets, simulated=simulate)
    by_study: dict[str, list[Figure]] = map_reduce(wanted, lambda figure: figure.folder)
    if existing and catalog.EVERY_FIGURE in request.targets:  # stored runs may lack a calibration
        return {
            study: figures
            for study, figures in by_study.items()
            if not figures[0].is_calibration or any((run / study).is_dir() for run in existing)
        }
    return by_study


def _plan(request: Request, figure: Figure, new_run: Path | None, site: Site) -> Plan | None:
    """The plan of a computed figure or of a new run. An existing run needs none."""
    if new_run is None and not figure.is_computed:
        return None
    plan = make_plan(request.of(figure.name), Planner.load(), site, simulates=True)
    if new_run and not figure.is_computed:
        require_free(new_run)
        plan = within_memory(figure, plan, site)
        require_room(plan.cases, plan.study)
    return plan


def _read_data(group: FigureGroup, observer: Observer) -> list[FigureData]:
    runs = read_runs(group.folders)
    for warning in warnings_of(runs):
        observer.warn(warning)
    make_data = simulated if group.figures[0].is_simulated else measured
    made = [make_data(figure, runs) for figure in group.figures]
    if len(group.folders) > 1:
        for data in made:
            for folder in _undrawn(data, group.folders):
                observer.warn(f"{data.figure.name} has no point from {folder}.")
    return made


def _run(
    figures: Sequence[Figure], plan: Plan, folder: Path, observer: Observer, site: Site
) -> None:
    study = _on_stacks(figures[0], plan, site)
    run_study(study, folder, plan.planner, observer, site)
    if study.platform:
        for other, inside in further_studies(figures, study, read_run(folder)):
            site.say(f"Simulating the verdicts' cases again, for {inside.name}.")
            run_study(other, inside, plan.planner, observer, site)


def _is_simulated(folder: Path) -> bool:
    return is_run(folder) and bool(read_run(folder).info.study.get("platform"))


def _undrawn(data: FigureData, folders: Sequence[Path]) -> list[Path]:
    """The folders that gave the figure no point."""
    outcomes = (row.outcome for row in data.rows if row.outcome)
    drawn = {seen.run.folder.resolve() for outcome in outcomes for seen in outcome.observations}
    return [
        folder
        for folder in folders
        if not any(run.is_relative_to(folder.resolve()) for run in drawn)
    ]


def within_memory(figure: Figure, plan: Plan, site: Site) -> Plan:
    """Leave out the shares that do not fit in a node's memory, unless none does."""

    def fits(cases: Sequence[Case]) -> bool:
        return all(bytes_per_node(case) <= room for case in cases)

    granted = allocation()
    room = granted.memory_bytes if granted and granted.memory_bytes else machine.memory_bytes()
    shared = [
        case for case in plan.cases if share_of(figure.experiment, coordinates_of(case, case.nodes))
    ]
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
    names = list(plan.study.stacks) or _default_stacks(figure, plan, site)
    # A preloaded MPI is one more stack in the same rounds, so that its launches pair up.
    if figure.experiment.dropin and names and not plan.study.platform:
        names += [
            stack.name + DROPIN_SUFFIX
            for stack in candidates(site, names)
            if stack.runtime == "mpi" and not stack.dropin
        ]
    return plan.study.but(stacks=tuple(dict.fromkeys(names)))


def _default_stacks(figure: Figure, plan: Plan, site: Site) -> list[str]:
    """The papers compare MPI with a PGAS language, so take the best stack for each."""

    def drawbacks(stack: Stack) -> tuple[bool, ...]:
        lacks_fft = plan.cases[0].pattern == "fft" and HAS_MPI not in options_for(stack)[0]
        slow_link = bool(library_of(stack).sockets(stack, "")) or not stack.shared_memory
        unlike_the_paper = stack.runtime != figure.paper.closest_runtime
        return lacks_fft, slow_link, bool(stack.marks), unlike_the_paper

    runtimes = runtimes_for(plan.cases)
    mpi = [runtime for runtime in runtimes if runtime == "mpi"]
    pgas = [runtime for runtime in runtimes if runtime != "mpi"]
    names: list[str] = []
    for family in (mpi, pgas):
        if family:
            first = choose_first(plan.planner, site, plan.cases, family, drawbacks)
            names += [usable.stack.name for usable in first.usable]
    return names
