"""Which stacks are usable: those that compile, launch the right number of ranks and move data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.errors import Refused, require_known
from pgasbench.doctor.checks import Diagnosis, slowing_flag
from pgasbench.launch.probe import Failed, Usable, probe
from pgasbench.results.records import StackInfo
from pgasbench.schedulers import login_node
from pgasbench.stacks.build import RUNTIMES, build_all, compiler_flags
from pgasbench.stacks.conda import CHANNEL, DEFAULTS, Default
from pgasbench.stacks.config import config_path, read_config
from pgasbench.stacks.discovery import discover, simulator_names, with_free_name
from pgasbench.stacks.stack import (
    KNOWN,
    NEEDS_REAL_STACK,
    NO_SIMGRID,
    SIMGRID,
    SLOW_KERNELS,
    STANDARD,
    UNPROBED,
    Stack,
)
from pgasbench.study.cases import Case, Planner
from pgasbench.study.study import Study

WAITS_FOR_A_JOB = (
    f"It is {UNPROBED}: its launcher needs an allocation, and the job will probe it. "
    "Use `pgasbench submit`, or run inside an allocation."
)

Say = Callable[[str], None]


@dataclass(frozen=True)
class Survey:
    usable: tuple[Usable, ...]
    unusable: tuple[StackInfo, ...]
    unprobed: tuple[Stack, ...] = ()
    """Those of the unusable that compile, and that a job may well be able to launch."""
    diagnoses: tuple[Diagnosis, ...] = ()
    """The causes that were recognised in failed probes."""

    @property
    def infos(self) -> tuple[StackInfo, ...]:
        return (*(each.info for each in self.usable), *self.unusable)


def runtimes_of(names: Sequence[str], found: Sequence[Stack]) -> set[str]:
    """The runtimes of the named stacks, installed or not."""
    known = {each.name: each.runtime for each in (*KNOWN.values(), NO_SIMGRID)}
    known |= {each.name: each.runtime for each in found}
    require_known("stack", names, known)
    return {known[name] for name in names}


def for_its_stacks(study: Study, cases: Sequence[Case]) -> list[Case]:
    """The cases that a study's stacks have. Those must be all simulated or all real."""
    if not study.stacks:
        return list(cases)
    found = discover(study.stacks, simulators=True)
    runtimes, simulators = runtimes_of(study.stacks, found), simulator_names(found)
    for name in study.stacks:
        if study.platform and name not in simulators:
            raise Refused(
                f"{name} is measured and a platform is simulated, so they cannot share a run. "
                f"Use --stack {SIMGRID} alone, or leave out --platform."
            )
        if not study.platform and name in simulators:
            raise Refused(f"{name} simulates a machine. Name one, as in --platform hopper.")
    return [case for case in cases if runtimes.intersection(case.runtimes)]


def survey(
    planner: Planner,
    names: Sequence[str] = (),
    runtimes: Collection[str] = RUNTIMES,
    *,
    offline: bool = False,
    reprobe: bool = False,
    simulators: bool = False,
    say: Say = lambda message: None,
) -> Survey:
    """Build and probe the named stacks, or else all real stacks of the given runtimes."""
    simulators = simulators or bool(names)
    found = discover(names, simulators=simulators)
    runtimes_of(names, found)
    only_the_file = not names and not read_config(config_path()).discover
    results: dict[str, Usable | Failed | Stack] = {}

    def wanted(stack: Stack | StackInfo) -> bool:
        return stack.name in names if names else stack.runtime in runtimes

    def examine(stacks: Sequence[Stack], defaults: Sequence[Default]) -> None:
        candidates = list(stacks)
        for default in defaults:
            reason = _provide(default, offline, say)
            stack = with_free_name(default.stack(), [each.name for each in found])
            if reason:
                results[stack.name] = Failed(stack.info(reason))
            else:
                candidates.append(stack)
        if candidates:
            say(f"Building and probing {', '.join(stack.name for stack in candidates)}")
            for stack, binary in zip(candidates, build_all(candidates), strict=True):
                results[stack.name] = _judge(stack, binary, planner, reprobe)

    # A default stands in where it is asked for by name, or where its runtime is missing or broken.
    # Unasked, it must not become the baseline of a cluster, whose network it may not know.
    allowed = bool(names) or not (only_the_file or login_node.has_scheduler())
    offered = {stack.name if names else stack.runtime for stack in found if not stack.simulated}
    defaults = [default for default in DEFAULTS.values() if allowed and wanted(default.stack())]
    missing = [d for d in defaults if (d.name if names else d.stack().runtime) not in offered]
    examine([stack for stack in found if wanted(stack)], missing)
    if not names:
        passed = (each.stack for each in results.values() if isinstance(each, Usable))
        working = {stack.runtime for stack in passed if not stack.simulated}
        examine([], [d for d in defaults if d not in missing and d.stack().runtime not in working])

    expected = [*(KNOWN if names else STANDARD).values(), *[NO_SIMGRID] * simulators]
    absent = {info.name: Failed(info) for info in expected if wanted(info)}
    return _gather(list((results if only_the_file else absent | results).values()))


def one_stack(
    planner: Planner,
    name: str | None,
    *runtimes: str,
    any_will_do: bool = False,
    offline: bool = False,
    say: Say = lambda message: None,
) -> Stack:
    """The named stack, or else the only one, of these runtimes. It compiles, at the least."""
    if name and name.lower() in simulator_names(discover(simulators=True)):
        raise Refused(NEEDS_REAL_STACK)
    found = survey(planner, [name.lower()] if name else [], runtimes, offline=offline, say=say)
    stacks = [*(each.stack for each in found.usable), *found.unprobed]
    if not stacks:
        causes = "".join(f"\n{info.name}: {info.reason}" for info in found.unusable)
        raise Refused(f"No stack that was asked for can be used.{causes}")
    if stacks[0].runtime not in runtimes:
        raise Refused(f"{name} is no {' or '.join(runtimes)} stack. `pgasbench doctor` lists them.")
    if len(stacks) > 1 and not any_will_do:
        raise Refused(f"Choose a stack with --stack: {', '.join(each.name for each in stacks)}.")
    return stacks[0]


def _judge(
    stack: Stack, binary: Path | Refused, planner: Planner, reprobe: bool
) -> Usable | Failed | Stack:
    """The stack itself is returned where its probe must wait for a job."""
    if slowing_flag((*compiler_flags(), *stack.flags)):
        stack = stack.model_copy(update={"marks": (*stack.marks, SLOW_KERNELS)})
    if isinstance(binary, Refused):
        return Failed(stack.info(str(binary)))
    if login_node.needs_allocation(stack) and not login_node.in_job():
        return stack
    return probe(stack, binary, planner, reprobe)


def _gather(results: Sequence[Usable | Failed | Stack]) -> Survey:
    failed = [each for each in results if isinstance(each, Failed)]
    unprobed = tuple(each for each in results if isinstance(each, Stack))
    return Survey(
        tuple(each for each in results if isinstance(each, Usable)),
        (*(stack.info(WAITS_FOR_A_JOB) for stack in unprobed), *(each.info for each in failed)),
        unprobed,
        tuple(each.diagnosis for each in failed if each.diagnosis),
    )


def _provide(default: Default, offline: bool, say: Say) -> str:
    """Install a default if need be. Returns why that was not possible, or nothing."""
    if default.installed:
        return ""
    if offline:
        return (
            f"It is not installed, and --offline forbids fetching it from {CHANNEL}. "
            "Put an install on PATH, or run once without --offline."
        )
    say(f"Installing {default.package} from {CHANNEL} into {default.prefix} (--offline forbids it)")
    try:
        default.install()
    except Refused as refusal:
        return str(refusal)
    return ""
