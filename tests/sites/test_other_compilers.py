"""The kernels under g++ 8.5, which RHEL 8 ships, and under clang. An older g++ is refused."""

import shutil

import pytest
from installs import from_conda

from kernels.test_matrix import check_matrix
from pgasbench.launch.choice import choose
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Planner

pytestmark = pytest.mark.launches


def gnu(version):
    prefix, _ = from_conda("gxx_linux-64", f"{version}.*")
    return str(prefix / "bin/x86_64-conda-linux-gnu-g++")


COMPILERS = {
    "g++ 8.5": lambda: gnu("8.5"),
    "clang": lambda: shutil.which("clang++") or pytest.skip("there is no clang++ on PATH"),
}


@pytest.fixture(params=COMPILERS)
def with_compiler(request, monkeypatch, tmp_path):
    """The default stacks, which have no compiler of their own, alone."""
    monkeypatch.setenv("CXX", COMPILERS[request.param]())
    (tmp_path / "none.toml").write_text("discover = false")
    monkeypatch.setenv("PGASBENCH_CONFIG", str(tmp_path / "none.toml"))


@pytest.mark.usefixtures("with_compiler")
@pytest.mark.parametrize("name", ["mpich", "oshmem"])
def test_every_variant_builds_and_is_right(name, pgasbench):
    planner = Planner.load()
    found = choose(planner, Site(), [name])
    assert found.usable, found.unusable
    assert check_matrix(found.usable[0], 2, planner)[1] == []
    done = pgasbench("lesson", "arrival", "--stack", name)
    assert (done.returncode, "RECORDED" in done.stdout) == (0, False), done.stdout + done.stderr


def test_an_older_compiler_is_refused_with_the_fix(pgasbench):
    done = pgasbench("run", CXX=gnu("7.5"), COLUMNS="999")
    assert (done.returncode, "export CXX=" in done.stderr) == (2, True), done.stderr
