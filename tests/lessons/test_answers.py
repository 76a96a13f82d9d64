"""Students' answers: no wrong one passes, no right one fails, and the hint follows the mistake.

They run on the first stack of each runtime, and on every stack with PGASBENCH_ALL_STACKS=1.
"""

import re
from pathlib import Path

import pytest
import tomli

from pgasbench.lessons import exercises
from pgasbench.lessons.catalog import MARKED, find_lesson
from pgasbench.running.own_program import Trial
from runtime_stacks import stacks_to_try

ANSWERS = {
    path.stem: tomli.loads(path.read_text())
    for path in (Path(__file__).parent / "answers").glob("*.toml")
}
CHECK = 'run.check(inbox[step], run.value(left, step), "its inbox");'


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
@pytest.mark.parametrize(
    ("stack", "name"),
    [
        pytest.param(stack, name, id=f"{label}-{name}", marks=skip)
        for label, runtime, stack, skip in stacks_to_try()
        for name in ANSWERS[runtime]
    ],
)
def test_the_marks(stack, name, tmp_path):
    lesson, runtime = find_lesson(name), stack.runtime
    answers = ANSWERS[runtime][name]
    for label, answer in answers.items():
        (tmp_path / label).mkdir()
        path = exercises.exercise_path(lesson, runtime, tmp_path / label)
        path.write_text(written(lesson, runtime, answer))
    folders, trial = [tmp_path / each for each in answers], Trial(schedules=exercises.SCHEDULES)
    mistakes = []
    marks = exercises.check(lesson, folders, {runtime: stack}, [runtime], trial)
    for (label, answer), mark in zip(answers.items(), marks, strict=True):
        findings = mark.run.findings if mark.run else ()
        cause = min(findings, key=lambda each: each.depth).kind if findings else None
        expected = ("failed", answer["wrong"]) if "wrong" in answer else ("passed", None)
        if (mark.status, cause) != expected or bool(mark.hint) != ("wrong" in answer):
            mistakes.append(f"{label}: {mark.status}, {cause}: {mark.message} {findings!r:.900}")
    assert not mistakes, "\n".join(mistakes)
