"""Read the JSON Lines that the strict layer writes, for a variant, a program or a lesson alike.

strict/records.hpp writes them. Each has its type under the key "record":

- `schedule` begins a schedule: `turns`, `laggard`, `landing`, `apart`, `sweep` and `ranks`.
- `finding` has a `kind` and a `message`; see RawFinding.
- `polled` has the `key` of a line or an address that was seen to poll.
- `call`, `return`, `access`, `sent` and `landed` are a timeline's events; see Event.
- `ended` and `slept` say that a rank did so.
- A lesson adds `complete` after each schedule, `finished`, and `shim`, `cost` and `refused`,
  which have a `text`.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pgasbench.launch.watch import parse_record

EVENTS_FILE = "events"
"""If the folder in which the ranks start has this file, they record events too."""
EVENT_TYPES = ("call", "return", "access", "sent", "landed")
UNMODELLED = "unmodelled"
"""The kind of finding by which the layer says that it cannot judge the program."""
MOST_LINES = 200
MOST_EVENTS = 200_000  # in one schedule
TURNS = {
    "laggard": "rank {laggard} lags",
    "in-step": "ranks take turns call by call",
    "random": "ranks lag at random",
}
LANDINGS = {
    "late": "transfers land late",
    "flags-first": "flags land at once and data late",
    "early": "transfers land at once",
    "random": "transfers land at random",
}


class Call(NamedTuple):
    """A call of the runtime, or a load or a store, and where the program made it."""

    name: str
    frames: tuple[int, ...]
    """Addresses in the program's file, the innermost first."""


class Mention(NamedTuple):
    """A rank, a call, or both, in a finding's message. One with both is an access at fault."""

    rank: int | None
    call: Call | None


class Noticed(NamedTuple):
    """The rank whose own check failed, and a label for that moment in its timeline."""

    rank: int
    label: str


class RawFinding(NamedTuple):
    """A finding as it was recorded, with addresses in place of lines."""

    kind: str
    message: tuple[str | Mention, ...]
    after: int
    """How many of its schedule's events came before it."""
    cause: str = ""
    """For a `mismatch`, what may explain the wrong value."""
    noticed: Noticed | None = None
    unless_polled: tuple[str, ...] = ()
    """It is dropped if one of these keys is seen to poll."""

    @property
    def mentions(self) -> list[Mention]:
        return [part for part in self.message if isinstance(part, Mention)]

    @property
    def accesses(self) -> list[tuple[int, Call]]:
        return [(rank, call) for rank, call in self.mentions if rank is not None and call]


class Event(NamedTuple):
    type: str
    rank: int
    """For a transfer, its origin."""
    call: Call | None
    reads_remote: bool
    """Whether an `access` reads what another rank wrote."""
    arrow: str
    """The kind of transfer. With `rank` and `number`, it pairs a `landed` with its `sent`."""
    number: int
    target: int


@dataclass
class Schedule:
    """The findings and events of one schedule."""

    program: Path
    runtime: str
    description: str = ""
    ranks: int = 0
    events: list[Event] = field(default_factory=list)
    recorded: list[RawFinding] = field(default_factory=list)
    complete: bool = False
    """Whether a lesson's program ran all its steps."""
    polled: set[str] = field(default_factory=set)
    """Shared by all the schedules of a program."""

    @property
    def findings(self) -> list[RawFinding]:
        """Those that were recorded, but for the loads that turned out to poll."""
        return [raw for raw in self.recorded if self.polled.isdisjoint(raw.unless_polled)]


@dataclass
class LaunchRecords:
    """What one launch recorded, and how it ended."""

    program: Path
    runtime: str
    polled: set[str] = field(default_factory=set)
    schedules: list[Schedule] = field(default_factory=list)
    sweep: int = 0
    """How many schedules the layer has for these ranks."""
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The texts of the other records, by their type."""
    other_lines: list[str] = field(default_factory=list)
    """What the launcher and the library printed."""
    output: list[str] = field(default_factory=list)
    """The start of what the program printed."""
    expired: bool = False
    flooded: bool = False
    trouble: str = ""
    """How the launch went wrong, which a finding may well explain."""

    @property
    def findings(self) -> list[RawFinding]:
        return [raw for schedule in self.schedules for raw in schedule.findings]

    def read_line(self, line: str) -> None:
        record = parse_record(line)
        if record is None:
            if len(self.other_lines) < MOST_LINES:
                self.other_lines.append(line)
            return
        record_type = record["record"]
        if record_type == "schedule":
            self._begin_schedule(_describe_schedule(record), record["ranks"])
            self.sweep = record["sweep"]
        elif record_type == "finding":
            schedule = self._current_schedule()
            if len(schedule.recorded) < MOST_LINES:
                schedule.recorded.append(_read_finding(record, after=len(schedule.events)))
        elif record_type in EVENT_TYPES:
            schedule = self._current_schedule()
            if len(schedule.events) < MOST_EVENTS:
                schedule.events.append(_read_event(record))
        elif record_type == "polled":
            self.polled.add(record["key"])
        elif record_type == "complete":
            self._current_schedule().complete = True
        elif len(self.notes[record_type]) < MOST_LINES:
            self.notes[record_type].append(record.get("text", ""))

    def _begin_schedule(self, description: str, ranks: int) -> None:
        schedule = Schedule(self.program, self.runtime, description, ranks, polled=self.polled)
        self.schedules.append(schedule)

    def _current_schedule(self) -> Schedule:
        if not self.schedules:  # the runtime has not started
            self._begin_schedule("", 0)
        return self.schedules[-1]


def _describe_schedule(record: dict[str, Any]) -> str:
    turns = TURNS[record["turns"]].format(laggard=record["laggard"])
    description = f"{turns}, and {LANDINGS[record['landing']]}"
    return f"{description}; ranks share no memory" if record["apart"] else description


def _read_call(record: dict[str, Any]) -> Call | None:
    return Call(record["call"], tuple(record["frames"])) if "call" in record else None


def _read_finding(record: dict[str, Any], after: int) -> RawFinding:
    message = tuple(
        part if isinstance(part, str) else Mention(part.get("rank"), _read_call(part))
        for part in record["message"]
    )
    return RawFinding(
        record["kind"],
        message,
        after,
        cause=record.get("cause", ""),
        noticed=Noticed(**record["noticed"]) if "noticed" in record else None,
        unless_polled=tuple(record.get("unless_polled", ())),
    )


def _read_event(record: dict[str, Any]) -> Event:
    return Event(
        type=record["record"],
        rank=record["rank"],
        call=_read_call(record),
        reads_remote=record.get("reads_remote", False),
        arrow=record.get("arrow", ""),
        number=record.get("number", 0),
        target=record.get("target", 0),
    )
