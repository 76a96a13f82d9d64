"""The one way to choose stacks: find the candidates, build them, and keep those that move data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from pgasbench.base.errors import Refused
from pgasbench.launch.probe import Usable, probe
from pgasbench.results.records import DROPIN_SUFFIX, Diagnosis, Mark, StackInfo
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.schedulers import has_scheduler, in_job
from pgasbench.stacks.build import build_all
from pgasbench.stacks.compiling import slowing_flag
from pgasbench.stacks.config import Site, read_config
from pgasbench.stacks.discovery import discover, runtimes_of, simulator_names, with_free_name
from pgasbench.stacks.dropin import preloaded
from pgasbench.stacks.launch_line import needs_allocation
from pgasbench.stacks.runtimes import DEFAULTS, KNOWN, SIMULATORS, STANDARD
from pgasbench.stacks.stack import (
    NEEDS_REAL_STACK,
    UNPROBED,
    Stack,
    compiler_flags,
)
from pgasbench.study.cases import Case, Planner

WAITS_FOR_A_JOB = (
    f"It is {UNPROBED}: its launcher needs an allocation, and the job will probe it. "
    "Use `pgasbench submit`, or run inside an allocation."
)


_Results = dict[str, Usable | Stack]
"""A stack that is not usable has a fault, or else its probe waits for a job."""


@dataclass(frozen=True)
class Choice:
    """The stacks that were considered, sorted by whether they passed their probe."""

    usable: tuple[Usable, ...]
    unusable: tuple[StackInfo, ...]
    unprobed: tuple[Stack, ...] = ()
    """Those of the unusable that compile, and that a job may well be able to launch."""
    diagnoses: tuple[Diagnosis, ...] = ()
    """The causes that were recognised in failed probes."""

    @property
    def infos(self) -> tuple[StackInfo, ...]:
        return (*(usable.info for usable in self.usable), *self.unusable)

    @property
    def causes(self) -> str:
        return "".join(f"\n{info.name}: {info.reason}" for info in self.unusable)


def candidates(
    site: Site,
    names: Sequence[str] = (),
    runtimes: Collection[str] = RUNTIMES,
    *,
    simulators: bool = False,
) -> list[Stack]:
    """The named stacks, or else all of these runtimes, unbuilt. One that cannot be had has a fault.

    A default stands in where it is asked for by name, or where its runtime is missing.
    """
    found = discover(site, simulators=simulators or bool(names))
    runtimes_of(names, found)
    if not simulators and simulator_names(found).intersection(names):
        raise Refused(NEEDS_REAL_STACK)
    if names:
        return [_named(name, found, site) for name in dict.fromkeys(names)]
    stacks = [stack for stack in found if stack.runtime in runtimes]
    offered = {stack.runtime for stack in stacks if not stack.simulated}
    return [*stacks, *_fallbacks(site, set(runtimes) - offered, stacks)]


def choose(
    planner: Planner,
    site: Site,
    names: Sequence[str] = (),
    runtimes: Collection[str] = RUNTIMES,
    *,
    reprobe: bool = False,
    simulators: bool = False,
) -> Choice:
    """Build and probe the candidates. A default also stands in where its runtime is broken."""
    stacks = candidates(site, names, runtimes, simulators=simulators or bool(names))
    results = _examine(stacks, planner, site, reprobe)
    if not names:
        passed = (result.stack for result in results.values() if isinstance(result, Usable))
        broken = set(runtimes) - {stack.runtime for stack in passed if not stack.simulated}
        results |= _examine(_fallbacks(site, broken, stacks), planner, site, reprobe)
    if not names and read_config(site.file).discover:
        expected = (STANDARD | (SIMULATORS if simulators else {})).values()
        results = {stack.name: stack for stack in expected if stack.runtime in runtimes} | results
    left = [result for result in results.values() if isinstance(result, Stack)]
    left.sort(key=lambda stack: bool(stack.fault))
    return Choice(
        tuple(result for result in results.values() if isinstance(result, Usable)),
        tuple(stack.but(fault=stack.fault or WAITS_FOR_A_JOB).info() for stack in left),
        tuple(stack for stack in left if not stack.fault),
        tuple(stack.diagnosis for stack in left if stack.diagnosis),
    )


def choose_first(
    planner: Planner,
    site: Site,
    cases: Sequence[Case],
    runtimes: Collection[str],
    sort_key: Callable[[Stack], tuple[bool, ...]] = lambda stack: (),
) -> Choice:
    """The first stack of these runtimes that works and reaches the nodes. No more is built.

    Stacks are tried in the order of `sort_key`.
    """
    most_nodes = max(case.nodes for case in cases)
    widest = [case for case in cases if case.nodes == most_nodes]

    def is_able(stack: Stack) -> bool:
        return stack.runtime in runtimes and any(case.runs_on(stack) for case in widest)

    able = [stack for stack in discover(site) if is_able(stack) and not stack.fault]
    able.sort(key=sort_key)
    requests: list[tuple[list[str], Collection[str]]] = [([stack.name], runtimes) for stack in able]
    requests += [([], [runtime]) for runtime in runtimes]  # with no name, the defaults stand in
    for names, among in requests:
        found = choose(planner, site, names, among)
        for usable in found.usable:
            if is_able(usable.stack):
                return Choice((usable,), ())
    return replace(found, usable=())


def only_stack(planner: Planner, site: Site, name: str | None, runtime: str) -> Stack:
    """The named stack, or else the only one, of this runtime. It compiles, but may be unprobed."""
    names = [name.lower()] if name else []
    if name and candidates(site, names)[0].runtime != runtime:
        raise Refused(f"{name} is no {runtime} stack. `pgasbench doctor` lists them.")
    found = choose(planner, site, names, [runtime])
    stacks = [*(usable.stack for usable in found.usable), *found.unprobed]
    if not stacks:
        raise Refused(f"No stack that was asked for can be used.{found.causes}")
    if len(stacks) > 1:
        raise Refused(f"Choose a stack with --stack: {', '.join(stack.name for stack in stacks)}.")
    return stacks[0]


def must_wait(stack: Stack) -> bool:
    """Whether the stack's launcher needs an allocation, and this process is in none."""
    return needs_allocation(stack) and not in_job()


def _named(name: str, found: Sequence[Stack], site: Site) -> Stack:
    if stack := next((stack for stack in found if stack.name == name), None):
        return stack
    if name.endswith(DROPIN_SUFFIX):
        plain = _named(name.removesuffix(DROPIN_SUFFIX), found, site)
        return plain.but(name=name, dropin=True)
    for default in DEFAULTS:
        if default.name == name:
            return default.provide(site.offline, site.say)
    return KNOWN[name]


def _fallbacks(site: Site, runtimes: Collection[str], tried: Sequence[Stack]) -> list[Stack]:
    """Install the default stacks, except on a cluster, whose network they may not support."""
    if not read_config(site.file).discover or has_scheduler():
        return []
    return [
        with_free_name(default.provide(site.offline, site.say), [stack.name for stack in tried])
        for default in DEFAULTS
        if default.runtime in runtimes
        and all(stack.implementation != default.stack().implementation for stack in tried)
    ]


def _examine(stacks: Sequence[Stack], planner: Planner, site: Site, reprobe: bool) -> _Results:
    """Build and probe the stacks that have no fault yet."""
    results: _Results = {stack.name: stack for stack in stacks}
    sound = [stack for stack in stacks if not stack.fault]
    if not sound:
        return results
    site.say(f"Building and probing {', '.join(stack.name for stack in sound)}")
    for stack, binary in zip(sound, build_all(sound), strict=True):
        if slowing_flag((*compiler_flags(), *stack.flags)):
            stack = stack.but(marks=(*stack.marks, Mark.SLOW_KERNELS))
        if isinstance(binary, Refused):
            results[stack.name] = stack.but(fault=str(binary))
        elif must_wait(stack):
            results[stack.name] = stack
        else:
            stack = preloaded(stack) if stack.dropin else stack
            results[stack.name] = probe(stack, binary, planner, reprobe)
    return results
