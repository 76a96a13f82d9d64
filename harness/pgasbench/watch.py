"""Carry out a launch, and turn what its binary prints into samples."""

import json
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pgasbench.cases import Case
from pgasbench.launch import Launch, environment_for
from pgasbench.process import Supervised, first_complaint
from pgasbench.records import Sample, Status

RECORD_START = '{"record":'
TIMEOUT_STATUS = 124
TIMEOUT_WORDS = "reached its time limit"
GRACE_SECONDS = 2
"""The ranks end themselves at the time limit. This much later, the harness does it for them."""
MEASURED = ("status", "reason", "digest", "steps", "batches", "phases", "floor", "node_seconds")
PLANNED = {"pattern", "variant", "ranks", "parameters", "derived", "problem"}
COUNTED = {"items", "unit", "messages", "bytes"}


@dataclass
class Outcome:
    """How far a launch came."""

    pending: dict[str, Case]
    """The cases without a sample. After the launch: those that it never reached."""
    header: dict[str, Any] = field(default_factory=dict)
    """The binary's "launch" record."""
    running: str | None = None
    error: str = ""
    warning: str = ""
    """A fault that belongs to no case."""


def carry_out(
    launch: Launch,
    on_sample: Callable[[Sample], None],
    on_line: Callable[[str], None] = lambda line: None,
) -> Outcome:
    """Run until the binary ends or hangs. At least one case gets a sample, whatever happens."""
    outcome = Outcome({case.case: case for case in launch.cases})
    failure = _watch(launch, outcome, on_sample, on_line)
    if outcome.running is not None:
        blamed = [outcome.running]
    elif len(outcome.pending) == len(launch.cases):
        blamed = list(outcome.pending)  # it failed in start-up, and would do so again
    else:
        blamed = []
        outcome.warning = failure[1] if failure else ""
    status, reason = failure or ("crashed", "the launch ended without a result for this case")
    for text in blamed:
        result = {"status": status, "reason": reason}
        on_sample(_sample(launch, outcome.pending.pop(text), outcome.header, result))
    return outcome


def _watch(
    launch: Launch,
    outcome: Outcome,
    on_sample: Callable[[Sample], None],
    on_line: Callable[[str], None],
) -> tuple[Status, str] | None:
    """Follow the binary's output to its end, and say what went wrong with the launch."""
    limit = launch.study.timeout
    token = f"cases-{uuid.uuid4().hex}"
    line = launch.line(token)
    chatter: list[str] = []
    any_wrong = gave_up = False
    # Launchers differ in how they quote, so the ranks are given only plain, relative names.
    with tempfile.TemporaryDirectory(prefix="pgasbench-") as scratch:
        Path(scratch, launch.binary.name).symlink_to(launch.binary)
        Path(scratch, token).write_text("".join(f"{text}\n" for text in outcome.pending))
        on_line(f"$ {launch.line()}")
        try:
            process = Supervised(line.command, environment_for(line), Path(scratch), token)
        except OSError as error:
            return "crashed", f"cannot start the launcher {line.command[0]}: {error.strerror}"
        with process:
            process.allow(limit + GRACE_SECONDS)
            last_record = time.monotonic()
            for text in process.lines():
                on_line(text)
                gave_up |= TIMEOUT_WORDS in text
                if (record := _parse(text)) is None:
                    chatter = [*chatter[:100], text]
                    continue
                process.allow(limit + GRACE_SECONDS)
                last_record = time.monotonic()
                if record["record"] == "start":
                    chatter = []
                if sample := _follow(launch, outcome, record):
                    any_wrong |= sample.status == "wrong"
                    on_sample(sample)
            silence = time.monotonic() - last_record
    if outcome.error:
        return "crashed", outcome.error
    # Not every launcher passes the ranks' exit status on.
    overdue = process.exit_status != 0 and silence >= limit
    if process.expired or gave_up or process.exit_status == TIMEOUT_STATUS or overdue:
        return "timeout", f"no result within {limit:g} s; if it needs longer, raise --timeout"
    if process.exit_status in (0, int(any_wrong)):
        return None
    return "crashed", f"exit status {process.exit_status}: {first_complaint(chatter)}"


def _parse(line: str) -> dict[str, Any] | None:
    """The record in a line, which a runtime's own output may share."""
    start = line.find(RECORD_START)
    try:
        return None if start < 0 else dict(json.JSONDecoder().raw_decode(line, start)[0])
    except json.JSONDecodeError:
        return None


def _follow(launch: Launch, outcome: Outcome, record: dict[str, Any]) -> Sample | None:
    kind, case = record["record"], record.get("case")
    if kind == "launch":
        outcome.header = record
    elif kind == "error":
        outcome.error = record["reason"]
    elif kind == "start" and case in outcome.pending:
        outcome.running = case
    elif kind == "sample" and case in outcome.pending:
        outcome.running = None
        result = {key: record[key] for key in (*MEASURED, *COUNTED) if key in record}
        return _sample(launch, outcome.pending.pop(case), outcome.header, result)
    return None


def _sample(launch: Launch, case: Case, header: dict[str, Any], result: dict[str, Any]) -> Sample:
    nodes = header.get("nodes", 1)
    marks = ["oversubscribed"] if header.get("oversubscribed") else []
    if nodes == 1:
        marks.append("shared memory only" if launch.stack.shared_memory else "loopback only")
    return Sample(
        **(case.model_dump(include=PLANNED | COUNTED) | result),
        runtime=launch.stack.runtime,
        stack=launch.stack.name,
        nodes=nodes,
        core_latency=header.get("core_latency", 0),
        vectors=header.get("vectors", ""),
        ppn=case.ppn,
        hosts=header.get("hosts", ()),
        round=launch.round,
        log=launch.log,
        marks=(*marks, *launch.stack.marks),
    )
