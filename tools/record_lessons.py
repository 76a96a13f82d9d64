"""Record the transcripts that `pgasbench lesson` shows for a runtime that a student lacks.

Run it on a quiet machine.
"""

import argparse
import sys

from pgasbench.base.errors import Refused
from pgasbench.launch.first_stacks import choose_stacks
from pgasbench.lessons.catalog import all_lessons, find_lesson
from pgasbench.lessons.programs import compile_all
from pgasbench.lessons.screen import MOST_EVIDENCE
from pgasbench.lessons.transcripts import perform, recording_path, sources_of
from pgasbench.races.programs import Trial
from pgasbench.stacks.config import Site
from pgasbench.stacks.redact import Redactor

STACKS = ("mpich", "oshmem", "upcxx-smp")
SCHEDULES = 20


def record(names: list[str], stack_names: list[str]) -> list[str]:
    """Returns what went wrong. Such a run is not recorded."""
    lessons = [find_lesson(name) for name in names] or all_lessons()
    stacks = [
        stack
        for name in stack_names
        for stack in choose_stacks((), name, Site(offline=True, say=print)).values()
    ]
    pairs = [
        (lesson, stack)
        for lesson in lessons
        for stack in stacks
        if stack.runtime in lesson.runtimes
    ]
    compile_all([source for pair in pairs for source in sources_of(*pair)])
    redact = Redactor(stacks)
    faults = []
    for lesson, stack in pairs:
        transcript = perform(lesson, stack, Trial(schedules=SCHEDULES))
        if transcript.surprises:
            faults += [
                f"{lesson.name}/{name} on {stack.name}: {transcript.runs[name]}"
                for name in transcript.surprises
            ]
            continue
        runs = {
            name: run.but(evidence=run.evidence[:MOST_EVIDENCE])
            for name, run in transcript.runs.items()
        }
        unshown = {"runs": {"__all__": {"findings", "output", "slept"}}}
        text = transcript.but(runs=runs).model_dump_json(indent=2, exclude=unshown)
        recording_path(lesson, stack.runtime).write_text(redact(text) + "\n", encoding="utf-8")
        print(f"Recorded {lesson.name} on {stack.name}", flush=True)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="default: all")
    parser.add_argument("--stack", action="append", help=f"default: {', '.join(STACKS)}")
    arguments = parser.parse_args()
    try:
        sys.exit("\n".join(record(arguments.lessons, arguments.stack or list(STACKS))) or 0)
    except Refused as refusal:
        sys.exit(str(refusal))


if __name__ == "__main__":
    main()
