"""Fixtures that run the programs of tests/cpp, and common/ beneath them, under the sanitizers."""

import json
import subprocess

import pytest

from prepare import SANITIZED, build_sanitized


@pytest.fixture(scope="module")
def program():
    build_sanitized()

    def run(name, *arguments, stdin=None):
        command = [SANITIZED / name, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def faulty(program):
    return lambda ranks, case, fault="none", step=1: program("faults", ranks, case, fault, step)


@pytest.fixture
def plan(program):
    return lambda ranks, case: program("planner", stdin=f"{ranks} {case}\n")
