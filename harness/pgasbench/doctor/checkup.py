"""Gather every diagnosis of a survey's stacks, launching what must be measured."""

from collections.abc import Iterator

from pgasbench.doctor import checks as diagnoses
from pgasbench.doctor.checks import BUSY_SECONDS, Diagnosis
from pgasbench.launch.choice import Survey
from pgasbench.launch.probe import Usable, attempt, job_hosts, two_ranks
from pgasbench.stacks.build import compiler_flags
from pgasbench.study.cases import Planner
from pgasbench.study.study import Study

BUSY_CASE = f"latency/fetch-add:busy={BUSY_SECONDS * 1e6:.0f}"
BUSY_STUDY = Study(seconds=0.05, timeout=30)


def check_up(found: Survey, planner: Planner) -> list[Diagnosis]:
    networks = diagnoses.fast_networks()
    results = [*diagnoses.small_shared_memory(), *found.diagnoses]
    real = [each for each in found.usable if not each.stack.simulated]
    for stack in (*(each.stack for each in real), *found.unprobed):
        results += diagnoses.slow_build(stack, compiler_flags())
        results += diagnoses.slow_network(stack, networks)
    results += filter(None, map(diagnoses.wrong_launcher, found.unprobed))
    for usable in real:
        results += diagnoses.stubbed_put_signal(usable.info)
        results += passive_target(usable, planner)
    return results


def passive_target(usable: Usable, planner: Planner) -> Iterator[Diagnosis]:
    """Time a fetch-add whose target computes: between two nodes, if this job has two."""
    stack = usable.stack
    hosts = job_hosts(stack)
    where = "between two nodes" if len(hosts) == 2 else "on one node"
    sample = attempt(two_ranks(stack, usable.binary, planner, BUSY_CASE, BUSY_STUDY, hosts)).sample
    if sample.status != "ok":
        old_open_mpi = stack.implementation == "Open MPI" and stack.version.startswith("4.")
        yield Diagnosis(
            stack=stack.name,
            kind="one-sided",
            problem=f"A fetch-add {where} failed ({sample.status}): {sample.reason.rstrip('.')}.",
            cure="Without RDMA, Open MPI 4 needs OMPI_MCA_osc=sm,pt2pt across hosts."
            if old_open_mpi
            else "Run latency with --variant fetch-add on this stack, and read its log.",
        )
    elif "oversubscribed" not in sample.marks:  # else the origin may only have waited for a CPU
        # A phase is the mean of both ranks, and the target spends nothing in this one.
        yield from diagnoses.stalled(stack, 2 * sample.phases["transfer"], where)
