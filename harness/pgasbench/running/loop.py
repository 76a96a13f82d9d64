"""The one run loop. It holds the folder's lock and a reserve of disk, and stores the samples."""

import re
import shlex
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from pgasbench.launch.complaints import complaint_warning
from pgasbench.launch.launch import Launch
from pgasbench.launch.loaded import as_loaded, loading_warning
from pgasbench.launch.places import THREAD_WARNING, SameCpus, busy_warning, placement_warnings
from pgasbench.launch.watch import carry_out, sample_of
from pgasbench.results import store
from pgasbench.results.records import FAILURES, LaunchInfo, RunInfo, Sample
from pgasbench.results.repeat import input_options, repeat_line, set_options, with_config
from pgasbench.results.store import LOGS_FOLDER, PRIMITIVES_FILE, SAMPLES_FILE, Run, RunWriter
from pgasbench.stacks.config import Site
from pgasbench.stacks.redact import Redactor
from pgasbench.study.cases import Case
from pgasbench.study.inputs import copy_inputs, require_room_for_inputs
from pgasbench.study.study import Study

Pace = Callable[[Sequence[Launch]], Generator[Launch, None, None]]
"""Hands the loop its launches. It may work between two of them, and may end early."""


class Observer:
    """Receives a run's progress. This base class ignores it."""

    def warn(self, message: str) -> None:
        """Something that does not stop the run."""

    def launching(
        self, folder: Path, samples: int, resumable: bool
    ) -> AbstractContextManager[object]:
        """Surrounds launches that are to yield this many samples."""
        return nullcontext()

    def begin(self, launch: Launch) -> None:
        """A launch is about to start."""

    def count(self, sample: Sample) -> None:
        """A case has ended."""


class Unwritable(OSError):
    """The run's folder takes no more."""

    def __init__(self, cause: OSError, unstored: Sequence[Sample]) -> None:
        super().__init__(cause.errno, cause.strerror)
        self.unstored = tuple(unstored)
        """Finished samples for which even the reserve had no room."""


class RunLoop:
    """Stores what launches yield, and keeps a failing case from costing the others theirs."""

    def __init__(self, writer: RunWriter, info: RunInfo, observer: Observer, site: Site) -> None:
        self.folder, self.writer, self.info, self.observer = writer.folder, writer, info, observer
        self._site = site
        self._warned: set[str] = set()
        self._cpus = SameCpus()
        self._complaints: dict[str, tuple[str, int]] = {}
        self._write_error: OSError | None = None
        self._unstored: list[Sample] = []

    def run(self, launches: Sequence[Launch], pace: Pace | None = None) -> bool:
        """Launch one at a time, and say whether the pace let all of them run."""
        if not launches:
            return True
        samples, done = sum(len(launch.cases) for launch in launches), 0
        resumable = bool(self.info.resumable_stacks)
        watched = self.observer.launching(self.folder, samples, resumable)
        paced = pace(launches) if pace else (launch for launch in launches)
        with watched, self.writer.reserve(), closing(paced):
            for launch in paced:
                self.observer.begin(launch)
                self.launch(launch)
                done += 1
        return done == len(launches)

    def launch(self, launch: Launch) -> None:
        """Launch, and launch again after a crash or a hang, until every case has its sample."""
        for case in launch.cases:
            if failed := launch.failed_variants.get((case.pattern, case.variant)):
                result = {"status": "wrong", "reason": failed.reason}
                origin = {"runtime": launch.stack.runtime, "stack": launch.stack.name}
                sample = sample_of(case, {}, result, (), **origin, round=launch.round)
                self._store(launch, sample, Redactor([launch.stack]))
        sound = [c for c in launch.cases if (c.pattern, c.variant) not in launch.failed_variants]
        launch = replace(launch, cases=sound)
        while launch.cases and not self._write_error:
            launch = replace(launch, cases=self._attempt(replace(launch, log=self._log(launch))))
            if launch.of_primitives:
                break  # they are not worth another time limit
        if self._write_error:
            raise Unwritable(self._write_error, self._unstored)

    def amend(self, **changes: object) -> None:
        """Change these keys of run.json."""
        self.info = self.info.but(**changes)
        self._write(lambda: self.writer.update(self.info))

    def _log(self, launch: Launch) -> str:
        """A new log's name, numbered after those of the run's earlier commands too."""
        numbers = (path.name.split("-")[0] for path in (self.folder / LOGS_FOLDER).iterdir())
        number = 1 + max((int(text) for text in numbers if text.isdecimal()), default=0)
        stack = re.sub(r"[^\w.-]", "_", launch.stack.name)
        kind = "-primitives" if launch.of_primitives else ""
        return f"{LOGS_FOLDER}/{number:04}-{stack}-n{launch.cases[0].ranks}{kind}.log"

    def _attempt(self, launch: Launch) -> list[Case]:
        redact = Redactor([launch.stack])

        def note(header: dict[str, Any], *faults: str) -> None:
            if launch.of_primitives:
                return  # the study's own launches have said it all
            warnings = placement_warnings(launch, header) if header else []
            library = self._name_library(launch.stack.name, header)
            warnings += filter(None, [self._cpus.warning(launch, header), library])
            warnings += [f"{launch.stack.name} {redact(fault)}" for fault in faults]
            for warning in warnings:
                if warning not in self._warned:
                    self._warned.add(warning)
                    self.observer.warn(f"{warning} ({launch.log})")
            known = {"log": launch.log, "stack": launch.stack.name, "warnings": warnings}
            noted = LaunchInfo.model_validate(header | known)
            self._write(lambda: self.writer.append(noted))

        with (self.folder / launch.log).open("xb", buffering=0) as log:
            reached = carry_out(
                launch,
                on_sample=lambda sample: self._store(launch, sample, redact),
                on_line=lambda line: self._print(redact(line), log),
                on_header=note,
                must_stop=lambda: self._write_error is not None,
            )
        faults = [*filter(None, [reached.warning]), *reached.complaints.rejections]
        if busy := busy_warning(reached.header, reached.busy_ranks):
            faults.append(busy)
        if reached.has_busy_threads:
            faults.append(THREAD_WARNING)
        if complaint := reached.complaints.commonest(launch.cases[0].ranks):
            first = self._complaints.setdefault(launch.stack.name, complaint)
            faults.append(complaint_warning(*first))
        if faults:
            note(reached.header, *faults)
        return list(reached.pending.values())

    def _name_library(self, stack: str, header: dict[str, Any]) -> str:
        """Keep run.json true to what ran, as a remembered probe may not be. Returns a warning."""
        stacks = tuple(as_loaded(s, header) if s.name == stack else s for s in self.info.stacks)
        if stacks != self.info.stacks:
            self.amend(stacks=stacks)
        return "".join(loading_warning(info) for info in stacks if info.name == stack)

    def _print(self, line: str, log: BinaryIO) -> None:
        if not self._write_error:  # the reserve is for samples
            self._write(lambda: log.write(f"{line}\n".encode(errors="replace")))

    def _store(self, launch: Launch, sample: Sample, redact: Redactor) -> None:
        stored = sample.but(reason=redact(sample.reason))
        if sample.status in FAILURES:
            line = self._repeat_line(launch, sample)
            stored = stored.but(repeat=with_config(line, self._site.chosen, stored=True))
        name = PRIMITIVES_FILE if launch.of_primitives else SAMPLES_FILE
        if not self._write(lambda: self.writer.append(stored, name)) and name == SAMPLES_FILE:
            self._unstored.append(stored)
        self.observer.count(stored)

    def _repeat_line(self, launch: Launch, sample: Sample) -> str:
        """The command that checks a failed case again. It holds no absolute path."""
        folder, here = self.folder.absolute(), Path.cwd()
        run = str(folder.relative_to(here)) if folder.is_relative_to(here) else "DIR"
        study = launch.study.model_dump(mode="json")
        if failed := launch.failed_variants.get((sample.pattern, sample.variant)):
            options = set_options(failed.parameters, run) + input_options(study, run)
            return shlex.join([*failed.command, *options])
        # An allocation's hosts are left to the allocation in which the line is pasted.
        hosts = launch.hosts if launch.study.hosts else ()
        return repeat_line(sample, study, hosts, run)

    def _write(self, write: Callable[[], object]) -> bool:
        """Whether it worked, at once or in the room of the reserve. A failure ends the run."""
        for _ in range(2):
            try:
                write()
            except OSError as error:
                self._write_error = self._write_error or error
                self.writer.release_reserve()
            else:
                return True
        return False


def require_folder(folder: Path | None, study: Study) -> None:
    """Refuse a folder before anything is built for it."""
    if folder:
        store.require_free(folder)
        require_room_for_inputs(study, folder)


@contextmanager
def new_run(
    folder: Path | None, info: RunInfo, observer: Observer, site: Site
) -> Iterator[RunLoop]:
    """A new run, by default in results/, and the sole right to add to it."""
    writer = RunWriter.create(folder or _claim_default_folder(), info)
    with writer.exclusive():
        copy_inputs(info.inputs, writer.folder)
        yield RunLoop(writer, info, observer, site)


@contextmanager
def reopened(folder: Path) -> Iterator[tuple[Run, RunWriter]]:
    """A run's content, and the sole right to add to it."""
    store.read_run(folder)  # what is no run is refused as such, and not for its lock
    writer = RunWriter(folder)
    with writer.exclusive():
        yield store.read_run(folder), writer


def _claim_default_folder() -> Path:
    """Make the folder at once, so that runs that start in the same moment each get their own."""
    while True:
        folder = store.default_folder()
        try:
            folder.mkdir(parents=True)
        except OSError:
            if folder.is_dir():
                continue
        return folder  # if it could not be made, RunWriter says why
