"""One schedule of the strict layer as a timeline, whose time is the order of its events."""

from collections.abc import Iterator, Sequence
from typing import Any

from more_itertools import unique_everseen

from pgasbench.races.hints import Finding
from pgasbench.races.records import Schedule
from pgasbench.races.source_lines import with_lines
from pgasbench.results.records import Record

ROWS_BEFORE, ROWS_AFTER = 26, 16
MOST_FINDINGS = 3
SEEN_BY_THE_PROGRAM = ("misread", "overwritten", "assertion")
"""The findings that a timeline is best drawn around."""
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
    def worth(schedule: Schedule) -> tuple[bool, ...]:
        kinds = [each.kind for each in schedule.standing]
        return not set(kinds).isdisjoint(SEEN_BY_THE_PROGRAM), bool(kinds), schedule.complete

    return max((each for each in schedules if each.events), key=worth, default=None)


def ordering_of(schedule: Schedule, title: str) -> Ordering:
    """The rows around a finding, or else the first."""
    noted = schedule.standing
    focus = next((n for n in noted if n.kind in SEEN_BY_THE_PROGRAM), noted[0] if noted else None)
    rows = _Rows(schedule, " ".join(each.text for each in noted))
    end = focus.after if focus else 0
    for event in schedule.events[:end]:
        rows.add(event)
    first = max(0, rows.count - ROWS_BEFORE)
    explained = end
    if focus and focus.kind in SEEN_BY_THE_PROGRAM:
        rank = int(focus.text.split()[1].rstrip(",'s"))
        causes = (n.after for n in noted if n.after >= end and f"rank {rank}'s load" in n.text)
        explained = next(causes, end)
        finding = Finding.read(focus.kind, focus.text, schedule.program)
        words = finding.message.partition(". ")[0].partition(": ")[2].partition(", and")[0]
        rows.add_moment(rank, words, faulty=True)
    flying, last = set(rows.flying), rows.count + ROWS_AFTER + ROWS_BEFORE * (not focus)
    for event in schedule.events[end:]:
        if rows.count >= last or (focus and end >= explained and flying.isdisjoint(rows.flying)):
            break
        rows.add(event)
        end += 1
    shown = [each for each in noted if each.after <= end and rows.at_event(each.after) >= first]
    shown.sort(key=lambda each: each.after < (focus.after if focus else 0))  # earlier ones last
    findings = [Finding.read(each.kind, each.text, schedule.program) for each in shown]
    distinct = list(unique_everseen(findings, lambda each: each.kind))[:MOST_FINDINGS]
    moments = [_shifted(each, first, schedule) for each in rows.moments if each.row >= first]
    return Ordering(
        title=title,
        schedule=schedule.words,
        ranks=schedule.ranks,
        rows=rows.count - first,
        moments=tuple(_blamed(moments, distinct)),
        arrows=tuple(_arrows_from(rows.arrows, first)),
        findings=tuple(each.message for each in distinct),
    )


class _Rows:
    """Gives each event a row, but for the repeats of a loop that polls."""

    def __init__(self, schedule: Schedule, findings: str) -> None:
        self.moments: list[Moment] = []
        self.arrows: list[Arrow] = []
        self.flying: dict[tuple[str, ...], int] = {}
        self.count = 0
        self._findings = findings
        self._counts = [0]
        self._calls: dict[int, str] = {}
        self._open: dict[int, int] = {}
        self._recent: list[set[str]] = [set() for _ in range(schedule.ranks)]

    def at_event(self, number: int) -> int:
        return self._counts[number]

    def add_moment(self, rank: int, text: str, *, faulty: bool = False) -> None:
        row = self.count
        self.moments.append(Moment(rank=rank, row=row, last_row=row, text=text, faulty=faulty))
        self._recent[rank].add(text)
        self.count += 1

    def add(self, event: Sequence[str]) -> None:
        kind, rank, details = event[0], int(event[1]), event[2:]
        if kind == "call":
            self._calls[rank] = details[0]
            if details[0] not in self._recent[rank]:
                self._enter(rank)
        elif kind == "return":
            self._open.pop(rank, None)
        elif kind == "access" and (details[1] or details[0] in self._findings):
            self.add_moment(rank, details[0])
        elif kind == "sent":
            if rank not in self._open:
                self._enter(rank)
            row, target = self.moments[self._open[rank]].row, int(details[2])
            self.flying[tuple(event[1:4])] = len(self.arrows)
            self.arrows.append(Arrow(kind=details[0], origin=rank, row=row, target=target))
            self._recent[rank].clear()
        elif kind == "landed" and tuple(event[1:]) in self.flying:
            index = self.flying.pop(tuple(event[1:]))
            self.arrows[index] = self.arrows[index].but(landing_row=self.count)
            self._recent[self.arrows[index].target].clear()
            self.count += 1
        for index in self._open.values():
            if self.moments[index].last_row < self.count - 1:
                self.moments[index] = self.moments[index].but(last_row=self.count - 1)
        self._counts.append(self.count)

    def _enter(self, rank: int) -> None:
        self._open[rank] = len(self.moments)
        self.add_moment(rank, self._calls.get(rank, ""))


def _shifted(moment: Moment, first: int, schedule: Schedule) -> Moment:
    text = with_lines(moment.text, schedule.program)
    return moment.but(row=moment.row - first, last_row=moment.last_row - first, text=text)


def _arrows_from(arrows: Sequence[Arrow], first: int) -> Iterator[Arrow]:
    for arrow in arrows:
        landing = None if arrow.landing_row is None else arrow.landing_row - first
        if landing is None or landing >= 0:
            yield arrow.but(row=max(arrow.row - first, -1), landing_row=landing)


def _blamed(moments: Sequence[Moment], findings: Sequence[Finding]) -> Iterator[Moment]:
    """The last moment of each rank at each place that a finding names, before it saw a fault."""
    messages = " ".join(each.message for each in findings).lower()
    seen = {each.rank: each.row for each in moments if each.faulty}
    last = {(m.rank, m.text): m.row for m in moments if m.row <= seen.get(m.rank, m.row)}
    for each in moments:
        ways = (f"rank {each.rank}{verb} {each.text}" for verb in ("'s", " waits in", " polls in"))
        is_named = any(way.lower() in messages for way in ways)
        yield each.but(
            faulty=each.faulty or (is_named and last.get((each.rank, each.text)) == each.row)
        )


def trace_events(ordering: Ordering) -> Iterator[dict[str, Any]]:
    """A row lasts a microsecond. An arrow's ends each need a slice to hold on to."""

    def at(rank: int, row: float) -> dict[str, Any]:
        return {"pid": 1, "tid": rank + 1, "ts": row + 1}

    yield {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": ordering.title}}
    for rank in range(ordering.ranks):
        yield {"ph": "M", "name": "thread_name", **at(rank, -1), "args": {"name": f"rank {rank}"}}
    for each in ordering.moments:
        category = "finding" if each.faulty else "call"
        yield {"ph": "X", "cat": category, "name": each.text, **at(each.rank, each.row), "dur": 0.9}
    for number, arrow in enumerate(ordering.arrows):
        flying = arrow.landing_row is None
        row = ordering.rows + number if arrow.landing_row is None else arrow.landing_row
        name = f"{arrow.kind} {'is still in flight' if flying else 'lands'}"
        yield {"ph": "X", "cat": "landing", "name": name, **at(arrow.target, row), "dur": 0.9}
        flow = {"cat": "arrow", "name": arrow.kind, "id": number + 1}
        if arrow.row >= 0:
            yield {"ph": "s", **flow, **at(arrow.origin, arrow.row + 0.4)}
            yield {"ph": "f", "bp": "e", **flow, **at(arrow.target, row + 0.4)}
