"""Carry out a launch, and turn what its binary prints into samples."""

import json
import re
import signal
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rich.filesize import decimal

from pgasbench.base.causes import cause_of_crash, names_a_cause
from pgasbench.launch.complaints import Complaints
from pgasbench.launch.launch import Launch
from pgasbench.launch.supervision import RECORDS_FILE, NoLauncher, start
from pgasbench.results.records import (
    BUSY_THREAD,
    COMPLAINED,
    LOOPBACK,
    OVERSUBSCRIBED,
    SAMPLE_METRICS,
    SHARED_MEMORY,
    SIMULATED,
    SOCKETS,
    Resolved,
    Sample,
    Status,
)
from pgasbench.stacks.launchers import launcher_of
from pgasbench.stacks.redact import tuning_variables
from pgasbench.study.cases import Case

RECORD_START = '{"record":'
TIMEOUT_STATUS = 124
TIMEOUT_WORDS = "reached its time limit"
DEADLOCK_WORDS = "Deadlock detected"
GRACE_SECONDS = 2
"""The ranks end themselves at the time limit. This much later, the harness does it for them."""
MOMENT_SECONDS = 0.3
SHUTDOWN_SECONDS = 15
"""All results are in by then, so a runtime that hangs is not worth a whole time limit."""
TERMINATED = (-signal.SIGTERM, signal.SIGTERM, 128 + signal.SIGTERM)
CANCELLED = re.compile(r"CANCELLED AT|Terminated|signal 15")
NO_MEMORY = re.compile(
    r"bad_alloc|no memory for|[Mm]emory allocation|allocate memory|failed to map"
)
NO_RESULT = "the launch ended without a result for this case"
NO_HEADER = "the record of where the ranks ran was lost, so the time cannot be trusted"
MEASURED = (
    *("status", "reason", "digest", "steps", "batches", "phases", "node_seconds", "no_watts"),
    *("items", "unit", "transport", "phase_scale", *SAMPLE_METRICS),
)
OF_LAUNCH = ("nodes", "hosts", "vectors", *SAMPLE_METRICS)
PLANNED = {*Resolved.model_fields, "problem", "items", "unit", *SAMPLE_METRICS}


@dataclass
class Reached:
    """How far a launch came."""

    pending: dict[str, Case]
    """The cases without a sample. After the launch: those that it never reached."""
    complaints: Complaints
    header: dict[str, Any] = field(default_factory=dict)
    """The binary's "launch" record."""
    running: str | None = None
    error: str = ""
    warning: str = ""
    """A fault that belongs to no case."""
    busy_ranks: list[list[int]] = field(default_factory=list)
    """For each timed case, the ranks that other programs kept from their CPUs."""
    has_busy_threads: bool = False


class _Listeners(NamedTuple):
    on_sample: Callable[[Sample], None]
    on_line: Callable[[str], None]
    on_header: Callable[[dict[str, Any]], None]
    must_stop: Callable[[], bool]


class _Log:
    """Cases that take turns start again and again. Of such starts in a row, the last is kept."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self._on_line, self._held = on_line, ""
        self._started: set[str] = set()

    def write(self, line: str, *, is_start: bool) -> None:
        if line in self._started:
            self._held = line
        elif line:
            self.flush()
            self._on_line(line)
        if is_start:
            self._started.add(line)

    def flush(self) -> None:
        if self._held:
            self._on_line(self._held)
        self._held = ""


def carry_out(
    launch: Launch,
    on_sample: Callable[[Sample], None],
    on_line: Callable[[str], None] = lambda line: None,
    on_header: Callable[[dict[str, Any]], None] = lambda header: None,
    must_stop: Callable[[], bool] = lambda: False,
) -> Reached:
    """Run until the binary ends or hangs.

    At least one case gets a sample, unless the launch is interrupted or `must_stop`. Then the
    finished cases get theirs, and none is blamed.
    """
    variables = {*tuning_variables(launch.stack.shell.variables), *launch.cases[0].variables}
    reached = Reached({case.case: case for case in launch.cases}, Complaints(variables))
    failure = _watch(launch, reached, _Listeners(on_sample, on_line, on_header, must_stop))
    if must_stop():
        return reached
    if reached.running is not None:
        blamed = [reached.running]
    elif len(reached.pending) == len(launch.cases):
        # It failed in start-up. If that was for the size of its heap, smaller cases can still run.
        gave_way = failure and failure[0] == "crashed" and not (reached.header or reached.error)
        blamed = list({case.case: case for case in launch.largest} if gave_way else reached.pending)
    else:
        blamed = []
        if failure:
            verb = "hung" if failure[0] == "timeout" else "crashed"
            when = "between two cases" if reached.pending else "in its shutdown"
            reached.warning = f"{verb} {when}; the results are kept: {failure[1]}"
    status, reason = failure or ("crashed", NO_RESULT)
    for text in blamed:
        result = {"status": status, "reason": reason}
        on_sample(_sample(launch, reached.pending.pop(text), reached.header, result))
    return reached


def _watch(launch: Launch, reached: Reached, listeners: _Listeners) -> tuple[Status, str] | None:
    """Follow the binary's output to its end, and say what went wrong with the launch."""
    limit = launch.study.timeout
    starting = limit + launch.start_seconds
    token = f"cases-{uuid.uuid4().hex}"
    line = replace(launch, arguments=(*launch.arguments, "--records", RECORDS_FILE)).line(token)
    chatter: list[str] = []
    log = _Log(listeners.on_line)
    any_wrong = gave_up = out_of_memory = is_ending = False
    listeners.on_line(f"$ {launch.shown_line()}")
    files = {**launcher_of(launch.stack).files(launch.job()), **launch.files}
    files[token] = "".join(f"{case.case}\n" for case in launch.cases)
    try:
        process = start(line, token, launch.binary, launch.binary.name, files)
    except NoLauncher as error:
        return "crashed", str(error)
    with process:
        process.allow(starting + GRACE_SECONDS)
        last_record = time.monotonic()
        for text in process.lines():
            record = parse_record(text)
            log.write(text, is_start=bool(record and record["record"] == "start"))
            gave_up |= TIMEOUT_WORDS in text
            out_of_memory |= bool(NO_MEMORY.search(text))
            if record is None:
                chatter = [*chatter[:100], *filter(names_a_cause, chatter[100:200]), text]
                reached.complaints.hear(text, ranks_started=bool(reached.header))
            else:
                is_ending = record["record"] == "end"
                process.allow(
                    (min(limit, SHUTDOWN_SECONDS) if is_ending else limit) + GRACE_SECONDS
                )
                last_record = time.monotonic()
                if record["record"] == "launch":
                    listeners.on_header(record)
                if record["record"] == "start":
                    chatter = []
                if sample := _follow(launch, reached, record):
                    any_wrong |= sample.status == "wrong"
                    listeners.on_sample(sample)
            if listeners.must_stop():
                process.stop()
        log.flush()
        silence = time.monotonic() - last_record
        if reached.pending and not process.expired:
            # At a job's time limit the scheduler may reach the ranks before the harness. The case
            # that was running has then not crashed.
            ended = process.exit_status in TERMINATED or any(map(CANCELLED.search, chatter))
            process.await_interruption(GRACE_SECONDS if ended else MOMENT_SECONDS)
    if reached.error:
        return "crashed", reached.error
    # Not every launcher passes the ranks' exit status on.
    overdue = process.exit_status != 0 and silence >= (limit if reached.header else starting)
    if process.expired or gave_up or process.exit_status == TIMEOUT_STATUS or overdue:
        if is_ending:
            return (
                "timeout",
                f"it was stopped {min(limit, SHUTDOWN_SECONDS):g} s after its last case",
            )
        if launch.start_seconds and not reached.header:
            return "timeout", f"the ranks did not start within {starting:g} s; see the launcher"
        return "timeout", f"no result within {limit:g} s; if it needs longer, raise --timeout"
    if any(DEADLOCK_WORDS in text for text in chatter):  # SimGrid then exits with 0
        return "crashed", "the simulated ranks are in a deadlock: each waits for another"
    if process.exit_status in (0, int(any_wrong)):
        return None
    if cap := launch.job().memory_cap if out_of_memory else 0:
        return "crashed", f"the simulation reached its cap of {decimal(cap)}; raise --memory"
    return "crashed", f"exit status {process.exit_status}: {cause_of_crash(chatter)}"


def parse_record(line: str) -> dict[str, Any] | None:
    """The record in a line, which a runtime's own output may share."""
    at = line.find(RECORD_START)
    try:
        return None if at < 0 else dict(json.JSONDecoder().raw_decode(line, at)[0])
    except json.JSONDecodeError:
        return None


def _follow(launch: Launch, reached: Reached, record: dict[str, Any]) -> Sample | None:
    kind, case = record["record"], record.get("case")
    if kind == "launch":
        reached.header = record
    elif kind == "error":
        reached.error = record["reason"]
    elif kind == "start" and case in reached.pending:
        reached.running = case
    elif kind == "sample" and case in reached.pending:
        reached.running = None
        if record.get("batches") and reached.header:
            reached.busy_ranks.append(record.get("busy_ranks", []))
            reached.has_busy_threads |= BUSY_THREAD in record.get("mark", "").split("; ")
        if not reached.header:
            record = {"status": "crashed", "reason": NO_HEADER}
        elif reached.complaints.commonest(launch.cases[0].ranks):
            record = record | {"mark": f"{record.get('mark', '')}; {COMPLAINED}"}
        return _sample(launch, reached.pending.pop(case), reached.header, record)
    return None


def _sample(launch: Launch, case: Case, header: dict[str, Any], result: dict[str, Any]) -> Sample:
    stack = launch.stack
    marks = list(stack.marks)
    sockets = result.get("transport", "").startswith("sockets")
    if header.get("nodes", case.nodes) == 1 and not stack.simulated:
        shares = stack.shared_memory and not sockets
        marks.insert(0, SHARED_MEMORY if shares else LOOPBACK)
    elif sockets:
        marks.insert(0, SOCKETS)
    origin = {"runtime": stack.runtime, "stack": stack.name, "round": launch.round}
    return sample_of(case, header, result, marks, **origin, log=launch.log)


def sample_of(
    case: Case, header: dict[str, Any], result: dict[str, Any], marks: Sequence[str], **origin: Any
) -> Sample:
    """Join a case's plan, the binary's "launch" and "sample" records, and where they came from."""
    fields = case.model_dump(include=PLANNED) | {"asked_nodes": case.nodes, "ppn": case.layout.ppn}
    fields |= {key: header[key] for key in OF_LAUNCH if key in header}
    fields |= {key: result[key] for key in MEASURED if key in result}
    marks = [*filter(header.get, (OVERSUBSCRIBED, SIMULATED)), *marks]
    marks += result.get("mark", "").split("; ")
    return Sample.model_validate(fields | origin | {"marks": [*dict.fromkeys(filter(None, marks))]})
