"""A figure's study at one of its scales, as the document of a study file."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from pgasbench.base.errors import Refused, require_known
from pgasbench.figures.catalog import SCALES, Experiment, Figure, PaperProblem, Problem, Settings
from pgasbench.results import machine
from pgasbench.schedulers.hosts import Allocation
from pgasbench.study import sweeps
from pgasbench.study.counts import DEFAULT_RANKS, Counts, Size

TIMING: dict[str, dict[str, float]] = {
    "machine": {"seconds": 0.03},
    "paper": {"seconds": 1, "timeout": 1800},
}
SIMULATION_SECONDS = 300
MOST_RUNGS = 6
PAIRS = (1, 6, 24)
"""The pairs of ranks in Shan et al., section IV."""
MODELLED_SHIFT, ROUND_TRIP = "single-stage", "two-sided"

Document = dict[str, Any]


def document(figure: Figure, scale: str, given: Counts, pool: Allocation | None) -> Document:
    """Counts that are given replace the figure's own, and its problem follows them."""
    require_known("scale", [scale], SCALES)
    experiment = figure.experiment
    problem = experiment.paper if scale == "paper" else experiment.machine
    if scale == "paper" or figure.is_computed:
        sizes = given.over(_counts(experiment.paper)).sizes()
    elif given.ranks or given.nodes:
        sizes = [size for counts in given.completed(pool) for size in counts.sizes()]
    else:
        nodes = len(pool.hosts) if pool else 1
        sizes = ladder(experiment.machine.ladder, nodes, max(given.ppn or [_slots(pool)]))
    groups = [*_measured(experiment, scale, problem, sizes)]
    if not groups:
        raise Refused(f"No case of {figure.name} fits these ranks and nodes. Give other counts.")
    groups += _calibrating(experiment, problem, sizes[:2][-1])
    return {"description": f"{figure.citation}.", "cases": groups, **TIMING[scale]}


def simulated(figure: Figure, given: Counts) -> Document:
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


def beyond(figure: Figure) -> Document:
    """A simulated figure's variants at the paper's sizes, to be planned and never run."""
    problem = figure.simulated_problem.beyond or figure.experiment.paper
    return {"cases": _simulated_groups(figure, problem, Counts(), capped=False)}


def _simulated_groups(
    figure: Figure, problem: PaperProblem, given: Counts, *, capped: bool
) -> list[Document]:
    cases = [
        each if capped else each.model_copy(update={"most_ranks": None})
        for each in figure.simulated_problem.cases
    ]
    experiment = figure.experiment.model_copy(update={"cases": cases})
    return [*_measured(experiment, "", problem, given.over(_counts(problem)).sizes())]


def ladder(kind: str, nodes: int, slots: int) -> list[Size]:
    """Launch sizes for a machine. Powers of two divide every problem here evenly."""
    if nodes == 1:
        slots = max(slots, DEFAULT_RANKS)
    if kind == "pairs":
        ends = min(nodes, 2)
        most = slots * ends // 2
        counts = sorted({min(pairs, most) for pairs in PAIRS})
        return [Size(2 * pairs, ends, 2 * pairs // ends) for pairs in counts]
    ppn = 2 ** int(math.log2(slots))
    doublings = [2**power for power in range((nodes * ppn).bit_length())]
    sizes = [Size(ranks, max(ranks // ppn, 1), min(ranks, ppn)) for ranks in doublings]
    return sizes[-1:] if kind == "largest" else sizes[-MOST_RUNGS:]


def _slots(pool: Allocation | None) -> int:
    return (pool and (pool.ppn or pool.cpus)) or machine.bindable_cores() or machine.allowed_cpus()


def _counts(problem: PaperProblem) -> Counts:
    def counts(sweep: str) -> tuple[int, ...]:
        return tuple(map(int, sweeps.expand(sweeps.split(sweep), "count"))) if sweep else ()

    return Counts(counts(problem.ranks), counts(problem.nodes), counts(problem.ppn))


def _measured(
    experiment: Experiment, scale: str, problem: Problem, sizes: Sequence[Size]
) -> Iterator[Document]:
    for size in sizes:
        for cases in (each for each in experiment.cases if each.only in (None, scale)):
            if size.ranks > (cases.most_ranks or size.ranks):
                continue
            settings = _settings(experiment, problem, size) | cases.set
            if problem.first_particles:
                total = problem.first_particles * sizes[0].ranks
                settings["particles"] = max(total // size.ranks, 1)
            if cases.group_nodes:
                rows = cases.group_nodes * size.ranks / size.nodes
                if not rows.is_integer() or size.ranks % rows:
                    continue
                settings["procs"] = f"{rows:.0f}x{size.ranks / rows:.0f}"
            yield _group(experiment.pattern, cases.variants, size, settings)


def _calibrating(experiment: Experiment, problem: Problem, size: Size) -> Iterator[Document]:
    if problem.calibration and size.ranks % 2 == 0:  # a round trip needs pairs
        particles = ",".join(map(str, problem.calibration))
        settings = _settings(experiment, problem, size) | {"particles": particles}
        yield _group("shift", [MODELLED_SHIFT], size, settings)
        yield _group("latency", [ROUND_TRIP], size, {})


def _settings(experiment: Experiment, problem: Problem, size: Size) -> Settings:
    if experiment.domains is None:
        return dict(problem.set)
    return problem.set | {"radial": size.ranks // math.gcd(size.ranks, experiment.domains)}


def _group(pattern: str, variants: Sequence[str], size: Size, settings: Settings) -> Document:
    counts = {"nodes": size.nodes, "ppn": size.ranks // size.nodes}
    return {"pattern": pattern, "variants": list(variants), "set": settings, **counts}
