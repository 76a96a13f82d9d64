"""Before a run: its stacks, its launches in shuffled rounds, and what run.json says of them."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from more_itertools import flatten, map_reduce

from pgasbench import __version__
from pgasbench.analysis.baseline import Baseline
from pgasbench.base.errors import Refused
from pgasbench.base.provenance import commit
from pgasbench.launch.checks import inspect
from pgasbench.launch.choice import Choice, choose
from pgasbench.launch.identity import identity
from pgasbench.launch.launch import FailedVerify, Launch
from pgasbench.launch.probe import Usable
from pgasbench.launch.shared_memory import require_shared_memory
from pgasbench.races.variants import repeat_command, verify_own_variants
from pgasbench.results.machine import describe_machine
from pgasbench.results.records import FAILURES, RunInfo, StackInfo
from pgasbench.running.loop import Observer
from pgasbench.schedulers import available
from pgasbench.schedulers.hosts import Allocation
from pgasbench.stacks.build import build_all, kernel_hash
from pgasbench.stacks.config import Site
from pgasbench.stacks.redact import Redactor, recorded_variables
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case, Planner, plan_cases
from pgasbench.study.inputs import beside_its_inputs, inputs_of
from pgasbench.study.memory_limits import require_room
from pgasbench.study.placements import choose_hosts
from pgasbench.study.private_values import real_values
from pgasbench.study.request import for_its_stacks, runtimes_for
from pgasbench.study.study import Study


def prepare(
    study: Study, planner: Planner, observer: Observer, site: Site, *, resumable: bool = True
) -> tuple[list[Launch], RunInfo]:
    """Build and probe the stacks. Returns the launches of one round, and what run.json says."""
    cases = for_its_stacks(study, plan_cases(study, planner), site)
    require_room(cases, study)
    found = choose(planner, site, study.stacks, runtimes_for(cases))
    found = with_own_variants(found, planner, site)
    one_round = assign(study, cases, found.usable)
    for stack in (usable.stack for usable in found.usable):
        for placement, why in {(case.placement, case.obstacle_on(stack)) for case in cases}:
            if why:
                observer.warn(f"{stack.name} skips placement={placement}: {why}.")
    require_launches(study, one_round, found)
    if study.baseline:
        planned = (
            (case.variant, launch.stack.name) for launch in one_round for case in launch.cases
        )
        Baseline.read(study.baseline).require_among(planned)
    if planner.overlay:
        one_round = _with_verdicts(one_round, planner, observer, site)
    info = describe_run(study, one_round, found, planner, resumable=resumable)
    cases_on = Counter(launch.stack.name for launch in one_round for _ in launch.cases)
    stacks = (stack.but(samples_due=study.rounds * cases_on[stack.name]) for stack in info.stacks)
    return one_round, info.but(stacks=tuple(stacks))


def _with_verdicts(
    launches: Sequence[Launch], planner: Planner, observer: Observer, site: Site
) -> list[Launch]:
    """Verify the user's variants. One that the strict layer cannot judge runs, with a warning."""
    judged = []
    for of_stack in map_reduce(launches, lambda launch: launch.stack.name).values():
        stack = of_stack[0].stack
        cases = [case for launch in of_stack for case in launch.cases]
        try:
            results = verify_own_variants(stack, planner, cases, site)
        except Refused as refusal:
            results = []
            observer.warn(f"Your variants are not verified on {stack.name}. {refusal}")
        refused = {f"{r.pattern}/{r.variant}": r.reason for r in results if r.status == "refused"}
        for name, why in refused.items():
            observer.warn(f"{name} is not verified on {stack.name}. {why}")
        failed: dict[tuple[str, str], FailedVerify] = {}
        for result in results:
            if result.status in FAILURES:
                reason = f"failed `verify --ranks {result.ranks}`. {result.summary}"
                if result.findings and result.findings[0].hint:
                    reason += f" Hint: {result.findings[0].hint}"
                first = FailedVerify(reason, repeat_command(result), result.parameters)
                failed.setdefault((result.pattern, result.variant), first)
        judged += [replace(launch, failed_variants=failed) for launch in of_stack]
    return judged


def with_own_variants(found: Choice, planner: Planner, site: Site) -> Choice:
    """Build again after the probes, so that a user's faulty file cannot pass for a faulty stack."""
    binaries = build_own_variants([usable.stack for usable in found.usable], planner, site)
    usable = (replace(u, binary=binaries.get(u.stack.name, u.binary)) for u in found.usable)
    return replace(found, usable=tuple(usable))


def build_own_variants(stacks: Sequence[Stack], planner: Planner, site: Site) -> dict[str, Path]:
    stacks = [
        stack for stack in stacks if planner.overlay and planner.overlay.changes(stack.runtime)
    ]
    if not stacks:
        return {}
    site.say(f"Building your variants for {', '.join(stack.name for stack in stacks)}")
    binaries = {}
    for stack, binary in zip(stacks, build_all(stacks, planner.tree), strict=True):
        if isinstance(binary, Refused):
            raise Refused(f"With your variants, on {stack.name}: {binary}")
        binaries[stack.name] = binary
    return binaries


def require_launches(study: Study, launches: Sequence[Launch], stacks: Choice) -> None:
    """Refuse a run that lacks a stack which it names, would measure nothing, or cannot fit."""
    if study.stacks and stacks.unusable:
        raise Refused(f"A stack that was asked for cannot be used.{stacks.causes}")
    if not launches:
        raise Refused(
            "No usable stack has any of these variants; `pgasbench list` shows each one's "
            f"runtimes.{stacks.causes}"
        )
    for launch in launches:
        require_shared_memory(launch)


def describe_run(
    study: Study,
    launches: Sequence[Launch],
    stacks: Choice,
    planner: Planner,
    resumable: bool = False,
) -> RunInfo:
    """Only a run of a study's own rounds is resumable."""
    usable_by_name = {usable.stack.name: usable for usable in stacks.usable}
    redact = Redactor(usable.stack for usable in stacks.usable)

    def describe(info: StackInfo) -> StackInfo:
        lines = [launch.shown_line() for launch in launches if launch.stack.name == info.name]
        used = usable_by_name[info.name] if lines else None
        inherited = recorded_variables(used.stack.shell.variables) if used else {}
        environment = inherited | info.environment
        return info.but(
            reason=redact(info.reason),
            transport=str(study.platform) if study.platform else info.transport,
            compiler=redact(info.compiler),
            flags=tuple(map(redact, info.flags)),
            environment={redact(name): redact.value(name, x) for name, x in environment.items()},
            launch_lines=tuple(lines),
            identity=identity(used, redact) if used else {},
        )

    launched = {launch.stack.name for launch in launches if not launch.stack.simulated}
    timed = [] if study.check_only else [u for u in stacks.usable if u.stack.name in launched]
    diagnoses = inspect(timed) if timed else ()
    # The label stays out of the stored study, or a repetition of the run would inherit it.
    stored = beside_its_inputs(study).model_dump(mode="json", exclude={"label"})
    return started_now(
        seed=study.seed,
        label=study.label,
        study=stored,
        inputs=inputs_of(study),
        diagnoses=tuple(
            diagnosis.but(problem=redact(diagnosis.problem)) for diagnosis in diagnoses
        ),
        kernel_hash=kernel_hash(planner.tree),
        machine=describe_machine(),
        stacks=tuple(map(describe, stacks.infos)),
        patterns=planner.patterns,
        resumable=resumable,
    )


def started_now(**fields: Any) -> RunInfo:
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    return RunInfo(version=__version__, commit=commit(), started=now, **fields)


def assign(study: Study, cases: Sequence[Case], stacks: Sequence[Usable]) -> list[Launch]:
    """One round: a launch per stack, layout, placement and environment, with its cases."""
    pool = Allocation(study.platform.hosts) if study.platform else available(study.hosts)
    launches = []
    for usable in stacks:
        own = (case for case in cases if case.runs_on(usable.stack))
        sized = map_reduce(own, lambda c: (c.nodes, c.ranks, c.placement, str(c.variables)))
        for (nodes, _, placement, _), chosen in sorted(sized.items()):
            hosts = choose_hosts(pool.hosts, nodes, placement, study.seed) if pool else ()
            stack = usable.stack.tuned(real_values(chosen[0].variables))
            launches.append(Launch(stack, usable.binary, chosen, study, hosts=hosts))
    return launches


def schedule(
    launches: Sequence[Launch], rounds: int, seed: int, first: int = 0
) -> Iterator[Launch]:
    """Shuffle launches and cases anew each round, so that a drift in speed favours none."""
    for number in range(first, rounds):
        chance = random.Random(f"{seed}/{number}")
        for launch in chance.sample(launches, len(launches)):
            cases = chance.sample(launch.cases, len(launch.cases))
            by_problem = map_reduce(cases, lambda case: case.problem)  # so that they can take turns
            yield replace(launch, round=number, cases=list(flatten(by_problem.values())))
