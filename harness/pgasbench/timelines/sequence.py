"""One schedule of the strict layer as a timeline, whose time is the order of its events."""

from collections.abc import Iterator, Sequence
from typing import Any

from more_itertools import unique_everseen

from pgasbench.races.records import Call, Event, RawFinding, Schedule
from pgasbench.races.result import describe_finding
from pgasbench.races.source_lines import describe_call
from pgasbench.results.records import Record

ROWS_BEFORE, ROWS_AFTER = 26, 16
MOST_FINDINGS = 3
ARROWS = {
    "put": "put",
    "get": "get",
    "flag": "flag or other atomic",
    "call": "remote call",
    "message": "message",
}


class Moment(Record):
    """A call, a load or a store, or a finding."""

    rank: int
    row: int
    last_row: int
    """Other ranks went on until then while this one was in the call."""
    text: str
    faulty: bool = False


class Arrow(Record):
    kind: str
    origin: int
    row: int
    target: int
    landing_row: int | None = None
    """None for one that is still in flight at the end."""


class Ordering(Record):
    """What is drawn. It names no host and no path but the program's own files."""

    title: str
    schedule: str
    ranks: int
    rows: int
    moments: tuple[Moment, ...]
    arrows: tuple[Arrow, ...]
    findings: tuple[str, ...] = ()


def most_telling(schedules: Sequence[Schedule]) -> Schedule | None:
    """Best is one in which the program's own check failed, and next one with any finding."""

    def worth(schedule: Schedule) -> tuple[bool, ...]:
        findings = schedule.findings
        return any(raw.noticed for raw in findings), bool(findings), schedule.complete

    return max((schedule for schedule in schedules if schedule.events), key=worth, default=None)


def ordering_of(schedule: Schedule, title: str) -> Ordering:
    """The rows around a finding, or else the first rows."""
    findings = schedule.findings
    focus = next((raw for raw in findings if raw.noticed), findings[0] if findings else None)
    start = focus.after if focus else 0
    rows = _Rows(schedule)
    for event in schedule.events[:start]:
        rows.add(event)
    first = max(0, rows.count - ROWS_BEFORE)
    if focus:
        _add_aftermath(rows, schedule, focus)
    else:
        for event in schedule.events:
            if rows.count >= ROWS_BEFORE + ROWS_AFTER:
                break
            rows.add(event)

    visible = [f for f in findings if f.after <= rows.events and rows.at_event(f.after) >= first]
    visible.sort(key=lambda raw: raw.after < start)  # those before the focus come last
    shown = list(unique_everseen(visible, lambda raw: raw.kind))[:MOST_FINDINGS]
    accused = {
        (rank, describe_call(call, schedule.program))
        for raw in shown
        for rank, call in raw.accesses
    }
    moments = [
        moment.but(row=moment.row - first, last_row=moment.last_row - first)
        for moment in rows.moments
        if moment.row >= first
    ]
    return Ordering(
        title=title,
        schedule=schedule.description,
        ranks=schedule.ranks,
        rows=rows.count - first,
        moments=tuple(_blamed(moments, accused)),
        arrows=tuple(_arrows_from(rows.arrows, first)),
        findings=tuple(describe_finding(raw, schedule).message for raw in shown),
    )


class _Rows:
    """Gives each event a row, but for the repeats of a loop that polls."""

    def __init__(self, schedule: Schedule) -> None:
        self.moments: list[Moment] = []
        self.arrows: list[Arrow] = []
        self.flying: dict[tuple[int, str, int], int] = {}
        """The transfers that have not landed, each with its index in `arrows`."""
        self.count = 0
        self._program = schedule.program
        self._named = {mention.call for raw in schedule.findings for mention in raw.mentions}
        self._counts = [0]
        self._calls: dict[int, Call] = {}
        self._open: dict[int, int] = {}
        self._recent: list[set[Call]] = [set() for _ in range(schedule.ranks)]

    @property
    def events(self) -> int:
        """How many have been added."""
        return len(self._counts) - 1

    def at_event(self, number: int) -> int:
        return self._counts[number]

    def add_moment(self, rank: int, text: str, *, faulty: bool = False) -> None:
        row = self.count
        self.moments.append(Moment(rank=rank, row=row, last_row=row, text=text, faulty=faulty))
        self.count += 1

    def add(self, event: Event) -> None:
        rank, call = event.rank, event.call
        transfer = rank, event.arrow, event.number
        if event.type == "call" and call:
            self._calls[rank] = call
            if call not in self._recent[rank]:
                self._enter(rank)
        elif event.type == "return":
            self._open.pop(rank, None)
        elif event.type == "access" and call and (event.reads_remote or call in self._named):
            self._add_call(rank, call)
        elif event.type == "sent":
            if rank not in self._open:
                self._enter(rank)
            row = self.moments[self._open[rank]].row
            self.flying[transfer] = len(self.arrows)
            self.arrows.append(Arrow(kind=event.arrow, origin=rank, row=row, target=event.target))
            self._recent[rank].clear()
        elif event.type == "landed" and transfer in self.flying:
            index = self.flying.pop(transfer)
            self.arrows[index] = self.arrows[index].but(landing_row=self.count)
            self._recent[self.arrows[index].target].clear()
            self.count += 1
        for index in self._open.values():
            if self.moments[index].last_row < self.count - 1:
                self.moments[index] = self.moments[index].but(last_row=self.count - 1)
        self._counts.append(self.count)

    def _add_call(self, rank: int, call: Call) -> None:
        self._recent[rank].add(call)
        self.add_moment(rank, describe_call(call, self._program))

    def _enter(self, rank: int) -> None:
        self._open[rank] = len(self.moments)
        self._add_call(rank, self._calls.get(rank, Call("", ())))


def _add_aftermath(rows: _Rows, schedule: Schedule, focus: RawFinding) -> None:
    """Add rows until what was in flight has landed, and the race behind a wrong value is found."""
    explained = focus.after
    if focus.noticed:
        reader = focus.noticed.rank
        rows.add_moment(reader, focus.noticed.label, faulty=True)
        for raw in schedule.findings:
            names_load = any(rank == reader and call.name == "load" for rank, call in raw.accesses)
            if names_load and raw.after >= focus.after:
                explained = raw.after
                break
    flying, last = set(rows.flying), rows.count + ROWS_AFTER
    for event in schedule.events[focus.after :]:
        if rows.count >= last or (rows.events >= explained and flying.isdisjoint(rows.flying)):
            break
        rows.add(event)


def _arrows_from(arrows: Sequence[Arrow], first: int) -> Iterator[Arrow]:
    for arrow in arrows:
        landing = None if arrow.landing_row is None else arrow.landing_row - first
        if landing is None or landing >= 0:
            yield arrow.but(row=max(arrow.row - first, -1), landing_row=landing)


def _blamed(moments: Sequence[Moment], accused: set[tuple[int, str]]) -> Iterator[Moment]:
    """Mark each accused access: its last moment before its rank noticed a fault."""
    noticed = {moment.rank: moment.row for moment in moments if moment.faulty}
    last = {(m.rank, m.text): m.row for m in moments if m.row <= noticed.get(m.rank, m.row)}
    for moment in moments:
        access = moment.rank, moment.text
        if access in accused and last.get(access) == moment.row:
            yield moment.but(faulty=True)
        else:
            yield moment


def trace_events(ordering: Ordering) -> Iterator[dict[str, Any]]:
    """A row lasts a microsecond. An arrow's ends each need a slice to hold on to."""

    def at(rank: int, row: float) -> dict[str, Any]:
        return {"pid": 1, "tid": rank + 1, "ts": row + 1}

    yield {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": ordering.title}}
    for rank in range(ordering.ranks):
        yield {"ph": "M", "name": "thread_name", **at(rank, -1), "args": {"name": f"rank {rank}"}}
    for moment in ordering.moments:
        category = "finding" if moment.faulty else "call"
        place = at(moment.rank, moment.row)
        yield {"ph": "X", "cat": category, "name": moment.text, **place, "dur": 0.9}
    for number, arrow in enumerate(ordering.arrows):
        flying = arrow.landing_row is None
        row = ordering.rows + number if arrow.landing_row is None else arrow.landing_row
        name = f"{arrow.kind} {'is still in flight' if flying else 'lands'}"
        yield {"ph": "X", "cat": "landing", "name": name, **at(arrow.target, row), "dur": 0.9}
        flow = {"cat": "arrow", "name": arrow.kind, "id": number + 1}
        if arrow.row >= 0:
            yield {"ph": "s", **flow, **at(arrow.origin, arrow.row + 0.4)}
            yield {"ph": "f", "bp": "e", **flow, **at(arrow.target, row + 0.4)}
