"""The commands, their JSON and their exit statuses, as a script sees them."""

import csv
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from pgasbench import __version__
from pgasbench.base import provenance
from pgasbench.base.paths import cache_folder, kernel_tree
from pgasbench.base.provenance import commit
from pgasbench.launch.choice import choose
from pgasbench.results.store import read_run
from pgasbench.stacks.config import Site


def test_plan_gives_the_papers_shapes_and_messages(pgasbench):
    done = pgasbench(
        "plan", "halo", "--ranks", "1024,32768", "--set", "lattice=64x64x64x144", "--json"
    )
    cases = json.loads(done.stdout)["cases"]
    assert {
        (c["ranks"], *sorted(map(int, c["local_shape"].split("x"))), c["message_bytes"]["min"])
        for c in cases
        if c["variant"] != "neighbor"  # which joins the faces for one rank
    } == {(1024, 9, 16, 16, 16, 27648), (32768, 4, 4, 8, 9, 1536)}
    assert " ".join(cases[0]) == (
        "pattern variant ranks nodes ppn parameters local_shape message_bytes memory_bytes "
        "imbalance off_node_bytes"
    )


def test_plan_keeps_to_a_stacks_runtime(pgasbench):
    shown = pgasbench("plan", "rate", "--stack", "upcxx-smp").stdout
    assert "put" in shown
    assert "two-sided" not in shown


def test_list(pgasbench):
    listed = json.loads(pgasbench("list", "--json").stdout)
    runtimes = {
        (p["name"], v["name"]): v["runtimes"] for p in listed["patterns"] for v in p["variants"]
    }
    assert runtimes["halo", "flags"] == ["mpi", "shmem", "upcxx"]
    assert runtimes["halo", "two-sided"] == ["mpi"]
    assert {suite["name"] for suite in listed["suites"]} >= {"quick", "papers"}
    assert "alltoallv" in pgasbench("list").stdout


@pytest.mark.waits
@pytest.mark.per_stack
def test_doctor_accounts_for_every_stack(pgasbench, stacks):
    told = json.loads(pgasbench("doctor", "--json").stdout)["stacks"]
    keys = "name runtime implementation version transport usable reason marks capabilities"
    assert " ".join(told[0]) == keys
    real = [stack for stack in told if "simulated" not in stack["marks"]]
    assert {stack["name"] for stack in real if stack["usable"]} == set(stacks)
    assert "simgrid" in {stack["name"] for stack in told}
    assert {stack["name"] for stack in told} >= {"mpich", "oshmem", "sos", "upcxx-smp"}
    assert all(bool(stack["reason"]) != stack["usable"] for stack in told)


def test_offline_installs_nothing(planner, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("UPCXX_INSTALL", raising=False)
    monkeypatch.setenv("PGASBENCH_CACHE", str(tmp_path))
    found = choose(planner, Site(offline=True))
    assert found.usable == ()
    assert {info.name for info in found.unusable if "--offline" in info.reason} == {
        "mpich",
        "oshmem",
    }
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hallo", "Did you mean 'halo'?"),
        ("halo --variant flag", "Did you mean 'flags'?"),
        ("halo --stack mpch", "Did you mean 'mpich'?"),
        ("halo --ranks 7 --set lattice=8x8x8x8", "--ranks 7"),
        ("rate --ranks 3", "--ranks 3"),
        ("rate --ranks 0", "positive"),
        ("rate --set size=0", "size=0"),
        ("rate --set size=-8", "size=-8"),
        ("rate --launches 0", "launches"),
        ("rate --timeout nan", "timeout"),
        ("rate --ranks 2 --ppn 1", "need 2 nodes"),
        ("rate --ranks 6 --nodes 2 --ppn 2", "contradicts"),
        ("rate --hosts missing.txt", "No such file"),
        ("halo --ranks 256 --set local=100x100x100x100", "GB of memory"),
        ("halo --variant two-sided --stack oshmem", "none of these variants"),
        ("missing.toml", "No such file"),
    ],
)
def test_a_bad_request_is_refused_before_any_launch(pgasbench, tmp_path, arguments, message):
    done = pgasbench("run", *arguments.split())
    assert done.returncode == 2
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("error:")) == ("", 1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.per_stack
def test_a_run_from_start_to_plots_and_its_repeat(pgasbench, stacks, tmp_path):
    chosen = ",".join(list(stacks)[:2])
    folder = tmp_path / "my [run]"
    request = ("halo", "--stack", chosen, "--variant", "flags", "--launches", 2, "--seed", 9)
    done = pgasbench("run", *request, "--out", folder)
    assert done.returncode == 0, done.stderr
    assert "left)" in done.stderr
    with (folder / "summary.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["status"], row["launches"]) for row in rows] == [("ok", "2")] * 2
    assert list((folder / "plots").iterdir())
    for file in (folder / "run.json", folder / "samples.jsonl", *(folder / "logs").iterdir()):
        for private in (Path.home(), cache_folder(), kernel_tree()):
            assert f"{private}{os.sep}" not in file.read_text()

    first = read_run(folder)
    assert pgasbench("run", *request, "--out", folder).returncode == 2
    assert read_run(folder) == first

    assert pgasbench("run", folder, "--check-only").returncode == 0
    (repeat,) = map(read_run, (tmp_path / "results").iterdir())
    assert [(s.stack, s.round, s.digest) for s in repeat.samples] == [
        (s.stack, s.round, s.digest) for s in first.samples
    ]
    assert not any(sample.batches for sample in repeat.samples)

    shutil.rmtree(folder / "plots")
    assert pgasbench("report", folder).returncode == 0
    assert list((folder / "plots").iterdir())


@pytest.mark.waits
def test_a_case_that_times_out_fails_the_run(pgasbench, stacks, tmp_path):
    (tmp_path / "slow.toml").write_text('seconds = 1000\n[[cases]]\npattern = "halo"')
    options = ("--stack", next(iter(stacks)), "--variant", "flags", "--launches", 1)
    done = pgasbench("run", "slow.toml", *options, "--timeout", 1, "--out", "run")
    assert done.returncode == 1
    assert [sample.status for sample in read_run(tmp_path / "run").samples] == ["timeout"]


def test_a_suite_skips_a_pattern_that_cannot_take_a_rank_count(pgasbench, stacks, tmp_path):
    name = next(name for name, usable in stacks.items() if usable.stack.runtime == "mpi")
    request = ("quick", "--ranks", "2,3", "--stack", name, "--check-only", "--launches", 1)
    small = ("--set", "particles=1000", "--set", "grid=8x8x8", "--set", "lattice=6x2x4x12")
    done = pgasbench("run", *request, *small, "--out", "run")
    assert done.returncode == 0, done.stderr
    note = "Skipping rate on 3 ranks: rate pairs the ranks"
    assert done.stderr.count(note) == 1
    run = read_run(tmp_path / "run")
    ran = {(sample.pattern, sample.ranks) for sample in run.samples}
    assert ran == {(p, n) for p in ("rate", "halo", "shift", "transpose") for n in (2, 3)} - {
        ("rate", 3)
    }
    assert run.info.commit == commit()
    assert pgasbench("plan", "run").returncode == 0


@pytest.mark.parametrize(
    "arguments", ["quick rate --ranks 2,3", "quick --ranks 2,3 --set size=0", "rate --ranks 2,3"]
)
def test_nothing_else_is_skipped(pgasbench, arguments):
    assert pgasbench("plan", *arguments.split()).returncode == 2


def test_the_version(pgasbench):
    done = pgasbench("--version")
    known = f" (commit {commit()})" if commit() else ""
    assert (done.returncode, done.stdout) == (0, f"pgasbench {__version__}{known}\n")


def test_the_commit_is_the_checkouts_own_or_the_stamped_one(tmp_path, monkeypatch):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        return subprocess.check_output(["git", *who, *arguments], cwd=tmp_path, text=True)

    if not shutil.which("git"):
        pytest.skip("git is not installed")
    (tmp_path / "tracked").write_text("first")
    git("init")
    git("add", "tracked")
    git("commit", "--no-gpg-sign", "--message", "First")
    head = git("rev-parse", "HEAD")[:12]

    monkeypatch.setattr(provenance, "STAMP", tmp_path / "harness/pgasbench/COMMIT")
    assert commit() == head
    (tmp_path / "tracked").write_text("edited")
    assert commit() == f"{head}-dirty"

    stamp = tmp_path / "venv/site-packages/pgasbench/COMMIT"
    stamp.parent.mkdir(parents=True)
    monkeypatch.setattr(provenance, "STAMP", stamp)
    assert commit() == ""
    stamp.write_text("0123456789ab")
    assert commit() == "0123456789ab"
