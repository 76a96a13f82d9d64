"""Jobs, their scripts and their merged report, without a scheduler. cluster/ has the real one."""

import json
import subprocess
import sys

import pytest

from pgasbench.base.errors import Notice, Refused
from pgasbench.batch.jobs import create, plan_jobs
from pgasbench.batch.script import job_script
from pgasbench.batch.status import job_statuses
from pgasbench.report.report import write_report
from pgasbench.results.submission import BatchJob, Submission, save
from pgasbench.schedulers.queue import parse_minutes
from pgasbench.stacks.config import read_config
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose
from pgasbench.study.request import Plan
from synthetic import info, launches, write_run

MPI = Stack(
    name="mpich", runtime="mpi", implementation="", wrapper="", launcher_kind="hydra", launcher=""
)


def job(nodes):
    return BatchJob(nodes=nodes, ppn=2, minutes=5, samples_per_stack={"mpi": 1})


def planned(planner, what, **options):
    study = compose([str(what)], options, [], planner.patterns)
    return study, plan_cases(study, planner)


def test_a_dry_run_shows_each_job_with_its_cost_and_writes_nothing(pgasbench, tmp_path):
    done = pgasbench(
        *("submit", "halo", "--nodes", "1,4", "--ppn", "2,8", "--time", "1:30:00"),
        *("--account", "a b", "--partition", "debug", "--dry-run"),
    )
    assert done.returncode == 0, done.stderr
    assert "At most 7.50 node-hours" in done.stdout
    one, four = (line for line in done.stdout.splitlines() if line.startswith("sbatch"))
    assert "--nodes=1 " in one
    assert "--nodes=4 --ntasks-per-node=8 --exclusive --mem=0 --time=90 " in four
    assert "'--account=a b' --partition=debug" in four
    assert list(tmp_path.iterdir()) == []


def test_the_limit_covers_the_timing_of_every_stack(planner):
    study, cases = planned(planner, "halo", nodes="2", ppn="1", seconds=10.0)
    (one,), (two,) = (plan_jobs(study, cases, [MPI] * count) for count in (1, 2))
    timing_minutes = one.samples_per_stack["mpi"] * 10 / 60
    assert timing_minutes < one.minutes < two.minutes - timing_minutes


@pytest.mark.parametrize(
    "counts",
    [
        "nodes = [1, 2]\nppn = [2, 4]",
        "nodes = [1, 2]\nranks = 4",
        "ranks = [2, 4]\nppn = 2",
        "nodes = 2\nppn = 3",
    ],
)
def test_the_jobs_together_run_the_cases_of_the_study(planner, tmp_path, counts):
    mine = tmp_path / "mine.toml"
    mine.write_text(
        f'[[cases]]\npattern = "halo"\n{counts}\n[[cases]]\npattern = "rate"\nnodes = 1\nppn = 6'
    )
    study, cases = planned(planner, mine)
    jobs = plan_jobs(study, cases, [MPI])
    create(tmp_path, Submission(jobs=jobs), Plan(planner, study, cases), None)
    assert [each.nodes for each in jobs] == [1, 2]
    for each in jobs:
        _, own = planned(planner, tmp_path / f"{each.name}.toml", nodes=str(each.nodes))
        assert own == [case for case in cases if case.nodes == each.nodes]


def test_paths_stay_text_in_a_job_script(tmp_path, monkeypatch):
    folder = tmp_path / "a 'b' \"c\" $(touch ran) `touch ran`\n#SBATCH --nodes=9"
    (folder / "nodes-2").mkdir(parents=True)
    echo = folder / "python"
    echo.write_text(
        f"#!{sys.executable}\nimport json, os, sys\nprint(json.dumps([os.getcwd(), *sys.argv[3:]]))"
    )
    echo.chmod(0o755)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "executable", str(echo))
    script = job_script(job(2), folder, folder / "stacks.toml")

    def arguments():
        subprocess.run(["bash", "-c", script], cwd=tmp_path, timeout=60, check=True)
        return json.loads((folder / "nodes-2.log").read_text().splitlines()[-1])

    config, out = ["--config", str(folder / "stacks.toml")], str(folder / "nodes-2")
    study = str(folder / "nodes-2.toml")
    assert arguments() == [
        str(folder),
        "run",
        study,
        "--nodes",
        "2",
        "--out",
        out,
        "--offline",
        *config,
    ]
    (folder / "nodes-2" / "run.json").touch()
    assert arguments() == [str(folder), "resume", out, *config]
    assert list(tmp_path.rglob("ran")) == []


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("90", 90), ("1:30", 2), ("1:30:00", 90), ("1-2", 1560), ("1-0:30", 1470), ("0-0:0:1", 1)],
)
def test_time_limits_mean_what_they_mean_to_sbatch(text, minutes):
    assert parse_minutes(text) == minutes


@pytest.mark.parametrize("text", ["", "0", "-5", "soon", "1:2:3:4"])
def test_other_time_limits_are_refused(text):
    with pytest.raises(Refused, match="not a time limit"):
        parse_minutes(text)


def test_a_folder_in_use_is_refused(pgasbench, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = pgasbench("submit", "--out", tmp_path)
    assert (done.returncode, "is in use" in done.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_report_merges_the_jobs_pairs_within_each_and_names_the_missing(tmp_path):
    save(tmp_path, Submission(jobs=[job(1), job(2), job(4), job(8)]))
    with pytest.raises(Refused, match="stored anything yet"):
        write_report([tmp_path])
    stacks = [each.model_copy(update={"launch_lines": ("",)}) for each in info().stacks]
    for nodes, baseline in ((1, [4.0]), (2, [3.0]), (4, [])):
        place = {"ranks": 4, "nodes": nodes}
        samples = launches("put", "sos", [1.0], **place)
        samples += launches("two-sided", "mpich", baseline, **place)
        write_run(tmp_path / f"nodes-{nodes}", samples, stacks=stacks)

    report = write_report([tmp_path])
    speedups = {
        each.outcome.layout.nodes: each.speedup and each.speedup.value
        for contest in report.contests
        for each in contest.standings
        if not each.is_baseline
    }
    assert speedups == {1: 4, 2: 3, 4: None}
    page = (tmp_path / "report.html").read_text()
    assert "nodes-8 has stored nothing yet" in page
    assert "nodes-4 has 1 of its 2 samples" in page


def test_a_precision_travels_with_its_job_whose_limit_covers_the_budget(planner, tmp_path):
    study, cases = planned(planner, "halo", nodes="2", ppn="1", precision="2%", budget="2h")
    (one,) = plan_jobs(study, cases, [MPI])
    create(tmp_path, Submission(jobs=[one]), Plan(planner, study, cases), None)
    sent, _ = planned(planner, tmp_path / "nodes-2.toml")
    assert (sent.precision, sent.budget) == (0.02, 7200)
    assert 120 < one.minutes < 130


@pytest.mark.parametrize(("spent", "stage"), [(10, "not sent"), (60, "finished")])
def test_a_job_is_not_finished_while_its_precision_has_budget_left(tmp_path, spent, stage):
    save(tmp_path, Submission(jobs=[job(1).but(samples_per_stack={"mpi": 6})]))
    stacks = [MPI.info().but(launch_lines=("",))]
    samples = launches("put", "mpich", [1, 2, 3] * 2, asked_nodes=1)
    study = {"precision": 0.05, "budget": 60}
    write_run(tmp_path / "nodes-1", samples, stacks=stacks, study=study, spent_seconds=spent)
    assert [each.stage for each in job_statuses(tmp_path)] == [stage]


def test_a_stack_that_runs_fewer_cases_is_due_fewer_samples(planner):
    study, cases = planned(planner, "transpose", nodes="2", ppn="1")
    twin = MPI.but(name="mpich+dropin", dropin=True)
    (one,) = plan_jobs(study, cases, [MPI, twin])
    assert [one.samples_on(stack.info()) for stack in (MPI, twin)] == [6 * len(cases), 6]


@pytest.mark.parametrize("later", [{}, {"CXX": "icpx", "CXXFLAGS": "-O0", "HOME": "/elsewhere"}])
def test_a_job_has_the_submitting_shells_settings_in_any_other(tmp_path, monkeypatch, later):
    show = tmp_path / "python"
    show.write_text("#!/bin/sh\nexec /usr/bin/env -0\n")
    show.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(show))
    kept = {"CXXFLAGS": "-DA='b c' $(date)", "UCX_TLS": "rc", "CRAY_MPICH_DIR": "/m", "PATH": "/p"}
    private = {"UCX_AUTH_TOKEN": "hunter22", "SITE_DB": "hunter33", "SLURM_SUBMIT_DIR": "/hunter"}
    for name, value in (kept | private | {"XDG_CACHE_HOME": "/cache"}).items():
        monkeypatch.setenv(name, value)
    for name in ("CXX", "PGASBENCH_CACHE"):
        monkeypatch.delenv(name, raising=False)
    with pytest.warns(Notice, match="leave out UCX_AUTH_TOKEN"):
        script = job_script(job(1), tmp_path, tmp_path / "stacks.toml")
    subprocess.run(["/bin/bash", "-c", script], env=later, timeout=60, check=True)
    seen = (tmp_path / "nodes-1.log").read_text().split("\0")
    wanted = kept | {"PGASBENCH_CACHE": "/cache/pgasbench"}
    assert {f"{name}={value}" for name, value in wanted.items()} <= set(seen)
    assert "CXX=icpx" not in seen
    assert "hunter" not in script


def test_jobs_keep_a_private_copy_of_the_stack_file(planner, tmp_path):
    mine, folder = tmp_path / "mine.toml", tmp_path / "jobs"
    mine.write_text('[stacks.own]\nruntime = "mpi"\nwrapper = "./mpicxx"')
    before = read_config(mine)
    study, cases = planned(planner, "halo", nodes="2", ppn="1")
    create(folder, Submission(jobs=[job(2)]), Plan(planner, study, cases), mine)
    mine.write_text("edited")
    assert read_config(folder / "stacks.toml") == before.but(folder=str(tmp_path))
    assert f"--config {folder}/stacks.toml" in (folder / "nodes-2.sh").read_text()
    assert [(folder / x).stat().st_mode & 0o077 for x in ("stacks.toml", "nodes-2.sh")] == [0, 0]
