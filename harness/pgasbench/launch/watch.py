"""Carry out a launch, and turn the records that its binary prints into samples."""

import json
import os
import re
import signal
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pgasbench.base.causes import cause_of_crash, names_a_cause
from pgasbench.base.process import Supervised
from pgasbench.launch.complaints import Complaints
from pgasbench.launch.failures import Failure, FailureKind, failure_warning, reason_for
from pgasbench.launch.launch import Launch
from pgasbench.launch.supervision import RECORDS_FILE, NoLauncher, start
from pgasbench.results.records import (
    SAMPLE_METRICS,
    Mark,
    Resolved,
    Sample,
)
from pgasbench.stacks.launchers import launcher_of
from pgasbench.stacks.redact import tuning_variables
from pgasbench.study.cases import Case
from pgasbench.study.inputs import contents_for

RECORD_START = '{"record":'
MARK_SEPARATOR = "; "
TIME_LIMIT, NO_MEMORY, RANK_COUNT = "time-limit", "no-memory", "rank-count"
"""Kinds of the binary's "error" record."""
TIMEOUT_STATUS = 124
TERMINATED_STATUSES = (-signal.SIGTERM, signal.SIGTERM, 128 + signal.SIGTERM)

GRACE_SECONDS = 2
"""The ranks end themselves at the time limit. This much later, the harness does it for them."""
SIGNAL_SECONDS = 0.3
"""How long to wait after a crash, in case a signal for the harness is on its way."""
SHUTDOWN_SECONDS = 15
"""All results are in by then, so a runtime that hangs is not worth a whole time limit."""
KEPT_LINES = 100

# What SimGrid, the schedulers and the libraries print.
DEADLOCK = re.compile("Deadlock detected")
CANCELLED = re.compile(r"CANCELLED AT|Terminated|signal 15")
ALLOCATION_FAILED = re.compile(r"bad_alloc|[Mm]emory allocation|allocate memory|failed to map")

# The keys that a sample takes from the "sample" record, the "launch" record and the plan.
MEASURED = (
    *("status", "reason", "digest", "steps", "batches", "phases", "node_seconds", "no_watts"),
    *("items", "unit", "transport", "phase_scale", *SAMPLE_METRICS),
)
OF_LAUNCH = ("nodes", "hosts", "vectors", *SAMPLE_METRICS)
PLANNED = {*Resolved.model_fields, "problem", "items", "unit", *SAMPLE_METRICS}
HEADER_MARKS = {"oversubscribed": Mark.OVERSUBSCRIBED, "simulated": Mark.SIMULATED}
"""The flags of the "launch" record that mark each of its samples."""


@dataclass
class LaunchResult:
    """How far a launch came, and what went wrong with it."""

    pending: dict[str, Case]
    """The cases without a sample. After the launch: those that need another launch."""
    complaints: Complaints
    header: dict[str, Any] = field(default_factory=dict)
    """The binary's "launch" record. It is empty if the ranks never started."""
    failure: Failure | None = None
    failed_outside_cases: bool = False
    """Whether the failure came between two cases or in the shutdown, so that no sample has it."""
    one_rank_jobs: bool = False
    """Whether the ranks did not find each other, as under another library's launcher."""
    busy_ranks: list[list[int]] = field(default_factory=list)
    """For each timed case, the ranks that other programs kept from their CPUs."""
    has_busy_threads: bool = False

    @property
    def warning(self) -> str:
        """The failure in words, if no sample has it."""
        if self.failure and self.failed_outside_cases:
            return failure_warning(self.failure, cases_remain=bool(self.pending))
        return ""


def carry_out(
    launch: Launch,
    on_sample: Callable[[Sample], None],
    on_line: Callable[[str], None] = lambda line: None,
    on_header: Callable[[dict[str, Any]], None] = lambda header: None,
    must_stop: Callable[[], bool] = lambda: False,
) -> LaunchResult:
    """Run until the binary ends or hangs.

    At least one case gets a sample, unless the launch is interrupted or `must_stop`. Then the
    finished cases get theirs, and none is blamed.
    """
    watcher = _Watcher(launch, on_sample, on_header, _Log(on_line))
    result = watcher.result
    on_line(f"$ {launch.shown_line()}")
    try:
        process = _start(launch)
    except NoLauncher as error:
        result.failure = Failure(FailureKind.NO_LAUNCHER, cause=str(error))
    else:
        result.failure = watcher.follow(process, must_stop)
    if must_stop():
        return result
    blamed = _blamed_cases(launch, result, watcher.running)
    result.failed_outside_cases = result.failure is not None and not blamed
    record = _failed_record(result.failure or Failure(FailureKind.NO_RESULT))
    for name in blamed:
        on_sample(_sample(launch, result.pending.pop(name), result.header, record))
    return result


def _start(launch: Launch) -> Supervised:
    cases_file = f"cases-{uuid.uuid4().hex}"  # unique, so it also identifies the launch's ranks
    recording = replace(launch, arguments=(*launch.arguments, "--records", RECORDS_FILE))
    files = {**launcher_of(launch.stack).files(launch.job()), **launch.files}
    files |= {name: os.fsdecode(content) for name, content in contents_for(launch.cases).items()}
    files[cases_file] = "".join(f"{case.case}\n" for case in launch.cases)
    return start(recording.line(cases_file), cases_file, launch.binary, launch.binary.name, files)


def _blamed_cases(launch: Launch, result: LaunchResult, running: str | None) -> list[str]:
    """The cases that get the launch's failure as their sample, and are not tried again."""
    if running is not None:
        return [running]
    if len(result.pending) < len(launch.cases):
        return []
    # It failed in start-up. If that was for the size of its heap, smaller cases can still run.
    failure = result.failure
    crashed = failure and failure.status == "crashed" and failure.kind is not FailureKind.REFUSED
    if crashed and not result.header:
        return list(dict.fromkeys(case.case for case in launch.largest))
    return list(result.pending)


class _Log:
    """Passes lines on. Of consecutive repeated "start" records, only the last is kept."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self._on_line = on_line
        self._starts: set[str] = set()
        self._held_start = ""

    def write(self, line: str, *, is_start: bool) -> None:
        if line in self._starts:
            self._held_start = line
        elif line:
            self.flush()
            self._on_line(line)
        if is_start:
            self._starts.add(line)

    def flush(self) -> None:
        if self._held_start:
            self._on_line(self._held_start)
        self._held_start = ""


class _Watcher:
    """Reads one launch's output, keeps its deadline, and finds out how it ended."""

    def __init__(
        self,
        launch: Launch,
        on_sample: Callable[[Sample], None],
        on_header: Callable[[dict[str, Any]], None],
        log: _Log,
    ) -> None:
        self._launch, self._log = launch, log
        self._on_sample, self._on_header = on_sample, on_header
        variables = {*tuning_variables(launch.stack.shell.variables), *launch.cases[0].variables}
        self.result = LaunchResult(
            {case.case: case for case in launch.cases}, Complaints(variables)
        )
        self.running: str | None = None
        """The case that has started and has no sample yet."""
        self._case_limit = launch.study.timeout
        self._start_limit = self._case_limit + launch.start_seconds
        self._shutdown_limit = min(self._case_limit, SHUTDOWN_SECONDS)
        self._runtime_lines: list[str] = []
        """What was printed since the last case started, other than records."""
        self._refusal = ""
        self._any_wrong = self._timed_out = self._out_of_memory = self._shutting_down = False

    def follow(self, process: Supervised, must_stop: Callable[[], bool]) -> Failure | None:
        """Read the output to its end, and return the launch's failure if it has one."""
        with process:
            process.allow(self._start_limit + GRACE_SECONDS)
            last_progress = time.monotonic()
            for line in process.lines():
                record = parse_record(line)
                self._log.write(line, is_start=record is not None and record["record"] == "start")
                if record is None:
                    self._read_runtime_line(line)
                elif record["record"] == "error":
                    self._read_error(record)
                else:
                    self._shutting_down = record["record"] == "end"
                    limit = self._shutdown_limit if self._shutting_down else self._case_limit
                    process.allow(limit + GRACE_SECONDS)
                    last_progress = time.monotonic()
                    self._read_progress(record)
                if must_stop():
                    process.stop()
            self._log.flush()
            silent_seconds = time.monotonic() - last_progress
            if self.result.pending and not process.expired:
                self._await_scheduler_signal(process)
        return self._failure(process, silent_seconds)

    def _read_runtime_line(self, line: str) -> None:
        """Keep the first lines, later ones that name a cause, and the last."""
        first, later = self._runtime_lines[:KEPT_LINES], self._runtime_lines[KEPT_LINES:]
        self._runtime_lines = [*first, *filter(names_a_cause, later[:KEPT_LINES]), line]
        self._out_of_memory |= bool(ALLOCATION_FAILED.search(line))
        self.result.complaints.read_line(line, ranks_started=bool(self.result.header))

    def _read_error(self, record: dict[str, Any]) -> None:
        kind = record.get("kind")
        if kind == TIME_LIMIT:
            self._timed_out = True
        elif kind == NO_MEMORY:
            self._out_of_memory = True
        else:
            self._refusal = record["reason"]
            self.result.one_rank_jobs = kind == RANK_COUNT and record["ranks"] == 1

    def _read_progress(self, record: dict[str, Any]) -> None:
        kind, case = record["record"], record.get("case")
        if kind == "launch":
            self._on_header(record)
            self.result.header = record
        elif kind == "start":
            self._runtime_lines = []
            if case in self.result.pending:
                self.running = case
        elif kind == "sample" and case in self.result.pending:
            self.running = None
            sample = self._finished_sample(self.result.pending.pop(case), record)
            self._any_wrong |= sample.status == "wrong"
            self._on_sample(sample)

    def _finished_sample(self, case: Case, record: dict[str, Any]) -> Sample:
        result = self.result
        if not result.header:
            return _sample(self._launch, case, {}, _failed_record(Failure(FailureKind.NO_HEADER)))
        if record.get("batches"):
            result.busy_ranks.append(record.get("busy_ranks", []))
            result.has_busy_threads |= Mark.BUSY_THREAD in _marks_in(record)
        sample = _sample(self._launch, case, result.header, record)
        if result.complaints.commonest(case.ranks):
            return sample.but(marks=(*sample.marks, Mark.COMPLAINED.value))
        return sample

    def _await_scheduler_signal(self, process: Supervised) -> None:
        """At a job's time limit, SIGTERM may reach the ranks before it reaches the harness.

        The case that was running has then been interrupted, and must not be stored as crashed.
        """
        cancelled = any(CANCELLED.search(line) for line in self._runtime_lines)
        terminated = cancelled or process.exit_status in TERMINATED_STATUSES
        process.await_interruption(GRACE_SECONDS if terminated else SIGNAL_SECONDS)

    def _failure(self, process: Supervised, silent_seconds: float) -> Failure | None:
        if self._refusal:
            return Failure(FailureKind.REFUSED, cause=self._refusal)
        status = process.exit_status
        # Not every launcher passes the ranks' exit status on, so a long silence counts as well.
        limit = self._case_limit if self.result.header else self._start_limit
        overdue = status != 0 and silent_seconds >= limit
        if process.expired or self._timed_out or status == TIMEOUT_STATUS or overdue:
            return self._timeout()
        if any(DEADLOCK.search(line) for line in self._runtime_lines):  # SimGrid then exits with 0
            return Failure(FailureKind.SIMULATED_DEADLOCK)
        if status == 0 or (status == 1 and self._any_wrong):
            return None
        if self._out_of_memory and (cap := self._launch.job().memory_cap):
            return Failure(FailureKind.MEMORY_CAP, limit=cap)
        cause = cause_of_crash(self._runtime_lines)
        return Failure(FailureKind.EXIT_STATUS, cause=cause, exit_status=status)

    def _timeout(self) -> Failure:
        if self._shutting_down:
            return Failure(FailureKind.SHUTDOWN_TIMEOUT, limit=self._shutdown_limit)
        if self._launch.start_seconds and not self.result.header:
            return Failure(FailureKind.START_TIMEOUT, limit=self._start_limit)
        return Failure(FailureKind.CASE_TIMEOUT, limit=self._case_limit)


def parse_record(line: str) -> dict[str, Any] | None:
    """The record in a line, which may also hold a launcher's tag or a runtime's output."""
    position = line.find(RECORD_START)
    if position < 0:
        return None
    try:
        record, _ = json.JSONDecoder().raw_decode(line, position)
    except json.JSONDecodeError:
        return None
    return dict(record)


def _failed_record(failure: Failure) -> dict[str, Any]:
    """Stands in for the "sample" record that the binary did not print."""
    return {"status": failure.status, "reason": reason_for(failure)}


def _marks_in(record: dict[str, Any]) -> list[str]:
    return [mark for mark in record.get("mark", "").split(MARK_SEPARATOR) if mark]


def _sample(launch: Launch, case: Case, header: dict[str, Any], record: dict[str, Any]) -> Sample:
    stack = launch.stack
    marks = list(stack.marks)
    over_sockets = record.get("sockets", False)
    if header.get("nodes", case.nodes) == 1 and not stack.simulated:
        in_memory = stack.shared_memory and not over_sockets
        marks.insert(0, Mark.SHARED_MEMORY if in_memory else Mark.LOOPBACK)
    elif over_sockets:
        marks.insert(0, Mark.SOCKETS)
    origin = {"runtime": stack.runtime, "stack": stack.name, "round": launch.round}
    return sample_of(case, header, record, marks, **origin, log=launch.log)


def sample_of(
    case: Case, header: dict[str, Any], record: dict[str, Any], marks: Sequence[str], **origin: Any
) -> Sample:
    """Join a case's plan, the binary's "launch" and "sample" records, and where they came from."""
    fields = case.model_dump(include=PLANNED) | {"asked_nodes": case.nodes, "ppn": case.layout.ppn}
    fields |= {key: header[key] for key in OF_LAUNCH if key in header}
    fields |= {key: record[key] for key in MEASURED if key in record}
    launch_marks = [mark for key, mark in HEADER_MARKS.items() if header.get(key)]
    fields["marks"] = list(dict.fromkeys([*launch_marks, *marks, *_marks_in(record)]))
    return Sample.model_validate(fields | origin)
