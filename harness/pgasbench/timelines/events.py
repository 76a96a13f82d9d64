"""A timeline of phases in real time, and its events in the Trace Event format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any, NamedTuple

from more_itertools import map_reduce

from pgasbench.base.words import plural
from pgasbench.results.records import Record

STEPS = 4
DELAY, CHECK = "delay", "check"
COMMUNICATING = ("sync", "transfer")
MOST_NAMED_RANKS = 12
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
    """Each rank's node."""
    marks: tuple[str, ...]
    digest: str
    clocks: str = CLOCKS
    senders: tuple[tuple[int, ...], ...] = ()
    """For each rank, the ranks that send it data in every step."""


class Message(NamedTuple):
    """All that one rank sends another in a step, flags too. It travels within these two spans."""

    first: Span
    """The sender's first communication."""
    last: Span
    """The receiver's last communication."""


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
        ranks = plural(self.ranks, "rank")
        return f"{origin.pattern}/{origin.variant} on {origin.stack}, {ranks}{marks}"

    @property
    def delay(self) -> Span | None:
        return next((span for span in self.spans if span.name == DELAY), None)

    def messages(self) -> list[Message]:
        communicating = (span for span in self.spans if span.name in COMMUNICATING)
        spans = map_reduce(communicating, lambda span: (span.rank, span.step))
        found = [
            Message(spans[sender, step][0], spans[rank, step][-1])
            for rank, senders in enumerate(self.origin.senders)
            for sender, step in product(senders, range(1, STEPS + 1))
            if (sender, step) in spans and (rank, step) in spans
        ]
        # Where the nodes' clocks differ, a message may seem to arrive before it was sent.
        return [message for message in found if message.first.start < message.last.end]

    def held_up(self) -> list[int]:
        """The other ranks that had not finished the delayed step when the delay ended."""
        if not (delay := self.delay):
            return []
        checks = (span for span in self.spans if span.name == CHECK and span.step == delay.step)
        return [span.rank for span in checks if span.rank != delay.rank and span.start >= delay.end]

    def finding(self) -> str:
        """What the slow rank did to the others, if there is one."""
        if not (delay := self.delay):
            return ""
        held = self.held_up()
        some_but_not_all = 0 < len(held) < self.ranks - 1
        which = ""
        if some_but_not_all and len(held) <= MOST_NAMED_RANKS:
            which = f": {', '.join(map(str, held))}"
        return (
            f"Rank {delay.rank} was {(delay.end - delay.start) / 1e6:,.0f} ms late for step "
            f"{delay.step}. When the delay ended, {len(held)} of the other {self.ranks - 1} "
            f"had not finished that step{which}."
        )


def timeline_of(about: object, events: Sequence[dict[str, Any]]) -> Timeline:
    """Read a timeline back from a trace's `otherData` and `traceEvents`."""
    origin = Origin.model_validate(about)
    spans = tuple(_span(event) for event in events if event.get("cat") == "phase")
    if not spans or {span.rank for span in spans} != set(range(len(origin.node_of))):
        raise ValueError("the events are not those of its ranks")
    return Timeline(origin, tuple(sorted(spans, key=lambda span: (span.rank, span.start))))


# Perfetto takes the ID 0 for the system's idle task, so processes and threads count from 1.
def trace_events(timeline: Timeline) -> Iterator[dict[str, Any]]:
    """A node is a process, and a rank one of its threads."""
    for node in sorted(set(timeline.origin.node_of)):
        name = f"node {node}: {timeline.title}"
        yield {"ph": "M", "name": "process_name", "pid": node + 1, "args": {"name": name}}
    for rank, of_rank in groupby(timeline.spans, lambda span: span.rank):
        track = _track(timeline, rank)
        yield {"ph": "M", "name": "thread_name", **track, "args": {"name": f"rank {rank}"}}
        for step, of_step in groupby(of_rank, lambda span: span.step):
            spans = list(of_step)
            whole = Span(rank, f"step {step}", step, spans[0].start, spans[-1].end)
            yield _event(whole, "step") | track
            yield from (_event(span, "phase") | track for span in spans)
    for number, (first, last) in enumerate(timeline.messages(), 1):
        # An arrow's start ("s") and finish ("f") lie 1 ns inside the spans to which they bind.
        flow = {"cat": "arrow", "name": "data and flags", "id": number, "bp": "e"}
        yield {"ph": "s", **flow, **_track(timeline, first.rank), "ts": (first.start + 1) / 1e3}
        yield {"ph": "f", **flow, **_track(timeline, last.rank), "ts": (last.end - 1) / 1e3}


def _track(timeline: Timeline, rank: int) -> dict[str, int]:
    return {"pid": timeline.origin.node_of[rank] + 1, "tid": rank + 1}


def _event(span: Span, category: str) -> dict[str, Any]:
    times = {"ts": span.start / 1e3, "dur": (span.end - span.start) / 1e3}
    return {"ph": "X", "cat": category, "name": span.name, **times, "args": {"step": span.step}}


def _span(event: dict[str, Any]) -> Span:
    start = round(1e3 * event["ts"])
    end = start + round(1e3 * event["dur"])
    return Span(int(event["tid"]) - 1, str(event["name"]), int(event["args"]["step"]), start, end)
