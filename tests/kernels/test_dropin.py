"""The drop-in all-to-all, under programs that know nothing of it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from pgasbench.base.paths import kernel_tree
from pgasbench.base.process import Supervised
from pgasbench.launch.launch import local_job
from pgasbench.launch.supervision import environment_for
from pgasbench.stacks import fftw
from pgasbench.stacks.build import build_dropin
from pgasbench.stacks.compiling import compile_in
from pgasbench.stacks.launch_line import LOOPBACK_ENVIRONMENT, foreign_line

PROGRAMS = Path(__file__).parents[1] / "programs"
YIELDING = "-std=c++17", "-I", kernel_tree(), "-include", PROGRAMS / "yielding.hpp"
REPORT = r"(\d+) calls served, (\d+) passed to the library, (\d+) communicators cached"
# What Open MPI needs to be told of a small machine, and of root.
FOUR_RANKS_HERE = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}

pytestmark = pytest.mark.per_stack


@pytest.fixture(params=["mpich", "openmpi"])
def stack(request, stacks):
    if request.param not in stacks:
        pytest.skip(f"{request.param} is not installed; `pgasbench doctor` says how to add it")
    return stacks[request.param].stack


def compile_program(stack, name, folder, *options):
    compile_in(folder, stack, ["-O1", *YIELDING, PROGRAMS / f"{name}.cpp", "-o", name, *options])
    return folder / name


def launch(stack, ranks, program, *arguments, preload=True, **settings):
    """Returns the exit status, the three counts of the report, and the output."""
    variables = [f"PGASBENCH_ALLTOALL_{k}={v}" for k, v in {"REPORT": 1, **settings}.items()]
    variables += [f"LD_PRELOAD={build_dropin(stack)}"] * preload
    line = foreign_line(stack, local_job(ranks, 0), ["env", *variables, str(program), *arguments])
    with Supervised(line.command, environment_for(line), program.parent, str(program)) as process:
        process.allow(120)
        output = "\n".join(process.lines())
    assert not process.expired, output
    counts = re.search(REPORT, output)
    return process.exit_status, counts and tuple(map(int, counts.groups())), output


def test_calls_are_served_or_passed_on(stack, tmp_path):
    program = compile_program(stack, "alltoalls", tmp_path)
    # Of the four communicators used, only the world is still there at the end.
    assert launch(stack, 4, program, "served", VERIFY=1, CHUNK=1000)[:2] == (0, (12, 0, 1))
    assert launch(stack, 2, program, "served", CHUNK=7)[:2] == (0, (12, 0, 1))
    assert launch(stack, 4, program, "passed")[:2] == (0, (0, 4, 1))

    status, counts, output = launch(stack, 2, program, "large", CHUNK=65536)
    assert (status, counts) == (0, (2, 0, 1))
    assert int(re.search(r"grew by (\d+) KiB", output)[1]) < 4096

    status, _, output = launch(stack, 2, program, "served", CHUNK="lots")
    assert status != 0
    assert "PGASBENCH_ALLTOALL_CHUNK=lots is not valid" in output


def test_the_printed_lines_link_and_preload_it(stack, pgasbench, tmp_path):
    done = pgasbench("dropin", "--stack", stack.name, "--out", "my lib")
    check_printed_lines(stack, done.stdout, tmp_path)


def check_printed_lines(stack, printed, folder):
    """Types them into a shell that knows nothing of the stack."""
    preload, link = re.findall(r"^(?:Preload|Or link) it: +(.*)", printed, re.MULTILINE)
    compile_in(folder, stack, ["-c", *YIELDING, PROGRAMS / "alltoalls.cpp", "-o", "program.o"])
    subprocess.run(link, shell=True, cwd=folder, check=True, timeout=120)
    assert launch(stack, 2, folder / "program", "served", preload=False)[:2] == (0, (12, 0, 1))

    compile_in(folder, stack, ["program.o", "-o", "program"])
    environment = os.environ | LOOPBACK_ENVIRONMENT | FOUR_RANKS_HERE
    command = ["sh", "-c", f"PGASBENCH_ALLTOALL_REPORT=1 {preload} served"]
    with Supervised(command, environment, folder, "served") as process:
        process.allow(120)
        output = "\n".join(process.lines())
    assert (process.exit_status, "12 calls served" in output) == (0, True), output


def test_verify_notices_a_difference(stack, tmp_path):
    """Here the library is the one that is wrong: a stand-in for it flips a bit."""
    source = tmp_path / "wrong.cpp"
    source.write_text(
        'extern "C" int PMPI_Alltoallv(void*, int*, int*, void*, char* to, int* counts, int* at) {'
        " to[4 * at[counts[0] > 0 ? 0 : 1]] ^= 1; return 0; }"
    )
    compile_in(tmp_path, stack, ["-c", source])
    program = compile_program(stack, "alltoalls", tmp_path, "wrong.o", "-rdynamic")
    status, _, output = launch(stack, 2, program, "served", VERIFY=1)
    assert status != 0
    assert "differs from the library's result" in output


def test_under_fftw(stack, tmp_path):
    stack = fftw.added_to(stack)
    if fftw.HAS_MPI not in stack.flags:
        pytest.skip(f"FFTW's MPI library is not installed for {stack.name}")
    program = compile_program(stack, "fftw_transform", tmp_path)
    status, (served, passed_on, _), _ = launch(stack, 2, program, VERIFY=1)
    assert (status, served > 0, passed_on) == (0, True, 0)


def test_under_osu(stack):
    variable = f"PGASBENCH_OSU_{stack.name.upper()}"
    if variable not in os.environ:
        pytest.skip(f"name an install of the OSU Micro-Benchmarks in {variable}")
    program = next(Path(os.environ[variable]).rglob("osu_alltoall"))
    status, (served, passed_on, _), output = launch(
        stack, 2, program, "-c", "-m", "1:8192", "-i", "5"
    )
    assert (status, served > 0, passed_on) == (0, True, 0)
    assert (output.count("Pass"), output.count("Fail")) == (14, 0)


def test_only_mpi_has_a_drop_in(pgasbench, stacks):
    other = next((name for name, each in stacks.items() if each.stack.runtime != "mpi"), None)
    if other is None:
        pytest.skip("only MPI is installed")
    done = pgasbench("dropin", "--stack", other)
    assert (done.returncode, "is no mpi stack" in done.stderr) == (2, True)
