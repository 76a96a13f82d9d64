"""Jobs that Slurm refuses or ends, and the acceptance of the two hosts."""

import csv
import re
import shlex
import shutil
import sys
from xml.etree import ElementTree

import pytest

from pgasbench.results import submission
from pgasbench.results.store import read_run

SMALL = ("rate", "--variant", "two-sided", "--stack", "openmpi")

# Once the first sample is stored, and while a file says so, the ranks are given far more to do.
DAWDLING_LAUNCHER = """#!/bin/sh
folder={folder}
if [ -e "$folder/dawdle" ] && [ -s "$folder/limited/nodes-2/samples.jsonl" ]; then
  set -- "$@" --seconds 100
fi
exec mpiexec.openmpi "$@"
"""
DAWDLING_STACK = """
[stacks.dawdling]
runtime = "mpi"
wrapper = "mpicxx.openmpi"
launcher = "./dawdling"
launcher_kind = "openmpi"
"""


def test_a_job_that_meets_its_time_limit_is_resumed(cluster):
    launcher = cluster.folder / "dawdling"
    launcher.write_text(DAWDLING_LAUNCHER.format(folder=shlex.quote(str(cluster.folder))))
    launcher.chmod(0o755)
    (cluster.folder / "dawdling.toml").write_text(DAWDLING_STACK)
    (cluster.folder / "dawdle").touch()
    cluster.pgasbench(
        *("submit", "rate", "--variant", "two-sided", "--stack", "dawdling", "--launches", "3"),
        *("--nodes", "2", "--ppn", "1", "--config", "dawdling.toml", "--out", "limited"),
    )
    folder = cluster.folder / "limited"
    stored = folder / "nodes-2" / "samples.jsonl"
    cluster.wait_until(lambda: stored.exists() and stored.read_text())
    cluster.wait_until(lambda: "pgasbench-mpi" in cluster.leftovers())
    before = stored.read_text()
    assert "running" in cluster.pgasbench("status", "limited")

    # The shortest limit there is. Set from the start, its warning could precede the first sample.
    (job,) = submission.load(folder).jobs
    assert (
        cluster.on("node1", "scontrol", "update", f"job={job.number}", "TimeLimit=1").stderr == ""
    )
    status = cluster.pgasbench("status", "--wait", "limited", status=1)
    assert "stopped" in status
    assert "1/3" in status
    assert "Interrupted" in (folder / "nodes-2.log").read_text()
    assert stored.read_text() == before
    assert cluster.leftovers() == ""

    (cluster.folder / "dawdle").unlink()
    cluster.pgasbench("resubmit", "limited")
    assert "3/3" in cluster.pgasbench("status", "--wait", "limited")
    assert stored.read_text().startswith(before)
    samples = read_run(stored.parent).samples
    assert [(sample.round, sample.status) for sample in samples] == [(n, "ok") for n in range(3)]


def test_refused_jobs_are_sent_again_and_reported_together(cluster):
    refusal = cluster.pgasbench(
        *("submit", *SMALL, "--nodes", "1,2", "--ranks", "2", "--launches", "1"),
        *("--partition", "misspelt", "--sbatch=--overcommit", "--out", "sweep"),
        status=2,
    )
    assert "invalid partition" in refusal.lower()
    assert "not sent" in cluster.pgasbench("status", "sweep", status=1)
    cluster.pgasbench("resubmit", "sweep", "--sbatch=--partition=test")
    assert cluster.pgasbench("status", "--wait", "sweep").count("finished") == 2
    cluster.pgasbench("report", "sweep")
    with (cluster.folder / "sweep" / "summary.csv").open() as file:
        rows = [(row["nodes"], row["ranks"], row["status"]) for row in csv.DictReader(file)]
    assert rows == [("1", "2", "ok"), ("2", "2", "ok")]


def test_acceptance_passes_above_its_thresholds_and_fails_below(cluster):
    common = ("acceptance", "--stack", "openmpi", "--rounds", "1")
    passed = cluster.pgasbench(
        *common, "--min-rate", "1e-9", "--out", "passed", within=("salloc", "--nodes=2")
    )
    assert "Accepted." in passed
    samples = read_run(cluster.folder / "passed").samples
    assert [(sorted(s.hosts), len(s.node_seconds)) for s in samples] == [
        (["node1", "node2"], 2)
    ] * 2

    too_high = ("--min-bandwidth", "1e9", "--junit", "hosts.xml")
    failed = cluster.pgasbench(*common, *too_high, "--hosts", "node[1-2]", status=1)
    failing = ElementTree.parse(cluster.folder / "hosts.xml").findall(".//testcase[failure]")
    assert [each.get("classname") for each in failing] == ["node1", "node2"]
    assert "Below a threshold: node1, node2." in failed


def test_a_job_that_can_never_start_ends_the_wait_and_is_cancelled(cluster):
    cluster.pgasbench(
        "submit", *SMALL, "--nodes", "3", "--ppn", "2", "--sbatch=--overcommit", "--out", "never"
    )
    assert "cannot start: PENDING Partition" in cluster.pgasbench(
        "status", "--wait", "never", status=1
    )
    assert "nothing was sent" in cluster.pgasbench("resubmit", "never")
    assert "Cancelled nodes-3" in cluster.pgasbench("cancel", "never")
    assert "CANCELLED" in cluster.pgasbench("status", "never", status=1)


def test_a_job_needs_nothing_of_the_schedulers_environment(cluster):
    study = ("submit", *SMALL, "--stack", "mpich", "--nodes", "2", "--ppn", "1", "--check-only")
    too_large = cluster.pgasbench(*study, "--set", "size=64MiB", status=2)
    assert "a job can get 4.2 GB" in too_large
    cluster.pgasbench(
        *study, "--sbatch=--export=NONE", "--out", "bare", within=("env", "UCX_RNDV_THRESH=4k")
    )
    assert "finished" in cluster.pgasbench("status", "--wait", "bare")
    stacks = read_run(cluster.folder / "bare/nodes-2").info.stacks
    assert [stack.environment["UCX_RNDV_THRESH"] for stack in stacks] == ["4k", "4k"]


def test_a_run_inside_a_step_that_holds_the_nodes(cluster):
    (cluster.folder / "srun.toml").write_text(
        '[stacks.srun]\nruntime = "mpi"\nwrapper = "mpicxx.mpich"\nlauncher = "srun"'
    )
    output = cluster.pgasbench(
        *("run", *SMALL, "--stack", "mpich,srun", "--config", "srun.toml", "--check-only"),
        *("--ppn", "1,2", "--out", "nested"),
        within=("srun", "--nodes=2", "--cpus-per-task=1", "--mem=0", "--wait=0"),
        status=2,
    )
    assert output.count("srun started pgasbench more than once") == 1
    samples = read_run(cluster.folder / "nested").samples
    assert [(sample.status, sample.nodes) for sample in samples] == [("ok", 2)] * 6


@pytest.mark.skipif(not shutil.which("flux"), reason="Flux is not installed")
def test_jobs_under_flux(cluster):
    program = f"{shlex.quote(sys.executable)} -m pgasbench"
    script = f"""
        {program} submit rate --variant put --check-only --nodes 2,3 --ppn 2 --out flux
        {program} status --wait flux
        {program} submit rate --stack mpich --nodes 1 --ppn 2 --launches 99 --out ended
        until [ -s ended/nodes-1/samples.jsonl ]; do sleep 1; done
        {program} cancel ended && {program} status --wait ended
    """
    done = cluster.on(
        "node1", "srun", "--nodes=2", "--mpi=pmi2", "flux", "start", "sh", "-c", script
    )
    assert "unsatisfiable" in done.stdout, done.stdout + done.stderr
    run = read_run(cluster.folder / "flux/nodes-2")
    assert {(sample.status, sample.hosts) for sample in run.samples} == {("ok", ("node1", "node2"))}
    assert any("flux run" in line for stack in run.info.stacks for line in stack.launch_lines)
    assert "CANCELED" in done.stdout
    assert {sample.status for sample in read_run(cluster.folder / "ended/nodes-1").samples} == {
        "ok"
    }
    assert cluster.leftovers() == ""


def test_doctor_names_the_device_that_keeps_a_stack_on_one_node(cluster):
    (cluster.folder / "device.toml").write_text(
        '[stacks.openmpi]\nruntime = "mpi"\nenvironment = { OMPI_MCA_btl_tcp_if_include = "ib9" }'
    )
    doctor = ("doctor", "--config", "device.toml", "--stack", "openmpi")
    output = cluster.pgasbench(*doctor, within=("salloc", "--nodes=2"))
    assert re.search("not between two: .*ib9", output), output
