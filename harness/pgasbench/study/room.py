"""Refuse cases that the hosts at hand cannot carry."""

from collections.abc import Sequence

from pgasbench.base.errors import Refused
from pgasbench.results import machine
from pgasbench.schedulers.hosts import abridged, allocation, available, is_this_host
from pgasbench.study import shrink
from pgasbench.study.cases import Case, Planner
from pgasbench.study.simulation import require_capacity
from pgasbench.study.study import Study

RUNTIME_BYTES = 32 * 2**20
"""The least that a rank takes for its runtime, whatever the case."""


def require_room(cases: Sequence[Case], study: Study) -> None:
    """Refuse cases for which the hosts at hand are too few or too small."""
    if study.platform:
        require_capacity(cases, study, study.platform)
        return
    granted, pool = allocation(), available(study.hosts)
    hosts = pool.hosts if pool else ("localhost",)
    if granted and (outside := sorted(set(hosts) - set(granted.hosts))):
        raise Refused(
            f"--hosts names {abridged(outside)}, outside this allocation of "
            f"{abridged(granted.hosts)}. Choose among those, or leave out --hosts."
        )
    here = granted is None and all(map(is_this_host, hosts))
    cpus = granted.cpus if granted else machine.allowed_cpus() if here else None
    memory = granted.memory_bytes if granted else None
    for case in cases:
        ppn = case.ranks_per_node
        if case.nodes > len(hosts):
            raise Refused(
                f"{case.ranks} ranks at {ppn} per node need {case.nodes} nodes, and there "
                f"{f'are only {len(hosts)}' if len(hosts) > 1 else 'is only one'} "
                f"({abridged(hosts)}). Name more with --hosts, or use `pgasbench submit`."
            )
        if study.slots and ppn > study.slots:
            raise Refused(
                f"{ppn} ranks per node are more than the hosts' {study.slots} slots. "
                "Lower --ppn, or give the hosts more slots."
            )
        if study.bind == "core" and cpus and ppn > cpus:
            raise Refused(
                f"--bind core needs a CPU for each of {ppn} ranks, and a node has {cpus}. "
                "Choose fewer ranks per node, or leave out --bind."
            )
    require_memory(cases, memory, study.variants_from)


def require_memory(
    cases: Sequence[Case], node_bytes: int | None = None, variants_from: str | None = None
) -> None:
    """Refuse cases that overfill a node, which is like this machine unless its memory is given."""
    owner = "the allocation gives" if node_bytes else "this machine has"
    node_bytes = node_bytes or machine.memory_bytes()
    for case in cases:
        needed = _node_bytes(case, case.ranks_per_node)
        if needed > node_bytes:
            raise Refused(
                f"{case.case} with --ranks {case.ranks} needs {needed / 1e9:,.1f} GB of memory "
                f"per node, and {owner} {node_bytes / 1e9:,.1f} GB. "
                f"{_largest_that_fits(case, node_bytes, variants_from)}"
            )


def _node_bytes(case: Case, ppn: int) -> int:
    return ppn * (case.memory_bytes + RUNTIME_BYTES)


def _largest_that_fits(case: Case, node_bytes: int, variants_from: str | None) -> str:
    ppn = case.ranks_per_node
    candidates = list(shrink.smaller(case.case))
    planner = Planner.load().with_variants(variants_from)
    answers = planner.resolve([(f"{case.ranks}/{ppn}", text) for text, _ in candidates])
    for (_, settings), answer in zip(candidates, answers, strict=True):
        if isinstance(answer, Case) and _node_bytes(answer, ppn) <= node_bytes:
            return f"The largest that fits is about {settings}; or use more nodes."
    return "No size fits: use fewer ranks per node."
