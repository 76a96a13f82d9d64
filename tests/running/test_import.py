"""The output of a binary that was launched by hand becomes part of a run."""

import shutil
from pathlib import Path

import pytest

from pgasbench.base.errors import Refused
from pgasbench.launch.launch import Launch
from pgasbench.launch.watch import carry_out
from pgasbench.report.report import write_report
from pgasbench.results.records import Layout
from pgasbench.results.store import read_launches, read_run
from pgasbench.running.importing import import_lines
from pgasbench.study.study import Study

STORED_RUN = Path(__file__).parents[1] / "recorded" / "format-1"

pytestmark = pytest.mark.alone  # ranks that share a CPU are not compared


@pytest.fixture(scope="module")
def outputs(stacks, planner):
    """All that two real launches printed."""
    usable = next(usable for usable in stacks.values() if usable.stack.runtime == "mpi")
    cases = planner.resolve(
        [(Layout(2), "rate/put:size=64"), (Layout(2), "rate/two-sided:size=64")]
    )
    launch = Launch(usable.stack, usable.binary, cases, Study(seconds=0.01))
    printed = [[], []]
    for lines in printed:
        carry_out(launch, lambda sample: None, lines.append)
    return ["".join(f"{line}\n" for line in lines) for lines in printed]


@pytest.fixture
def take(tmp_path, planner):
    def run(text, stack=None):
        warnings = []
        (tmp_path / "out.jsonl").write_bytes(text.encode())
        import_lines([tmp_path / "out.jsonl"], tmp_path / "run", planner, stack, warnings.append)
        return read_run(tmp_path / "run").samples, warnings

    return run


def test_launches_become_a_run_with_a_comparison(pgasbench, outputs, tmp_path):
    (tmp_path / "job.out").write_bytes(
        "\ufeff".join(["", "".join(outputs)]).replace("\n", "\r\n").encode()
    )
    done = pgasbench("import", "job.out", "--stack", "=mine", "--out", "run")
    assert done.returncode == 0, done.stderr
    report = write_report([tmp_path / "run"])
    assert [(outcome.case.stack, len(outcome.times)) for outcome in report.outcomes] == [
        ("=mine", 2)
    ] * 2
    assert all("launched by hand" in outcome.marks for outcome in report.outcomes)
    assert all(
        standing.speedup for standing in report.contests[0].standings if not standing.is_baseline
    )
    assert [len(launch.placement) for launch in read_launches(tmp_path / "run")] == [2, 2]
    assert "cannot be resumed" in pgasbench("resume", "run").stderr


def test_an_earlier_release_s_run_takes_more_but_no_launch_twice(take, outputs, tmp_path):
    before = read_run(shutil.copytree(STORED_RUN, tmp_path / "run")).samples
    take(outputs[0])
    samples, (warning,) = take("".join(outputs))
    assert "has this launch already" in warning
    assert samples[: len(before)] == before
    last = max(sample.round for sample in before)
    assert [sample.round - last for sample in samples[len(before) :]] == [1, 1, 2, 2]


def test_a_case_whose_rank_reached_the_time_limit_timed_out(take, outputs):
    before_last_sample = outputs[0][: outputs[0].rindex('{"record":"sample"')]
    samples, _ = take(before_last_sample + '{"record":"error","kind":"time-limit"}\n')
    assert [sample.status for sample in samples] == ["ok", "timeout"]


def test_a_case_without_its_result_has_crashed(take, outputs):
    samples, (warning,) = take(outputs[0][: outputs[0].rindex('"status"')])
    assert [sample.status for sample in samples] == ["ok", "crashed"]
    assert "cut off" in warning


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('{"record":', "{", "holds no result.*--json"),
        ('"record":"launch"', '"record":"other"', r"line \d+: no launch record"),
        ('"status":"ok"', '"status":', r"line \d+: the record is damaged"),
        ('"status":"ok"', '"status":"fine"', r"line \d+: status"),
        ('"batches":[', '"batches":[0,', r"line \d+: batches"),
        ('"seed":1', '"sowed":1', r"line \d+: seed"),
        ("rate/put", "rate/putt", r"line \d+: .*putt"),
    ],
)
def test_bad_output_is_located_and_writes_nothing(take, outputs, tmp_path, old, new, message):
    with pytest.raises(Refused, match=message):
        take(outputs[0].replace(old, new))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"seed":1', '"seed":2', "has seed 2"), ('"version":"', '"version":"0', "another stack")],
)
def test_a_launch_that_does_not_fit_is_refused(take, outputs, tmp_path, old, new, message):
    samples, _ = take(outputs[0])
    with pytest.raises(Refused, match=message):
        take(outputs[1].replace(old, new))
    assert read_run(tmp_path / "run").samples == samples
