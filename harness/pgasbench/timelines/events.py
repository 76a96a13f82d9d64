"""A timeline, and its file in the Trace Event format, which Perfetto opens."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.paths import numbered
from pgasbench.results.records import Record

STEPS = 4
DELAY, CHECK = "delay", "check"
CLOCKS = "Times count from a barrier, because the clocks of different nodes do not agree."


class Span(NamedTuple):
    """A rank's stay in one phase, in nanoseconds since the barrier."""

    rank: int
    name: str
    step: int
    start: int
    end: int


class Origin(Record):
    """What was traced. It names no host and no path."""

    pattern: str
    variant: str
    case: str
    stack: str
    node_of: tuple[int, ...]
    """Per rank."""
    marks: tuple[str, ...]
    digest: str
    clocks: str = CLOCKS


@dataclass(frozen=True)
class Timeline:
    origin: Origin
    spans: tuple[Span, ...]
    """By rank, then by time."""

    @property
    def ranks(self) -> int:
        return len(self.origin.node_of)

    @property
    def name(self) -> str:
        return f"{self.origin.pattern}-{self.origin.variant}"

    @property
    def title(self) -> str:
        origin = self.origin
        marks = f" ({', '.join(origin.marks)})" if origin.marks else ""
        ranks = f"{self.ranks} rank{'s' * (self.ranks > 1)}"
        return f"{origin.pattern}/{origin.variant} on {origin.stack}, {ranks}{marks}"

    @property
    def delay(self) -> Span | None:
        return next((span for span in self.spans if span.name == DELAY), None)

    def held_up(self) -> list[int]:
        """The other ranks that had not finished the delayed step when the delay ended."""
        if not (delay := self.delay):
            return []
        checks = (s for s in self.spans if s.name == CHECK and s.step == delay.step)
        return [s.rank for s in checks if s.rank != delay.rank and s.start >= delay.end]

    def finding(self) -> str:
        """What the slow rank did to the others, if there is one."""
        if not (delay := self.delay):
            return ""
        held = self.held_up()
        which = f": {', '.join(map(str, held))}" if 0 < len(held) < min(self.ranks - 1, 13) else ""
        return (
            f"Rank {delay.rank} was {(delay.end - delay.start) / 1e6:,.0f} ms late for step "
            f"{delay.step}. When the delay ended, {len(held)} of the other {self.ranks - 1} "
            f"had not finished that step{which}."
        )


def write_trace(timeline: Timeline, path: Path) -> None:
    """One event to a line. A node is a process, and a rank one of its threads."""
    events = ",\n".join(json.dumps(event, separators=(",", ":")) for event in _events(timeline))
    origin = timeline.origin.model_dump_json()
    path.write_text(f'{{"otherData":{origin},\n"traceEvents":[\n{events}\n]}}\n', "utf-8")


def read_trace(path: Path) -> Timeline:
    try:
        document = json.loads(path.read_bytes())
        origin = Origin.model_validate(document["otherData"])
        spans = tuple(_span(each) for each in document["traceEvents"] if each.get("cat") == "phase")
        if not spans or {span.rank for span in spans} != set(range(len(origin.node_of))):
            raise ValueError("the events are not those of its ranks")
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise Refused(
            f"{path} is no whole trace. Name one that `pgasbench trace` wrote."
        ) from error
    return Timeline(origin, tuple(sorted(spans, key=lambda span: (span.rank, span.start))))


# Perfetto takes the ID 0 for the system's idle task, so processes and threads count from 1.
def _events(timeline: Timeline) -> Iterator[dict[str, Any]]:
    node_of = timeline.origin.node_of
    for node in sorted(set(node_of)):
        name = f"node {node}: {timeline.title}"
        yield {"ph": "M", "name": "process_name", "pid": node + 1, "args": {"name": name}}
    for rank, of_rank in groupby(timeline.spans, lambda span: span.rank):
        track = {"pid": node_of[rank] + 1, "tid": rank + 1}
        yield {"ph": "M", "name": "thread_name", **track, "args": {"name": f"rank {rank}"}}
        for step, of_step in groupby(of_rank, lambda span: span.step):
            spans = list(of_step)
            whole = Span(rank, f"step {step}", step, spans[0].start, spans[-1].end)
            yield _event(whole, "step") | track
            yield from (_event(span, "phase") | track for span in spans)


def _event(span: Span, category: str) -> dict[str, Any]:
    times = {"ts": span.start / 1e3, "dur": (span.end - span.start) / 1e3}
    return {"ph": "X", "cat": category, "name": span.name, **times, "args": {"step": span.step}}


def _span(event: dict[str, Any]) -> Span:
    start = round(1e3 * event["ts"])
    end = start + round(1e3 * event["dur"])
    return Span(int(event["tid"]) - 1, str(event["name"]), int(event["args"]["step"]), start, end)


def store_trace(timeline: Timeline, folder: Path) -> Path:
    """An earlier trace in the folder is kept."""
    with refusing(f"write a trace to {folder}", "Choose another --out."):
        folder.mkdir(parents=True, exist_ok=True)
        paths = (folder / f"{name}.json" for name in numbered(timeline.name))
        path = next(p for p in paths if not (p.exists() or p.with_suffix(".png").exists()))
        write_trace(timeline, path)
    return path
