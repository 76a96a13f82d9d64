"""Carry a study out into a folder, from its start or from where an earlier sitting stopped."""

import hashlib
import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from pgasbench import runner
from pgasbench.build import kernel_hash
from pgasbench.cases import Case, Planner, plan_cases, require_room
from pgasbench.discovery import discover
from pgasbench.errors import Refused
from pgasbench.launch import Launch
from pgasbench.paths import fingerprint
from pgasbench.placements import obstacle
from pgasbench.records import RunInfo, Sample
from pgasbench.redact import SECRET_NAME, tuning_variables
from pgasbench.schedule import assign, schedule
from pgasbench.store import Run, RunWriter, read_run, require_free
from pgasbench.study import Study, compose
from pgasbench.survey import Usable, runtimes_of, survey


class Observer:
    """Is told how a study goes. This one does nothing with it."""

    def say(self, message: str) -> None:
        """A step before the first launch."""

    def warn(self, message: str) -> None:
        """Something that does not stop the run."""

    def sitting(self, folder: Path, samples: int) -> AbstractContextManager[object]:
        """Surrounds the launches, which are to yield this many samples."""
        return nullcontext()

    def begin(self, launch: Launch) -> None:
        """A launch is about to start."""

    def count(self, sample: Sample) -> None:
        """A case has ended."""


def run_study(
    study: Study,
    folder: Path | None,
    planner: Planner,
    observer: Observer,
    *,
    offline: bool = False,
) -> Path:
    """Make a new run, by default in results/, and return its folder."""
    if folder:
        require_free(folder)
    one_round, info = _prepare(study, planner, observer, offline)
    writer = RunWriter.create(folder or _claim_default_folder(), info)
    with writer.exclusive():
        _launch(list(schedule(one_round, study.rounds, study.seed)), writer, observer)
    return writer.folder


def resume_study(
    folder: Path, planner: Planner, observer: Observer, *, hosts: str | None = None
) -> None:
    """Launch the cases that have no sample yet, in the order that the run's seed gives them."""
    with reopened(folder) as (run, writer):
        stacks = [stack.name for stack in run.info.stacks if stack.identity]
        if not stacks:
            raise Refused(
                f"{folder} cannot be resumed, since it does not record which binaries it launched. "
                "Only `pgasbench run` of this release does; start a new run."
            )
        if run.info.kernel_hash != kernel_hash():
            raise _changed(["the kernel sources"])
        options = {"stacks": stacks} | ({"hosts": hosts} if hosts else {})
        # An absolute path cannot be taken for the name of a pattern or a suite.
        study = compose([str(folder.absolute())], options, [], planner.patterns)
        one_round, info = _prepare(study, planner, observer, offline=True)
        if changes := _changes(run.info, info):
            raise _changed(changes)
        # The survey's order depends on the names that it is given, and the shuffle on that order.
        one_round.sort(key=lambda launch: stacks.index(launch.stack.name))
        launches = _unfinished(schedule(one_round, study.rounds, study.seed), run.samples)
        if not launches:
            observer.say("The run is complete; there is nothing to launch.")
            return
        writer.mend(observer.warn)
        _launch(launches, writer, observer)


@contextmanager
def reopened(folder: Path) -> Iterator[tuple[Run, RunWriter]]:
    """A run's content, and the sole right to add to it."""
    read_run(folder)  # what is no run is refused as such, and not for its lock
    writer = RunWriter(folder)
    with writer.exclusive():
        yield read_run(folder), writer


def _prepare(
    study: Study, planner: Planner, observer: Observer, offline: bool
) -> tuple[list[Launch], RunInfo]:
    """Build and probe the stacks. Returns the launches of one round, and what run.json says."""
    cases = plan_cases(study, planner)
    if study.stacks:
        wanted = runtimes_of(study.stacks, discover())
        cases = [case for case in cases if wanted.intersection(case.runtimes)]
    require_room(cases, study)
    runtimes = {runtime for case in cases for runtime in case.runtimes}
    found = survey(planner, study.stacks, runtimes, offline=offline, say=observer.say)
    one_round = assign(study, cases, found.usable)
    for placement in {case.placement for case in cases if case.nodes > 1}:
        for usable in found.usable:
            if why := obstacle(usable.stack, placement):
                observer.warn(f"{usable.stack.name} skips placement={placement}: {why}.")
    runner.require_launches(study, one_round, found)
    info = runner.describe_run(study, one_round, found, planner.patterns)
    identities = {usable.stack.name: _identity(usable) for usable in found.usable}
    stacks = tuple(
        stack.model_copy(update={"identity": identities[stack.name]})
        if stack.launch_lines
        else stack
        for stack in info.stacks
    )
    return one_round, info.model_copy(update={"stacks": stacks})


def _identity(usable: Usable) -> dict[str, str]:
    """Hashes, which can be compared without holding a path. The keys are worded for messages."""
    stack, info = usable.stack, usable.info
    inherited = tuning_variables(os.environ)
    variables = {name: inherited[name] for name in inherited.keys() - set(stack.unset)}
    parts = {
        "binary": hashlib.sha256(usable.binary.read_bytes()).digest(),
        "library": (info.runtime, info.implementation, info.version, info.transport),
        "compiler": (stack.wrapper, info.compiler, info.flags),
        "launcher": (stack.launcher, stack.launcher_arguments, stack.launcher_template),
        **{
            f"variable {name}": value
            for name, value in sorted((variables | stack.environment).items())
            if not SECRET_NAME.search(name)
        },
    }
    return {name: fingerprint(part) for name, part in parts.items()}


def _launch(launches: Sequence[Launch], writer: RunWriter, observer: Observer) -> None:
    worker = runner.Runner(writer, observer.count, observer.warn)
    samples = sum(len(launch.cases) for launch in launches)
    with observer.sitting(writer.folder, samples), writer.reserve():
        for launch in launches:
            observer.begin(launch)
            worker.run(launch)


def _claim_default_folder() -> Path:
    """Make the folder at once, so that runs that start in the same moment each get their own."""
    while True:
        folder = runner.default_folder()
        try:
            folder.mkdir(parents=True)
        except OSError:
            if folder.is_dir():
                continue
        return folder  # if it could not be made, RunWriter says why


def _unfinished(launches: Iterable[Launch], samples: Sequence[Sample]) -> list[Launch]:
    def key(case: Case | Sample, nodes: int | None) -> Hashable:
        return case.pattern, case.variant, frozenset(case.parameters.items()), case.ranks, nodes

    # An imported sample was asked for no nodes, and is no part of the study.
    finished = {(s.round, s.stack, key(s, s.asked_nodes)) for s in samples if s.asked_nodes}
    planned: set[Hashable] = set()
    unfinished = []
    for launch in launches:
        cases = {(launch.round, launch.stack.name, key(c, c.nodes)): c for c in launch.cases}
        planned |= cases.keys()
        if left := [case for name, case in cases.items() if name not in finished]:
            unfinished.append(replace(launch, cases=left))
    if not finished <= planned:
        raise _changed(["the cases, or the number of nodes that they get here"])
    return unfinished


def _changes(then: RunInfo, now: RunInfo) -> list[str]:
    changes = ["the processor"] if then.machine.cpu != now.machine.cpu else []
    identities = {stack.name: stack.identity for stack in now.stacks}
    for stack in (stack for stack in then.stacks if stack.identity):
        old, new = stack.identity, identities.get(stack.name, {})
        if parts := [part for part in old | new if old.get(part) != new.get(part)]:
            changes.append(f"the stack {stack.name} ({', '.join(parts)})")
    return changes


def _changed(changes: Sequence[str]) -> Refused:
    return Refused(
        f"Changed since the run began: {'; '.join(changes)}. New times would not be comparable "
        "with the stored ones. Undo the change, or start afresh with `pgasbench run DIR`."
    )
