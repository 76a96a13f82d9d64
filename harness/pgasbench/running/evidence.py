"""After a run's rounds: what single operations cost on its stacks, to explain its differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from more_itertools import map_reduce, unique_everseen

from pgasbench.analysis.primitives import BUSY_CASE, PATTERN, is_busy, paired
from pgasbench.launch.launch import Launch
from pgasbench.launch.operations import BRIEF_STUDY, judge_busy_target, judge_operations
from pgasbench.results.records import FAILURES, OVERSUBSCRIBED, Diagnosis, Resolved, Sample
from pgasbench.results.store import Run, read_primitives, read_run
from pgasbench.running.loop import RunLoop
from pgasbench.stacks.redact import Redactor
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case, Planner

MOST_LAUNCHES = 3
"""For a stack and layout. A run of under 5 launches gets fewer."""


def measure_primitives(loop: RunLoop, one_round: Sequence[Launch], planner: Planner) -> None:
    """Brief launches for each stack and layout that was timed, and what `doctor` makes of them."""
    run = read_run(loop.folder)
    launches = list(owed(run, one_round, planner))
    if not launches:
        return
    loop.run([each for each in launches if each.round == 0])
    run = replace(run, primitives=read_primitives(loop.folder))
    loop.run(list(owed(run, one_round, planner)))  # less those that have failed
    stacks = {launch.stack.name: launch.stack for launch in one_round}
    redact = Redactor(stacks.values())
    found = (x.but(cure=redact(x.cure)) for x in _judge(read_primitives(loop.folder), stacks))
    # Layouts that show the same fault differ only in the figure, and the first stands for all.
    diagnoses = unique_everseen(
        (*loop.info.diagnoses, *found), lambda d: (d.stack, d.kind, d.problem.split(" took ")[0])
    )
    loop.amend(diagnoses=tuple(diagnoses))


def _judge(primitives: Sequence[Sample], stacks: Mapping[str, Stack]) -> Iterator[Diagnosis]:
    for sample in filter(is_busy, primitives):
        yield from judge_busy_target(stacks[sample.stack], sample)
    for alike in map_reduce(primitives, lambda each: _place(each.stack, each)).values():
        yield from judge_operations(stacks[alike[0].stack], alike)


def owed(run: Run, one_round: Sequence[Launch], planner: Planner) -> Iterator[Launch]:
    """The launches of primitives that a run still lacks. A simulation's costs are its inputs."""
    timed = (each for each in run.samples if each.batches and OVERSUBSCRIBED not in each.marks)
    wanted = {_place(each.stack, each) for each in timed}
    made = {(each.key, each.round) for each in run.primitives}
    failed = {_place(each.stack, each) for each in run.primitives if each.status in FAILURES}
    places = {_place(each.stack.name, each.cases[0]): each for each in one_round}
    for turn in range(MOST_LAUNCHES):
        for place, launch in places.items():
            study, stack = launch.study, launch.stack
            if (
                2 * turn >= study.rounds
                or place in failed
                or place not in wanted
                or stack.simulated
            ):
                continue
            timeout = min(study.timeout, BRIEF_STUDY.timeout)
            study = study.but(seconds=BRIEF_STUDY.seconds, timeout=timeout)
            own = (each for each in _cases(launch.cases[0], planner, turn) if each.runs_on(stack))
            if cases := [each for each in own if (each.key_on(stack.name), turn) not in made]:
                yield replace(
                    launch, cases=cases, study=study, round=turn, condemned={}, of_primitives=True
                )


def _place(stack: str, case: Resolved) -> tuple[object, ...]:
    return stack, paired(case.layout), *sorted(case.variables.items())


def _cases(timed: Case, planner: Planner, turn: int) -> list[Case]:
    """The planner refuses them all on a single rank."""
    names = (each.name for each in planner.pattern(PATTERN).variants if not each.like)
    texts = [*(f"{PATTERN}/{name}" for name in names), *[BUSY_CASE] * (turn == 0)]
    answers = planner.resolve([(paired(timed.layout), text) for text in texts])
    return [each.with_variables(timed.variables) for each in answers if isinstance(each, Case)]
