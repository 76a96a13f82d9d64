"""Carry a study out into a folder, from its start or from where it stopped, to its precision."""

import math
import time
from collections.abc import Collection, Generator, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.ranking import compare
from pgasbench.analysis.statistics import is_settled, next_check
from pgasbench.base.errors import Refused
from pgasbench.launch.launch import Launch
from pgasbench.results.inputs import changed_inputs
from pgasbench.results.records import RunInfo, Sample
from pgasbench.results.repeat import resume_line
from pgasbench.results.setup import differing, own_setup, shared_setup
from pgasbench.results.store import Run, read_run
from pgasbench.running import evidence
from pgasbench.running.loop import Observer, RunLoop, new_run, reopened, require_folder
from pgasbench.running.preparation import prepare, schedule
from pgasbench.stacks.build import kernel_hash
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Planner
from pgasbench.study.request import Request
from pgasbench.study.study import Study


def run_study(
    study: Study, folder: Path | None, planner: Planner, observer: Observer, site: Site
) -> Path:
    """Make a new run, and return its folder."""
    require_folder(folder, study)
    one_round, info = prepare(study, planner, observer, site)
    with new_run(folder, info, observer, site) as loop:
        _finish(loop, study, list(schedule(one_round, study.rounds, study.seed)), one_round, site)
        evidence.measure_primitives(loop, one_round, planner)
    return loop.folder


def resume_study(
    folder: Path, planner: Planner, observer: Observer, site: Site, **options: object
) -> None:
    """Launch the cases that have no sample yet, in the order that the run's seed gives them."""
    with reopened(folder) as (run, writer):
        stacks = [stack.name for stack in run.info.resumable_stacks]
        if not stacks:
            raise Refused(
                f"{folder} cannot be resumed. Only the runs of studies and figures can, from "
                "pgasbench 0.2.0 on. Start a new one."
            )
        if "budget" in options and not run.info.study.get("precision"):
            raise Refused(f"{folder} was started without --precision. Leave out --budget.")
        if edited := changed_inputs(run.info.inputs, folder):
            raise _changed([_input_file(copy, run.info) for copy in edited])
        # An absolute path cannot be taken for the name of a pattern or a suite.
        request = Request([str(folder.absolute())], {"stacks": stacks, **options})
        planner = request.planner(planner)
        if run.info.kernel_hash != kernel_hash(planner.tree):
            raise _changed(["the kernel sources"])
        study = request.study(planner)
        one_round, info = prepare(study, planner, observer, replace(site, offline=True))
        if changes := _changes(run.info, info):
            raise _changed(changes)
        # The choice's order depends on the names that it is given, and the shuffle on that order.
        one_round.sort(key=lambda launch: stacks.index(launch.stack.name))
        first = [
            sample for sample in run.samples if sample.round < study.rounds or not study.precision
        ]
        launches = _unfinished(schedule(one_round, study.rounds, study.seed), first)
        if not (
            launches or study.precision or any(evidence.missing_primitives(run, one_round, planner))
        ):
            site.say("The run is complete; there is nothing to launch.")
            return
        writer.mend(observer.warn)
        info = run.info.but(study=run.info.study | {"budget": study.budget})
        loop = RunLoop(writer, info, observer, site)
        _finish(loop, study, launches, one_round, site)
        evidence.measure_primitives(loop, one_round, planner)


def _finish(
    loop: RunLoop, study: Study, launches: Sequence[Launch], one_round: Sequence[Launch], site: Site
) -> None:
    """After these launches, add rounds of the unsettled cases while the budget lasts."""
    rounds, precision = study.rounds, study.precision
    loop.run(launches, partial(_within_budget, loop, study, range(rounds)))
    while precision and not study.check_only:
        run, until = read_run(loop.folder), next_check(rounds)
        if not (again := next_launches(one_round, run, rounds, precision)):
            site.say(f"Every time is known to within {100 * precision:g}%.")
            return
        longer = study.but(launches=until)
        again = [replace(launch, study=longer) for launch in again]
        planned = schedule(again, until, study.seed, rounds)
        stored = [sample for sample in run.samples if rounds <= sample.round < until]
        pace = partial(_within_budget, loop, study, {sample.round for sample in stored})
        if not loop.run(_unfinished(planned, stored), pace):
            if left := unsettled(read_run(loop.folder), precision):
                command = resume_line(loop.folder, site.chosen)
                loop.observer.warn(
                    f"The budget of {study.budget_seconds:g} s is spent, and {len(left)} of "
                    f"the times are not yet known to within {100 * precision:g}%. Go on with: "
                    f"{command} --budget {math.ceil(2 * loop.info.spent_seconds)}s"
                )
            return
        rounds = until


def _within_budget(
    loop: RunLoop, study: Study, required_rounds: Collection[int], launches: Sequence[Launch]
) -> Generator[Launch, None, None]:
    """Yield launches and count their time. Stop only between rounds, whose times are paired."""
    for number, of_round in groupby(launches, lambda launch: launch.round):
        if number not in required_rounds and loop.info.spent_seconds >= study.budget_seconds:
            return
        for launch in of_round:
            started = time.monotonic()
            yield launch
            if study.precision:
                spent = loop.info.spent_seconds + time.monotonic() - started
                loop.info = loop.info.but(spent_seconds=spent)
                loop.writer.update(loop.info)


def _unfinished(launches: Iterable[Launch], samples: Sequence[Sample]) -> list[Launch]:
    # An imported sample was asked for no nodes, and is no part of the study.
    finished = {(s.round, s.key) for s in samples if s.asked_nodes}
    planned: set[Hashable] = set()
    unfinished = []
    for launch in launches:
        cases = {(launch.round, c.key_on(launch.stack.name)): c for c in launch.cases}
        planned |= cases.keys()
        if left := [case for name, case in cases.items() if name not in finished]:
            unfinished.append(replace(launch, cases=left))
    if not finished <= planned:
        raise _changed(["the cases, or the number of nodes that they get here"])
    return unfinished


def _changes(then: RunInfo, now: RunInfo) -> list[str]:
    changes = [f"the {part}" for part in differing(shared_setup(then), shared_setup(now))]
    setups = {stack.name: own_setup(stack) for stack in now.stacks}
    for stack in then.resumable_stacks:
        if parts := differing(own_setup(stack), setups.get(stack.name, {})):
            changes.append(f"the stack {stack.name} ({', '.join(parts)})")
    return changes


def _input_file(copy: str, info: RunInfo) -> str:
    original = info.file_names.get(Path(copy).name)
    return f"the input file {copy}, a copy of {original}" if original else f"the input file {copy}"


def _changed(changes: Sequence[str]) -> Refused:
    return Refused(
        f"Changed since the run began: {'; '.join(changes)}. New times would not be comparable "
        "with the stored ones. Undo the change, or start afresh with `pgasbench run DIR`."
    )


def unsettled(run: Run, precision: float) -> list[Outcome]:
    """The cases whose time is not yet known well enough. A failed case has none to refine."""
    # An imported sample was asked for no nodes, and is no part of the study.
    timed = (outcome for outcome in gather([run]) if outcome.times and outcome.case.asked_nodes)
    return [outcome for outcome in timed if not is_settled(outcome.times.values(), precision)]


def next_launches(
    one_round: Sequence[Launch], run: Run, rounds: int, precision: float
) -> list[Launch]:
    """A round of the cases that the first `rounds` rounds left unsettled, with their baselines.

    Later samples are not looked at, so a resumed run decides as the stopped one did.
    """
    run = replace(run, samples=tuple(sample for sample in run.samples if sample.round < rounds))
    wanted = {outcome.case.key for outcome in unsettled(run, precision)}
    for contest in compare(gather([run])):
        rivals = [standing.outcome for standing in contest.timed]
        if contest.ranking and any(outcome.case.key in wanted for outcome in rivals):
            # That of every MPI, since further launches may change which is the fastest.
            wanted.update(rival.case.key for rival in rivals if contest.baseline.admits(rival))
    launches = (
        replace(launch, cases=[c for c in launch.cases if c.key_on(launch.stack.name) in wanted])
        for launch in one_round
    )
    return [launch for launch in launches if launch.cases]


def needs_more_rounds(run: Run) -> bool:
    """Whether a run that has its first rounds would launch more if it were resumed."""
    study = Study.model_validate(run.info.study)
    if not study.precision or run.info.spent_seconds >= study.budget_seconds:
        return False
    return bool(unsettled(run, study.precision))
