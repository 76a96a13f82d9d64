"""Finding, building and starting stacks."""

import os
import shutil

import pytest

from pgasbench.base.errors import Refused
from pgasbench.base.paths import kernel_tree
from pgasbench.launch.choice import choose
from pgasbench.launch.supervision import environment_for
from pgasbench.stacks.build import SOURCE_FOLDERS, build, kernel_hash
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.job import Job, choose_binding, heap_mib
from pgasbench.stacks.launch_line import launch_line
from pgasbench.stacks.redact import Redactor
from pgasbench.stacks.runtimes import DEFAULTS

ANSWERS = {
    "open mpi": {
        "mpicxx.openmpi": "Open MPI 4.1.4",
        "oshc++": "Open SHMEM 4.1.4",
        "mpiexec.openmpi": "",
    },
    "mpich": {
        "mpicxx": "mpicxx for MPICH version 5.0.2",
        "mpichversion": "MPICH CC: cc -fPIC",
        "mpiexec.hydra": "",
    },
    "mvapich": {
        "mpicxx": "mpicxx for MPICH version 4.1",
        "mpichversion": "MVAPICH Version:      4.1",
        "mpiexec.hydra": "",
    },
    "intel": {
        "mpicxx": "eval: icpx: not found",
        "mpiexec.hydra": "Intel(R) MPI Library for Linux* OS, Version 2021.18.1 Build 20260101",
    },
    "sandia": {"oshc++": "-lsma -lfabric"},
    "upcxx": {
        "upcxx": "UPC++ version 2023.9.0",
        "upcxx-meta": "UPCXX_NETWORK must be one of: smp, udp",
        "upcxx-run": "",
    },
}


@pytest.fixture
def found(tmp_path, monkeypatch):
    """What is discovered among wrappers that only say who they are."""
    for install, programs in ANSWERS.items():
        (tmp_path / install / "bin").mkdir(parents=True)
        for name, answer in programs.items():
            program = tmp_path / install / "bin" / name
            program.write_text(f"#!/bin/sh\necho '{answer}'\n")
            program.chmod(0o755)
    (tmp_path / "open mpi/bin/mpicxx").symlink_to("mpicxx.openmpi")
    shutil.copytree(tmp_path / "mpich", tmp_path / "second")
    installs = ("open mpi", "mpich", "sandia", "mpich", "second", "mvapich", "intel")
    monkeypatch.setenv("PATH", os.pathsep.join(str(tmp_path / name / "bin") for name in installs))
    monkeypatch.setenv("UPCXX_INSTALL", str(tmp_path / "upcxx"))
    return {stack.name: stack for stack in discover(Site())}


def test_every_install_is_found_once_with_its_own_launcher(found, tmp_path):
    assert {name: stack.launcher.removeprefix(f"{tmp_path}/") for name, stack in found.items()} == {
        "openmpi": "open mpi/bin/mpiexec.openmpi",
        "oshmem": "open mpi/bin/mpiexec.openmpi",
        "mpich": "mpich/bin/mpiexec.hydra",
        "mpich-2": "second/bin/mpiexec.hydra",
        "mvapich": "mvapich/bin/mpiexec.hydra",
        "intel-mpi": "intel/bin/mpiexec.hydra",
        "sos": "mpich/bin/mpiexec.hydra",
        "upcxx-smp": "upcxx/bin/upcxx-run",
        "upcxx-udp": "upcxx/bin/upcxx-run",
    }
    assert (found["mpich"].version, found["mpich"].marks) == ("5.0.2", ("unoptimised library",))


def test_descendants_of_mpich_go_by_their_own_names(found):
    told = [(found[name].implementation, found[name].version) for name in ("mvapich", "intel-mpi")]
    assert told == [("MVAPICH", "4.1"), ("Intel MPI", "2021.18.1")]


@pytest.mark.parametrize(
    ("name", "binding", "parts"),
    [
        ("mpich", "core", ["mpiexec.hydra -n 4 ", "-iface lo", "-bind-to core", "./x --pin"]),
        ("openmpi", "none", ["--oversubscribe --bind-to none", "btl_tcp_if_include=lo"]),
        ("oshmem", "core", ["SHMEM_SYMMETRIC_SIZE=70M", "SHMEM_SYMMETRIC_HEAP_SIZE=70M"]),
        ("sos", "cpu", ["SHMEM_SYMMETRIC_SIZE=70M", "FI_TCP_IFACE=lo", "-bind-to none ./x --pin"]),
        ("upcxx-smp", "core", ["upcxx-run -n 4 -shared-heap 70MB ./x --pin"]),
        ("upcxx-udp", "none", ["-localhost", "MASTERIP=127.0.0.1", "SUPERNODE_MAXSIZE=1"]),
    ],
)
def test_launch_lines(found, name, binding, parts):
    line = str(launch_line(found[name], Job(4, binding, 70), ["./x"]))
    assert [part for part in parts if part not in line] == []
    assert ("--pin" in line) == (binding != "none")
    assert ("SUPERNODE" in line) == (name == "upcxx-udp")
    assert ("patcher" in line) == (name == "oshmem")


def test_ranks_are_pinned_where_they_fit():
    assert [choose_binding(n, cores=2, cpus=4) for n in (2, 4, 5)] == ["core", "cpu", "none"]


def test_a_heap_has_slack():
    assert [heap_mib(size) for size in (0, 1, 2**30)] == [32, 33, 1184]


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("halo/flags at 3 MB/s, 1/2", "halo/flags at 3 MB/s, 1/2"),
        ("see https://upcxx.lbl.gov/wiki/docs", "see https://upcxx.lbl.gov/wiki/docs"),
        ("-I/site/x/include A=/site/a:/site/b", "-Iinclude A=a:b"),
        ("/dev/shm/x is full", "/dev/shm/x is full"),
        ("in '/my cache/runtimes/lib'", "in '<cache>/runtimes/lib'"),
    ],
)
def test_paths_are_cut_from_stored_text(monkeypatch, text, stored):
    monkeypatch.setenv("PGASBENCH_CACHE", "/my cache")
    assert Redactor([])(text) == stored


def test_a_build_follows_sources_and_flags(stacks, tmp_path):
    usable = next(each for each in stacks.values() if each.stack.runtime == "shmem")
    assert build(usable.stack) == usable.binary

    tree = tmp_path / "edited $(kernels)"
    for name in SOURCE_FOLDERS:
        shutil.copytree(kernel_tree() / name, tree / name)
    shutil.copy(kernel_tree() / "kernels.mk", tree)
    assert kernel_hash(tree) == kernel_hash()
    with (tree / "shmem/runtime.cpp").open("a") as file:
        file.write('#ifndef MARK\n#error no mark\n#endif\nextern "C" const char mark[] = MARK;\n')
    assert kernel_hash(tree) != kernel_hash()
    with pytest.raises(Refused, match="no mark"):
        build(usable.stack, tree)

    flags = (*usable.stack.flags, '-DMARK="$(x)\'s"')
    assert b"$(x)'s" in build(usable.stack.model_copy(update={"flags": flags}), tree).read_bytes()
    assert b"$(x)'s" not in usable.binary.read_bytes()


def test_a_build_is_not_repeated_and_waits_for_no_other(stacks, monkeypatch):
    usable = next(iter(stacks.values()))
    monkeypatch.setattr("pgasbench.stacks.build.locked", lambda folder: pytest.fail("It waits."))
    assert build(usable.stack) == usable.binary
    monkeypatch.setattr("pgasbench.stacks.build.compiler_version", lambda stack: "an upgrade")
    with pytest.raises(pytest.fail.Exception, match="It waits"):
        build(usable.stack)


def test_a_quick_start_leaves_the_users_own_setting(monkeypatch):
    stack = next(each for each in DEFAULTS if each.name == "oshmem").stack()
    monkeypatch.setenv("OMPI_MCA_btl", "self")
    monkeypatch.delenv("OMPI_MCA_mtl", raising=False)
    environment = environment_for(launch_line(stack, Job(2, "none", 70), ["./x"]))
    assert (environment["OMPI_MCA_btl"], environment["OMPI_MCA_mtl"]) == ("self", "^ofi")


@pytest.mark.parametrize("name", ["mvapich", "intel-mpi"])
def test_a_library_whose_module_is_not_loaded_is_no_unknown_stack(name, planner, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (absent,) = choose(planner, Site(), [name]).unusable
    assert (absent.name, "Load its module" in absent.reason) == (name, True)
