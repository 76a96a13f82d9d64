"""Compilers that are missing, too old or short of an option. The real ones are in sites/."""

import json
import os
import platform
import shutil

import pytest

from pgasbench.base.errors import Refused
from pgasbench.base.paths import cache_folder
from pgasbench.launch.checks import mixed_compilers
from pgasbench.stacks import compiling
from pgasbench.stacks.build import build, build_planner
from pgasbench.stacks.compiling import cause_of_failure
from pgasbench.stacks.stack import Stack, compiler
from stand_ins import program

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


@pytest.mark.per_stack
def test_options_that_a_compiler_lacks_are_left_out(stacks, tmp_path):
    stack = next(each.stack for each in stacks.values() if each.stack.runtime == "shmem")
    wrapper = refusing("-lrt|-fno-semantic-interposition", stack.wrapper, tmp_path / "wrapper")
    if stack.shell.ask("getconf", "GNU_LIBC_VERSION") < "glibc 2.34":
        pytest.skip("this C library keeps its timers in librt")
    binary = build(stack.model_copy(update={"wrapper": wrapper, "flags": (*stack.flags, "-O0")}))
    assert b"halo" in binary.read_bytes()


def test_common_is_compiled_by_the_compiler_that_a_stack_loads(stacks, pgasbench, tmp_path):
    stack = next(each.stack for each in stacks.values() if each.stack.runtime == "mpi")
    real = shutil.which(compiler()[0])
    newer = f'[ "$1" = --version ] && echo "g++ (site) 99" && exit\nexec {real} "$@"'
    program(tmp_path / "module/g++", newer)
    program(tmp_path / "system/g++", "echo unrecognized option -std=c++17 >&2; exit 1")
    (tmp_path / "pgasbench.toml").write_text(f"""
        discover = false
        [stacks.loaded]
        runtime = "mpi"
        setup = 'PATH={tmp_path}/module:$PATH'
        wrapper = "{stack.wrapper}"
        flags = {json.dumps(stack.flags)}
        libraries = {json.dumps(stack.libraries)}
        launcher = "{stack.launcher}"
    """)
    check = ("run", "rate", "--variant", "put", "--check-only", "--out", "run")
    path = f"{tmp_path}/system:{os.environ['PATH']}"
    done = pgasbench(*check, PATH=path, CXXFLAGS="-O0", PGASBENCH_CACHE=str(tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    (found,) = json.loads((tmp_path / "run/run.json").read_text())["stacks"]
    assert (found["usable"], found["compiler"]) == (True, "g++ (site) 99")


def test_stacks_whose_compilers_differ_are_told():
    one = Stack(name="a", runtime="mpi").info().but(compiler="g++ 8")
    infos = [one, one.but(name="b"), one.but(name="c", compiler="g++ 13")]
    assert [each.stack for each in mixed_compilers(infos)] == ["c"]


def test_caches_are_apart_by_architecture_and_native_code_by_processor(monkeypatch):
    keys = set()
    for machine in ("x86_64", "aarch64", "ppc64le"):
        monkeypatch.setattr(platform, "machine", lambda machine=machine: machine)
        monkeypatch.setattr(compiling, "processor", platform.machine)
        keys |= {cache_folder(), compiling.tuned_for(["-march=native"])}
        assert compiling.tuned_for(["-O3"]) == ""
    assert len(keys) == 6
