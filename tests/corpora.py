"""`make test` takes a sample of each large corpus, and `make test-all` the whole."""

import os
import random

import pytest
from more_itertools import map_reduce

WHOLE = os.environ.get("PGASBENCH_ALL") == "1"
LEFT_OUT = pytest.mark.skip(reason="It is outside the sample. `make test-all` runs it.")


def sampled(entries, kind_of):
    """One entry of each kind, and the same in every run."""
    chance = random.Random(1)
    chosen = [chance.choice(of_kind) for of_kind in map_reduce(entries, kind_of).values()]
    return [entry for entry in entries if WHOLE or entry in chosen]


def sampled_tests(tests, kind_of):
    """For parameters that begin with a stack, if it is there. Tests outside the sample skip."""
    present = [test for test in tests if test.values[0]]
    chosen = sampled(present, lambda test: kind_of(*test.values[1:]))
    return [
        pytest.param(*test.values, id=test.id, marks=LEFT_OUT)
        if test in present and test not in chosen
        else test
        for test in tests
    ]
