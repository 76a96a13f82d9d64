"""Compilers that are missing, too old or short of an option. The real ones are in sites/."""

import shutil

import pytest

from pgasbench.base.errors import Refused
from pgasbench.stacks.build import build, build_planner
from pgasbench.stacks.compiling import cause_of_failure
from pgasbench.stacks.stack import Stack, compiler

WRAPPER = Stack(
    name="mpich",
    runtime="mpi",
    implementation="MPICH",
    wrapper="/site/bin/mpicxx",
    compiler_variable="MPICH_CXX",
    launcher_kind="hydra",
    launcher="mpiexec",
)


def refusing(pattern, real, path):
    """A compiler that fails on the options that match, and otherwise is the real one."""
    path.write_text(
        f"#!/bin/sh\nfor word; do case $word in {pattern})\n"
        '  echo "cc: error: unrecognized option $word" >&2; exit 1\nesac; done\n'
        f'exec "{shutil.which(real)}" "$@"\n'
    )
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    ("output", "fault"),
    [
        ("mpicxx: line 346: conda-c++: command not found", "(conda-c++) is not installed"),
        ("mpigxx: 1: eval: icpx: not found", "(icpx) is not installed"),
        ("was unable to find the specified compiler\nc++ in your PATH.", "(c++) is not"),
        ("g++: error: unrecognized command line option '-std=c++17'", "is too old"),
    ],
)
def test_a_fault_of_the_compiler_behind_a_wrapper_comes_with_its_variable(output, fault):
    cause = cause_of_failure(f"{output}\nmake: *** [variants.o] Error 127\n", WRAPPER)
    assert cause.startswith(f"the compiler that mpicxx calls {fault}")
    assert "export MPICH_CXX=g++" in cause


def test_a_fault_of_the_source_is_not_laid_on_the_compiler():
    output = "mine.cpp:3:10: fatal error: absent.h: No such file or directory"
    assert cause_of_failure(output, WRAPPER) == output


@pytest.mark.compiles
def test_a_compiler_without_cpp17_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", refusing("-std=c++17", compiler()[0], tmp_path / "old"))
    with pytest.raises(Refused, match="export CXX="):
        build_planner()


@pytest.mark.compiles
@pytest.mark.parametrize("name", ["cc", "absent-c++"])
def test_what_is_no_cpp_compiler_is_refused(name, pgasbench):
    done = pgasbench("list", CXX=name)
    assert (done.returncode, " in CXX" in done.stderr) == (2, True), done.stderr


def test_options_that_a_compiler_lacks_are_left_out(stacks, tmp_path):
    stack = next(each.stack for each in stacks.values() if each.stack.runtime == "shmem")
    wrapper = refusing("-lrt|-fno-semantic-interposition", stack.wrapper, tmp_path / "wrapper")
    if stack.shell.ask("getconf", "GNU_LIBC_VERSION") < "glibc 2.34":
        pytest.skip("this C library keeps its timers in librt")
    binary = build(stack.model_copy(update={"wrapper": wrapper, "flags": (*stack.flags, "-O0")}))
    assert b"halo" in binary.read_bytes()
