"""Real ranks under a site's limits, locales and slow launchers."""

import json
import os
import resource
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

from pgasbench.base.errors import Refused
from pgasbench.launch import probe
from pgasbench.launch.launch import Launch
from pgasbench.launch.shared_memory import require_shared_memory
from pgasbench.results.records import Layout
from pgasbench.results.store import read_launches
from pgasbench.stacks.compiling import compile_in
from pgasbench.stacks.stack import Stack
from pgasbench.study.study import Study
from stand_ins import program

CHECK = ("rate", "--variant", "put", "--check-only", "--out", "run")
COMMA = r"""
#include <locale>
struct Comma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};
std::locale adopt_comma() {
  return std::locale::global(std::locale(std::locale::classic(), new Comma));
}
"""
# Tells where it starts, then binds its rank and adopts a decimal comma, as libraries do.
MEDDLING_LIBRARY = r"""
#include <mpi.h>
#include <sched.h>
#include <cstdio>
extern "C" int MPI_Init(int* argc, char*** argv) {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  std::fprintf(stderr, "starts on %d: %d\n", CPU_COUNT(&mask), sched_getcpu());
  const int status = PMPI_Init(argc, argv);
  CPU_ZERO(&mask);
  CPU_SET(FIRST, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
  adopt_comma();
  return status;
}
"""
two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


@two_cpus
@pytest.mark.parametrize("name", ["mpich", "openmpi"])
@pytest.mark.alone
@pytest.mark.per_stack
def test_ranks_start_pinned_and_a_library_changes_neither_that_nor_numbers(
    stacks, planner, tmp_path, name
):
    if name not in stacks:
        pytest.skip(f"{name} is left out")
    usable, first = stacks[name], min(os.sched_getaffinity(0))
    (tmp_path / "meddle.cpp").write_text(COMMA + MEDDLING_LIBRARY)
    flags = ["-shared", "-fPIC", f"-DFIRST={first}", "meddle.cpp", "-o", "meddle.so"]
    compile_in(tmp_path, usable.stack, flags)
    wrapped = program(
        tmp_path / "wrapped", f'LD_PRELOAD={tmp_path}/meddle.so exec {usable.binary} "$@"'
    )
    case = planner.case(Layout(2), "shift/single-stage:particles=2000:drift=0.25")
    trial = probe.attempt(Launch(usable.stack, tmp_path / wrapped, [case], Study(seconds=0.01)))
    assert (trial.sample.status, bool(trial.sample.batches)) == ("ok", True), trial.output
    cpus = [place["cpus"] for place in trial.header["placement"]]
    assert len(set(cpus)) == 2
    assert [cpu for cpu in cpus if f"starts on 1: {cpu}\n" not in trial.output] == []


def test_a_preloaded_decimal_comma_changes_no_plan(planner, tmp_path, monkeypatch):
    (tmp_path / "comma.cpp").write_text(f"{COMMA}const auto before = adopt_comma();")
    subprocess.run(
        ["c++", "-shared", "-fPIC", "comma.cpp", "-o", "comma.so"], cwd=tmp_path, check=True
    )
    request = (Layout(2), "shift/single-stage:particles=2000:drift=0.25")
    plain = planner.case(*request)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "comma.so"))
    assert planner.case(*request) == plain


@two_cpus
@pytest.mark.parametrize("bind", ["core", "spread"])
@pytest.mark.alone
@pytest.mark.per_stack
def test_every_stack_gets_the_same_cpus(stacks, pgasbench, tmp_path, bind):
    done = pgasbench("run", *CHECK, "--bind", bind)
    assert done.returncode == 0, done.stderr
    launches = read_launches(tmp_path / "run")
    assert {launch.stack for launch in launches} == stacks.keys()
    (placement,) = {launch.placement for launch in launches}
    assert len({place.cpus for place in placement if place.cpus.isdigit()}) == 2
    assert all(place.domains for place in placement) == Path("/sys/devices/system/node").exists()


def test_a_stack_works_with_an_unlimited_stack_size(usable, planner):
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if hard != resource.RLIM_INFINITY:
        pytest.skip("the stack's size cannot be unlimited here")
    launch = probe.two_ranks(
        usable.stack, usable.binary, planner, probe.PROBE, probe.PROBE_STUDY, ()
    )
    resource.setrlimit(resource.RLIMIT_STACK, (hard, hard))
    try:
        trial = probe.attempt(launch)
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, (soft, hard))
    assert trial.sample.status == "ok", trial.output


@pytest.mark.waits
def test_a_slow_launcher_is_waited_for(stacks, planner, tmp_path, monkeypatch):
    usable = next(usable for usable in stacks.values() if usable.stack.runtime == "mpi")
    slow = program(tmp_path / "slow", f'sleep 4; exec "{usable.stack.launcher}" "$@"')
    monkeypatch.setattr(probe, "PROBE_STUDY", probe.PROBE_STUDY.but(timeout=1.5))
    found = probe.probe(usable.stack.but(launcher=slow), usable.binary, planner)
    assert isinstance(found, probe.Usable), found.fault


@pytest.mark.waits
def test_a_probe_that_never_started_says_nothing_of_a_capability(
    stacks, planner, tmp_path, monkeypatch
):
    monkeypatch.setattr(probe, "CAPABILITY_SECONDS", 2)
    usable = next(usable for usable in stacks.values() if usable.stack.runtime == "shmem")
    busy = tmp_path / "busy"
    busy.touch()
    refusal = f'[ "$PGASBENCH_PUT_SIGNAL" = 1 -a -e {busy} ] && echo "error: busy" && exit 1'
    launcher = program(tmp_path / "launcher", f'{refusal}\nexec "{usable.stack.launcher}" "$@"')
    stack = usable.stack.but(launcher=launcher).with_variables({"PGASBENCH_PUT_SIGNAL": "0"})
    assert "error: busy" in probe.probe(stack, usable.binary, planner).fault
    busy.unlink()
    assert probe.probe(stack, usable.binary, planner).info.capabilities == usable.info.capabilities


def test_shared_memory_is_checked_before_a_launch(planner, tmp_path, monkeypatch):
    def require(size, **fields):
        case = planner.case(Layout(2), f"rate/put:size={size}")
        stack = Stack(name="m", runtime="mpi", **fields)
        require_shared_memory(Launch(stack, tmp_path, [case], Study()))

    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(64 << 20))
    require("8")
    require("1MiB", shared_memory=False)
    with pytest.raises(Refused, match=r"in /dev/shm, which has 67\.1 MB free"):
        require("1MiB")
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (100 << 20, 100 << 20))
    require("8")
    with pytest.raises(Refused, match="ulimit -v"):
        require("1MiB", shared_memory=False)


def test_a_run_finishes_when_its_reader_has_gone(stacks, tmp_path):
    command = [sys.executable, "-m", "pgasbench", "run", *CHECK, "--stack", next(iter(stacks))]
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        done = subprocess.run(command, cwd=tmp_path, stdout=pipe, stderr=pipe, timeout=600)
    assert done.returncode == 0
    assert json.loads((tmp_path / "run/samples.jsonl").read_text())["status"] == "ok"
