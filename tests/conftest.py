"""Fixtures for the tests that compile the kernels and launch real ranks."""

import os
import subprocess
import sys

import pytest

from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.runtimes import STANDARD
from pgasbench.study.cases import Planner
from pgasbench.launch.choice import choose
from pgasbench.stacks.config import Site

MARKS_BY_FIXTURE = {
    "planner": "compiles",
    "pgasbench": "compiles",
    "surveyed": "launches",
    "simgrid": "launches",
    "cluster": "launches",
    "browser": "browser",
}


def pytest_itemcollected(item):
    for fixture in MARKS_BY_FIXTURE.keys() & item.fixturenames:
        item.add_marker(MARKS_BY_FIXTURE[fixture])


@pytest.fixture(autouse=True)
def only_marked_tests_build(request, monkeypatch):
    """Any other finds a cache that it cannot write to."""
    if not {"compiles", "launches"} & {mark.name for mark in request.node.iter_markers()}:
        monkeypatch.setenv("PGASBENCH_CACHE", f"{os.devnull}/mark-this-test-as-compiles")


def pytest_generate_tests(metafunc):
    if "stack_name" in metafunc.fixturenames:
        names = dict.fromkeys([*STANDARD, *(stack.name for stack in discover(Site()))])
        metafunc.parametrize("stack_name", names)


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
        return subprocess.run(
            [sys.executable, "-m", "pgasbench", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=600,
        )

    return run
