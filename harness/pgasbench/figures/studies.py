"""A figure's study at one of its scales, for any command that takes a study."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Any

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.typed import validated
from pgasbench.figures import catalog, shares
from pgasbench.figures.catalog import (
    SCALES,
    Experiment,
    Figure,
    PaperProblem,
    Problem,
    Settings,
    ShareProblem,
)
from pgasbench.results import machine
from pgasbench.results.records import Layout
from pgasbench.schedulers import available
from pgasbench.schedulers.hosts import Allocation
from pgasbench.stacks.runtimes.simgrid import SIMGRID
from pgasbench.study import sweeps
from pgasbench.study.cases import Case, Planner, plan_cases
from pgasbench.study.composition import Options, find_studies
from pgasbench.study.counts import DEFAULT_RANKS, Counts
from pgasbench.study.study import Flag, Study

TIMING: dict[str, dict[str, float]] = {
    "share": {"seconds": 0.03},
    "machine": {"seconds": 0.03},
    "paper": {"seconds": 1, "timeout": 1800},
}
SIMULATION_SECONDS = 300
MOST_RUNGS = 6
PAIRS = (1, 6, 24)
"""The pairs of ranks in Shan et al., section IV."""
MODELLED_SHIFT, ROUND_TRIP = "single-stage", "two-sided"

FIGURE_FLAGS = {
    "scale": Flag(
        "A figure's problem sizes: share (each rank as in the paper), machine (small) or paper.",
        "share",
    ),
    "simulate": Flag("Run a figure on a simulated machine.", kind=bool),
}

Document = dict[str, Any]


def find_figures(
    targets: Sequence[str], options: Options, patterns: Collection[str]
) -> tuple[list[Study], Study]:
    """As `find_studies`, but figures too. ./ marks a run that is named after one."""
    keys = {key: options[key] for key in options if key not in (*FIGURE_FLAGS, "set")}
    named = [target for target in targets if target.lower() in catalog.figures()]
    if not named or (others := [target for target in targets if target not in named]):
        # Figures are many, so a misspelt one is offered only its paper's.
        papers = tuple(f"{target.lower().partition('-')[0]}-" for target in targets)
        alike = [name for name in catalog.figures() if name.startswith(papers)]
        found = find_studies(others if named else targets, keys, patterns, alike)
        if named:
            raise Refused(
                f"The figure {named[0]} cannot share a run with {others[0]}. Run them apart."
            )
        if "scale" in options:
            raise Refused("--scale is for figures. Name one that `pgasbench figure --list` shows.")
        if "simulate" in options:
            raise Refused("--simulate is for figures. Simulate a study with --platform hopper.")
        return found
    given = validated(Study, keys, "")
    if simulates(options) and "scale" in options:
        raise Refused("A simulated figure has its own sizes. Leave out --scale.")
    pool, counts = available(given.hosts, given.slots), given.counts
    studies = []
    for figure in catalog.find(named):
        if simulates(options):
            own = _simulated(figure, counts)
        else:
            own = _document(figure, _scale(figure.experiment, options, counts, pool), counts, pool)
        studies.append(validated(Study, own, figure.name))
    if launches := [each.launches for each in studies if each.launches]:
        pace = None if given.check_only else min(launches)  # figures in one run share its rounds
        studies = [each.but(launches=pace) for each in studies]
    # A figure's parameters follow its counts, so those are applied already.
    return studies, given.but(**Counts()._asdict())


def simulates(options: Options) -> bool:
    stacks = validated(Study, {"stacks": options.get("stacks")}, "").stacks
    return "simulate" in options or "platform" in options or SIMGRID in stacks


def _scale(experiment: Experiment, options: Options, given: Counts, pool: Allocation | None) -> str:
    """A sweep of counts, or a size of the user's own, asks for real scaling."""
    if "scale" in options:
        scale = str(options["scale"]).strip().lower()
        require_known("scale", [scale], SCALES)
        return scale
    assignments = options.get("set")
    texts = assignments if isinstance(assignments, list | tuple) else ()
    assigned = {str(each).partition("=")[0].strip().lower() for each in texts}
    sizes = {"particles", "local", *experiment.machine.set}
    if assigned & sizes or any(len(counts) > 1 for counts in given):
        return "machine"
    largest = max(_counts(experiment.paper).layouts())
    fits = pool and len(pool.hosts) >= largest.nodes and _slots(pool) >= largest.ppn
    return "paper" if fits and not any(given) else "share"


def _document(figure: Figure, scale: str, given: Counts, pool: Allocation | None) -> Document:
    """Counts that are given replace the figure's own, and its problem follows them."""
    experiment = figure.experiment
    shared = experiment.share if scale == "share" else None
    problem = experiment.paper if scale == "paper" else shared or experiment.machine
    if scale == "paper" or figure.is_computed:
        layouts = given.over(_counts(experiment.paper)).layouts()
    elif given.ranks or given.nodes:
        layouts = [layout for counts in given.completed(pool) for layout in counts.layouts()]
    else:
        nodes, slots = len(pool.hosts) if pool else 1, _slots(pool)
        if shared:
            slots = min(slots, max(_counts(experiment.paper).ppn))
        kind = "whole" if shared else experiment.machine.ladder
        layouts = ladder(kind, nodes, max(given.ppn or [slots]))
    if shared:
        groups = [*_shared(experiment, shared, layouts)]
    else:
        groups = [*_measured(experiment, scale.replace("share", "machine"), problem, layouts)]
    if not groups:
        other = ", or --scale machine" * bool(shared)
        raise Refused(
            f"No case of {figure.name} fits these ranks and nodes. Give other counts{other}."
        )
    groups += _calibrating(experiment, problem, layouts[:2][-1])
    pace = {"launches": experiment.launches} if scale == "share" else {}
    return {"description": f"{figure.citation}.", "cases": groups, **TIMING[scale], **pace}


def _shared(
    experiment: Experiment, problem: ShareProblem, layouts: Sequence[Layout]
) -> Iterator[Document]:
    for layout, share in product(layouts, problem.shares):
        if settings := shares.settings_of(share, layout.ranks):
            for group in _measured(experiment, "machine", problem, [layout]):
                yield group | {"set": group["set"] | settings}


def _simulated(figure: Figure, given: Counts) -> Document:
    """Counts that are given replace the figure's own, for all its variants."""
    problem = figure.simulated_problem
    groups = _simulated_groups(figure, problem, given, capped=not (given.ranks or given.nodes))
    if not groups:
        raise Refused(f"No case of {figure.name} fits these ranks and nodes. Give other counts.")
    return {
        "description": f"{figure.citation}, simulated.",
        "cases": groups,
        "platform": problem.platform,
        "timeout": SIMULATION_SECONDS,
    }


def beyond(figure: Figure, planner: Planner) -> list[Case]:
    """A simulated figure's variants at the paper's sizes, which are planned and never run."""
    problem = figure.simulated_problem.beyond or figure.experiment.paper
    groups = _simulated_groups(figure, problem, Counts(), capped=False)
    return plan_cases(validated(Study, {"cases": groups}, figure.name), planner)


def _simulated_groups(
    figure: Figure, problem: PaperProblem, given: Counts, *, capped: bool
) -> list[Document]:
    cases = [c if capped else c.but(most_ranks=None) for c in figure.simulated_problem.cases]
    experiment = figure.experiment.but(cases=cases)
    return [*_measured(experiment, "", problem, given.over(_counts(problem)).layouts())]


def ladder(kind: str, nodes: int, slots: int) -> list[Layout]:
    """Layouts for a machine. Powers of two divide every problem here evenly."""
    if nodes == 1:
        slots = max(slots, DEFAULT_RANKS)
    if kind == "whole":  # a share needs an even count alone
        if nodes == 1:
            return [Layout(slots - slots % 2, 1)]
        nodes -= nodes * slots % 2
        return [Layout(nodes * slots, nodes)]
    if kind == "pairs":
        ends = min(nodes, 2)
        most = slots * ends // 2
        counts = sorted({min(pairs, most) for pairs in PAIRS})
        return [Layout(2 * pairs, ends) for pairs in counts]
    ppn = 2 ** int(math.log2(slots))
    doublings = [2**power for power in range((nodes * ppn).bit_length())]
    layouts = [Layout(ranks, max(ranks // ppn, 1)) for ranks in doublings]
    return layouts[-1:] if kind == "largest" else layouts[-MOST_RUNGS:]


def _slots(pool: Allocation | None) -> int:
    return (pool and (pool.ppn or pool.cpus)) or machine.bindable_cores() or machine.allowed_cpus()


def _counts(problem: PaperProblem) -> Counts:
    def counts(sweep: str) -> tuple[int, ...]:
        return tuple(map(int, sweeps.expand(sweeps.split(sweep), "count"))) if sweep else ()

    return Counts(counts(problem.ranks), counts(problem.nodes), counts(problem.ppn))


def _measured(
    experiment: Experiment, scale: str, problem: Problem, layouts: Sequence[Layout]
) -> Iterator[Document]:
    for layout in layouts:
        for cases in (each for each in experiment.cases if each.only in (None, scale)):
            if layout.ranks > (cases.most_ranks or layout.ranks):
                continue
            settings = _settings(experiment, problem, layout) | cases.set
            if problem.first_particles:
                total = problem.first_particles * layouts[0].ranks
                settings["particles"] = max(total // layout.ranks, 1)
            if cases.group_nodes:
                rows = cases.group_nodes * layout.ranks / layout.nodes
                if not rows.is_integer() or layout.ranks % rows:
                    continue
                settings["procs"] = f"{rows:.0f}x{layout.ranks / rows:.0f}"
            yield _group(experiment.pattern, cases.variants, layout, settings)


def _calibrating(experiment: Experiment, problem: Problem, layout: Layout) -> Iterator[Document]:
    if problem.calibration and layout.ranks % 2 == 0:  # a round trip needs pairs
        particles = ",".join(map(str, problem.calibration))
        settings = _settings(experiment, problem, layout) | {"particles": particles}
        yield _group("shift", [MODELLED_SHIFT], layout, settings)
        yield _group("latency", [ROUND_TRIP], layout, {})


def _settings(experiment: Experiment, problem: Problem, layout: Layout) -> Settings:
    if experiment.domains is None:
        return dict(problem.set)
    return problem.set | {"radial": layout.ranks // math.gcd(layout.ranks, experiment.domains)}


def _group(pattern: str, variants: Sequence[str], layout: Layout, settings: Settings) -> Document:
    counts = {"nodes": layout.nodes, "ppn": layout.ppn}
    return {"pattern": pattern, "variants": list(variants), "set": settings, **counts}
