"""A get or an atomic that costs many puts within a node is named, with its likely cause."""

import pytest

from pgasbench.launch.operations import judge_busy_target, judge_operations
from pgasbench.launch.probe import PROBE_STUDY, attempt, two_ranks
from pgasbench.running.evidence import diagnose
from pgasbench.stacks.stack import Stack
from synthetic import launches

MPICH = Stack(name="mpich", runtime="mpi", implementation="MPICH")


@pytest.mark.parametrize(
    ("nanoseconds", "changes", "kinds"),
    [
        ((28, 1510, 30), {}, ["slow-get"]),
        ((40, 40, 1540), {}, ["slow-fetch-add"]),
        ((1100, 1200, 1400), {}, []),
        ((5, 60, 70), {}, []),
        ((28, 1510, 1540), {"nodes": 2}, []),
        ((28, 1510, 1540), {"marks": ["busy CPUs"]}, []),
    ],
)
def test_operations_are_held_against_a_put(nanoseconds, changes, kinds):
    fields = {"pattern": "latency", "parameters": {"busy": 0}} | changes
    samples = [
        sample
        for variant, time in zip(("put", "get", "fetch-add"), nanoseconds, strict=True)
        for sample in launches(variant, "mpich", [time * 1e-9], **fields)
    ]
    assert [diagnosis.kind for diagnosis in judge_operations(MPICH, samples)] == kinds


def test_the_default_openshmem_gets_by_copying(stacks, planner):
    """UCX reports on its newer protocols as it uses them."""
    usable = stacks.get("oshmem")
    if usable is None or "conda-forge" not in usable.stack.implementation:
        pytest.skip("the default OpenSHMEM is not in use")

    def gets_by_system_call(**variables):
        stack = usable.stack.with_variables({"UCX_PROTO_INFO": "y", **variables})
        launch = two_ranks(stack, usable.binary, planner, "latency/get", PROBE_STUDY, ())
        return "cma/memory" in attempt(launch).output

    assert gets_by_system_call(UCX_PROTO_ENABLE="y")
    assert not gets_by_system_call()


def test_a_fault_is_reported_once_on_a_node_and_once_between_nodes():
    def waited(seconds, **layout):
        busy = {"parameters": {"busy": 20000}, "phases": {"transfer": seconds}}
        return launches("fetch-add", "mpich", [0.02], pattern="latency", **busy, **layout)[0]

    local, local_again = waited(0.01, ranks=2), waited(0.012, ranks=4)
    remote = waited(0.014, ranks=2, nodes=2)
    assert diagnose([local, local_again, remote], {"mpich": MPICH}) == [
        *judge_busy_target(MPICH, local),
        *judge_busy_target(MPICH, remote),
    ]


def test_a_progress_thread_is_not_advised_where_it_is_on(monkeypatch):
    busy = {"parameters": {"busy": 20000}, "phases": {"transfer": 0.01}}
    (sample,) = launches("fetch-add", "mpich", [0.02], **busy)
    (before,) = judge_busy_target(MPICH, sample)
    monkeypatch.setenv("MPIR_CVAR_ASYNC_PROGRESS", "1")
    (after,) = judge_busy_target(MPICH, sample)
    assert "add a second stack" in before.cure
    assert "add a second stack" not in after.cure
