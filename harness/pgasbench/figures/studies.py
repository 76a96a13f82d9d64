"""A figure's study at one of its scales, for any command that takes a study."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Any

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.toml_input import validated
from pgasbench.figures import catalog, shares
from pgasbench.figures.catalog import (
    SCALES,
    Experiment,
    Figure,
    PaperProblem,
    ScaledProblem,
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
MAX_LAYOUTS = 6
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
    """As `find_studies`, but a target may be a figure. Write ./NAME for a run of the same name."""
    keys = {key: options[key] for key in options if key not in (*FIGURE_FLAGS, "set")}
    figures = [target for target in targets if target.lower() in catalog.figures()]
    others = [target for target in targets if target not in figures]
    if figures and not others:
        return _figure_studies(figures, options, validated(Study, keys, ""))
    found = find_studies(others, keys, patterns, _figures_to_suggest(targets))
    if figures:
        raise Refused(
            f"The figure {figures[0]} cannot share a run with {others[0]}. Run them apart."
        )
    if "scale" in options:
        raise Refused("--scale is for figures. Name one that `pgasbench figure --list` shows.")
    if "simulate" in options:
        raise Refused("--simulate is for figures. Simulate a study with --platform hopper.")
    return found


def _figures_to_suggest(targets: Sequence[str]) -> list[str]:
    """Figures are many, so a misspelt one is offered only those of its paper."""
    papers = tuple(f"{target.lower().partition('-')[0]}-" for target in targets)
    return [name for name in catalog.figures() if name.startswith(papers)]


def _figure_studies(
    names: Sequence[str], options: Options, given: Study
) -> tuple[list[Study], Study]:
    """Each figure's study, and the options that remain to be applied to them."""
    if simulates(options) and "scale" in options:
        raise Refused("A simulated figure has its own sizes. Leave out --scale.")
    pool, counts = available(given.hosts, given.slots), given.counts
    studies = []
    for figure in catalog.find(names):
        if simulates(options):
            document = _simulated_study(figure, counts)
        else:
            scale = _scale(figure.experiment, options, counts, pool)
            document = _measured_study(figure, scale, counts, pool)
        studies.append(validated(Study, document, figure.name))
    if launches := [study.launches for study in studies if study.launches]:
        common = None if given.check_only else min(launches)  # figures in one run share its rounds
        studies = [study.but(launches=common) for study in studies]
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
    assigned = {str(text).partition("=")[0].strip().lower() for text in texts}
    sizes = {"particles", "local", *experiment.machine.set}
    if assigned & sizes or any(len(counts) > 1 for counts in given):
        return "machine"
    largest = max(_counts(experiment.paper).layouts())
    fits = pool and len(pool.hosts) >= largest.nodes and _slots(pool) >= largest.ppn
    return "paper" if fits and not any(given) else "share"


def _measured_study(figure: Figure, scale: str, given: Counts, pool: Allocation | None) -> Document:
    """Counts that are given replace the figure's own, and its problem follows them."""
    experiment = figure.experiment
    layouts = _layouts(figure, scale, given, pool)
    problem: ScaledProblem
    advice = "Give other counts"
    if scale == "paper":
        problem = experiment.paper
        groups = list(_groups(experiment, "paper", problem, layouts))
    elif scale == "share" and experiment.share:
        problem = experiment.share
        groups = list(_share_groups(experiment, problem, layouts))
        advice += ", or --scale machine"
    else:
        problem = experiment.machine
        groups = list(_groups(experiment, "machine", problem, layouts))
    if not groups:
        raise Refused(f"No case of {figure.name} fits these ranks and nodes. {advice}.")
    # The first of several layouts may be a lone rank, which sends nothing.
    calibrated_on = layouts[1] if len(layouts) > 1 else layouts[0]
    groups += _calibration_groups(experiment, problem, calibrated_on)
    document = {"description": f"{figure.citation}.", "cases": groups, **TIMING[scale]}
    if scale == "share":
        document["launches"] = experiment.launches
    return document


def _layouts(figure: Figure, scale: str, given: Counts, pool: Allocation | None) -> list[Layout]:
    experiment = figure.experiment
    if scale == "paper" or figure.is_computed:
        return given.over(_counts(experiment.paper)).layouts()
    if given.ranks or given.nodes:
        return [layout for counts in given.completed(pool) for layout in counts.layouts()]
    nodes = len(pool.hosts) if pool else 1
    if scale == "share" and experiment.share:
        kind, slots = "whole", min(_slots(pool), max(_counts(experiment.paper).ppn))
    else:
        kind, slots = experiment.machine.ladder, _slots(pool)
    return ladder(kind, nodes, max(given.ppn, default=slots))


def _share_groups(
    experiment: Experiment, problem: ShareProblem, layouts: Sequence[Layout]
) -> Iterator[Document]:
    for layout, share in product(layouts, problem.shares):
        if settings := shares.settings_of(share, layout.ranks):
            for group in _groups(experiment, "machine", problem, [layout]):
                yield group | {"set": group["set"] | settings}


def _simulated_study(figure: Figure, given: Counts) -> Document:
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


def extrapolated_cases(figure: Figure, planner: Planner) -> list[Case]:
    """A simulated figure's variants at the paper's sizes, which are planned and never run."""
    problem = figure.simulated_problem.beyond or figure.experiment.paper
    groups = _simulated_groups(figure, problem, Counts(), capped=False)
    return plan_cases(validated(Study, {"cases": groups}, figure.name), planner)


def _simulated_groups(
    figure: Figure, problem: PaperProblem, given: Counts, *, capped: bool
) -> list[Document]:
    """With `capped`, variants are left out above their `most_ranks`."""
    cases = figure.simulated_problem.cases
    if not capped:
        cases = tuple(variants.but(most_ranks=None) for variants in cases)
    layouts = given.over(_counts(problem)).layouts()
    return list(_groups(figure.experiment.but(cases=cases), "simulated", problem, layouts))


def ladder(kind: str, nodes: int, slots: int) -> list[Layout]:
    """Layouts for a machine. Powers of two divide every problem here evenly."""
    if nodes == 1:
        slots = max(slots, DEFAULT_RANKS)
    if kind == "whole":  # all the slots, less what makes the count of ranks odd
        if nodes == 1:
            return [Layout(slots - slots % 2, 1)]
        if nodes * slots % 2 == 1:
            nodes -= 1
        return [Layout(nodes * slots, nodes)]
    if kind == "pairs":
        ends = min(nodes, 2)
        most = slots * ends // 2
        counts = sorted({min(pairs, most) for pairs in PAIRS})
        return [Layout(2 * pairs, ends) for pairs in counts]
    ppn = 2 ** int(math.log2(slots))
    doublings = [2**power for power in range((nodes * ppn).bit_length())]
    layouts = [Layout(ranks, max(ranks // ppn, 1)) for ranks in doublings]
    return layouts[-1:] if kind == "largest" else layouts[-MAX_LAYOUTS:]


def _slots(pool: Allocation | None) -> int:
    if pool and (slots := pool.ppn or pool.cpus):
        return slots
    return machine.bindable_cores() or machine.allowed_cpus()


def _counts(problem: PaperProblem) -> Counts:
    def counts(sweep: str) -> tuple[int, ...]:
        return tuple(map(int, sweeps.expand(sweeps.split(sweep), "count"))) if sweep else ()

    return Counts(counts(problem.ranks), counts(problem.nodes), counts(problem.ppn))


def _groups(
    experiment: Experiment, scale: str, problem: ScaledProblem, layouts: Sequence[Layout]
) -> Iterator[Document]:
    for layout in layouts:
        for cases in experiment.cases:
            if cases.only not in (None, scale):
                continue
            if cases.most_ranks and layout.ranks > cases.most_ranks:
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


def _calibration_groups(
    experiment: Experiment, problem: ScaledProblem, layout: Layout
) -> Iterator[Document]:
    if problem.calibration and layout.ranks % 2 == 0:  # a round trip needs pairs
        particles = ",".join(map(str, problem.calibration))
        settings = _settings(experiment, problem, layout) | {"particles": particles}
        yield _group("shift", [MODELLED_SHIFT], layout, settings)
        yield _group("latency", [ROUND_TRIP], layout, {})


def _settings(experiment: Experiment, problem: ScaledProblem, layout: Layout) -> Settings:
    if experiment.domains is None:
        return dict(problem.set)
    return problem.set | {"radial": layout.ranks // math.gcd(layout.ranks, experiment.domains)}


def _group(pattern: str, variants: Sequence[str], layout: Layout, settings: Settings) -> Document:
    counts = {"nodes": layout.nodes, "ppn": layout.ppn}
    return {"pattern": pattern, "variants": list(variants), "set": settings, **counts}
