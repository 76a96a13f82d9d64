"""Which stacks a lesson or a user's program runs on. Nothing is built or probed to find out."""

from collections.abc import Collection
from dataclasses import replace
from itertools import filterfalse

from pgasbench.base.errors import Refused
from pgasbench.launch.choice import candidates, must_wait
from pgasbench.results.runtimes import RUNTIMES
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
        installable = [default.runtime for default in DEFAULTS if default.runtime in runtimes]
        found = candidates(site, (), installable[:1])
        for stack in filter(_obstacle, found):
            site.say(f"{stack.name}: {_obstacle(stack)}")
    chosen: dict[str, Stack] = {}
    for stack in filterfalse(_obstacle, found):
        chosen.setdefault(stack.runtime, stack)
    return chosen


def lacking(runtime: str) -> str:
    """The message for a runtime that `choose_stacks` found no stack for."""
    return (
        f"No {RUNTIMES[runtime].title} stack can be launched here; "
        "`pgasbench doctor` says how to add one."
    )


def _obstacle(stack: Stack) -> str:
    """Why a stack cannot be launched now. Empty if it can."""
    if stack.fault:
        return stack.fault
    return "Its launcher needs an allocation. Run this inside one." if must_wait(stack) else ""
