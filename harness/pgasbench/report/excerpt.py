"""The part of a failed launch's log that shows the failure."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pgasbench.base.causes import cause_of_crash
from pgasbench.report.findings import Trouble
from pgasbench.results.store import read_log

ENDS, AROUND = 8, 12
"""The lines that are kept at each end of a log, and on each side of the cause."""
WIDTH = 600
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Line(NamedTuple):
    text: str
    is_cause: bool = False


def log_excerpt(trouble: Trouble) -> list[Line]:
    """Return the line that holds the failure, what surrounds it, and both ends of the log."""
    text = read_log(trouble.run, trouble.log) if trouble.run and trouble.log else None
    if text is None:
        return []
    lines = list(_readable(_ESCAPES.sub("", text))) or ["(empty)"]
    cause = _cause(lines, trouble)
    excerpt, skipped = [], 0
    for at, line in enumerate(lines):
        if min(at, len(lines) - 1 - at) >= ENDS and abs(at - cause) > AROUND:
            skipped += 1
            continue
        if skipped:
            excerpt.append(Line(f"... {skipped:,} lines left out ..."))
        skipped = 0
        is_long = len(line) > WIDTH * (10 if at == cause else 1)
        excerpt.append(Line(line[:WIDTH] + " ..." if is_long else line, at == cause))
    return excerpt


def _readable(text: str) -> Iterator[str]:
    """A binary's records in plain words, without the cases that were right."""
    started = ""
    for line in text.splitlines():
        record = {}
        if line.startswith('{"record":'):
            with suppress(ValueError, RecursionError):
                record = json.loads(line)
        kind, case = record.get("record"), record.get("case")
        if kind == "start":
            started = f"{case}: started"
        elif kind == "sample" and record.get("status") == "ok":
            started = ""
        elif kind not in ("launch", "end"):
            yield from filter(None, [started])
            started = ""
            told = (record.get(key) for key in ("case", "status", "reason"))
            yield ": ".join(map(str, filter(None, told))) or line
    yield from filter(None, [started])


def _cause(lines: list[str], trouble: Trouble) -> int:
    """The line that the reason came from, or else the first complaint after the last start."""
    reason = re.sub(r"^exit status -?\d+: ", "", trouble.reason)
    name = f"{trouble.case.pattern}/{trouble.case.variant}" if trouble.case else ""
    holding = [at for at, line in enumerate(lines) if reason and reason in line]
    if holding:
        return next((at for at in holding if lines[at].startswith(name)), holding[0])
    start = max((at for at, line in enumerate(lines) if line.endswith(": started")), default=0)
    complaint = cause_of_crash(lines[start + 1 :])
    return next((at for at in range(start, len(lines)) if complaint in lines[at]), start)
