"""Faults on real ranks, met through the command line: what is kept, what is left, how to go on."""

import json
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest

from launch.test_faults import is_gone
from pgasbench.base.cleanup import SHARED_MEMORY, shared_files
from pgasbench.base.errors import Refused
from pgasbench.base.paths import cache_folder
from pgasbench.results.store import read_launches, read_run
from pgasbench.running.loop import Observer
from pgasbench.running.studies import resume_study, run_study
from pgasbench.stacks.config import Site
from pgasbench.study.composition import compose
from pgasbench.study.study import Study

RATE = ["rate", "--set", "size=64", "--check-only"]
VARIANTS = ["--variant", "get,put,two-sided"]
FOLDER = "a 'run' $(x)"


def wait_for(condition):
    launcher_seconds = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < launcher_seconds
        time.sleep(0.02)


def statuses(folder):
    return sorted((sample.variant, sample.status) for sample in read_run(folder).samples)


@pytest.fixture(scope="module")
def mpi(stacks):
    return next(name for name, usable in stacks.items() if usable.stack.runtime == "mpi")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("fault") / "faulty_put.so"
    source = (Path(__file__).parents[1] / "programs") / "faulty_put.cpp"
    subprocess.run(["g++", "-shared", "-fPIC", source, "-o", built, "-ldl"], check=True)
    return built


@pytest.fixture
def faulty(library, tmp_path):
    """The environment in which MPI ranks commit a fault."""
    prefix = f"pgasbench-test-{uuid.uuid4().hex}-"
    (SHARED_MEMORY / f"{prefix}older").touch()
    yield lambda fault: {
        "LD_PRELOAD": str(library),
        "FAULT": fault,
        "RANK_FILE": str(tmp_path / "ranks"),
        "SHARED_PREFIX": str(SHARED_MEMORY / prefix),
    }
    for file in SHARED_MEMORY.glob(f"{prefix}*"):
        file.unlink()


@pytest.fixture
def resume_without_fault(planner, library, monkeypatch):
    """The library stays, since it is a part of the run's set-up."""

    def resume(folder):
        monkeypatch.setenv("LD_PRELOAD", str(library))
        resume_study(folder, planner, Observer(), Site())

    return resume


@pytest.fixture
def start(tmp_path):
    """Starts the command line without waiting for it."""
    started = []

    def run(*arguments, **environment):
        started.append(
            psutil.Popen(
                [sys.executable, "-m", "pgasbench", *map(str, arguments)],
                cwd=tmp_path,
                env=os.environ | environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        return started[-1]

    yield run
    for process in started:
        if process.poll() is None:
            process.terminate()
            process.communicate(timeout=60)


def hanging_ranks(tmp_path):
    wait_for(lambda: (tmp_path / "ranks").exists() and (tmp_path / "ranks").read_text())
    return [int(pid) for pid in (tmp_path / "ranks").read_text().split()]


@pytest.mark.parametrize(
    ("fault", "status"), [("crash", "crashed"), ("hang", "timeout"), ("wrong", "wrong")]
)
@pytest.mark.waits
@pytest.mark.per_stack
def test_a_failed_case_has_a_status_a_log_and_a_line_that_repeats_it(
    pgasbench, faulty, mpi, tmp_path, fault, status
):
    options = ["--stack", mpi, "--seed", 7, "--bind", "none", "--timeout", 3, "--out", "run"]
    done = pgasbench("run", *RATE, *VARIANTS, *options, **faulty(fault))
    assert done.returncode == 1
    assert statuses(tmp_path / "run") == [("get", "ok"), ("put", status), ("two-sided", "ok")]
    (failed,) = (each for each in read_run(tmp_path / "run").samples if each.status != "ok")
    assert '"case":"rate/put' in (tmp_path / "run" / failed.log).read_text()
    assert "/" not in failed.repeat
    assert failed.repeat in done.stdout
    assert failed.repeat in (tmp_path / "run" / "report.html").read_text()
    prefix = Path(faulty(fault)["SHARED_PREFIX"]).name
    assert [file.name for file in SHARED_MEMORY.glob(f"{prefix}*")] == [f"{prefix}older"]

    pgasbench(*shlex.split(failed.repeat)[1:], "--out", "again", **faulty(fault))
    again = read_run(tmp_path / "again")
    assert [(s.status, s.parameters, s.repeat) for s in again.samples] == [
        (status, failed.parameters, failed.repeat)
    ]
    assert (again.info.seed, again.info.study["bind"]) == (7, "none")


@pytest.mark.per_stack
def test_a_crash_in_shutdown_is_a_stored_warning(pgasbench, faulty, mpi, tmp_path):
    arguments = [*RATE, "--variant", "get", "--stack", mpi, "--out", "run"]
    done = pgasbench("run", *arguments, **faulty("shutdown"))
    assert done.returncode == 0
    assert statuses(tmp_path / "run") == [("get", "ok")]
    for text in (done.stderr, done.stdout, (tmp_path / "run" / "report.html").read_text()):
        assert "crashed in its shutdown" in text


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "time limit"])
@pytest.mark.waits
def test_a_stopped_run_leaves_nothing_and_is_resumed(
    planner, start, faulty, resume_without_fault, mpi, tmp_path, stop
):
    folder, environment = tmp_path / FOLDER, faulty("hang")
    arguments = [*RATE, *VARIANTS, "--stack", mpi, "--launches", 2, "--seed", 3, "--out", FOLDER]
    harness = start("run", *arguments, **environment)
    ranks = hanging_ranks(tmp_path)
    scratch = Path(psutil.Process(ranks[0]).cwd())
    assert scratch.is_relative_to(cache_folder().resolve())
    prefix = environment["SHARED_PREFIX"]
    Path(f"{prefix}stranger").touch()
    if stop == "SIGKILL":  # which leaves no time to store what the harness has yet to read
        logs = folder / "logs"
        wait_for(lambda: any('"case":"rate/put' in log.read_text() for log in logs.iterdir()))
        with pytest.raises(Refused, match="Another pgasbench is writing"):
            resume_study(folder, planner, Observer(), Site())
        with pytest.raises(Refused, match="already holds a run"):
            run_study(Study(), folder, planner, Observer(), Site())
    family = harness.children(recursive=True)
    if stop == "time limit":
        # A scheduler signals every process of the job, and the harness need not be the first.
        for process in harness.children():
            process.terminate()
        time.sleep(0.2)
    harness.send_signal(getattr(signal, stop, signal.SIGTERM))
    errors = harness.communicate(timeout=120)[1]
    if stop == "SIGKILL":
        wait_for(lambda: not scratch.exists() and all(is_gone(each.pid) for each in family))
    else:
        assert harness.returncode == 130
        assert f"pgasbench resume {shlex.quote(FOLDER)}" in errors
    assert all(is_gone(each.pid) for each in family)
    assert not scratch.exists()
    left = {name.removeprefix(prefix) for name in shared_files() if name.startswith(prefix)}
    assert left == {"older", "stranger"}

    printed = "".join(log.read_text() for log in (folder / "logs").iterdir())
    assert {status for _, status in statuses(folder)} == {"ok"}
    assert len(statuses(folder)) == printed.count('"record":"sample"')
    before = (folder / "samples.jsonl").read_bytes()
    resume_without_fault(folder)
    assert (folder / "samples.jsonl").read_bytes().startswith(before)
    assert statuses(folder) == sorted(2 * [("get", "ok"), ("put", "ok"), ("two-sided", "ok")])
    printed = "".join(log.read_text() for log in (folder / "logs").iterdir())
    assert printed.count('"record":"sample"') == 6


def test_a_killed_harness_leaves_nothing_on_any_stack(start, usable, tmp_path):
    (tmp_path / "long.toml").write_text('seconds = 100\n[[cases]]\npattern = "halo"\n')
    options = ["--variant", "flags", "--set", "local=4x4x4x4", "--stack", usable.stack.name]
    harness = start("run", "long.toml", *options, "--out", "run")
    logs = tmp_path / "run" / "logs"
    wait_for(lambda: any('"record":"start"' in log.read_text() for log in logs.glob("*")))
    family = harness.children(recursive=True)
    mapped = {each.path for process in family for each in process.memory_maps()}
    harness.kill()
    wait_for(lambda: all(is_gone(process.pid) for process in family))
    assert len(family) > 2
    assert not mapped.intersection(shared_files())


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("mounting a tmpfs needs root; the limit on a file's size stands in")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def many_cases(mpi, folder):
    sweep = ["--set", "size=8..4KiB", "--launches", 3, "--check-only"]
    return ["run", "rate", *VARIANTS, *sweep, "--stack", mpi, "--out", folder]


def assert_resumed(planner, folder):
    resume_study(folder, planner, Observer(), Site())
    samples = read_run(folder).samples
    assert len({(s.round, s.variant, s.parameters["size"]) for s in samples}) == len(samples) == 90


@pytest.mark.per_stack
def test_a_full_disk_loses_no_sample(pgasbench, planner, small_disk, mpi):
    # Room for run.json, the reserve and some of the samples.
    (small_disk / "filler").write_bytes(bytes(2**21 - 120 * 2**10))
    folder = small_disk / "run"
    done = pgasbench(*many_cases(mpi, folder))
    assert done.returncode == 1
    assert "No space left on device" in done.stderr
    assert "Samples not written" not in done.stderr
    run = read_run(folder)
    printed = "".join(log.read_text() for log in (folder / "logs").iterdir())
    assert 0 < printed.count('"record":"sample"') <= len(run.samples) < 90
    assert ({sample.status for sample in run.samples}, run.warnings) == ({"ok"}, ())
    (small_disk / "filler").unlink()
    assert_resumed(planner, folder)


@pytest.mark.waits
def test_a_limit_on_file_size_loses_no_sample(start, faulty, resume_without_fault, mpi, tmp_path):
    # The limit is set while a rank hangs, so that no rank inherits it.
    arguments = [*RATE, *VARIANTS, "--stack", mpi, "--seed", 3, "--timeout", 3, "--out", "run"]
    harness = start("run", *arguments, **faulty("hang"))
    hanging_ranks(tmp_path)
    samples = tmp_path / "run" / "samples.jsonl"
    wait_for(lambda: '"case":"rate/put' in next(samples.parent.glob("logs/*")).read_text())
    before = samples.read_bytes()
    (log,) = samples.parent.glob("logs/*")
    limit = len(before) + 100
    assert log.stat().st_size > limit
    harness.rlimit(resource.RLIMIT_FSIZE, (limit, limit))
    errors = harness.communicate(timeout=120)[1]
    assert harness.returncode == 1
    assert "File too large" in errors
    assert samples.read_bytes() == before != b""
    resume_without_fault(tmp_path / "run")
    assert statuses(tmp_path / "run") == [("get", "ok"), ("put", "ok"), ("two-sided", "ok")]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, planner, mpi):
    options = {"stacks": mpi, "variants": "get,put", "check_only": True}
    study = compose(["rate"], options, ["size=64"], planner.patterns)
    return run_study(study, tmp_path_factory.mktemp("finished"), planner, Observer(), Site())


@pytest.fixture
def cut_off(finished, tmp_path):
    samples = shutil.copytree(finished, tmp_path / "run") / "samples.jsonl"
    samples.write_bytes(samples.read_bytes()[:-20])
    return samples.parent


def test_resume_drops_a_cut_off_line_and_then_has_nothing_to_do(pgasbench, cut_off, planner):
    assert "cut off" in pgasbench("resume", cut_off).stderr
    assert statuses(cut_off) == [("get", "ok"), ("put", "ok")]
    resume_study(cut_off, planner, Observer(), Site())
    assert len(list((cut_off / "logs").iterdir())) == 2
    assert read_run(cut_off).warnings == ()


@pytest.mark.parametrize("change", ["kernel sources", "binary", "UCX_WARN_UNUSED_ENV_VARS"])
def test_resume_refuses_after_a_change(cut_off, planner, monkeypatch, change):
    info = json.loads((cut_off / "run.json").read_text())
    if change == "kernel sources":
        info["kernel_hash"] = "other"
    elif change == "binary":
        info["stacks"][0]["identity"]["binary"] = "other"
    else:
        monkeypatch.setenv(change, "n")
    (cut_off / "run.json").write_text(json.dumps(info))
    before = (cut_off / "samples.jsonl").read_bytes()
    with pytest.raises(Refused, match=f"Changed since the run began: .*{change}"):
        resume_study(cut_off, planner, Observer(), Site())
    assert (cut_off / "samples.jsonl").read_bytes() == before


def test_resume_refuses_samples_that_its_plan_lacks(cut_off, planner):
    samples = cut_off / "samples.jsonl"
    samples.write_text(samples.read_text().replace('"asked_nodes":1', '"asked_nodes":2'))
    with pytest.raises(Refused, match="number of nodes"):
        resume_study(cut_off, planner, Observer(), Site())


def test_every_rank_s_place_is_stored_and_shown(pgasbench, finished, tmp_path):
    (launch,) = read_launches(finished)
    assert launch.hosts == (os.uname().nodename,)
    assert [place.node for place in launch.placement] == [0, 0]
    assert pgasbench("report", finished, "--out", "shown").returncode == 0
    first, second = (
        f"{p.cpus} (NUMA {p.domains})" if p.domains else p.cpus for p in launch.placement
    )
    assert f"<td>0: {first}; 1: {second}</td>" in (tmp_path / "shown" / "report.html").read_text()


def test_a_report_does_not_overwrite_another_run(pgasbench, finished, cut_off):
    assert "holds another run" in pgasbench("report", finished, "--out", cut_off).stderr
    assert not (cut_off / "report.html").exists()


@pytest.mark.parametrize("size", ["2GiB", "3GiB"])
def test_messages_of_2_gib_are_refused_by_name(pgasbench, tmp_path, size):
    done = pgasbench("run", "rate", "--variant", "put", "--set", f"size={size}", "--out", "run")
    assert done.returncode == 2
    assert "rate/put" in done.stderr
    assert "2 GiB" in done.stderr
    assert not (tmp_path / "run").exists()
