"""Take the output of a binary that was launched by hand into a run."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import PositiveInt, ValidationError

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.paths import fingerprint
from pgasbench.launch.failures import Failure, FailureKind, reason_for
from pgasbench.launch.watch import RECORD_START, TIME_LIMIT, parse_record, sample_of
from pgasbench.results.records import (
    LaunchInfo,
    Layout,
    Machine,
    Mark,
    Record,
    RunInfo,
    Sample,
    StackInfo,
)
from pgasbench.results.store import LOGS_FOLDER, Run, RunWriter, is_run, require_times
from pgasbench.running.loop import reopened
from pgasbench.running.preparation import started_now
from pgasbench.stacks.redact import Redactor
from pgasbench.study.cases import Planner
from pgasbench.study.study import Study

ONE_NODE = "one node"
"""The mark of an imported launch on one node, whose transport is not known."""
UNKNOWN_MACHINE = Machine(cpu="", cores=0, memory_bytes=0, system="")

Warn = Callable[[str], None]


class _Header(Record):
    """What a "launch" record must say."""

    runtime: str
    implementation: str
    version: str
    seed: int
    ranks: PositiveInt


class _Located(NamedTuple):
    """A record, with its file and line for messages."""

    place: str
    record: dict[str, Any]


@dataclass
class _LaunchOutput:
    """One launch's part of a file."""

    place: str
    header: dict[str, Any]
    lines: list[str] = field(default_factory=list)
    finished: list[_Located] = field(default_factory=list)
    running: _Located | None = None
    """The last "start" record, if no "sample" follows it."""
    timed_out: bool = False

    def add(self, place: str, record: dict[str, Any]) -> None:
        if record["record"] == "start":
            self.running = _Located(place, record)
        elif record["record"] == "sample":
            self.finished.append(_Located(place, record))
            self.running = None
        elif record["record"] == "error" and record.get("kind") == TIME_LIMIT:
            self.timed_out = True

    def results(self) -> list[_Located]:
        """The "sample" records, and a failed one for a case that never finished."""
        if self.running is None:
            return self.finished
        failed = {
            "status": "timeout" if self.timed_out else "crashed",
            "reason": reason_for(Failure(FailureKind.NO_RESULT)),
        }
        return [*self.finished, _Located(self.running.place, self.running.record | failed)]


@dataclass(frozen=True)
class _Import:
    """One launch, checked and ready to be stored but for its samples' rounds."""

    place: str
    seed: int
    stack: StackInfo
    launch: LaunchInfo
    samples: Sequence[Sample]
    log: str


def import_lines(
    files: Sequence[Path], folder: Path, planner: Planner, stack: str | None, warn: Warn
) -> int:
    """Add the files' launches to a new or an existing run, and return the number of samples.

    Nothing is written unless all of them fit.
    """
    outputs = [output for file in files for output in _read(file, warn)]
    imports = [_interpret(output, planner, stack) for output in outputs]
    if not is_run(folder):
        info = _new_run(imports[0].seed, planner)
        _with_stacks(info, imports)  # any refusal must come before the folder is made
        RunWriter.create(folder, info)
    with reopened(folder) as (run, writer):
        info = _with_stacks(run.info, imports)
        writer.mend(warn)
        with writer.adding():
            writer.update(info)
            return _store(imports, run, writer, warn)


def _read(path: Path, warn: Warn) -> list[_LaunchOutput]:
    with refusing(f"read {path}"):
        lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    outputs: list[_LaunchOutput] = []
    for number, line in enumerate(lines, start=1):
        place, record = f"{path}, line {number}", parse_record(line)
        if record is None and RECORD_START in line:
            if number < len(lines):
                raise Refused(f"{place}: the record is damaged. Repair or delete that line.")
            warn(f"{place} is cut off and was left out.")
        if record is not None:
            if record["record"] == "launch":
                outputs.append(_LaunchOutput(place, record))
            elif outputs:
                outputs[-1].add(place, record)
            elif record["record"] in ("start", "sample"):
                raise Refused(f"{place}: no launch record comes before it. Give the whole output.")
        if outputs and line.strip():
            outputs[-1].lines.append(line)
    if not any(output.results() for output in outputs):
        raise Refused(f"{path} holds no result. Launch the binary with --json and save its output.")
    return outputs


def _interpret(output: _LaunchOutput, planner: Planner, name: str | None) -> _Import:
    redact = Redactor([])
    results = output.results()
    records = [result.record for result in results]
    # The name depends on the records alone, so that the launch is recognised in any other file.
    log = f"{LOGS_FOLDER}/import-{fingerprint(output.header, records)}.log"
    with _validating(output.place):
        header = _Header.model_validate(output.header)
        stack = _stack_of(header, name)
        launch = LaunchInfo.model_validate(output.header | {"log": log, "stack": stack.name})
    marks = [ONE_NODE, Mark.BY_HAND] if len(launch.hosts) == 1 else [Mark.BY_HAND]
    origin = {"runtime": stack.runtime, "stack": stack.name, "round": 0, "log": log}
    spellings = [re.sub(r"\s", "", str(record.get("case"))) for record in records]
    cases = planner.resolve([(Layout(header.ranks), spelling) for spelling in spellings])
    samples = []
    for (place, record), case in zip(results, cases, strict=True):
        if isinstance(case, Refused):
            raise Refused(f"{place}: {case}")
        with _validating(place):
            sample = sample_of(case, output.header, record, marks, **origin)
        require_times(sample, place)
        samples.append(sample.but(reason=redact(sample.reason), asked_nodes=None, ppn=None))
    text = "".join(f"{redact(line)}\n" for line in output.lines)
    return _Import(output.place, header.seed, stack, launch, samples, text)


@contextmanager
def _validating(place: str) -> Iterator[None]:
    """Turn a record's invalid field into a refusal that names its line."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refused(
            f"{place}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}. "
            "Give the unedited output of a binary of this release."
        ) from error


def _stack_of(header: _Header, name: str | None) -> StackInfo:
    library = re.sub(r"[^a-z0-9]+", "", header.implementation.lower()) or header.runtime
    return StackInfo(
        name=name or f"{library}-imported",
        runtime=header.runtime,
        implementation=header.implementation,
        version=header.version,
        usable=True,
    )


def _new_run(seed: int, planner: Planner) -> RunInfo:
    return started_now(
        seed=seed,
        study={},
        kernel_hash="unknown",
        machine=UNKNOWN_MACHINE,
        stacks=(),
        patterns=planner.patterns,
    )


def _with_stacks(info: RunInfo, imports: Sequence[_Import]) -> RunInfo:
    """Add the launches' stacks to the run. Refuse a launch that it could not be compared with."""
    stacks = {stack.name: stack for stack in info.stacks}
    for imported in imports:
        if imported.seed != info.seed:
            raise Refused(
                f"{imported.place}: the launch has seed {imported.seed} and the run has "
                f"{info.seed}, so their digests cannot be compared. "
                "Import it into a folder of its own with --out."
            )
        if stacks.setdefault(imported.stack.name, imported.stack) != imported.stack:
            raise Refused(
                f"{imported.place}: the run has another stack called {imported.stack.name}. "
                "Give this launch a name of its own with --stack."
            )
    return info.but(stacks=tuple(stacks.values()))


def _store(imports: Sequence[_Import], run: Run, writer: RunWriter, warn: Warn) -> int:
    """A case's imported launches get rounds of their own, after those of the run's study."""
    first_round = Study.model_validate(run.info.study).rounds if run.info.study else 0
    launches = Counter(sample.key for sample in run.samples if Mark.BY_HAND in sample.marks)
    stored = Counter(sample.log for sample in run.samples)
    count = 0
    for imported, samples in _new_samples(imports, stored, warn):
        (writer.folder / imported.launch.log).write_text(imported.log, encoding="utf-8")
        writer.append(imported.launch)
        for sample in samples:
            writer.append(sample.but(round=first_round + launches[sample.key]))
            launches[sample.key] += 1
            count += 1
    return count


def _new_samples(
    imports: Sequence[_Import], stored: Counter[str], warn: Warn
) -> Iterator[tuple[_Import, Sequence[Sample]]]:
    """Skip what is stored: counting a launch twice would narrow the intervals falsely."""
    for imported in imports:
        if samples := imported.samples[stored[imported.launch.log] :]:
            stored[imported.launch.log] = len(imported.samples)
            yield imported, samples
        elif imported.samples:
            warn(f"{imported.place}: the run has this launch already, so it was left out.")
