"""Students' answers: no wrong one passes, no right one fails, and the hint follows the mistake.

They run on the first stack of each runtime, and on every stack with PGASBENCH_ALL_STACKS=1.
"""

import re
from pathlib import Path

import pytest
import tomli

from corpora import sampled_tests
from pgasbench.lessons import exercises
from pgasbench.lessons.catalog import MARKED, find_lesson
from pgasbench.races.programs import Trial
from runtime_stacks import stacks_to_try

ANSWERS = Path(__file__).parent / "answers"
CHECK = 'run.check(inbox[step], run.value(left, step), "its inbox");'


def answers():
    """A sample has a right answer and each kind of fault."""
    every = [
        pytest.param(stack, name, answer, id=f"{stack_name}-{name}-{label}", marks=skip)
        for stack_name, runtime, stack, skip in stacks_to_try()
        for name, labelled in tomli.loads((ANSWERS / f"{runtime}.toml").read_text()).items()
        for label, answer in labelled.items()
    ]
    return sampled_tests(every, lambda name, answer: answer.get("wrong"))


def written(lesson, runtime, answer):
    text = lesson.source(runtime)
    if "code" in answer:
        text = MARKED.sub(lambda _: f"{answer['code']}\n", text)
    start = re.search(r"^  for \(.* : run\)", text, re.MULTILINE).start()
    head, loop = text[:start], text[start:]
    for old, new in answer.get("edits", ()):
        assert loop.count(old) == 1, old
        loop = loop.replace(old, new)
    loop = loop.replace("\n  }\n", f"\n  }}\n{answer.get('after', '')}\n", 1)
    return re.sub(r"\bCHECK\b", CHECK, f"{head}{answer.get('before', '')}\n{loop}")


@pytest.mark.launches
@pytest.mark.parametrize(("stack", "name", "answer"), answers())
def test_the_mark(stack, name, answer, tmp_path):
    lesson, runtime = find_lesson(name), stack.runtime
    exercises.exercise_path(lesson, runtime, tmp_path).write_text(written(lesson, runtime, answer))
    trial = Trial(schedules=exercises.SCHEDULES)
    (mark,) = exercises.check(lesson, [tmp_path], {runtime: stack}, [runtime], trial)
    findings = mark.run.findings if mark.run else ()
    cause = min(findings, key=lambda finding: finding.depth).kind if findings else None
    expected = ("failed", answer["wrong"], True) if "wrong" in answer else ("passed", None, False)
    assert (mark.status, cause, bool(mark.hint)) == expected, f"{mark.message} {findings!r:.900}"
