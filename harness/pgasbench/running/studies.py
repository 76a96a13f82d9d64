"""Carry a study out into a folder, from its start or from where an earlier sitting stopped."""

import hashlib
import math
import os
import shlex
import time
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from pgasbench.analysis.statistics import next_look
from pgasbench.base.errors import Refused
from pgasbench.base.paths import fingerprint
from pgasbench.launch.choice import Survey, for_its_stacks, survey
from pgasbench.launch.launch import Launch
from pgasbench.launch.probe import Usable
from pgasbench.results.records import RunInfo, Sample
from pgasbench.results.store import Run, RunWriter, read_run, require_free
from pgasbench.running import loop as runner
from pgasbench.running import precision
from pgasbench.running.schedule import assign, schedule
from pgasbench.stacks.build import build_all, kernel_hash
from pgasbench.stacks.own_variants import RUN_COPY, Overlay
from pgasbench.stacks.redact import SECRET_NAME, tuning_variables
from pgasbench.study.cases import Planner, plan_cases
from pgasbench.study.composition import compose, variants_folder
from pgasbench.study.placements import obstacle
from pgasbench.study.room import require_room
from pgasbench.study.study import Study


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
    planner = planner.with_variants(study.variants_from)
    if folder:
        require_free(folder)
        if planner.overlay:
            planner.overlay.require_room_in(folder)
    one_round, info = _prepare(study, planner, observer, offline)
    writer = RunWriter.create(folder or _claim_default_folder(), info)
    with writer.exclusive():
        if planner.overlay:
            planner.overlay.copy_to(writer.folder)
        sitting = _Sitting(study, info, writer, observer)
        sitting.launch(list(schedule(one_round, study.rounds, study.seed)))
        sitting.refine(one_round)
    return writer.folder


def resume_study(
    folder: Path,
    planner: Planner,
    observer: Observer,
    *,
    hosts: str | None = None,
    budget: str | None = None,
) -> None:
    """Launch the cases that have no sample yet, in the order that the run's seed gives them."""
    with reopened(folder) as (run, writer):
        stacks = [stack.name for stack in run.info.stacks if stack.identity]
        if not stacks:
            raise Refused(
                f"{folder} cannot be resumed, since it does not record which binaries it launched. "
                "Only `pgasbench run` of this release does; start a new run."
            )
        given = {"stacks": stacks, "hosts": hosts, "budget": budget}
        options = {key: value for key, value in given.items() if value}
        # An absolute path cannot be taken for the name of a pattern or a suite.
        targets = [str(folder.absolute())]
        planner = planner.with_variants(variants_folder(targets, options, planner.patterns))
        if run.info.kernel_hash != _kernel_hash(planner):
            raise _changed(["the kernel sources"])
        study = compose(targets, options, [], planner.patterns)
        if budget and not study.precision:
            raise Refused(f"{folder} was started without --precision. Leave out --budget.")
        one_round, info = _prepare(study, planner, observer, offline=True)
        if changes := _changes(run.info, info):
            raise _changed(changes)
        # The survey's order depends on the names that it is given, and the shuffle on that order.
        one_round.sort(key=lambda launch: stacks.index(launch.stack.name))
        first = [each for each in run.samples if each.round < study.rounds or not study.precision]
        launches = _unfinished(schedule(one_round, study.rounds, study.seed), first)
        if not launches and not study.precision:
            observer.say("The run is complete; there is nothing to launch.")
            return
        writer.mend(observer.warn)
        info = run.info.model_copy(update={"study": run.info.study | {"budget": study.budget}})
        sitting = _Sitting(study, info, writer, observer)
        sitting.launch(launches)
        sitting.refine(one_round)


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
    cases = for_its_stacks(study, plan_cases(study, planner))
    require_room(cases, study)
    runtimes = {runtime for case in cases for runtime in case.runtimes}
    found = survey(planner, study.stacks, runtimes, offline=offline, say=observer.say)
    if planner.overlay:
        found = _with_own_variants(found, planner.overlay, observer)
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
    stored = info.study | {"variants_from": RUN_COPY if planner.overlay else None}
    changes = {"stacks": stacks, "study": stored, "kernel_hash": _kernel_hash(planner)}
    return one_round, info.model_copy(update=changes)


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


def _with_own_variants(found: Survey, overlay: Overlay, observer: Observer) -> Survey:
    """Build again after the probes, so that a user's faulty file cannot pass for a faulty stack."""
    stacks = [usable.stack for usable in found.usable if overlay.changes(usable.stack.runtime)]
    if not stacks:
        return found
    observer.say(f"Building your variants for {', '.join(stack.name for stack in stacks)}")
    binaries = {}
    for stack, binary in zip(stacks, build_all(stacks, overlay.tree), strict=True):
        if isinstance(binary, Refused):
            raise Refused(f"With your variants, on {stack.name}: {binary}")
        binaries[stack.name] = binary
    usable = (replace(u, binary=binaries.get(u.stack.name, u.binary)) for u in found.usable)
    return replace(found, usable=tuple(usable))


def _kernel_hash(planner: Planner) -> str:
    return kernel_hash(planner.overlay.tree if planner.overlay else None)


@dataclass
class _Sitting:
    """The launches of one command, and their cost to the run's budget."""

    study: Study
    info: RunInfo
    writer: RunWriter
    observer: Observer

    def __post_init__(self) -> None:
        self._worker = runner.Runner(self.writer, self.observer.count, self.observer.warn)

    def launch(self, launches: Sequence[Launch]) -> None:
        with self._watched(launches):
            self._carry_out(launches)

    def refine(self, one_round: Sequence[Launch]) -> None:
        """Add rounds of the unsettled cases, from look to look, while the budget lasts."""
        study, rounds = self.study, self.study.rounds
        if not study.precision or study.check_only:
            return
        while True:
            run, look = read_run(self.writer.folder), next_look(rounds)
            again = precision.next_launches(one_round, run, rounds, study.precision)
            if not again:
                self.observer.say(f"Every time is known to within {100 * study.precision:g}%.")
                return
            until_look = study.model_copy(update={"launches": look})
            planned = schedule(
                [replace(x, study=until_look) for x in again], look, study.seed, rounds
            )
            stored = [sample for sample in run.samples if rounds <= sample.round < look]
            if not self._within_budget(_unfinished(planned, stored), {s.round for s in stored}):
                self._give_up(study.precision)
                return
            rounds = look

    def _within_budget(self, launches: Sequence[Launch], begun: Collection[int]) -> bool:
        """Whether the budget let all run. It ends between rounds, so that no pair is torn."""
        if not launches:
            return True
        with self._watched(launches):
            for number, of_round in groupby(launches, lambda launch: launch.round):
                if number not in begun and self.info.spent_seconds >= precision.budget_of(
                    self.study
                ):
                    return False
                self._carry_out(of_round)
        return True

    def _give_up(self, share: float) -> None:
        if left := precision.unsettled(read_run(self.writer.folder), share):
            budget, folder = precision.budget_of(self.study), shlex.quote(str(self.writer.folder))
            self.observer.warn(
                f"The budget of {budget:g} s is spent, and {len(left)} of the times are not yet "
                f"known to within {100 * share:g}%. Go on with: "
                f"pgasbench resume {folder} --budget {math.ceil(2 * self.info.spent_seconds)}s"
            )

    @contextmanager
    def _watched(self, launches: Sequence[Launch]) -> Iterator[None]:
        samples = sum(len(launch.cases) for launch in launches)
        with self.observer.sitting(self.writer.folder, samples), self.writer.reserve():
            yield

    def _carry_out(self, launches: Iterable[Launch]) -> None:
        for launch in launches:
            self.observer.begin(launch)
            started = time.monotonic()
            self._worker.run(launch)
            if self.study.precision:
                spent = self.info.spent_seconds + time.monotonic() - started
                self.info = self.info.model_copy(update={"spent_seconds": spent})
                self.writer.update(self.info)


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
    # An imported sample was asked for no nodes, and is no part of the study.
    finished = {(s.round, precision.case_key(s.stack, s)) for s in samples if s.asked_nodes}
    planned: set[Hashable] = set()
    unfinished = []
    for launch in launches:
        cases = {(launch.round, precision.case_key(launch.stack.name, c)): c for c in launch.cases}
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
