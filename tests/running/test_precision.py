"""Adaptive runs: the rule keeps the intervals honest, keeps pairs whole, and can be resumed."""

import random
from collections import defaultdict

import pytest

from noise import NOISES
from pgasbench.analysis.statistics import is_settled, median_estimate, next_check, paired_speedup
from pgasbench.base.errors import Refused
from pgasbench.results.store import read_run
from pgasbench.running import studies
from pgasbench.running.loop import Observer, RunLoop
from pgasbench.running.studies import resume_study, run_study
from pgasbench.stacks.config import Site
from pgasbench.study.composition import compose
from pgasbench.study.study import Study
from synthetic import launches


def adaptive(draw, chance, settled):
    """One case's launches, under a budget that ends after some 30 to 200 rounds."""
    times, most = [draw(chance) for _ in range(6)], chance.randint(30, 200)
    while len(times) < most and not settled(times):
        times += [draw(chance) for _ in range(min(most, next_check(len(times))) - len(times))]
    return times


def coverage(estimates):
    return 1 - sum(e.side() in ("above", "below") for e in estimates) / len(estimates)


@pytest.mark.parametrize("noise", NOISES)
def test_times_and_ratios_are_covered_after_adaptive_stopping(noise):
    draw, chance = NOISES[noise], random.Random(1)
    runs = [adaptive(draw, chance, lambda times: is_settled(times, 0.05)) for _ in range(2000)]
    ratios = [
        paired_speedup(dict(enumerate(times)), {turn: draw(chance) for turn in range(len(times))})
        for times in runs
    ]
    assert 0.93 <= coverage([median_estimate(times) for times in runs]) < 0.99
    assert 0.93 <= coverage(ratios) < 0.99


def test_stopping_at_a_narrow_95_percent_interval_would_not_be_honest():
    def looks_narrow(times):
        estimate = median_estimate(times)
        return all(abs(end / estimate.value - 1) <= 0.05 for end in estimate.interval)

    chance = random.Random(1)
    runs = [adaptive(NOISES["clusters 50%"], chance, looks_narrow) for _ in range(2000)]
    assert coverage([median_estimate(times) for times in runs]) < 0.9


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("precision", " 2.5 %", 0.025),
        ("precision", 0.05, 0.05),
        ("budget", "10m", 600),
        ("budget", "1H 30min", 5400),
        ("budget", 90.0, 90),
    ],
)
def test_amounts_are_read_as_people_write_them(key, text, value):
    assert getattr(Study(**{key: text}), key) == value


@pytest.mark.parametrize(
    "options",
    [{"precision": text} for text in ("5", "0%", "-1%", "nan", True)]
    + [{"budget": text} for text in ("", "0s", "1h30", "soon", "10ms")],
)
def test_bad_amounts_are_refused(planner, options):
    with pytest.raises(Refused, match=f"Option {next(iter(options))}"):
        compose(["rate"], options, [], planner.patterns)


def test_a_budget_needs_a_precision(planner):
    with pytest.raises(Refused, match="Add --precision"):
        compose(["rate"], {"budget": "1m"}, [], planner.patterns)


class Machine:
    """Stands in for the ranks and the clock. Only `put` of 8 bytes is noisy; a case takes 1 s."""

    def __init__(self):
        self.now, self.stop_at = 0, None

    def monotonic(self):
        return self.now

    def carry_out(self, worker, launch):
        for case in [] if launch.of_primitives else launch.cases:
            if self.now == self.stop_at:
                raise KeyboardInterrupt
            self.now += 1
            noisy = (case.variant, case.parameters["size"]) == ("put", 8)
            time = random.Random(launch.round).lognormvariate(0, 0.08) if noisy else 1
            known = {"round": launch.round, "parameters": case.parameters, "asked_nodes": 1}
            worker.writer.append(*launches(case.variant, launch.stack.name, [time], **known))


@pytest.fixture
def machine(monkeypatch):
    machine = Machine()
    monkeypatch.setattr(studies, "time", machine)
    monkeypatch.setattr(RunLoop, "launch", lambda *arguments: machine.carry_out(*arguments))
    return machine


@pytest.fixture
def start(machine, planner, stacks, tmp_path):
    def start(name, **options):
        mpi = next(name for name, each in stacks.items() if each.stack.runtime == "mpi")
        options |= {"stacks": mpi, "variants": "put,get,two-sided", "precision": "5%"}
        study = compose(["rate"], options, ["size=8,64"], planner.patterns)
        return run_study(study, tmp_path / name, planner, Observer(), Site())

    return start


def rounds_of(folder):
    rounds = defaultdict(list)
    for sample in read_run(folder).samples:
        rounds[sample.variant, sample.parameters["size"]].append(sample.round)
    return rounds


def test_only_the_wide_case_and_its_baseline_go_on_however_the_run_is_cut(
    start, machine, planner, tmp_path
):
    whole = start("whole")
    rounds = rounds_of(whole)
    wide = rounds.pop(("put", 8))
    assert len(wide) > 12
    assert wide == rounds.pop(("two-sided", 8)) == list(range(len(wide)))
    assert list(rounds.values()) == [list(range(12))] * 4

    machine.stop_at = machine.now + 12 * 6 + 3  # between a case and its baseline
    with pytest.raises(KeyboardInterrupt):
        start("cut", budget="75s")
    machine.stop_at = None
    resume_study(
        tmp_path / "cut", planner, Observer(), Site()
    )  # ends the round, and with it the budget
    assert rounds_of(tmp_path / "cut")["put", 8] == list(range(14))
    assert rounds_of(tmp_path / "cut")["two-sided", 8] == list(range(14))
    resume_study(tmp_path / "cut", planner, Observer(), Site(), budget="1h")
    assert read_run(tmp_path / "cut").samples == read_run(whole).samples
