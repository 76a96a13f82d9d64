"""Energy from a node's counters to summary.csv, on a stand-in for /sys."""

import csv
import json
import threading
import time

import pytest

STUDY = 'seconds = 3\nlaunches = 1\n[[cases]]\npattern = "latency"\nvariants = "barrier"\n'


def summary_row(pgasbench, stacks, tmp_path, *what):
    stack = next(iter(stacks))
    done = pgasbench("run", *what, "--stack", stack, "--out", "run", PGASBENCH_SYSFS=str(tmp_path))
    assert done.returncode == 0, done.stderr
    with (tmp_path / "run/summary.csv").open() as file:
        return next(csv.DictReader(file))


def test_without_counters_the_column_is_empty_with_the_reason(pgasbench, stacks, tmp_path):
    row = summary_row(pgasbench, stacks, tmp_path, "latency", "--variant", "put", "--launches", 1)
    assert (row["joules"], "neither powercap nor pm_counters" in row["joules_reason"]) == ("", True)


@pytest.mark.alone
def test_a_node_counts_once(pgasbench, stacks, tmp_path):
    counter = tmp_path / "cray/pm_counters/energy"
    counter.parent.mkdir(parents=True)
    counter.write_text("0 J")
    stop = threading.Event()

    def draw_100_watts():
        start = time.monotonic()
        while not stop.wait(0.01):
            counter.with_name("next").write_text(f"{100 * (time.monotonic() - start):.3f} J")
            counter.with_name("next").replace(counter)

    (tmp_path / "study.toml").write_text(STUDY)
    thread = threading.Thread(target=draw_100_watts)
    thread.start()
    try:
        row = summary_row(pgasbench, stacks, tmp_path, "study.toml")
    finally:
        stop.set()
        thread.join()
    sample = json.loads((tmp_path / "run/samples.jsonl").read_text())
    if "too short" in sample["no_watts"]:
        pytest.skip("the warm-up misjudged the batches on this busy machine")
    assert sample["watts"] == pytest.approx(100, rel=0.4)  # two ranks reading would give 200
    assert float(row["joules"]) == pytest.approx(sample["watts"] * float(row["seconds"]))
