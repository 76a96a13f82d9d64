"""One request under every launcher, and the warnings when the ranks ran elsewhere."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from pgasbench.launch.places import SameCpus, placement_warnings
from pgasbench.launch.probe import Usable
from pgasbench.launch.supervision import environment_for
from pgasbench.results import machine
from pgasbench.running.preparation import assign
from pgasbench.stacks.job import Job
from pgasbench.stacks.launch_line import foreign_line, launch_line
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose

JOB = Job(4, "cpu", 64, nodes=2, hosts=("n9", "n10"), hostfile="HOSTS", nodefile="NODES")
TEMPLATE = ("go", "{ranks}={nodes}x{ppn}", "{hosts}", "-f={hostfile}", "{program}")


def stack_of(kind, **fields):
    runtime = "upcxx" if kind == "upcxx-run" else "mpi"
    plain = {"name": kind, "runtime": runtime, "implementation": "", "wrapper": "cc"}
    return Stack(**plain | fields, launcher="go", launcher_kind=kind, launcher_template=TEMPLATE)


@pytest.fixture
def launches(planner):
    def launches(stack=None, **options):
        stack = stack or stack_of("hydra")
        study = compose(["rate"], options, [], planner.patterns)
        return assign(study, plan_cases(study, planner), [Usable(stack, Path("x"), stack.info())])

    return launches


@pytest.mark.parametrize(
    ("kind", "transport", "parts"),
    [
        ("hydra", "", ["-n 4 -f NODES -ppn 2 -genvall -bind-to none"]),
        ("openmpi", "", ["--hostfile HOSTS --map-by seq", "--bind-to none", "-x A"]),
        ("srun", "", ["-n 4 -N 2 --ntasks-per-node=2", "--nodelist NODES", "--export=ALL"]),
        ("pals", "", ["-n 4 --ppn 2 --hostfile NODES --cpu-bind none --envall"]),
        ("upcxx-run", "udp", ["-ssh-servers n9,n9,n10,n10", "GASNET_ENV_CMD='env A=1'"]),
        ("upcxx-run", "ibv", ["GASNET_SSH_NODEFILE=NODES", "SLURM_HOSTFILE=HOSTS", "-N 2 -E A"]),
        ("upcxx-run", "ofi", ["HYDRA_BINDING=none", "binding_policy=none", "PALS_CPU_BIND=none"]),
        ("flux", "", ["go run --nodes=2 --tasks-per-node=2 --taskmap=hostfile:HOSTS", "y=off"]),
        ("template", "", ["go 4=2x2 n9,n10 -f=HOSTS env A=1 ./x"]),
    ],
)
def test_two_nodes_under_each_launcher(kind, transport, parts):
    line = launch_line(stack_of(kind, transport=transport, environment={"A": "1"}), JOB, ["./x"])
    assert [part for part in parts if part not in str(line)] == []
    assert line.command[-2:] == ("./x", "--pin")
    assert not {"lo", "127.0.0.1", "-localhost"} & {*line.command, *line.environment.values()}


def test_srun_keeps_an_unsorted_order():
    line = launch_line(stack_of("srun"), replace(JOB, hosts=("n10", "n9")), ["./x"])
    assert "--distribution=arbitrary" in line.command
    assert line.environment["SLURM_HOSTFILE"] == "HOSTS"


def test_upcxx_gets_its_heap_without_its_own_launcher():
    line = launch_line(stack_of("srun", runtime="upcxx"), JOB, ["./x"])
    assert line.environment["UPCXX_SHARED_HEAP_SIZE"] == "64MB"


def test_a_remote_rank_sees_the_stacks_environment(monkeypatch):
    monkeypatch.setenv("GONE", "1")
    text = "it's $(date) {ranks}"
    stack = stack_of("template", environment={"A": text}, unset=("GONE",))
    line = foreign_line(stack, JOB, ["printenv"])
    assert "GONE" not in environment_for(line)
    profile = {"PATH": os.defpath, "GONE": "again"}
    seen = subprocess.check_output(line.command[4:], env=profile, text=True, timeout=10)
    assert set(seen.splitlines()) == {f"PATH={os.defpath}", f"A={text}"}


def test_values_stay_text_through_both_shells_of_the_udp_spawner():
    text = """it's "$(date)" `date` \\n"""
    line = launch_line(stack_of("upcxx-run", transport="udp", environment={"A": text}), JOB, [])
    spawn = f'sh -c "{line.environment["GASNET_ENV_CMD"]} printenv A"'
    assert subprocess.check_output(["sh", "-c", spawn], text=True, timeout=10) == f"{text}\n"


def test_udp_is_spawned_by_srun_under_slurm():
    line = launch_line(stack_of("upcxx-run", transport="udp"), replace(JOB, scheduler="Slurm"), [])
    assert line.environment["GASNET_CSPAWN_CMD"].startswith("srun -n %N -N 2 --ntasks-per-node=2")


def test_loopback_is_for_this_host_outside_an_allocation(launches, monkeypatch, tmp_path):
    def on_loopback(**options):
        return "FI_TCP_IFACE" in launches(**options)[0].line().environment

    assert on_loopback()
    assert on_loopback(hosts="localhost")
    assert not on_loopback(hosts="far")
    assert not on_loopback(stack=stack_of("hydra", unset=("FI_TCP_IFACE",)))
    monkeypatch.setenv("SLURM_JOB_NODELIST", "localhost")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert on_loopback()  # as in a container, which has the job's variables and no srun
    (tmp_path / "srun").touch(0o755)
    assert not on_loopback()


def test_a_launch_for_each_size_on_the_first_hosts(launches):
    options = {"hosts": "c,a,b", "ranks": 4, "nodes": "1,2"}
    one, two = launches(stack_of("template"), **options)
    assert (one.hosts, two.hosts) == (("c",), ("c", "a"))
    assert Path(two.line().command[3].removeprefix("-f=")).read_text() == "c\nc\na\na\n"
    (alone,) = launches(stack_of("upcxx-run", transport="smp"), **options)
    assert alone.cases[0].nodes == 1


def test_unbound_ranks_are_not_taken_for_oversubscribed(launches):
    line = launches(hosts="a,b", bind="none")[0].line()
    assert "--pin" not in line.command
    assert "SHMEM_PROGRESS_INTERVAL" not in line.environment


def header_of(places):
    ranks = [place.split(":") for place in places.split()]
    hosts = list(dict.fromkeys(host for host, _ in ranks))
    placement = [{"node": hosts.index(host), "cpus": cpus} for host, cpus in ranks]
    return {"hosts": hosts, "placement": placement}


@pytest.mark.parametrize(
    ("places", "warning"),
    [
        ("A.site:0 A.site:1 b:0 b:1", None),
        ("a:0 a:1 a:2 a:3", "ran on 1 node (a) in place of 2"),
        ("a:0 a:1 a:2 b:0", "3 on a, 1 on b"),
        ("a:0 a:1 c:0 c:1", "ran on a, c in place of a, b"),
        ("a:0 b:0 a:1 b:1", "rank 1 ran on b in place of a"),
        ("a:0 a:1 b:3 b:3", "ranks 2 and 3 share a core of b"),
        ("a:0 a:1 b:0-7 b:0-7", "rank 2 was not bound"),
    ],
)
def test_placement_warnings(launches, places, warning):
    (launch,) = launches(hosts="a,b", ppn=2)
    found = placement_warnings(launch, header_of(places))
    assert [warning in text for text in found] == ([True] if warning else [])


def test_ranks_that_share_a_cpu_or_a_core_are_told(launches, monkeypatch):
    (launch,) = launches(hosts="localhost,b", ppn=2)
    header = header_of("localhost:0 localhost:1 b:0 b:1")
    assert "share a CPU" in placement_warnings(launch, header | {"oversubscribed": True})[0]
    monkeypatch.setattr(machine, "core_of", lambda cpu: "0-1")
    assert "ranks 0 and 1 share a core" in placement_warnings(launch, header)[0]


def test_hosts_that_differ_after_the_first_dot_are_told_apart(launches):
    (launch,) = launches(hosts="w.1.example,w.2.example", ppn=1)
    assert placement_warnings(launch, header_of("w.1:0 w.2.example:0")) == []
    assert "rank 0 ran on w.2" in placement_warnings(launch, header_of("w.2:0 w.1:0"))[0]


def test_a_host_may_have_another_domain_on_the_fabric(launches):
    (launch,) = launches(hosts="a.fabric.site,b.fabric.site", ppn=1)
    assert placement_warnings(launch, header_of("a.site:0 b.site:0")) == []


def test_stacks_on_different_cpus_are_told(launches):
    one, two = (launches(stack_of(kind), hosts="a,b", ppn=2)[0] for kind in ("hydra", "srun"))
    same = SameCpus()
    assert same.warning(one, header_of("a:0 a:1 b:0 b:1")) == ""
    assert same.warning(two, header_of("b:0 b:1 a:0 a:1")) == ""
    warning = same.warning(two, header_of("a:0 a:1 b:0 b:64"))
    assert "on b, srun ran on CPUs 0, 64 and hydra on 0, 1" in warning


@pytest.mark.parametrize("kind", ["hydra", "openmpi", "srun", "pals", "upcxx-run", "flux"])
def test_ten_thousand_hosts_go_by_file(launches, kind):
    (launch,) = launches(stack_of(kind, transport="ibv"), hosts="nid[00001-10000]", ppn=2)
    line = launch.line()
    assert len(str(line)) < 2000
    words = (word.rpartition(":")[2] for word in (*line.command, *line.environment.values()))
    files = [Path(word) for word in words if "/hosts/" in word]
    assert {len(set(file.read_text().split())) for file in files} == {10_000}


@pytest.mark.parametrize("kind", ["srun", "hydra", "openmpi", "upcxx-run"])
def test_a_step_escapes_the_shape_of_the_step_around_it(launches, monkeypatch, kind):
    inside = {"SLURM_JOB_NODELIST": "n[1-2]", "SLURM_CPU_BIND": "quiet,mask_cpu:0x1"}
    narrowing = {"SLURM_CPUS_PER_TASK": "64", "SRUN_CPUS_PER_TASK": "64"}
    for name, value in (inside | narrowing | {"SLURM_EXPORT_ENV": "NONE"}).items():
        monkeypatch.setenv(name, value)
    (launch,) = launches(stack_of(kind, transport="ibv"), ppn=4)
    seen = environment_for(launch.line())
    assert not narrowing.keys() & seen.keys()
    wanted = {"SLURM_OVERLAP": "1", "SLURM_CPU_BIND": "none", "SLURM_EXPORT_ENV": "ALL"}
    assert {name: seen[name] for name in wanted} == wanted


@pytest.mark.parametrize(
    ("library", "variable"), [("Intel MPI", "I_MPI_PIN"), ("MVAPICH2", "MV2_ENABLE_AFFINITY")]
)
@pytest.mark.parametrize("bind", ["core", "spread", "none"])
def test_a_library_that_binds_is_told_not_to(launches, monkeypatch, library, variable, bind):
    monkeypatch.setenv(variable, "1")
    line = launches(stack_of("hydra", implementation=library), hosts="a,b", bind=bind)[0].line()
    assert environment_for(line)[variable] == "0"
    assert ("--spread" in line.command) == (bind == "spread")
