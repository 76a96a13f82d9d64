"""The stacks for tests of lessons and of users' programs, which build nothing to choose them."""

import os
from functools import cache

import pytest

from pgasbench.launch.first_stacks import choose_stacks, lacking
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.runtimes import STANDARD

ALL_STACKS = os.environ.get("PGASBENCH_ALL_STACKS") == "1"


@cache
def first_stacks():
    return choose_stacks(RUNTIMES, None, Site(offline=True, say=print))


def stack_of(runtime):
    return first_stacks().get(runtime) or pytest.skip(lacking(runtime))


def stacks_to_try():
    """Name, runtime, stack and a visible skip: of the first of each runtime, or else of all."""
    if ALL_STACKS:
        found = {stack.name: stack for stack in (*first_stacks().values(), *discover(Site()))}
        places = [(name, s.runtime, found.get(name)) for name, s in (STANDARD | found).items()]
    else:
        places = [(runtime, runtime, first_stacks().get(runtime)) for runtime in RUNTIMES]
    return [
        (name, runtime, stack, pytest.mark.skipif(not stack, reason=f"{name} is not installed"))
        for name, runtime, stack in places
    ]
