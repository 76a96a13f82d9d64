"""Ordinary programs under `verify`: no right twin is accused, and each racy one is, at its line."""

import re
from pathlib import Path

import pytest

from corpora import sampled
from pgasbench.races.building import built
from pgasbench.races.programs import Trial, try_program
from runtime_stacks import stacks_to_try

ROOT = Path(__file__).parents[2]
CORPUS = {path.stem: path for path in (Path(__file__).parent / "corpus").glob("*.c*")}
TWIN = re.compile(r"^// (\w+)\nstatic void (\w+).*?// here", re.MULTILINE | re.DOTALL)
STACKS = [pytest.param(stack, id=name, marks=skip) for name, _, stack, skip in stacks_to_try()]


def twins(path):
    text = path.read_text()
    return {m[2]: (m[1], text.count("\n", 0, m.end()) + 1) for m in TWIN.finditer(text)}


@pytest.mark.launches
@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.per_stack
def test_the_twins(stack, monkeypatch):
    path = CORPUS[stack.runtime]
    monkeypatch.chdir(path.parent)
    with built([path], stack) as program:
        right = try_program(stack, program, Trial(ranks=3))
        assert (right.findings, right.reason) == ((), "")
        assert len(right.launches) == 14
        missed = {}
        for name, (kind, line) in sampled(twins(path).items(), lambda twin: twin[1][0]):
            result = try_program(stack, program, Trial(ranks=3, arguments=[name]))
            found = result.findings
            if not any(f.kind == kind and f"{path.name}:{line}" in f.lines for f in found):
                missed[name] = result.reason, [(f.kind, f.message) for f in found]
    assert not missed, "\n".join(map(str, missed.items()))


@pytest.mark.parametrize("path", CORPUS.values(), ids=CORPUS)
def test_every_twin_is_run(path):
    assert re.findall(r"RUN\((\w+)\);", path.read_text()) == list(twins(path))


@pytest.mark.launches
@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.per_stack
def test_the_primers_program_is_right(stack):
    (path,) = (ROOT / "examples" / "primer").glob(f"ring-{stack.runtime}.c*")
    assert path.read_text() in (ROOT / "docs/lessons/primer.md").read_text()
    with built([path], stack) as program:
        result = try_program(stack, program, Trial(ranks=3, schedules=4))
    assert (result.status, len(result.shown_launch.output)) == ("ok", 3), result
