"""Each thing that spoils a comparison is found, and comes with its fix."""

import json
import shutil
from types import SimpleNamespace

import pytest

from pgasbench.base.errors import Refused
from pgasbench.base.shell import Shell
from pgasbench.launch import checks, operations
from pgasbench.launch.choice import choose
from pgasbench.launch.probe import Usable
from pgasbench.schedulers import SCHEDULERS
from pgasbench.stacks.conda import Default
from pgasbench.stacks.config import Site
from pgasbench.stacks.launch_line import wrong_launcher
from pgasbench.stacks.runtimes import identify, libraries_of
from pgasbench.stacks.runtimes.openmpi import OmpiInfo
from pgasbench.stacks.stack import Stack
from synthetic import launches

MPICH = Stack(
    name="a",
    runtime="mpi",
    implementation="MPICH",
    wrapper="mpicxx",
    launcher_kind="hydra",
    launcher="mpiexec",
)


def like(**changes):
    return MPICH.model_copy(update=changes)


def kinds(diagnoses):
    return [diagnosis.kind for diagnosis in diagnoses]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def mpich(stacks):
    if "mpich" not in stacks or "conda-forge" in stacks["mpich"].stack.implementation:
        pytest.skip("no MPICH with a compiler wrapper is installed")
    return stacks["mpich"].stack


@pytest.fixture
def entry(mpich, tmp_path):
    """Writes a stack file with the real MPICH, started as the given lines say."""
    head = f'discover = false\n[stacks.a]\nruntime = "mpi"\nwrapper = "{mpich.wrapper}"\n'
    return lambda lines: (tmp_path / "pgasbench.toml").write_text(head + lines)


@pytest.mark.per_stack
def test_a_launcher_of_another_library(entry, stacks, pgasbench):
    if "openmpi" not in stacks:
        pytest.skip("Open MPI is not installed")
    entry(f'launcher = "{stacks["openmpi"].stack.launcher}"')
    told = json.loads(pgasbench("doctor", "--json").stdout)
    (found,) = (diagnosis for diagnosis in told["diagnoses"] if diagnosis["stack"])
    assert found["kind"] == "foreign-launcher"
    assert "started separate one-rank jobs" in found["problem"]
    assert found["cure"] in told["stacks"][0]["reason"]


@pytest.mark.per_stack
def test_srun_waits_for_a_job_where_the_wrong_mpi_shows(entry, pgasbench, tmp_path, monkeypatch):
    for scheduler in SCHEDULERS:
        monkeypatch.delenv(scheduler.job_variable, raising=False)
    # As srun does with a protocol that the library does not speak, this starts a rank on its own.
    alone = 'until [ "${1#./pgasbench-}" != "$1" ]; do shift; done; exec "$@"'
    script(tmp_path / "srun", f'touch "$0.called"; {alone}')
    entry('launcher = "./srun"\nlauncher_arguments = "--mpi=pmix"')
    on_login_node = pgasbench("doctor").stdout
    assert "a: It is built, not probed" in on_login_node
    assert "--mpi=pmi2" in on_login_node
    assert not (tmp_path / "srun.called").exists()

    job = {"SLURM_JOB_ID": "1", "SLURM_JOB_NODELIST": "localhost", "SLURM_TASKS_PER_NODE": "2"}
    in_job = pgasbench("doctor", **job).stdout
    assert "srun --mpi=pmix started separate one-rank jobs" in in_job
    assert 'Set launcher_arguments = ["--mpi=pmi2"]' in in_job


@pytest.mark.parametrize(
    ("implementation", "given", "fix"),
    [
        ("Open MPI OSHMEM", "pmi2", "--mpi=pmix"),
        ("Open MPI", "pmix_v4", None),
        ("MPICH", "pmi2", None),
        ("Cray MPICH", "cray_shasta", None),
    ],
)
def test_each_library_has_its_srun_protocol(implementation, given, fix):
    found = wrong_launcher(
        like(
            implementation=implementation, launcher_kind="srun", launcher_arguments=("--mpi", given)
        )
    )
    if fix:
        assert fix in found.cure
    else:
        assert found is None


def test_a_cluster_gets_the_default_only_on_request(planner, tmp_path, monkeypatch):
    def install(default):
        raise Refused("Tried.")

    monkeypatch.setattr(Default, "install", install)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PGASBENCH_CACHE", str(tmp_path))
    monkeypatch.delenv("UPCXX_INSTALL", raising=False)

    def tried(*names):
        return [i.name for i in choose(planner, Site(), names).unusable if i.reason == "Tried."]

    assert tried() == ["mpich", "oshmem"]
    script(tmp_path / "sbatch", "")
    assert (tried(), tried("mpich")) == ([], ["mpich"])


@pytest.mark.parametrize(
    ("banner", "reporter", "record", "marks"),
    [
        ("MPICH 4.2", "mpichversion", "MPICH CC: cc -O2 --enable-g=dbg", ()),
        ("MPICH 4.2", "mpichversion", "MPICH CC: cc -O0", ("unoptimised library",)),
        ("MPICH 4.2", "mpichversion", "MPICH CC: cc -O2 --enable-g=all", ("debug library",)),
        ("Open MPI 5.0.3", "ompi_info", "option:debug:yes", ("debug library",)),
        ("Open MPI 5.0.3", "ompi_info", "option:debug:no", ()),
    ],
)
def test_an_unoptimised_or_debug_library(tmp_path, banner, reporter, record, marks):
    script(tmp_path / reporter, f"echo '{record}'")
    (stack,) = identify(
        script(tmp_path / "mpicxx", f"echo '{banner}'"), libraries_of("mpi"), Shell()
    )
    assert stack.marks == marks
    assert len(list(checks.slow_build(stack, ["-O3"]))) == len(marks)


@pytest.mark.parametrize(
    ("flags", "slow"),
    [("-g", ""), ("-O0", "-O0"), ("-O0 -O2", ""), ("-codemode=opt -codemode=debug", "=debug")],
)
def test_unoptimised_kernels(flags, slow):
    found = list(checks.slow_build(like(flags=tuple(flags.split())), ["-O3"]))
    assert kinds(found) == (["slow-build"] if slow else [])
    assert all(slow in diagnosis.problem for diagnosis in found)


def test_a_stubbed_put_signal():
    stub = like(runtime="shmem").info()
    working = stub.model_copy(update={"capabilities": ("put-with-signal",)})
    found = [list(checks.missing_capabilities(info)) for info in (stub, working, MPICH.info())]
    assert list(map(len, found)) == [1, 0, 0]
    assert "use Sandia OpenSHMEM 1.5. " in found[0][0].cure


@pytest.mark.parametrize(("mib", "expected"), [(64, ["small-shm"]), (4096, [])])
def test_a_small_dev_shm(monkeypatch, mib, expected):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=mib * 2**20))
    found = list(checks.small_shared_memory())
    assert kinds(found) == expected
    assert all("only 64 MiB" in diagnosis.problem for diagnosis in found)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"phases": {"transfer": 0.01}}, {"passive-target": "took 20 ms"}),
        ({"phases": {"transfer": 1e-6}}, {}),
        ({"phases": {"transfer": 0.01}, "marks": ("oversubscribed",)}, {}),
        ({"status": "crashed", "reason": "MPI_ERR_WIN"}, {"one-sided": "osc=sm,pt2pt"}),
    ],
)
def test_passive_target_calls_that_stall(planner, monkeypatch, tmp_path, changes, expected):
    def attempt(launch):
        assert launch.cases[0].parameters == {"busy": 20000}
        assert not launch.study.check_only
        (sample,) = launches("fetch-add", "mpich", [0.02], parameters={"busy": 20000}, **changes)
        return SimpleNamespace(sample=sample)

    monkeypatch.setattr(operations, "attempt", attempt)
    stack = like(implementation="Open MPI", version="4.1.4")
    found = list(operations.passive_target(Usable(stack, tmp_path, stack.info()), planner))
    assert kinds(found) == list(expected)
    assert all(expected[diagnosis.kind] in str(diagnosis) for diagnosis in found)


def test_fast_networks_are_read_from_sys(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "SYS", tmp_path)
    assert checks.fast_networks() == []
    for port, state in (("1", "1: DOWN\n"), ("2", "4: ACTIVE\n")):
        (tmp_path / "class/infiniband/mlx5_0/ports" / port).mkdir(parents=True)
        (tmp_path / "class/infiniband/mlx5_0/ports" / port / "state").write_text(state)
    (tmp_path / "class/cxi/cxi0").mkdir(parents=True)
    assert checks.fast_networks() == ["Slingshot (cxi0)", "RDMA (mlx5_0:2)"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"environment": {"FI_PROVIDER": "tcp;ofi_rxm"}}, "FI_PROVIDER=tcp"),
        ({"environment": {"FI_PROVIDER": "^tcp"}}, None),
        ({"environment": {"FI_PROVIDER": "tcp"}, "transport": "ch4:ucx"}, None),
        ({"environment": {"UCX_TLS": "tcp,sm,self"}}, "UCX_TLS=tcp"),
        ({"environment": {"UCX_TLS": "rc,tcp"}}, None),
        ({"environment": {"UCX_NET_DEVICES": "ib0"}}, "UCX_NET_DEVICES=ib0"),
        ({"environment": {"UCX_NET_DEVICES": "mlx5_0:1"}}, None),
        ({"runtime": "upcxx", "transport": "udp"}, "conduit is udp"),
        ({"tcp_only": "it was built so"}, "it was built so"),
    ],
)
def test_tcp_where_a_faster_network_exists(changes, cause):
    found = list(checks.slow_network(like(**changes), ["RDMA (mlx5_0:1)"]))
    assert kinds(found) == (["tcp"] if cause else [])
    assert all(cause in diagnosis.problem for diagnosis in found)
    assert list(checks.slow_network(like(**changes), [])) == []


@pytest.mark.parametrize(
    ("pml", "tcp"), [("", False), ("ucx", False), ("^ucx", True), ("ob1", True)]
)
def test_open_mpi_may_be_confined_to_tcp(pml, tcp):
    built = "mca:btl:tcp:version:mca:2.1.0\nmca:pml:ucx:version:mca:2.1.0\n"
    assert OmpiInfo(f"{built}mca:pml:base:param:pml:value:{pml}\n").tcp_only == tcp
