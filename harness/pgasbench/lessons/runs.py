"""Launch a lesson's program, and gather what it and the strict layer report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from more_itertools import unique_everseen
from pydantic import Field

from pgasbench.base.errors import Refused
from pgasbench.lessons.programs import Source, compile_program
from pgasbench.races.hints import Finding
from pgasbench.races.programs import Trial, try_program
from pgasbench.races.records import UNMODELLED, Records, Schedule, launch_strict
from pgasbench.results.records import Record

START_SECONDS = 30
SCHEDULE_SECONDS = 1
MOST_FINDINGS = 20


class Run(Record):
    """What one program reported."""

    shims: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    """The messages of the findings."""
    findings: tuple[Finding, ...] = ()
    output: tuple[str, ...] = ()
    slept: bool = False
    costs: tuple[str, ...] = ()
    schedules: int = 0
    """How many were asked for; none in a launch that measures a cost."""
    passes: int | None = None
    """None if the program did not run them all."""
    trouble: str = ""
    """How the launch went wrong, where no evidence explains it."""
    seen: Sequence[Schedule] = Field(default=(), exclude=True)
    """For a timeline."""

    @property
    def passed(self) -> bool:
        return self.passes == self.schedules and not self.evidence and not self.trouble

    @property
    def verdict(self) -> str:
        if self.passes is not None:
            return f"passed {self.passes} of {self.schedules} schedules"
        return "did not finish"

    def failing_for(self, findings: Sequence[Finding]) -> "Run":
        """For a fault of the whole program, and not of one schedule."""
        return _with_findings(self, findings).but(passes=0)


def run_schedules(source: Source, trial: Trial) -> Run:
    """Raises Refused where the layer cannot judge the program."""
    program, count = compile_program(source), trial.schedules or 1
    if source.plain:
        return _run_plain(source, program, trial)
    arguments = [str(program), "--seed", str(trial.seed), "--schedules", str(count)]
    seconds = START_SECONDS + SCHEDULE_SECONDS * count
    records = launch_strict(source.stack, arguments, trial.ranks, seconds, events=trial.events)
    run = _run_of(records, records.schedules).but(schedules=count)
    complete = [each for each in records.schedules if each.complete]
    if len(complete) < count:
        return run if run.evidence or run.trouble else run.but(trouble="it ended without a result")
    if not run.evidence and len(records.said["finished"]) < trial.ranks:
        ended = Finding(kind="dropped", message="A rank ended without calling run.finish.")
        return run if run.trouble else run.failing_for([ended])
    if any(each.standing for each in records.schedules if not each.complete):
        return run.but(passes=0)  # it went wrong before its loop, or after it
    return run.but(passes=sum(not each.standing for each in complete))


def _run_plain(source: Source, program: Path, trial: Trial) -> Run:
    """It stops at its first failure, and a failure in every schedule is one too."""
    outcome = try_program(source.stack, program, replace(trial, contained=True))
    run = _run_of(outcome.shown, outcome.schedules).but(schedules=len(outcome.launches))
    passes = sum(
        bool(each.sweep) and not each.trouble and not each.has_findings for each in outcome.launches
    )
    return run.but(passes=passes, trouble="" if run.evidence else outcome.reason)


def probe(source: Source, ranks: int) -> list[Finding]:
    """Whether the checks are of what was sent. lessons/support/run.hpp says how that shows."""
    if source.plain:
        return []
    command = [str(compile_program(source)), "--probe"]
    records = launch_strict(source.stack, command, ranks, START_SECONDS)
    return [f for each in records.schedules for f in each.findings if f.kind == "dropped"]


def measure_cost(source: Source, ranks: int, *, slow_rank: bool = False) -> Run:
    command = [str(compile_program(source)), "--cost", *["--slow-rank"] * slow_rank]
    records = launch_strict(source.stack, command, ranks, START_SECONDS)
    run = _run_of(records, records.schedules).but(costs=tuple(records.said["cost"]))
    return run if run.costs or run.evidence or run.trouble else run.but(trouble="it gave no cost")


def _run_of(records: Records, schedules: Sequence[Schedule]) -> Run:
    findings = [finding for each in schedules for finding in each.findings]
    refused = [each.message for each in findings if each.kind == UNMODELLED]
    if refused and len(refused) == len(findings):
        raise Refused(f"{refused[0]} Use another call, or have this answer marked by hand.")
    run = Run(
        shims=tuple(dict.fromkeys(records.said["shim"])),
        output=tuple(records.output),
        slept=bool(records.said["slept"]),
        trouble="" if findings else next(iter(records.said["refused"]), records.trouble),
    )
    return _with_findings(run, findings).but(seen=schedules)


def _with_findings(run: Run, findings: Sequence[Finding]) -> Run:
    """Each mistake once. The first of each kind come first."""
    distinct = list(unique_everseen(findings, lambda each: each.fault))
    firsts = unique_everseen(distinct, lambda each: each.kind)
    kept = tuple(unique_everseen([*firsts, *distinct]))[:MOST_FINDINGS]
    return run.but(findings=kept, evidence=tuple(each.message for each in kept))
