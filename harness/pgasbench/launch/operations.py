"""Diagnose a library from the times of single operations: puts, gets and atomics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from more_itertools import map_reduce

from pgasbench.analysis.primitives import BUSY_CASE, BUSY_SECONDS, cost, is_busy, stall
from pgasbench.analysis.wording import duration
from pgasbench.launch.probe import PROBE, PROBE_STUDY, Usable, attempt, job_hosts, two_ranks
from pgasbench.launch.watch import carry_out
from pgasbench.results.records import Diagnosis, Layout, Sample
from pgasbench.stacks.runtimes import library_of
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Planner
from pgasbench.study.study import Study

BUSY_STUDY = Study(seconds=0.05, timeout=30)
BRIEF_STUDY = Study(seconds=0.008, timeout=30)
MANY_PUTS = 8
SLOW_SECONDS = 300e-9
"""Longer than any load or atomic instruction takes within a node."""
SLOW_CAUSES = {
    "get": "Each get is probably a system call, as in UCX's newer protocols. With UCX 1.16 to "
    "1.20, set UCX_PROTO_ENABLE=n. Never set it with UCX 1.22, where puts then fail: load an "
    "older UCX.",
    "fetch-add": "Atomics probably go through the network card or as messages, while puts are "
    "copied. In MPI, try PGASBENCH_ATOMICS=memory; with UCX, try UCX_ATOMIC_MODE=cpu.",
}
"""The operations that should cost about a put within a node, each with the likely cause if not."""
DIAGNOSIS_KINDS = ("one-sided", "passive-target", *(f"slow-{name}" for name in SLOW_CAUSES))
"""What `judge_busy_target` and `judge_operations` can find."""


def passive_target(usable: Usable, planner: Planner) -> Iterator[Diagnosis]:
    """Time a fetch-add whose target computes: between two nodes, if this job has two."""
    stack = usable.stack
    launch = two_ranks(stack, usable.binary, planner, BUSY_CASE, BUSY_STUDY, job_hosts(stack))
    if stack.runtime not in launch.cases[0].runtimes:
        return
    sample = attempt(launch).sample
    if sample.status != "ok" and len(launch.hosts) > 1:
        plain = two_ranks(stack, usable.binary, planner, PROBE, PROBE_STUDY, launch.hosts)
        if (failed := attempt(plain).sample).status != "ok":
            yield Diagnosis(
                stack=stack.name,
                kind="between-nodes",
                problem=f"It works on one node, and not between two: {failed.reason.rstrip('.')}.",
                cure="Check the devices that its variables name, and its launcher.",
            )
            return
    yield from judge_busy_target(stack, sample)


def _where(sample: Sample) -> str:
    where = "between two nodes" if sample.layout.nodes > 1 else "on one node"
    for name, value in sample.variables.items():
        where += f" without {name}" if value == "" else f" with {name}={value}"
    return where


def judge_busy_target(stack: Stack, sample: Sample) -> Iterator[Diagnosis]:
    """Find whether a fetch-add failed, or had to wait for a target that was computing."""
    where = _where(sample)
    if sample.status != "ok":
        yield Diagnosis(
            stack=stack.name,
            kind="one-sided",
            problem=f"A fetch-add {where} failed ({sample.status}): {sample.reason.rstrip('.')}.",
            cure=library_of(stack).one_sided_fix(stack),
        )
    elif seconds := stall(sample):
        yield Diagnosis(
            stack=stack.name,
            kind="passive-target",
            problem=f"A fetch-add {where} took {seconds * 1e3:.0f} ms while its target computed "
            f"for {BUSY_SECONDS * 1e3:.0f} ms: one-sided calls wait for the target to call in.",
            cure=_progress_fix(stack, sample),
        )


def _progress_fix(stack: Stack, sample: Sample) -> str:
    library = library_of(stack)
    if library.progress_setting:
        name, value = library.progress_setting
        if sample.variables.get(name) == "":  # the run has tried it too
            return f"Expect little overlap without {name}."
        if stack.tuned(sample.variables).shell.variables.get(name) == value:
            return (
                f"Expect little overlap: {name} is set already, and may need a spare core a rank."
            )
    return f"Expect little overlap, or add a second stack with {library.progress_fix}."


def slow_operations(usable: Usable, planner: Planner) -> Iterator[Diagnosis]:
    """Time a put, a get and a fetch-add within a node."""
    stack = usable.stack
    hosts = job_hosts(stack)[:1]
    launch = two_ranks(stack, usable.binary, planner, "latency/put", BRIEF_STUDY, hosts)
    others = [planner.case(Layout(2), f"latency/{name}") for name in SLOW_CAUSES]
    samples: list[Sample] = []
    carry_out(replace(launch, cases=[*launch.cases, *others], of_primitives=True), samples.append)
    yield from judge_operations(stack, samples)


def judge_operations(stack: Stack, samples: Sequence[Sample]) -> Iterator[Diagnosis]:
    """Find operations that cost many puts. The samples share a stack, layout and variables."""
    local = [sample for sample in samples if sample.nodes == 1 and not is_busy(sample)]
    costs = map_reduce(filter(cost, local), lambda sample: sample.variant, cost, median)
    if "put" not in costs:
        return
    for name, likely_cause in SLOW_CAUSES.items():
        if costs.get(name, 0) > max(MANY_PUTS * costs["put"], SLOW_SECONDS):
            yield Diagnosis(
                stack=stack.name,
                kind=f"slow-{name}",
                problem=f"A {name} {_where(samples[0])} took {duration(costs[name])}, as long as "
                f"{costs[name] / costs['put']:.0f} puts. Variants that use it show this library's "
                "path, and not their synchronization.",
                cure=likely_cause,
            )
