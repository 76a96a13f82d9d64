"""MPI libraries as a user has them who has only put their wrappers on PATH."""

import os

import pytest
from installs import from_conda, from_pypi

from kernels.test_dropin import check_printed_lines
from kernels.test_matrix import check_matrix, disagreements
from pgasbench.launch.choice import choose
from pgasbench.stacks.config import Site

pytestmark = pytest.mark.launches

LIBRARIES = {
    "mpich": ("MPICH", lambda: from_conda("mpich", "4.3.* h*")),
    "openmpi": ("Open MPI", lambda: from_conda("openmpi", "5.* h*")),
    "mvapich": ("MVAPICH", lambda: from_conda("mvapich", "4.*")),
    "intel-mpi": ("Intel MPI", lambda: from_pypi("impi_rt", "impi-devel")),
}
RANKS = (2, 3, 4)


@pytest.fixture(scope="module", params=LIBRARIES)
def site(request, planner, stacks):
    """The usable stack, and the version that was installed. `stacks` are found before it."""
    prefix, version = LIBRARIES[request.param][1]()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
        found = choose(planner, Site(offline=True), [request.param])
        assert found.usable, found.unusable
        assert found.usable[0].stack.wrapper.startswith(str(prefix))
        yield found.usable[0], version


def test_it_is_named_and_versioned_as_itself(site, planner):
    usable, version = site
    expected = (LIBRARIES[usable.stack.name][0], version)
    assert (usable.stack.implementation, usable.stack.version) == expected
    assert (usable.info.implementation, usable.info.version) == expected


@pytest.fixture(scope="session")
def reference(stacks, planner):
    """The samples of this machine's own MPI, on each rank count."""
    mpi = next(each for each in stacks.values() if each.stack.runtime == "mpi")
    return [sample for ranks in RANKS for sample in check_matrix(mpi, ranks, planner)[0]]


@pytest.mark.alone
@pytest.mark.parametrize("ranks", RANKS)
def test_every_variant_is_right(reference, site, ranks, planner):
    right, lacking = check_matrix(site[0], ranks, planner)
    assert {sample.problem for sample in right} <= {sample.problem for sample in reference}
    assert disagreements([*reference, *right]) == {}
    assert [sample.reason for sample in lacking if "FFTW" not in sample.reason] == []


def test_the_drop_ins_lines_work(site, pgasbench, tmp_path):
    stack = site[0].stack
    check_printed_lines(stack, pgasbench("dropin", "--stack", stack.name).stdout, tmp_path)


def test_a_lesson_runs(site, pgasbench):
    done = pgasbench("lesson", "arrival", "--stack", site[0].stack.name)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (done.stdout.count("passed 0 of 5"), "RECORDED" in done.stdout) == (1, False)


def test_a_missing_compiler_comes_with_the_fix(site, pgasbench):
    stack = site[0].stack
    request = ("run", "halo", "--stack", stack.name)
    done = pgasbench(*request, **{stack.compiler_variable: "absent-c++"}, COLUMNS="999")
    assert done.returncode == 2
    assert f"is not installed. Name g++ 8 or later in {stack.compiler_variable}" in done.stderr
