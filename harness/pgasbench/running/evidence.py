"""After a run's rounds, time single operations (primitives) to explain its differences."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from more_itertools import map_reduce

from pgasbench.analysis.primitives import BUSY_CASE, PATTERN, is_busy, paired
from pgasbench.launch.launch import Launch
from pgasbench.launch.operations import (
    BRIEF_STUDY,
    DIAGNOSIS_KINDS,
    judge_busy_target,
    judge_operations,
)
from pgasbench.results.records import (
    FAILURES,
    Diagnosis,
    Layout,
    Mark,
    Resolved,
    Sample,
    Value,
)
from pgasbench.results.store import Run, read_primitives, read_run
from pgasbench.running.loop import RunLoop
from pgasbench.stacks.redact import Redactor
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case, Planner

MOST_LAUNCHES = 3
"""Launches of primitives for each stack and layout. A run of under 5 rounds gets fewer."""


class _Setting(NamedTuple):
    """What one launch of primitives is made for."""

    stack: str
    layout: Layout
    variables: tuple[tuple[str, Value], ...]


def _setting(stack: str, case: Resolved) -> _Setting:
    return _Setting(stack, paired(case.layout), tuple(sorted(case.variables.items())))


def measure_primitives(loop: RunLoop, one_round: Sequence[Launch], planner: Planner) -> None:
    """Launch briefly for each stack and layout that was timed, and store what that diagnoses."""
    run = read_run(loop.folder)
    launches = list(missing_primitives(run, one_round, planner))
    if not launches:
        return
    loop.run([launch for launch in launches if launch.round == 0])
    run = replace(run, primitives=read_primitives(loop.folder))
    loop.run(list(missing_primitives(run, one_round, planner)))  # now without the failed settings
    stacks = {launch.stack.name: launch.stack for launch in one_round}
    redact = Redactor(stacks.values())
    found = diagnose(read_primitives(loop.folder), stacks)
    # All of the run's primitives were judged again, so a resumed run's earlier results go.
    kept = [old for old in loop.info.diagnoses if old.kind not in DIAGNOSIS_KINDS]
    loop.amend(diagnoses=(*kept, *(new.but(cure=redact(new.cure)) for new in found)))


def diagnose(primitives: Sequence[Sample], stacks: Mapping[str, Stack]) -> list[Diagnosis]:
    """Report each fault once for a stack and its variables, within a node and between nodes."""
    found: dict[Hashable, Diagnosis] = {}

    def add(diagnosis: Diagnosis, sample: Sample) -> None:
        setting = _setting(sample.stack, sample)
        between_nodes = sample.layout.nodes > 1
        key = (diagnosis.kind, setting.stack, setting.variables, between_nodes)
        found.setdefault(key, diagnosis)

    for sample in filter(is_busy, primitives):
        for diagnosis in judge_busy_target(stacks[sample.stack], sample):
            add(diagnosis, sample)
    by_setting = map_reduce(primitives, lambda sample: _setting(sample.stack, sample))
    for setting, samples in by_setting.items():
        for diagnosis in judge_operations(stacks[setting.stack], samples):
            add(diagnosis, samples[0])
    return list(found.values())


def missing_primitives(run: Run, one_round: Sequence[Launch], planner: Planner) -> Iterator[Launch]:
    """The launches of primitives that a run still lacks. A simulation needs none."""
    timed = {
        _setting(sample.stack, sample)
        for sample in run.samples
        if sample.batches and Mark.OVERSUBSCRIBED not in sample.marks
    }
    failed = {
        _setting(sample.stack, sample) for sample in run.primitives if sample.status in FAILURES
    }
    done = {(sample.key, sample.round) for sample in run.primitives}
    by_setting = {_setting(launch.stack.name, launch.cases[0]): launch for launch in one_round}
    wanted = [
        launch
        for setting, launch in by_setting.items()
        if setting in timed and setting not in failed and not launch.stack.simulated
    ]
    for round_number in range(MOST_LAUNCHES):
        for launch in wanted:
            if 2 * round_number >= launch.study.rounds:
                continue
            cases = [
                case
                for case in _primitive_cases(launch.cases[0], planner, round_number)
                if case.runs_on(launch.stack)
                and (case.key_on(launch.stack.name), round_number) not in done
            ]
            if cases:
                yield _brief_launch(launch, cases, round_number)


def _brief_launch(timed: Launch, cases: Sequence[Case], round_number: int) -> Launch:
    timeout = min(timed.study.timeout, BRIEF_STUDY.timeout)
    study = timed.study.but(seconds=BRIEF_STUDY.seconds, timeout=timeout)
    return replace(
        timed, cases=cases, study=study, round=round_number, failed_variants={}, of_primitives=True
    )


def _primitive_cases(timed: Case, planner: Planner, round_number: int) -> list[Case]:
    """The primitives for a timed case's layout and variables. A single rank has none."""
    built_in = [variant for variant in planner.pattern(PATTERN).variants if not variant.like]
    spellings = [f"{PATTERN}/{variant.name}" for variant in built_in]
    if round_number == 0:
        spellings.append(BUSY_CASE)
    answers = planner.resolve([(paired(timed.layout), spelling) for spelling in spellings])
    return [case.with_variables(timed.variables) for case in answers if isinstance(case, Case)]
