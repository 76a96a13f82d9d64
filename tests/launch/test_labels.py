"""A number says where it came from: its CPUs, its library and its transport."""

import socket
import subprocess
import threading
from dataclasses import replace

import pytest

from pgasbench.launch.launch import Launch
from pgasbench.launch.loaded import loader_paths
from pgasbench.launch.places import placement_warnings
from pgasbench.launch.watch import carry_out
from pgasbench.results import machine
from pgasbench.results.records import Layout
from pgasbench.results.store import read_launches, read_run
from pgasbench.stacks.redact import tuning_variables
from pgasbench.study.study import Study

ANOTHER_RELEASE = """#include <cstring>
extern "C" int MPI_Get_library_version(char* text, int* length) {
  std::strcpy(text, "MPICH Version: 9.8.7\\nMPICH Device: ch4:ucx");
  return *length = std::strlen(text), 0;
}
"""


@pytest.fixture
def mpi(stacks):
    return next(usable for usable in stacks.values() if usable.stack.runtime == "mpi")


@pytest.fixture
def launched(planner):
    def launch(usable, *texts, **variables):
        cases = [planner.case(Layout(2), text) for text in texts]
        stack, samples = usable.stack.with_variables(variables), []
        one = Launch(stack, usable.binary, cases, Study(seconds=0.01, timeout=60))
        header = carry_out(one, samples.append).header
        return samples, header, placement_warnings(one, header)

    return launch


def test_records_survive_a_launcher_that_chops_and_tags_its_output(mpi, launched, tmp_path):
    launcher = tmp_path / "mpiexec"
    launcher.write_text(f'#!/bin/sh\n{mpi.stack.launcher} "$@" | fold -w 9 | sed "s/^/[0]: /"\n')
    launcher.chmod(0o755)
    chopping = replace(mpi, stack=mpi.stack.but(launcher=str(launcher)))
    (sample,), header, _ = launched(chopping, "rate/put")
    assert (sample.status, len(sample.hosts), len(header["placement"])) == ("ok", 1, 2)


@pytest.mark.alone
def test_each_case_has_the_core_latency_of_its_own_moment(usable, launched):
    samples, header, _ = launched(usable, *(f"rate/put:size={size}" for size in range(1, 9)))
    if header["oversubscribed"] or not all(rank["cpus"].isdigit() for rank in header["placement"]):
        pytest.skip("the ranks have no CPUs of their own")
    latencies = {sample.core_latency for sample in samples}
    assert min(latencies) > 0
    assert len(latencies) > 1


@pytest.mark.per_stack
def test_the_library_that_ran_is_named_with_a_warning(mpi, pgasbench, tmp_path):
    library = tmp_path / "libmpi-other.so"
    compile_line = ["g++", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
    subprocess.run(compile_line, input=ANOTHER_RELEASE, text=True, check=True)
    request = ("rate", "--variant", "put", "--stack", mpi.stack.name, "--check-only")
    done = pgasbench("run", *request, "--out", "run", LD_PRELOAD=f"./{library.name}")
    assert done.returncode == 0, done.stderr
    assert "its ranks load MPICH 9.8.7" in " ".join(done.stderr.split())
    run = read_run(tmp_path / "run")
    (stack,) = (info for info in run.info.stacks if info.name == mpi.stack.name)
    assert (stack.version, stack.built_with.split()[-1]) == ("9.8.7", mpi.info.version)
    assert library.name in read_launches(run.folder)[0].libraries


def test_a_stack_loads_the_library_of_its_wrapper(usable):
    assert usable.info.built_with == ""


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({"cpu.max": "50000 100000", "cpu/cpu.cfs_quota_us": "50000"}, 0.5),
        ({"cpu.max": "200000 100000", "cpu/cpu.cfs_quota_us": "200000"}, 0),
        ({"cpu.max": "max 100000", "cpu/cpu.cfs_quota_us": "-1"}, 0),
    ],
)
@pytest.mark.alone
def test_a_quota_of_fewer_cpus_than_ranks_unranks_the_times(mpi, launched, tmp_path, files, quota):
    (tmp_path / "fs/cgroup/cpu").mkdir(parents=True)
    for name, text in (files | {"cpu/cpu.cfs_period_us": "100000"}).items():
        (tmp_path / "fs/cgroup" / name).write_text(text)
    (sample,), header, warnings = launched(mpi, "rate/put", PGASBENCH_SYSFS=str(tmp_path))
    assert header["cpu_quota"] == quota
    assert ("oversubscribed" in sample.marks) == (quota > 0 or machine.allowed_cpus() < 2)
    assert any("only 0.5 CPUs" in warning for warning in warnings) == (quota > 0)


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/site/job/step", "site/job/step/memory.max"),
        ("0::/site/job/step", "site/memory.max"),
        ("5:cpu:/other\n4:memory:/job\n0::/", "memory/job/memory.limit_in_bytes"),
        ("4:memory:/docker/unseen", "memory/memory.limit_in_bytes"),
    ],
)
def test_the_memory_limit_of_any_group_above_the_process_holds(tmp_path, monkeypatch, groups, file):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("300000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "groups").write_text(groups)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "groups")
    assert machine.memory_bytes() == 300_000_000


@pytest.mark.alone
def test_the_transport_is_the_one_that_the_bytes_took(usable, launched):
    (sample,), _, _ = launched(usable, "rate/put:size=64KiB")
    if usable.stack.shared_memory:
        assert (sample.transport, "shared memory only" in sample.marks) == ("shared memory", True)
    else:
        assert (sample.transport, "loopback only" in sample.marks) == ("sockets over lo", True)


@pytest.mark.alone
def test_another_programs_traffic_is_not_taken_for_ours(mpi, launched):
    stop = threading.Event()

    def chatter(server):
        with socket.create_connection(server.getsockname()) as one, server.accept()[0] as other:
            while not stop.wait(0.0001):
                one.sendall(bytes(30000))
                other.recv(30000, socket.MSG_WAITALL)

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=chatter, args=[server])
        thread.start()
        try:
            samples, _, _ = launched(mpi, "rate/put", "rate/get", "rate/two-sided")
        finally:
            stop.set()
            thread.join()
    assert {sample.transport for sample in samples} == {"shared memory"}


def test_relative_paths_of_the_loader_hold_where_the_ranks_start(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", "abi:/lib:$ORIGIN/x::../y")
    monkeypatch.setenv("LD_PRELOAD", "libm.so ./a.so:/b.so")
    assert loader_paths() == {
        "LD_LIBRARY_PATH": f"{tmp_path}/abi:/lib:$ORIGIN/x::{tmp_path}/../y",
        "LD_PRELOAD": f"libm.so {tmp_path}/./a.so:/b.so",
    }


@pytest.mark.alone
@pytest.mark.per_stack
def test_a_stack_that_is_told_to_use_tcp_is_seen_to(stacks, launched):
    if "openmpi" not in stacks:
        pytest.skip("openmpi is not installed")
    tcp = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self"}
    (sample,), _, _ = launched(stacks["openmpi"], "rate/two-sided:size=64KiB", **tcp)
    assert (sample.transport, "loopback only" in sample.marks) == ("sockets over lo", True)


@pytest.mark.per_stack
def test_huge_pages_are_equal_or_marked(mpi, launched):
    mark, cases = (
        "shared arrays on small pages",
        ("rate/two-sided:size=128KiB", "rate/put:size=128KiB"),
    )
    (private, shared), _, _ = launched(mpi, *cases, PGASBENCH_HUGE_PAGES="on")
    by_default, _, _ = launched(mpi, *cases)
    assert ["pages" in str(sample.marks) for sample in (private, *by_default)] == [False] * 3
    settings = "/sys/kernel/mm/transparent_hugepage/"
    if "[never]" in machine._read(settings + "shmem_enabled"):
        assert (mark in shared.marks) == ("[never]" not in machine._read(settings + "enabled"))


@pytest.mark.parametrize("setting", ["network", "memory", "plain"])
@pytest.mark.per_stack
def test_atomics_are_right_under_every_choice_of_hints(mpi, launched, setting):
    cases = ("shift/lock:particles=999", "shift/atomic:particles=999", "latency/fetch-add")
    samples, _, _ = launched(mpi, *cases, PGASBENCH_ATOMICS=setting)
    assert [(sample.status, sample.reason) for sample in samples] == [("ok", "")] * 3


@pytest.mark.parametrize("name", ["PGASBENCH_ATOMICS", "PGASBENCH_HUGE_PAGES"])
def test_a_misspelt_setting_is_refused_by_name(mpi, launched, pgasbench, name):
    done = pgasbench("run", "rate", **{name: "sometimes"})
    assert (done.returncode, name in done.stderr) == (2, True)
    (sample,), _, _ = launched(mpi, "rate/put", **{name: "sometimes"})
    assert (sample.status, name in sample.reason) == ("crashed", True)


def test_the_variables_of_every_layer_are_recorded():
    names = [
        "MV2_A",
        "MVP_A",
        "PSM2_A",
        "PSM3_A",
        "UCC_A",
        "HCOLL_A",
        "SHARP_A",
        "PGASBENCH_ATOMICS",
    ]
    assert set(tuning_variables(dict.fromkeys([*names, "PGASBENCH_CACHE"], "1"))) == set(names)
