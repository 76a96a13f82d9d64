"""What would make a time the machine's and not the runtime's is seen, and marked."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.regression import CheckResult, find_changes
from pgasbench.launch.complaints import rejection_warning
from pgasbench.report.changes import doubts
from pgasbench.results.store import read_run
from synthetic import launches, run

RATE = ("rate", "--variant", "two-sided", "--launches", "1")
NEEDS_TWO_CPUS = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")


@pytest.fixture
def timed(stacks, pgasbench, tmp_path):
    """The outcomes of a run on an MPI, and what it printed."""
    mpi = next(name for name, usable in stacks.items() if usable.stack.runtime == "mpi")

    def timed(*request, **environment):
        done = pgasbench("run", *request, "--stack", mpi, "--out", "run", **environment)
        assert done.returncode == 0, done.stderr
        return gather([read_run(tmp_path / "run")]), " ".join((done.stdout + done.stderr).split())

    return timed


@pytest.fixture(scope="module")
def preloaded(tmp_path_factory):
    library = tmp_path_factory.mktemp("hazards") / "hazards.so"
    source = Path(__file__).parents[1] / "programs/hazards.cpp"
    line = ["g++", "-shared", "-fPIC", "-pthread", source, "-o", library, "-ldl"]
    subprocess.run(line, check=True)
    return lambda hazard: {"LD_PRELOAD": str(library), "HAZARD": hazard}


@NEEDS_TWO_CPUS
@pytest.mark.alone
def test_cpus_that_another_program_uses_are_named_and_nothing_is_ranked(timed):
    with ExitStack() as running:
        for cpu in os.sched_getaffinity(0):
            spinner = running.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: 0"]))
            running.callback(spinner.kill)
            os.sched_setaffinity(spinner.pid, {cpu})
        (outcome,), told = timed(*RATE, "--seconds", "0.1")
    assert (outcome.caveat, outcome.is_ranked) == ("busy CPUs", False)
    assert f"shared its CPUs with other programs (CPU {min(os.sched_getaffinity(0))}," in told


@pytest.mark.parametrize(("busy", "is_ranked"), [(2, True), (3, False)])
def test_a_program_that_passes_by_spoils_only_a_few_launches(busy, is_ranked):
    samples = launches("put", "mpich", [1] * 6)
    samples[:busy] = [sample.but(marks=("busy CPUs",)) for sample in samples[:busy]]
    (outcome,) = gather([run(samples)])
    assert (outcome.is_ranked, "busy CPUs" not in outcome.marks) == (is_ranked, is_ranked)


@NEEDS_TWO_CPUS
@pytest.mark.alone
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_spinning_thread_gets_a_spare_cpu_or_a_mark(timed, preloaded, ranks):
    request = ("halo", "--variant", "two-sided", "--launches", "1", "--ranks", ranks)
    (outcome,), told = timed(*request, "--seconds", "0.1", **preloaded("thread"))
    has_spare = len(os.sched_getaffinity(0)) >= 2 * ranks
    assert ("thread on a rank's CPU" not in outcome.marks) == has_spare
    assert ("leave a free CPU" not in told) == has_spare


def test_a_gate_does_not_pass_on_busy_cpus():
    quiet, busy = (launches("put", "mpich", [1] * 6, marks=marks) for marks in ([], ["busy CPUs"]))
    for before, after in (quiet, busy), (busy, quiet):
        changes = find_changes([run(before)], [run(after)])
        assert [change.verdict for change in changes.cases] == ["disturbed"]
        assert changes.result is CheckResult.COULD_NOT_TELL
        assert "busy CPUs" in next(doubts(changes))


@NEEDS_TWO_CPUS
@pytest.mark.alone
def test_a_coarse_clock_lengthens_batches_and_marks_the_steps_that_it_cannot_time(
    timed, preloaded, tmp_path
):
    cases = '{ pattern = "rate", variants = "put" }, '
    cases += '{ pattern = "shift", variants = "atomic", set = { particles = 100 } }'
    (tmp_path / "study.toml").write_text(f"launches = 1\nseconds = 0.001\ncases = [{cases}]\n")
    outcomes, _ = timed("study.toml", **preloaded("clock"))
    marked = {outcome.case.pattern: "coarse clock" in outcome.marks for outcome in outcomes}
    assert marked == {"rate": False, "shift": True}


@pytest.mark.parametrize(
    ("line", "quoted"),
    [
        (
            "[17.2] [vm:41 :0]  parser.c:2036 UCX  WARN  unused env variable: UCX_RNDV_TRESH",
            "parser.c:2036 UCX WARN unused env variable: UCX_RNDV_TRESH",
        ),
        ("MPI startup(): I_MPI_PINN environment variable is not supported.", "I_MPI_PINN env"),
        ("UCX WARN unused env variable: UCX_RNDV_TRESHOLD", ""),
        ("UCX WARN unused env variable: UCX_CONFIG_DIR", ""),
        ("UCX INFO UCX_* env variables: UCX_RNDV_TRESH=8k", ""),
    ],
)
def test_a_log_that_rejects_a_variable_is_quoted(line, quoted):
    warning = rejection_warning(line, {"UCX_RNDV_TRESH", "I_MPI_PINN", "UCX_CONFIG_DIR"})
    assert (quoted in warning, bool(warning)) == (True, bool(quoted))


def test_a_swept_variable_that_the_library_does_not_use_gets_a_warning(stacks, pgasbench):
    if "oshmem" not in stacks:
        pytest.skip("oshmem is not installed")
    request = ("rate", "--variant", "put", "--stack", "oshmem", "--check-only", "--out", "run")
    told = " ".join(pgasbench("run", *request, "--env", "UCX_RNDV_TRESH=8k").stdout.split())
    assert "unused env" in told
    assert "so UCX_RNDV_TRESH may have had no effect" in told
