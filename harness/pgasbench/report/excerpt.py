"""The part of a failed launch's log that shows the failure."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pgasbench.analysis.troubles import Trouble
from pgasbench.base.causes import cause_of_crash
from pgasbench.results.store import read_log

ENDS, AROUND = 8, 12
"""The lines that are kept at each end of a log, and on each side of the cause."""
WIDTH = 600
MIN_QUOTE = len("Killed")
"""A shorter line may be part of a reason by chance."""
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class ExcerptLine(NamedTuple):
    text: str
    is_cause: bool = False


class _LogLine(NamedTuple):
    text: str
    variant: str = ""
    """PATTERN/VARIANT, where the line is a binary's record of a case."""
    is_start: bool = False


def log_excerpt(trouble: Trouble) -> list[ExcerptLine]:
    """Return the line that holds the failure, what surrounds it, and both ends of the log."""
    log = read_log(trouble.run, trouble.log) if trouble.log else None
    if log is None:
        return []
    lines = list(_readable(_ESCAPES.sub("", log))) or [_LogLine("(empty)")]
    cause = _cause(lines, trouble)
    excerpt, skipped = [], 0
    for at, line in enumerate(lines):
        if min(at, len(lines) - 1 - at) >= ENDS and abs(at - cause) > AROUND:
            skipped += 1
            continue
        if skipped:
            excerpt.append(ExcerptLine(f"... {skipped:,} lines left out ..."))
        skipped = 0
        longest = 10 * WIDTH if at == cause else WIDTH
        text = line.text[:WIDTH] + " ..." if len(line.text) > longest else line.text
        excerpt.append(ExcerptLine(text, at == cause))
    return excerpt


def _readable(log: str) -> Iterator[_LogLine]:
    """A binary's records in plain words, without the cases that were right."""
    started = None
    for line in log.splitlines():
        record = {}
        if line.startswith('{"record":'):
            with suppress(ValueError, RecursionError):
                record = json.loads(line)
        kind, case = record.get("record"), str(record.get("case", ""))
        variant = case.partition(":")[0]
        if kind == "start":
            started = _LogLine(f"{case}: started", variant, is_start=True)
        elif kind == "sample" and record.get("status") == "ok":
            started = None
        elif kind not in ("launch", "end"):
            if started:
                yield started
            started = None
            parts = (str(record[key]) for key in ("case", "status", "reason") if record.get(key))
            yield _LogLine(": ".join(parts) or line, variant)
    if started:
        yield started


def _cause(lines: Sequence[_LogLine], trouble: Trouble) -> int:
    """The line that the reason came from, or else the first complaint after the last start."""
    case, reason = trouble.outcomes[0].case, trouble.reason
    texts = [line.text for line in lines]
    if holding := [at for at, text in enumerate(texts) if reason and reason in text]:
        own = (at for at in holding if lines[at].variant == f"{case.pattern}/{case.variant}")
        return next(own, holding[0])
    # The reason of a crash quotes a line of the runtime's.
    candidates = (text for text in texts if len(text.strip()) >= MIN_QUOTE)
    if quoted := [text for text in candidates if text.strip() in reason]:
        return texts.index(max(quoted, key=len))
    start = max((at for at, line in enumerate(lines) if line.is_start), default=0)
    complaint = cause_of_crash(texts[start + 1 :])
    return next((at for at in range(start, len(texts)) if complaint in texts[at]), start)
