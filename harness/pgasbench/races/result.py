"""What a check for races found, whether in a variant or in a program."""

from collections.abc import Iterable, Sequence
from typing import Literal

from more_itertools import unique_everseen
from pydantic import Field

from pgasbench.races import hints
from pgasbench.races.records import LaunchRecords, RawFinding, Schedule
from pgasbench.races.source_lines import describe_call, lines_of
from pgasbench.results.records import Record, Status, Value


class Finding(Record):
    kind: str
    message: str
    ranks: tuple[int, ...] = ()
    lines: tuple[str, ...] = ()
    """Each as FILE:LINE."""
    schedule: str = ""
    hint: str = ""
    cause: str = Field(default="", exclude=True)
    """A key of hints.BY_CAUSE, where more is known than the kind."""

    @property
    def depth(self) -> int:
        """The lower it is, the likelier this finding is the cause of others."""
        return [*hints.BY_KIND, self.kind].index(self.kind)


class RaceResult(Record):
    """The result on one stack and rank count."""

    stack: str
    ranks: int
    seed: int
    status: Status | Literal["refused"]
    """`refused` where the layer could not judge."""
    findings: tuple[Finding, ...] = ()
    """Each mistake once, with the first schedule that shows it."""
    reason: str = ""
    """Why there is no verdict, or how a launch failed without a finding."""
    unmodelled: bool = False
    """Whether the reason is something that the layer does not model."""
    pattern: str = ""
    variant: str = ""
    """Both are empty for a program."""
    parameters: dict[str, Value] = Field(default_factory=dict)
    """Those of a variant's first case to fail."""
    launches: Sequence[LaunchRecords] = Field(default=(), exclude=True)
    """A variant's are kept only for a timeline."""

    @property
    def schedules(self) -> list[Schedule]:
        return [schedule for launch in self.launches for schedule in launch.schedules]

    @property
    def shown_launch(self) -> LaunchRecords:
        """The launch of a program that failed, or else its first."""
        for launch in self.launches:
            if launch.findings:
                return launch
        return self.launches[-1 if self.reason else 0]

    @property
    def summary(self) -> str:
        """The first finding with its schedule, or else the reason."""
        if not self.findings:
            return self.reason
        return f"{self.findings[0].message} Schedule: {self.findings[0].schedule}."


def describe_finding(raw: RawFinding, schedule: Schedule) -> Finding:
    """Look up its lines, and give it its hint."""
    words, lines = [], list[str]()
    ranks = {raw.noticed.rank} if raw.noticed else set()
    for part in raw.message:
        if isinstance(part, str):
            words.append(part)
        elif part.call:
            words.append(describe_call(part.call, schedule.program))
            lines += lines_of(part.call, schedule.program)
        elif part.rank is not None:
            words.append(str(part.rank))
            ranks.add(part.rank)
    cause = hints.cause_of(raw)
    return Finding(
        kind=raw.kind,
        message="".join(words),
        ranks=tuple(sorted(ranks)),
        lines=tuple(dict.fromkeys(lines)),
        schedule=schedule.description,
        hint=hints.hint_for(raw.kind, cause, schedule.runtime),
        cause=cause,
    )


def findings_in(schedules: Iterable[Schedule]) -> list[Finding]:
    """Each mistake once, whichever ranks make it and in however many schedules."""

    def mistake(finding: Finding) -> tuple[str, frozenset[str]]:
        kind = "race" if finding.kind == "incomplete" else finding.kind
        return kind, frozenset(finding.lines or [finding.message])

    found = (describe_finding(raw, schedule) for schedule in schedules for raw in schedule.findings)
    return list(unique_everseen(found, mistake))
