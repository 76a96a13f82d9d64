"""Which stacks a lesson or a user's program runs on. Nothing is built or probed to find out."""

from collections.abc import Collection
from dataclasses import replace
from itertools import filterfalse

from pgasbench.base.errors import Refused
from pgasbench.launch.choice import candidates, must_wait
from pgasbench.results.records import RUNTIME_NAMES
from pgasbench.stacks.config import Site
from pgasbench.stacks.runtimes import DEFAULTS
from pgasbench.stacks.stack import Stack


def choose_stacks(runtimes: Collection[str], name: str | None, site: Site) -> dict[str, Stack]:
    """The named stack, or else the first of each runtime that has one, by runtime.

    A default is fetched only if it is named, or if none of the runtimes has a stack.
    """
    if name:
        (stack,) = candidates(site, [name.lower()])
        if obstacle := _obstacle(stack):
            raise Refused(f"{name} cannot be used. {obstacle.rstrip('.')}. Leave --stack out.")
        return {stack.runtime: stack}
    found = candidates(replace(site, offline=True), (), runtimes)
    if all(map(_obstacle, found)) and not site.offline:
        found = candidates(site, (), [d.runtime for d in DEFAULTS if d.runtime in runtimes][:1])
        for stack in filter(_obstacle, found):
            site.say(f"{stack.name}: {_obstacle(stack)}")
    chosen: dict[str, Stack] = {}
    for stack in filterfalse(_obstacle, found):
        chosen.setdefault(stack.runtime, stack)
    return chosen


def lacking(runtime: str) -> str:
    return (
        f"No {RUNTIME_NAMES[runtime]} stack can be launched here; "
        "`pgasbench doctor` says how to add one."
    )


def _obstacle(stack: Stack) -> str:
    waits = "Its launcher needs an allocation. Run this inside one."
    return stack.fault or waits * must_wait(stack)
