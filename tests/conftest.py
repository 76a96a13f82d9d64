"""Fixtures for the tests that compile the kernels and launch real ranks."""

import os
import pickle

import pytest

from command_line import run_command
from pgasbench.base.files import locked
from pgasbench.launch.choice import choose
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.runtimes import STANDARD
from pgasbench.study.cases import Planner

MARKS_BY_FIXTURE = {
    "planner": ["compiles"],
    "pgasbench": ["compiles"],
    "surveyed": ["launches"],
    "usable": ["per_stack"],
    "simgrid": ["launches", "per_stack"],
    "cluster": ["launches"],
    "browser": ["browser"],
}


def pytest_configure():
    os.environ.pop("COLUMNS", None)  # workers inherit the width of pytest's own terminal


def pytest_itemcollected(item):
    for fixture in MARKS_BY_FIXTURE.keys() & item.fixturenames:
        for mark in MARKS_BY_FIXTURE[fixture]:
            item.add_marker(mark)


@pytest.fixture(autouse=True)
def only_marked_tests_build(request, monkeypatch):
    """Any other finds a cache that it cannot write to."""
    if not {"compiles", "launches"} & {mark.name for mark in request.node.iter_markers()}:
        monkeypatch.setenv("PGASBENCH_CACHE", f"{os.devnull}/mark-this-test-as-compiles")


def pytest_generate_tests(metafunc):
    if "stack_name" in metafunc.fixturenames:
        names = dict.fromkeys([*STANDARD, *(stack.name for stack in discover(Site()))])
        # With their progress threads, its ranks take five times as long on one CPU as on two.
        marks = {"sos": pytest.mark.alone}
        metafunc.parametrize("stack_name", [pytest.param(x, marks=marks.get(x, ())) for x in names])


@pytest.fixture(scope="session")
def once(request, tmp_path_factory):
    """What `compute` returns. The first test of any worker that asks by this name has it run."""
    own = tmp_path_factory.getbasetemp()
    folder = own.parent if hasattr(request.config, "workerinput") else own

    def once(name, compute):
        path = folder / f"{name}.pickle"
        with locked(path):
            if not path.exists():
                path.write_bytes(pickle.dumps(compute()))
        return pickle.loads(path.read_bytes())

    return once


@pytest.fixture(scope="session")
def planner():
    return Planner.load()


@pytest.fixture(scope="session")
def surveyed(planner):
    return choose(planner, Site())


@pytest.fixture(scope="session")
def stacks(surveyed):
    """The usable stacks by name, each with its `stack` description and its `binary`."""
    assert surveyed.usable, f"no stack is usable: {surveyed.unusable}"
    return {usable.stack.name: usable for usable in surveyed.usable}


@pytest.fixture
def usable(stack_name, stacks, surveyed):
    """Each stack in turn. An absent one skips; an installed one that does not work fails."""
    if stack_name in stacks:
        return stacks[stack_name]
    (info,) = (info for info in surveyed.unusable if info.name == stack_name)
    if stack_name in {stack.name for stack in discover(Site())}:
        pytest.fail(f"{stack_name} is installed but not usable. {info.reason}")
    pytest.skip(f"{stack_name} is left out. {info.reason}")


@pytest.fixture
def pgasbench(tmp_path):
    """Runs the command line in an empty folder, as a user would."""

    def run(*arguments, **environment):
        return run_command([*map(str, arguments)], tmp_path, os.environ | environment)

    return run
