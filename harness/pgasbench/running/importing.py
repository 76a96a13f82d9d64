"""Take the output of a binary that was launched by hand into a run."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import PositiveInt, ValidationError

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.paths import fingerprint
from pgasbench.launch.watch import NO_RESULT, RECORD_START, TIMEOUT_WORDS, parse_record, sample_of
from pgasbench.results.records import (
    LaunchInfo,
    Layout,
    Machine,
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

BY_HAND = "launched by hand"
UNKNOWN_MACHINE = Machine(cpu="", cores=0, memory_bytes=0, system="")

Warn = Callable[[str], None]


class _Header(Record):
    """What a "launch" record must say."""

    runtime: str
    implementation: str
    version: str
    seed: int
    ranks: PositiveInt


@dataclass
class _Transcript:
    """One launch's part of a file. Each record comes with its place, for messages."""

    place: str
    header: dict[str, Any]
    lines: list[str] = field(default_factory=list)
    results: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    running: tuple[str, dict[str, Any]] | None = None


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
    transcripts = [transcript for file in files for transcript in _read(file, warn)]
    imports = [_interpret(transcript, planner, stack) for transcript in transcripts]
    if not is_run(folder):
        info = _new_run(imports[0].seed, planner)
        _with_stacks(info, imports)
        RunWriter.create(folder, info)
    with reopened(folder) as (run, writer):
        info = _with_stacks(run.info, imports)
        writer.mend(warn)
        with writer.adding():
            writer.update(info)
            return _store(imports, run, writer, warn)


def _read(path: Path, warn: Warn) -> list[_Transcript]:
    with refusing(f"read {path}"):
        lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    transcripts: list[_Transcript] = []
    for number, line in enumerate(lines, start=1):
        place, record = f"{path}, line {number}", parse_record(line)
        if record is None and RECORD_START in line:
            if number < len(lines):
                raise Refused(f"{place}: the record is damaged. Repair or delete that line.")
            warn(f"{place} is cut off and was left out.")
        kind = record["record"] if record else None
        if record and kind == "launch":
            transcripts.append(_Transcript(place, record))
        elif record and kind in ("start", "sample"):
            if not transcripts:
                raise Refused(f"{place}: no launch record comes before it. Give the whole output.")
            if kind == "sample":
                transcripts[-1].results.append((place, record))
            transcripts[-1].running = (place, record) if kind == "start" else None
        if transcripts and line.strip():
            transcripts[-1].lines.append(line)
    if not any(each.results or each.running for each in transcripts):
        raise Refused(f"{path} holds no result. Launch the binary with --json and save its output.")
    return transcripts


def _interpret(transcript: _Transcript, planner: Planner, name: str | None) -> _Import:
    redact = Redactor([])
    place = transcript.place
    results = list(transcript.results)
    if transcript.running:
        late = any(TIMEOUT_WORDS in line for line in transcript.lines)
        failure = {"status": "timeout" if late else "crashed", "reason": NO_RESULT}
        results.append((transcript.running[0], transcript.running[1] | failure))
    # Named after the records alone, by which a launch is known again in any file.
    log = f"{LOGS_FOLDER}/import-{fingerprint(transcript.header, [r for _, r in results])}.log"
    try:
        header = _Header.model_validate(transcript.header)
        library = re.sub(r"[^a-z0-9]+", "", header.implementation.lower()) or header.runtime
        stack = StackInfo(
            name=name or f"{library}-imported",
            runtime=header.runtime,
            implementation=header.implementation,
            version=header.version,
            usable=True,
        )
        launch = LaunchInfo.model_validate(transcript.header | {"log": log, "stack": stack.name})
        marks = [*(["one node"] if len(launch.hosts) == 1 else []), BY_HAND]
        origin = {"runtime": stack.runtime, "stack": stack.name, "round": 0, "log": log}
        texts = [re.sub(r"\s", "", str(result.get("case"))) for _, result in results]
        cases = planner.resolve([(Layout(header.ranks), text) for text in texts])
        samples = []
        for (place, result), case in zip(results, cases, strict=True):
            if isinstance(case, Refused):
                raise Refused(f"{place}: {case}")
            sample = sample_of(case, transcript.header, result, marks, **origin)
            require_times(sample, place)
            changes = {"reason": redact(sample.reason), "asked_nodes": None, "ppn": None}
            samples.append(sample.but(**changes))
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refused(
            f"{place}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}. "
            "Give the unedited output of a binary of this release."
        ) from error
    text = "".join(f"{redact(line)}\n" for line in transcript.lines)
    return _Import(transcript.place, header.seed, stack, launch, samples, text)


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
    """The run with the launches' stacks. One that would spoil its comparisons is refused."""
    stacks = {stack.name: stack for stack in info.stacks}
    for each in imports:
        if each.seed != info.seed:
            raise Refused(
                f"{each.place}: the launch has seed {each.seed} and the run has {info.seed}, so "
                "their digests cannot be compared. Import it into a folder of its own with --out."
            )
        if stacks.setdefault(each.stack.name, each.stack) != each.stack:
            raise Refused(
                f"{each.place}: the run has another stack called {each.stack.name}. "
                "Give this launch a name of its own with --stack."
            )
    return info.but(stacks=tuple(stacks.values()))


def _store(imports: Sequence[_Import], run: Run, writer: RunWriter, warn: Warn) -> int:
    """A case's imported launches get rounds of their own, after those of the run's study."""
    first_round = Study.model_validate(run.info.study).rounds if run.info.study else 0
    launches = Counter(sample.key for sample in run.samples if BY_HAND in sample.marks)
    stored = Counter(sample.log for sample in run.samples)
    count = 0
    for each, samples in _new_samples(imports, stored, warn):
        (writer.folder / each.launch.log).write_text(each.log, encoding="utf-8")
        writer.append(each.launch)
        for sample in samples:
            writer.append(sample.but(round=first_round + launches[sample.key]))
            launches[sample.key] += 1
            count += 1
    return count


def _new_samples(
    imports: Sequence[_Import], stored: Counter[str], warn: Warn
) -> Iterator[tuple[_Import, Sequence[Sample]]]:
    """Counting a launch twice would narrow the intervals falsely."""
    for each in imports:
        if samples := each.samples[stored[each.launch.log] :]:
            stored[each.launch.log] = len(each.samples)
            yield each, samples
        elif each.samples:
            warn(f"{each.place}: the run has this launch already, so it was left out.")
