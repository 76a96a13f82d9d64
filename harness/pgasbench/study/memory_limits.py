"""What cases take of the hosts at hand, or of this machine if they are simulated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rich.filesize import decimal

from pgasbench.base.errors import Refused
from pgasbench.results import machine
from pgasbench.results.platform import Platform
from pgasbench.schedulers import allocation, available
from pgasbench.schedulers.hosts import abridged, is_this_host
from pgasbench.study.cases import Case, sizes_within
from pgasbench.study.study import Study

RUNTIME_BYTES = 32 * 2**20
"""The least that a rank takes for its runtime, whatever the case."""
DEFAULT_CAP = 8e9
STEPS = 11
"""Of a simulation: six checked, four timed, and one more checked."""


def require_room(cases: Sequence[Case], study: Study) -> None:
    """Refuse cases for which the hosts at hand are too few or too small."""
    if study.platform:
        _require_simulable(cases, study, study.platform)
        return
    granted, pool = allocation(), available(study.hosts)
    hosts = pool.hosts if pool else ("localhost",)
    if granted and (outside := sorted(set(hosts) - set(granted.hosts))):
        raise Refused(
            f"--hosts names {abridged(outside)}, outside this allocation of "
            f"{abridged(granted.hosts)}. Choose among those, or leave out --hosts."
        )
    if granted and granted.is_extra_task and not study.hosts:
        raise Refused(
            "srun started pgasbench more than once, and only its first task runs the study. "
            "Leave out srun: pgasbench launches its own ranks."
        )
    cpus, memory = None, None
    if granted:
        cpus, memory = granted.cpus, granted.memory_bytes
    elif all(map(is_this_host, hosts)):
        cpus = machine.allowed_cpus()
    for case in cases:
        ppn = case.layout.ppn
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
        if study.bind in ("core", "spread") and cpus and ppn > cpus:
            raise Refused(
                f"--bind {study.bind} needs a CPU for each of {ppn} ranks, and a node has {cpus}. "
                "Choose fewer ranks per node, or leave out --bind."
            )
    require_memory(cases, memory)


def require_memory(
    cases: Sequence[Case],
    node_bytes: int | None = None,
    owner: str = "the allocation gives",
) -> None:
    """Refuse cases that overfill a node, which is like this machine unless its memory is given."""
    here = "this process's control group allows" if machine.is_limited() else "this machine has"
    owner = owner if node_bytes else here
    node_bytes = node_bytes or machine.memory_bytes()
    for case in cases:
        needed = bytes_per_node(case)
        if needed > node_bytes:
            raise Refused(
                f"{case.case} with --ranks {case.ranks} needs {needed / 1e9:,.1f} GB of memory "
                f"per node, and {owner} {node_bytes / 1e9:,.1f} GB. "
                f"{_largest_that_fits(case, node_bytes)}"
            )


def bytes_per_node(case: Case) -> int:
    return case.layout.ppn * (case.memory_bytes + RUNTIME_BYTES)


def _largest_that_fits(case: Case, node_bytes: int) -> str:
    if sizes := sizes_within(case, node_bytes // case.layout.ppn - RUNTIME_BYTES):
        return f"The largest that fits is about {sizes}; or use more nodes."
    return "No size fits: use fewer ranks per node."


@dataclass(frozen=True)
class SimulationCost:
    memory_bytes: float
    """Of address space, which is what the cap limits."""
    seconds: float


def simulation_cost(case: Case) -> SimulationCost:
    """Fitted to SimGrid 3.32 on one x86-64 core. docs/simulation.md has the error."""
    ranks, one_sided = case.ranks, case.shared_bytes > 0
    data = ranks * case.memory_bytes
    # Each rank has its own copy of the program, a stack, and tables with a line for every rank.
    program = 120e6 + 1.4e6 * ranks + 60 * ranks**2
    # SMPI copies what a put or a get carries.
    in_flight = 1.5e3 * case.messages + (2 * case.bytes if one_sided else 0)
    collectives = 6e-6 * ranks**2 + 5e-4 * ranks * math.log2(ranks)
    # Whenever a message ends, SimGrid works out again the rates of all that share links with it.
    crossing = case.messages * case.leaving_bytes / (case.bytes or 1)
    sharing = 5e-11 * crossing * case.leaving_bytes if case.pattern == "transpose" else 0
    seconds = 0.3 + collectives + 1e-8 * data + STEPS * _message_seconds(case) + sharing
    return SimulationCost(program + 1.2 * data + in_flight, seconds)


def _message_seconds(case: Case) -> float:
    """For a step's messages. A plan counts neither atomics nor the pieces of a direct transfer."""
    if case.variant == "direct" and case.pattern != "shift":
        return 7e-5 * case.messages + 1e-7 * case.leaving_bytes
    return 7e-5 * case.messages * (3 if case.pattern == "shift" and case.shared_bytes else 1)


def memory_cap(study: Study) -> int:
    return int(study.memory or min(DEFAULT_CAP, 0.8 * machine.memory_bytes()))


def _require_simulable(cases: Sequence[Case], study: Study, platform: Platform) -> None:
    cap, installed = memory_cap(study), machine.memory_bytes()
    if cap > installed:
        raise Refused(
            f"--memory {cap / 1e9:.1f}GB is more than this machine's {installed / 1e9:.1f} GB. "
            "Lower it."
        )
    for case in cases:
        if case.nodes > platform.nodes or case.layout.ppn > platform.cores:
            raise Refused(
                f"{case.ranks:,} ranks at {case.layout.ppn:,} per node do not fit "
                f"{platform.title}, which has {platform.nodes:,} nodes of {platform.cores} cores. "
                "Choose other --ranks, --nodes or --ppn, or a larger --platform."
            )
        cost, subject = simulation_cost(case), f"Simulating {case.case} on {case.ranks:,} ranks"
        if cost.memory_bytes > cap:
            enough = math.ceil(cost.memory_bytes / 1e8) * 100
            more = f", or give --memory {enough}MB" if enough * 1e6 <= installed else ""
            raise Refused(
                f"{subject} needs about {decimal(round(cost.memory_bytes))}, and the cap is "
                f"{decimal(cap)}. Use fewer ranks or a smaller problem{more}."
            )
        if cost.seconds > study.timeout:
            raise Refused(
                f"{subject} takes about {cost.seconds:,.0f} s, and the limit is {study.timeout:g} "
                f"s. Use fewer ranks or messages, or give --timeout {math.ceil(2 * cost.seconds)}."
            )
