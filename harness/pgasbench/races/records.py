"""Launch a program on the strict layer, and read what strict/records.hpp has it tell."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pgasbench.base.causes import cause_of_crash, printable
from pgasbench.launch.launch import local_job
from pgasbench.launch.shared_memory import require_shared_files
from pgasbench.launch.supervision import MOST_OUTPUT_MIB, OUTPUT_FILE, run_foreign
from pgasbench.races.hints import Finding
from pgasbench.stacks.stack import Stack

EVENTS_FILE = "events"
"""Where the ranks start, it has them record events too."""
EVENTS = ("call", "return", "access", "sent", "landed")
UNMODELLED = "unmodelled"
HEAP_BYTES = 64 << 20
MOST_LINES = 200
MOST_OUTPUT_BYTES = 1 << 16
MOST_EVENTS = 200_000  # in one schedule


class Noted(NamedTuple):
    """A finding as it was recorded, after so many of its schedule's events."""

    kind: str
    text: str
    after: int
    unless_polled: tuple[str, ...] = ()


@dataclass
class Schedule:
    """What happened under one."""

    program: Path
    words: str = ""
    ranks: int = 0
    events: list[list[str]] = field(default_factory=list)
    noted: list[Noted] = field(default_factory=list)
    complete: bool = False
    """Whether a lesson's program ran all its steps."""
    polled: set[str] = field(default_factory=set)
    """Lines and places that were seen to poll, in this schedule or in another of the program's."""

    @property
    def standing(self) -> list[Noted]:
        return [each for each in self.noted if self.polled.isdisjoint(each.unless_polled)]

    @property
    def findings(self) -> list[Finding]:
        return [Finding.read(each.kind, each.text, self.program) for each in self.standing]


@dataclass
class Records:
    """Of one launch."""

    program: Path
    polled: set[str] = field(default_factory=set)
    schedules: list[Schedule] = field(default_factory=list)
    sweep: int = 0
    """How many schedules the layer has for these ranks."""
    said: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The other records by their type, and under "" the launcher's and the library's lines."""
    output: list[str] = field(default_factory=list)
    """The start of what the program printed."""
    expired: bool = False
    flooded: bool = False
    trouble: str = ""
    """How the launch went wrong, which a finding may well explain."""

    @property
    def has_findings(self) -> bool:
        return any(each.standing for each in self.schedules)

    def hear(self, line: str) -> None:
        mark, *fields = line.split("\t")
        kind, *fields = fields if mark == "strict" and fields else ("", line)
        if kind == "schedule":
            words, sweep, ranks = fields
            self.schedules.append(Schedule(self.program, words, int(ranks), polled=self.polled))
            self.sweep = int(sweep)
        elif kind in ("finding", "doubt"):
            if len((now := self._now()).noted) < MOST_LINES:
                now.noted.append(Noted(fields[0], fields[1], len(now.events), tuple(fields[2:])))
        elif kind in EVENTS:
            if len(self._now().events) < MOST_EVENTS:
                self._now().events.append([kind, *fields])
        elif kind == "polled":
            self.polled.update(fields)
        elif kind == "complete":
            self._now().complete = True
        elif len(self.said[kind]) < MOST_LINES:
            self.said[kind].append(" ".join(fields))

    def _now(self) -> Schedule:
        if not self.schedules:  # the runtime has not started
            self.schedules.append(Schedule(self.program))
        return self.schedules[-1]


def shown_output(output: Sequence[str], most: int) -> list[str]:
    """The start of what a program printed, for a terminal."""
    lines = [*output[:most], *["..."] * (len(output) > most)]
    return [f"output: {printable(line)}" for line in lines]


def launch_strict(
    stack: Stack,
    command: Sequence[str],
    ranks: int,
    seconds: float,
    *,
    files: Mapping[str, str] | None = None,
    events: bool = False,
    polled: set[str] | None = None,
) -> Records:
    require_shared_files("The strict layer")
    records = Records(Path(command[0]), set() if polled is None else polled)

    def read_output(folder: Path) -> None:
        with (folder / OUTPUT_FILE).open(encoding="utf-8", errors="replace") as file:
            records.output = file.read(MOST_OUTPUT_BYTES).splitlines()[:MOST_LINES]

    given = {OUTPUT_FILE: "", **(files or {}), **({EVENTS_FILE: ""} if events else {})}
    job = local_job(ranks, HEAP_BYTES)
    _, process = run_foreign(
        stack, job, command, seconds, records.hear, files=given, on_end=read_output
    )
    if any(each.ranks not in (0, ranks) for each in records.schedules):
        records.schedules.clear()
        records.trouble = "the ranks started as separate jobs: the launcher is not this library's"
    elif process.flooded:
        records.flooded = True
        records.trouble = f"it printed more than {MOST_OUTPUT_MIB} MiB, and was stopped"
    elif process.expired:
        records.expired = True
        records.trouble = f"it hung, and was stopped after {seconds:g} s"
    elif process.exit_status != 0 and not records.said["ended"]:
        cause = cause_of_crash([*records.output, *records.said[""]])
        records.trouble = f"it ended with status {process.exit_status}: {cause}"
    return records
