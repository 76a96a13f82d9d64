"""The checked pass catches real variants whose wait for arrival has been cut out."""

import re
import shutil
from collections import Counter
from dataclasses import replace

import pytest

from pgasbench.base.paths import kernel_tree
from pgasbench.launch.launch import Launch
from pgasbench.launch.watch import carry_out
from pgasbench.results.records import Layout
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.stacks.build import build
from pgasbench.study.study import Study

FLAG = r"\w+_\.wait_for\([^;]*\);"
BARRIER = r"(MPI_Barrier|shmem_barrier_all|upcxx::barrier|groups_\S+\.barrier)\([^;]*\);"

# For each case, the file that holds its wait, and the statement to cut.
CUTS = {
    "rate/put": ("rate/put.cpp", FLAG),
    "rate/get": ("rate/get.cpp", FLAG),
    "halo/flags:local=4x4x4x4": ("halo/flags.cpp", FLAG),
    "halo/barrier:local=4x4x4x4": ("halo/barrier.cpp", BARRIER),
    "shift/atomic:particles=1000": ("shift/queues.hpp", FLAG),
    "transpose/get:grid=8x8x8": ("transpose/get.cpp", BARRIER),
    "transpose/put:grid=8x8x8": ("transpose/put.cpp", BARRIER),
}


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.alone
@pytest.mark.per_stack
def test_a_variant_without_its_wait_is_wrong(runtime, stacks, planner, tmp_path):
    stack = next((each.stack for each in stacks.values() if each.stack.runtime == runtime), None)
    if stack is None:
        pytest.skip(f"no {runtime} stack is installed; `pgasbench doctor` says how to add one")
    shutil.copy(kernel_tree() / "kernels.mk", tmp_path)
    for folder in ("common", *RUNTIMES):
        shutil.copytree(kernel_tree() / folder, tmp_path / folder)
    for file in (tmp_path / runtime).glob("*/*.cpp"):  # the others would only slow the build
        if not any(case.partition(":")[0] == f"{file.parent.name}/{file.stem}" for case in CUTS):
            file.unlink()
    for name, statement in CUTS.values():
        file = tmp_path / runtime / name
        source, cuts = re.subn(statement, "{}", file.read_text())
        assert cuts > 0, f"{name} has no such wait"
        file.write_text(source)

    cases = planner.resolve([(Layout(2), case) for case in CUTS])
    launch = Launch(stack, build(stack, tmp_path), cases, Study(timeout=60))
    samples = []
    for number in range(launch.study.rounds):
        carry_out(replace(launch, round=number), samples.append)

    # The delays go by the clock, so on a busy machine one launch can miss a race.
    early = [s for s in samples if re.match(r"rank \d, step [1-6], ", s.reason)]
    caught = Counter((s.pattern, s.variant) for s in early)
    assert [c for c in cases if caught[c.pattern, c.variant] <= launch.study.rounds / 2] == []
    assert {(s.status, s.batches) for s in early} == {("wrong", ())}


def test_no_variant_flushes_all_ranks_at_once():
    """On MPICH 4.0 over UCX 1.13 that can return before the data have moved."""
    sources = (kernel_tree() / "mpi").glob("*/*.[ch]pp")
    flushing_all = re.compile(r"^ +MPI_Win_flush(_local)?_all\(", re.MULTILINE)
    assert [file.name for file in sources if flushing_all.search(file.read_text())] == []
