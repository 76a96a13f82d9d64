"""A lesson's programs as they ran on one stack: just now, or recorded for those who lack it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pgasbench.base.errors import Refused
from pgasbench.launch.first_stacks import lacking
from pgasbench.lessons import runs
from pgasbench.lessons.catalog import BROKEN, Lesson
from pgasbench.lessons.programs import Source, compile_all
from pgasbench.lessons.runs import LessonRun
from pgasbench.races.programs import Trial
from pgasbench.results.machine import allowed_cpus
from pgasbench.results.records import Record
from pgasbench.stacks.stack import Stack

RECORDED = Path(__file__).parent / "recorded"
SCHEDULES = 5


class Transcript(Record):
    stack: str
    implementation: str
    ranks: int
    cpus: int
    busy: bool
    """Whether other work competed for the CPUs."""
    source_hash: str
    runs: dict[str, LessonRun]
    """By program. A fix's run holds its costs too."""

    @property
    def setting(self) -> str:
        where = f"{self.stack} ({self.implementation}), {self.ranks} ranks on {self.cpus} CPUs"
        return f"{where} of a busy machine, which inflates times" if self.busy else where

    @property
    def surprises(self) -> list[str]:
        """The programs that did not do what the lesson says of them."""
        return [
            program
            for program, run in self.runs.items()
            if not (run.evidence if program == BROKEN else run.passed)
        ]


def sources_of(lesson: Lesson, stack: Stack) -> list[Source]:
    paths = [lesson.path(stack.runtime, name) for name in lesson.programs(stack.runtime)]
    return [Source.of(lesson, stack, path) for path in paths]


def perform(lesson: Lesson, stack: Stack, trial: Trial) -> Transcript:
    """Run the broken program and each fix, one at a time, and measure what the fixes cost."""
    done = {}
    for name, source in zip(lesson.programs(stack.runtime), sources_of(lesson, stack), strict=True):
        run = runs.run_schedules(source, replace(trial, ranks=lesson.ranks))
        done[name] = run if name == BROKEN or source.plain else _with_costs(run, lesson, source)
    return Transcript(
        stack=stack.name,
        implementation=f"{stack.implementation} {stack.version}".strip(),
        ranks=lesson.ranks,
        cpus=allowed_cpus(),
        busy=os.getloadavg()[0] > (os.cpu_count() or 1) + 1,
        source_hash=lesson.source_hash(stack.runtime),
        runs=done,
    )


class Showing(NamedTuple):
    """One runtime's part of a lesson."""

    runtime: str
    transcript: Transcript | None
    """None for a lecturer's own lesson that cannot be run."""
    why_recorded: str = ""
    faults: Sequence[str] = ()


def walk(
    lesson: Lesson, stacks: Mapping[str, Stack], runtimes: Sequence[str], trial: Trial
) -> Iterator[Showing]:
    """Perform a lesson in each runtime. Where that cannot be done, its recording stands in."""
    compile_all([source for stack in stacks.values() for source in sources_of(lesson, stack)])
    for runtime in runtimes:
        stand_in = None if lesson.is_own else recorded(lesson, runtime)
        if not (stack := stacks.get(runtime)):
            yield Showing(runtime, stand_in, lacking(runtime))
            continue
        try:
            done = perform(lesson, stack, trial)
        except Refused as refusal:
            yield Showing(runtime, stand_in, str(refusal), [str(refusal)])
        else:
            names = [lesson.path(runtime, program).name for program in done.surprises]
            unlike = f"did not do on {stack.name} what the lesson says of it."
            yield Showing(runtime, done, faults=[f"{name} {unlike}" for name in names])


def _with_costs(run: LessonRun, lesson: Lesson, source: Source) -> LessonRun:
    for slow_rank in (False, True) if lesson.about.slow_rank else (False,):
        if run.passed:
            timed = lesson.is_timed and not slow_rank
            cost = runs.measure_cost(
                replace(source, timed=timed), lesson.ranks, slow_rank=slow_rank
            )
            shims = tuple(dict.fromkeys(run.shims + cost.shims))
            run = run.but(costs=run.costs + cost.costs, shims=shims)
            run = run.but(evidence=cost.evidence, trouble=cost.trouble)
    return run


def recording_path(lesson: Lesson, runtime: str) -> Path:
    return RECORDED / f"{lesson.name}.{runtime}.json"


def recorded(lesson: Lesson, runtime: str) -> Transcript:
    return Transcript.model_validate_json(recording_path(lesson, runtime).read_bytes())
