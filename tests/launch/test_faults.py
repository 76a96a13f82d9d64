"""What becomes of a launch that crashes, hangs or misbehaves."""

import errno
import json
import shlex
import sys
from collections import namedtuple
from pathlib import Path

import psutil
import pytest

from pgasbench.launch.choice import Choice
from pgasbench.launch.failures import Failure, FailureKind, failure_warning, reason_for
from pgasbench.launch.launch import Launch
from pgasbench.launch.probe import Usable, probe
from pgasbench.launch.watch import carry_out
from pgasbench.report.report import write_report
from pgasbench.results.records import Layout, Sample
from pgasbench.results.store import RunWriter, read_launches, read_run
from pgasbench.running.loop import Observer, Unwritable, new_run
from pgasbench.running.preparation import describe_run, schedule
from pgasbench.stacks.config import Site
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose
from pgasbench.study.study import Study
from stand_ins import program


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def run_with(tmp_path, planner):
    """Runs halo's three variants under a faulty launcher; `flags` is the victim."""

    def run(fault, timeout=60):
        faulty = shlex.join([sys.executable, str(Path(__file__).parents[1] / "faulty_launcher.py")])
        stack = Stack(
            name="faulty",
            runtime="mpi",
            implementation="",
            wrapper="c++",
            environment={"FAULT": fault, "VICTIM": "/flags", "RANK_FILE": str(tmp_path / "rank")},
            launcher_kind="hydra",
            launcher=program(tmp_path / "mpiexec", f'exec {faulty} "$@"'),
        )
        study = compose(["halo"], {"timeout": timeout}, [], planner.patterns)
        cases = {case.variant: case for case in plan_cases(study, planner)}
        ordered = [cases["barrier"], cases["flags"], cases["two-sided"]]
        launch = Launch(stack, tmp_path / "pgasbench-mpi", ordered, study)
        found = Choice((Usable(stack, launch.binary, stack.info()),), ())
        info = describe_run(study, [launch], found, planner)
        warnings, observer = [], Observer()
        observer.warn = warnings.append
        with new_run(tmp_path / "run", info, observer, Site()) as loop:
            loop.run([launch])
        return read_run(tmp_path / "run").samples, warnings

    return run


def test_a_launch_without_its_record_fails(run_with):
    samples, _ = run_with("headless")
    assert {(s.status, s.batches, s.reason) for s in samples} == {
        ("crashed", (), reason_for(Failure(FailureKind.NO_HEADER)))
    }


@pytest.mark.parametrize(("fault", "marked"), [("complains", True), ("warns once", False)])
def test_a_runtime_that_keeps_complaining_is_marked_and_quoted(run_with, fault, marked):
    samples, warnings = run_with(fault)
    assert [s.status for s in samples] == ["ok"] * 3
    assert ["errors in the log" in s.marks for s in samples] == [False, marked, marked]
    assert any('"[vm:0] Read -1, expected 0, errno = 1" 500 times' in w for w in warnings) == marked


@pytest.mark.parametrize(
    ("fault", "status", "limit"), [("crash", "crashed", 60), ("hang", "timeout", 1)]
)
@pytest.mark.waits
def test_a_fault_costs_one_case_and_leaves_no_rank(run_with, tmp_path, fault, status, limit):
    samples, _ = run_with(fault, limit)
    assert [(s.variant, s.status) for s in samples] == [
        ("barrier", "ok"),
        ("flags", status),
        ("two-sided", "ok"),
    ]
    assert samples[1].batches == ()
    assert samples[0].log == samples[1].log != samples[2].log
    assert is_gone(int((tmp_path / "rank").read_text()))


HEADER = {"record": "launch", "ranks": 2, "nodes": 1}
END = {"record": "end"}
TIME_LIMIT = {"record": "error", "kind": "time-limit", "reason": "in any words"}
ONE_RANK = {"record": "error", "kind": "rank-count", "ranks": 1, "reason": "in any words"}


@pytest.mark.parametrize(
    ("printed", "exit_status", "failure"),
    [
        ([HEADER], 124, Failure(FailureKind.CASE_TIMEOUT, limit=60)),
        ([HEADER, TIME_LIMIT], 1, Failure(FailureKind.CASE_TIMEOUT, limit=60)),
        ([TIME_LIMIT], 1, Failure(FailureKind.START_TIMEOUT, limit=90)),
        ([HEADER, END, TIME_LIMIT], 1, Failure(FailureKind.SHUTDOWN_TIMEOUT, limit=15)),
        ([ONE_RANK], 2, Failure(FailureKind.REFUSED, cause="in any words")),
        ([HEADER], 3, Failure(FailureKind.EXIT_STATUS, cause="no output", exit_status=3)),
    ],
)
def test_a_failure_has_its_kind(planner, tmp_path, monkeypatch, printed, exit_status, failure):
    monkeypatch.setattr("pgasbench.launch.watch.SIGNAL_SECONDS", 0)
    echoes = [f"echo {shlex.quote(json.dumps(record))}" for record in printed]
    launcher = program(tmp_path / "mpiexec", "\n".join([*echoes, f"exit {exit_status}"]))
    stack = Stack(name="faulty", runtime="mpi", launcher_kind="hydra", launcher=launcher)
    cases, samples = [planner.case(Layout(2), "rate/put")], []
    launch = Launch(
        stack, tmp_path / "pgasbench-mpi", cases, Study(timeout=60), launcher_seconds=30
    )
    result = carry_out(launch, samples.append)
    assert (result.failure, result.one_rank_jobs) == (failure, ONE_RANK in printed)
    assert [(s.status, s.reason) for s in samples] == [(failure.status, reason_for(failure))]


def test_each_kind_of_failure_has_its_status_and_words():
    failures = [Failure(kind, cause="CAUSE", limit=2000, exit_status=3) for kind in FailureKind]
    assert [f"{failure.status}: {reason_for(failure)}" for failure in failures] == [
        "crashed: CAUSE",
        "crashed: CAUSE",
        "timeout: the ranks did not start within 2000 s; see the launcher",
        "timeout: no result within 2000 s; if it needs longer, raise --timeout",
        "timeout: it was stopped 2000 s after its last case",
        "crashed: the simulated ranks are in a deadlock: each waits for another",
        "crashed: the simulation reached its cap of 2.0 kB; raise --memory",
        "crashed: exit status 3: CAUSE",
        "crashed: the launch ended without a result for this case",
        "crashed: the record of where the ranks ran was lost, so the time cannot be trusted",
    ]
    assert failure_warning(failures[0], cases_remain=True) == (
        "crashed between two cases; the results are kept: CAUSE"
    )
    assert failure_warning(failures[4], cases_remain=False).startswith("hung in its shutdown; ")


def test_a_failed_start_is_not_repeated_for_each_case(run_with):
    samples, _ = run_with("start-up")
    assert [(s.status, s.reason) for s in samples] == [
        ("crashed", "exit status 1: fatal: no fabric")
    ] * 3
    assert len({s.log for s in samples}) == 1


@pytest.mark.waits
def test_samples_that_find_no_room_are_handed_back(run_with, tmp_path, monkeypatch):
    def full(writer, record, name=None):
        if isinstance(record, Sample):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(RunWriter, "append", full)
    with pytest.raises(Unwritable) as raised:
        run_with("hang")
    assert [(s.variant, s.status) for s in raised.value.unstored] == [("barrier", "ok")]


def test_ranks_in_the_wrong_places_get_a_stored_warning(run_with, tmp_path):
    _, warnings = run_with("two hosts")
    assert warnings
    assert read_run(tmp_path / "run").warnings == tuple(warnings)
    assert read_launches(tmp_path / "run")[0].hosts == ("a", "b")


def test_a_crash_in_shutdown_keeps_the_results(run_with):
    samples, (warning,) = run_with("shutdown")
    assert [s.status for s in samples] == ["ok"] * 3
    assert samples[0].marks == ("oversubscribed", "shared memory only")
    assert "Segmentation fault" in warning


@pytest.mark.parametrize(("fault", "failed"), [("digest", True), ("none", False)])
def test_digests_that_differ_fail_the_run(run_with, tmp_path, fault, failed):
    run_with(fault)
    assert write_report([tmp_path / "run"]).failed is failed


def test_a_run_holds_no_path_and_no_secret(run_with, tmp_path, monkeypatch):
    monkeypatch.setenv("SITE_TOKEN", "made-up-for-this-test")
    monkeypatch.setenv("UCX_AUTH_TOKEN", "short")
    monkeypatch.setenv("UCX_MODULE_DIR", "/some/site/ucx")
    samples, _ = run_with("crash")
    stored = "".join(file.read_text() for file in (tmp_path / "run").rglob("*.*"))
    assert samples[1].reason == "exit status 1: Segmentation fault in libx.so"
    assert '"UCX_MODULE_DIR": "ucx"' in stored
    assert '"UCX_AUTH_TOKEN": "<set> #' in stored
    for private in ("/some/site", f"{Path.home()}/x", str(tmp_path), "made-up-for", "short"):
        assert private not in stored


Numbered = namedtuple("Numbered", "number problem")


def test_rounds_are_shuffled_by_the_seed():
    cases = [Numbered(number, number % 2) for number in range(8)]
    launches = [Launch(name, Path(), cases, Study()) for name in "abcd"]
    order = list(schedule(launches, 6, seed=1))
    assert order == list(schedule(launches, 6, seed=1)) != list(schedule(launches, 6, seed=2))
    turns = ["".join(launch.stack for launch in order if launch.round == n) for n in range(6)]
    assert {"".join(sorted(turn)) for turn in turns} == {"abcd"}
    assert len(set(turns)) > 1
    assert {tuple(sorted(launch.cases)) for launch in order} == {tuple(cases)}
    assert {len({case.problem for case in launch.cases[:4]}) for launch in order} == {1}
    assert len({tuple(launch.cases) for launch in order}) > 6


@pytest.fixture
def real(stacks):
    return next(usable for usable in stacks.values() if usable.stack.runtime == "mpi")


@pytest.mark.per_stack
def test_a_launcher_that_starts_one_rank_jobs_is_caught(real, planner, tmp_path):
    body = f'shift 2; for rank in 0 1; do {shlex.quote(real.stack.launcher)} -n 1 "$@"; done; true'
    stack = real.stack.but(launcher=program(tmp_path / "mpiexec", body))
    info = probe(stack, real.binary, planner).info()
    assert not info.usable
    assert "rank" in info.reason.partition("(crashed)")[2]


def test_a_missing_launcher_is_named(real, planner):
    info = probe(real.stack.but(launcher="no-mpiexec"), real.binary, planner).info()
    assert "cannot start the launcher no-mpiexec" in info.reason


@pytest.mark.waits
def test_real_ranks_are_gone_after_the_time_limit(usable, planner):
    ranks, older = set(), set(psutil.Process().children(recursive=True))

    def note_ranks(line):
        if '"record":"start"' in line:
            family = psutil.Process().children(recursive=True)
            ranks.update(process.pid for process in family if process not in older)

    cases = planner.resolve([(Layout(2), "halo/flags:local=4x4x4x4")])
    study = Study(seconds=1000, timeout=1)
    endless = Launch(usable.stack, usable.binary, cases, study, launcher_seconds=30)
    samples = []
    failure = carry_out(endless, samples.append, note_ranks).failure
    assert failure == Failure(FailureKind.CASE_TIMEOUT, limit=1)
    assert [sample.status for sample in samples] == ["timeout"]
    assert len(ranks) >= 2
    assert all(map(is_gone, ranks))


def test_a_start_that_one_large_case_spoils_is_not_charged_to_the_others(planner, tmp_path):
    faulty = shlex.join([sys.executable, str(Path(__file__).parents[1] / "faulty_launcher.py")])
    small_heap = '[ "${SHMEM_SYMMETRIC_SIZE%M}" -lt 200 ] || { echo cannot map the heap; exit 1; }'
    stack = Stack(
        name="faulty",
        runtime="shmem",
        environment={"FAULT": "", "VICTIM": ""},
        launcher_kind="hydra",
        launcher=program(tmp_path / "mpiexec", f'{small_heap}\nexec {faulty} "$@"'),
    )
    cases = [planner.case(Layout(2), f"rate/put:size={size}") for size in ("8", "4MiB", "512KiB")]
    launch = Launch(stack, tmp_path / "pgasbench-shmem", cases, Study())
    found = Choice((Usable(stack, launch.binary, stack.info()),), ())
    info = describe_run(launch.study, [launch], found, planner)
    with new_run(tmp_path / "run", info, Observer(), Site()) as loop:
        loop.run([launch])
    assert {s.parameters["size"]: s.reason for s in read_run(tmp_path / "run").samples} == {
        8: "",
        2**19: "",
        2**22: "exit status 1: cannot map the heap",
    }
