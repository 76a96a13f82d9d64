"""Real variants that take turns, and the rounds that are checked briefly."""

from collections import defaultdict
from dataclasses import replace

import pytest

from pgasbench.launch.launch import Launch
from pgasbench.launch.watch import carry_out
from pgasbench.results.records import Layout
from pgasbench.study.composition import compose
from pgasbench.study.study import Study

PROBLEMS = {
    "rate": "",
    "latency": "",
    "halo": ":local=2x2x2x4:work=0",
    "shift": ":particles=300:drift=0.2",
    "transpose": ":grid=7x5x6:fft=on",
    "fft": ":arrays=2:shape=3x4x5",
    "stencil": ":local=4x3:reductions=1",
    "updates": ":updates=20:table=7",
}


@pytest.mark.alone
def test_turns_and_brief_checks_keep_every_digest(usable, planner):
    cases = [
        planner.case(Layout(2), f"{pattern.name}/{variant.name}{PROBLEMS[pattern.name]}")
        for pattern in planner.patterns
        for variant in pattern.variants
        if usable.stack.runtime in variant.runtimes
    ]
    launch = Launch(
        usable.stack, usable.binary, cases, Study(seconds=0.002, launches=12, timeout=60)
    )
    digests = defaultdict(set)
    for way in (launch, replace(launch, round=1), replace(launch, study=Study(check_only=True))):
        samples = []
        assert carry_out(way, samples.append).failure is None
        assert len(samples) == len(cases)
        assert [s for s in samples if s.status not in ("ok", "unsupported")] == []
        for sample in (sample for sample in samples if sample.status == "ok"):
            assert bool(sample.batches) != way.study.check_only
            digests[sample.problem].add(sample.digest)
    assert {problem: found for problem, found in digests.items() if len(found) > 1} == {}


@pytest.mark.parametrize("rounds", [1, 6, 7, 20, 100])
def test_six_rounds_have_the_check_with_delays(rounds, stacks):
    usable = next(iter(stacks.values()))
    launch = Launch(usable.stack, usable.binary, [], Study(launches=rounds))
    thorough = [n for n in range(rounds) if not replace(launch, round=n).is_brief]
    assert (thorough[0], len(thorough)) == (0, min(rounds, 6))


@pytest.mark.parametrize(
    ("targets", "options", "rounds"),
    [
        ([], {}, 20),
        ([], {"launches": 3}, 3),
        ([], {"check_only": True}, 1),
        ([], {"platform": "hopper"}, 1),
        (["quick", "papers"], {}, 6),
    ],
)
def test_quicks_many_launches_are_for_its_own_timed_cases(planner, targets, options, rounds):
    assert compose(targets, options, [], planner.patterns).rounds == rounds


def test_a_size_on_the_command_line_replaces_a_suites(planner):
    study = compose(["quick"], {}, ["lattice=8x8x8x8"], planner.patterns)
    sizes = [set(group.set) - {"work"} for group in study.cases if group.pattern == "halo"]
    assert sizes == [{"lattice"}] * 2
