"""Launch a lesson's program, and gather what it and the strict layer report."""

from collections.abc import Sequence
from dataclasses import replace

from more_itertools import unique_everseen
from pydantic import Field

from pgasbench.base.errors import Refused
from pgasbench.lessons.programs import Source, compile_program
from pgasbench.races import hints
from pgasbench.races.programs import Trial, launch_program, try_program
from pgasbench.races.records import UNMODELLED, LaunchRecords, Schedule
from pgasbench.races.result import Finding, findings_in
from pgasbench.results.records import Record

START_SECONDS = 30
SCHEDULE_SECONDS = 1
MOST_FINDINGS = 20


class LessonRun(Record):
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

    def failing_for(self, findings: Sequence[Finding]) -> "LessonRun":
        """For a fault of the whole program, and not of one schedule."""
        return _with_findings(self, findings).but(passes=0)


def dropped(message: str) -> Finding:
    """The finding that an answer has left out some of the program's work or checks."""
    return Finding(kind="dropped", message=message, hint=hints.BY_KIND["dropped"])


def run_schedules(source: Source, trial: Trial) -> LessonRun:
    """Raises Refused where the layer cannot judge the program."""
    if source.plain:
        return _run_plain(source, trial)
    count = trial.schedules or 1
    options = ["--seed", str(trial.seed), "--schedules", str(count)]
    seconds = START_SECONDS + SCHEDULE_SECONDS * count
    records = _launch(source, options, replace(trial, seconds=seconds))
    run = _run_of(records).but(schedules=count)
    complete = [schedule for schedule in records.schedules if schedule.complete]
    if len(complete) < count:
        return run if run.evidence or run.trouble else run.but(trouble="it ended without a result")
    if not run.evidence and len(records.notes["finished"]) < trial.ranks:
        ended = dropped("A rank ended without calling run.finish.")
        return run if run.trouble else run.failing_for([ended])
    if any(schedule.findings for schedule in records.schedules if not schedule.complete):
        return run.but(passes=0)  # it went wrong before its loop, or after it
    return run.but(passes=sum(not schedule.findings for schedule in complete))


def _run_plain(source: Source, trial: Trial) -> LessonRun:
    """An ordinary program stops at its first failure. One that fails in every schedule is wrong."""
    result = try_program(source.stack, compile_program(source), replace(trial, contained=True))
    launches = result.launches
    run = _run_of(result.shown_launch, result.schedules)
    passed = [x for x in launches if x.sweep and not x.trouble and not x.findings]
    trouble = "" if run.evidence else result.reason
    return run.but(schedules=len(launches), passes=len(passed), trouble=trouble)


def probe(source: Source, ranks: int) -> list[Finding]:
    """Find the checks that do not read what was sent. lessons/support/run.hpp says how."""
    if source.plain:
        return []
    records = _launch(source, ["--probe"], Trial(ranks=ranks, seconds=START_SECONDS))
    return [finding for finding in findings_in(records.schedules) if finding.kind == "dropped"]


def measure_cost(source: Source, ranks: int, *, slow_rank: bool = False) -> LessonRun:
    options = ["--cost", "--slow-rank"] if slow_rank else ["--cost"]
    records = _launch(source, options, Trial(ranks=ranks, seconds=START_SECONDS))
    run = _run_of(records).but(costs=tuple(records.notes["cost"]))
    return run if run.costs or run.evidence or run.trouble else run.but(trouble="it gave no cost")


def _launch(source: Source, options: Sequence[str], trial: Trial) -> LaunchRecords:
    """Like a variant, a program on lessons/support/ takes all its schedules in one launch."""
    command = [str(compile_program(source)), *options]
    return launch_program(source.stack, command, replace(trial, contained=True))


def _run_of(records: LaunchRecords, schedules: Sequence[Schedule] = ()) -> LessonRun:
    """The findings are those of `schedules`, if other launches had some too."""
    schedules = schedules or records.schedules
    findings = findings_in(schedules)
    if findings and all(finding.kind == UNMODELLED for finding in findings):
        raise Refused(
            f"{findings[0].message} Use another call, or have this answer marked by hand."
        )
    run = LessonRun(
        shims=tuple(dict.fromkeys(records.notes["shim"])),
        output=tuple(records.output),
        slept=bool(records.notes["slept"]),
        trouble="" if findings else next(iter(records.notes["refused"]), records.trouble),
    )
    return _with_findings(run, findings).but(seen=schedules)


def _with_findings(run: LessonRun, findings: Sequence[Finding]) -> LessonRun:
    """The first of each kind come first."""
    firsts = unique_everseen(findings, lambda finding: finding.kind)
    kept = tuple(unique_everseen([*firsts, *findings]))[:MOST_FINDINGS]
    return run.but(findings=kept, evidence=tuple(finding.message for finding in kept))
