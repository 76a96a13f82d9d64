"""Real runs: planted causes are found, phases add up, and variables reach the ranks."""

import csv
import json
import os
import shlex
from statistics import median

import pytest

from ideas import PHASES, write_ideas
from pgasbench.analysis.phases import MEANINGS
from pgasbench.results.store import PRIMITIVES_FILE, read_run

pytestmark = [
    pytest.mark.alone,
    pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="ranking needs two CPUs"),
]


@pytest.fixture
def run(tmp_path, pgasbench, stacks):
    mpi = next(name for name, usable in stacks.items() if usable.stack.runtime == "mpi")

    def run(study, *options, **environment):
        (tmp_path / "study.toml").write_text(f"seconds = 0.01\n{study}\n")
        done = pgasbench(
            "run", "study.toml", "--stack", mpi, "--out", "run", *options, **environment
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_a_variant_that_is_slowed_in_a_phase_is_explained_by_it(tmp_path, run, pgasbench):
    """The delay is hundreds of steps long, so that no load on the machine can hide it."""
    assert set(MEANINGS) == {*PHASES, "other", "idle"}
    write_ideas(tmp_path / "own")
    variants = ",".join(["two-sided", "none", *PHASES])
    cases = f'cases = [{{ pattern = "rate", variants = "{variants}", set = {{ window = 4 }} }}]'
    run(cases, "--variants-from", "own", "--launches", "9")
    found = json.loads(pgasbench("report", "run", "--json").stdout)["questions"]
    assert {x["a"]["variant"]: (x["verdict"], x["why"]["phase"]) for x in found} == {
        **{name: ("slower", name) for name in PHASES},
        "none": ("slower", None),
    }


def test_a_sweep_of_a_variable_reaches_the_ranks_and_has_its_column(tmp_path, run, pgasbench):
    write_ideas(tmp_path / "own")
    cases = 'cases = [{ pattern = "rate", variants = "napper" }]'
    options = ("--variants-from", "own", "--env", "NAP_US=3000,,9000", "--launches", "1")
    told = run(cases, *options, "--label", "naps, v2", NAP_US="20000")
    with (tmp_path / "run/summary.csv").open() as file:
        seconds = {row["NAP_US"]: float(row["seconds"]) for row in csv.DictReader(file)}
    assert seconds[""] < 0.003 <= seconds["3000"] and seconds["9000"] >= 0.009
    assert "NAP_US=(unset)" in told
    assert (tmp_path / "run/plots/rate-by-NAP_US.png").exists()
    assert pgasbench("run", "run", "--out", "again", "--check-only").returncode == 0
    first, again = read_run(tmp_path / "run"), read_run(tmp_path / "again")
    assert {sample.key for sample in again.samples} == {sample.key for sample in first.samples}
    assert (first.info.label, again.info.label, again.primitives) == ("naps, v2", "", ())


def test_a_run_keeps_primitives_and_its_advice_can_be_typed(tmp_path, run, pgasbench):
    halo = '{ pattern = "halo", variants = "flags,barrier" }'
    run(f'cases = [{halo}, {{ pattern = "latency", variants = "put" }}]', "--launches", "1")
    stored = read_run(tmp_path / "run")
    assert len(stored.samples) == 3
    assert {"barrier", "flag", "fetch-add"} <= {x.variant for x in stored.primitives if x.batches}
    for sample in stored.samples:
        assert sum(sample.phases.values()) == pytest.approx(median(sample.batches))
    (busy,) = (sample for sample in stored.primitives if sample.parameters["busy"])
    waits = any(diagnosis.kind == "passive-target" for diagnosis in stored.info.diagnoses)
    assert waits == (busy.phases["transfer"] > 0.005)
    assert waits == ("wait for the target" in (tmp_path / "run/report.html").read_text())

    # `resume` measures the primitives that are missing, be it all of them or some.
    path = tmp_path / "run" / PRIMITIVES_FILE
    path.unlink()
    assert pgasbench("resume", "run").returncode == 0
    assert len(read_run(tmp_path / "run").primitives) == len(stored.primitives)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:3]))
    assert pgasbench("resume", "run").returncode == 0
    resumed = read_run(tmp_path / "run")
    keys = [sample.key for sample in resumed.primitives]
    assert (set(keys), len(keys)) == ({x.key for x in stored.primitives}, len(stored.primitives))
    kinds = [diagnosis.kind for diagnosis in resumed.info.diagnoses]
    assert kinds.count("passive-target") <= 1

    (question,) = json.loads(pgasbench("report", "run", "--json").stdout)["questions"]
    assert "--seconds 0.01" in question["decide"]
    assert pgasbench(*shlex.split(question["decide"])[1:], "--out", "more").returncode == 0
    (again,) = json.loads(pgasbench("report", "more", "--json").stdout)["questions"]
    assert (again["parameters"], len(again["interval"])) == (question["parameters"], 2)
