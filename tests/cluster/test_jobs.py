"""Jobs that Slurm refuses or ends, and the acceptance of the two hosts."""

import csv
import shlex
from xml.etree import ElementTree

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
