"""Ranks, nodes and ppn as axes; one identity of a case; one reader of runs; one decision."""

import csv
import json
import shutil

import pytest
from typer.testing import CliRunner

from pgasbench import load
from pgasbench.analysis import selection
from pgasbench.analysis.reading import read_runs
from pgasbench.cli import app
from pgasbench.report import charts
from pgasbench.report.report import write_report
from pgasbench.results.records import StackInfo
from synthetic import contests, launches, write_run


def on(nodes, ppn, variant="put", seconds=1.0):
    place = {"ranks": nodes * ppn, "nodes": nodes, "asked_nodes": nodes, "ppn": ppn}
    return launches(variant, "mpich", [seconds] * 6, problem=f"{nodes * ppn} ranks", **place)


def curves(*layouts):
    found = selection.sweeps(contests([sample for layout in layouts for sample in on(*layout)]))
    return [
        (
            sweep.along,
            [(s.outcome.layout.nodes, s.outcome.layout.ppn) for s in sweep.standings],
        )
        for sweep in found
    ]


def compared(before, after, *options):
    done = CliRunner().invoke(app, ["compare", str(before), str(after), "--json", *options])
    return json.loads(done.stdout)["cases"], done.stderr


@pytest.mark.parametrize("ppns", [(1, 6, 24), (1, 2, 4)])
def test_more_ranks_on_two_nodes_give_a_curve_an_efficiency_and_a_flip(tmp_path, ppns):
    samples = [s for ppn in ppns for s in on(2, ppn, "put", ppn) + on(2, ppn, "get", 1.5)]
    report = write_report([write_run(tmp_path, samples)])
    assert "rate-by-ranks.png" in {picture.path.name for picture in report.pictures}
    (pattern,) = report.answers.patterns
    first, second = pattern.leads[-1].leads
    assert (pattern.leads[-1].along, first.leader.variant) == ("ranks", "put")
    assert first.contests[-1].example.case.ranks == 2
    assert second.contests[0].example.case.ranks == 2 * ppns[1]
    puts = load(tmp_path).summary.query("variant == 'put'")
    assert puts["efficiency"].tolist() == pytest.approx([1 / ppn for ppn in ppns])
    assert "weak scaling" in (tmp_path / "report.html").read_text()
    with (tmp_path / "summary.csv").open() as file:
        assert {row["ppn"] for row in csv.DictReader(file)} == set(map(str, ppns))


def test_ranks_that_fill_a_node_and_then_add_nodes_are_one_curve():
    assert curves((1, 2), (1, 4), (2, 4)) == [("ranks", [(1, 2), (1, 4), (2, 4)])]


def test_the_same_ranks_on_more_nodes_are_a_curve_along_the_nodes():
    assert curves((1, 8), (2, 4), (4, 2)) == [("nodes", [(1, 8), (2, 4), (4, 2)])]


def test_a_grid_of_layouts_has_curves_both_ways():
    assert curves((1, 2), (2, 2), (1, 24), (2, 24)) == [
        ("ranks", [(1, 2), (2, 2)]),
        ("ranks", [(1, 24), (2, 24)]),
        ("ppn", [(1, 2), (1, 24)]),
        ("ppn", [(2, 2), (2, 24)]),
    ]


def test_a_layout_is_one_case_however_it_was_asked_for(tmp_path):
    by_ranks = write_run(tmp_path / "ranks", launches("put", "mpich", [1] * 6, asked_nodes=1))
    by_nodes = write_run(tmp_path / "nodes", on(1, 2))
    merged = load(by_ranks, by_nodes).summary
    assert merged[["ranks", "nodes", "ppn", "launches"]].to_numpy().tolist() == [[2, 1, 2, 12]]
    assert [case["ratio"] for case in compared(by_ranks, by_nodes)[0]] == [1]


def test_ranks_that_missed_their_nodes_are_not_pooled_with_those_that_asked_for_one():
    strayed = [sample.but(nodes=1) for sample in on(2, 1, seconds=2)]
    found = contests(on(1, 2) + strayed)
    assert [contest.example.seconds.value for contest in found] == [1, 2]


def test_different_kernels_in_a_folder_of_runs_are_kept_apart(tmp_path):
    write_run(tmp_path / "A" / "new", on(1, 2))
    write_run(tmp_path / "A" / "old", on(1, 2, seconds=3), kernel_hash="other")
    after = write_run(tmp_path / "B", on(1, 2))
    cases, warned = compared(tmp_path / "A", after)
    assert [(c["stack"], c["a"]["launches"], c["ratio"]) for c in cases] == [
        ("mpich", 6, 1),
        ("mpich #2", 6, None),
    ]
    assert "mpich #2 differs from mpich in its kernel sources" in warned
    (other,), _ = compared(tmp_path / "A", after, "--pair", "mpich #2=mpich")
    assert other["ratio"] == pytest.approx(1 / 3)
    with pytest.warns(UserWarning, match="kept apart"):
        assert load(tmp_path / "A").summary["stack"].tolist() == ["mpich", "mpich #2"]


def test_set_ups_are_matched_across_the_sides_whatever_their_order(tmp_path):
    for side, order in (("P", "ab"), ("Q", "ba"), ("R", "b")):
        for index, kernel in enumerate(order):
            samples = on(1, 2, seconds={"a": 1, "b": 10}[kernel])
            write_run(tmp_path / side / str(index), samples, kernel_hash=kernel)
    ratios = [[case["ratio"] for case in compared(tmp_path / "P", tmp_path / s)[0]] for s in "QR"]
    assert ratios == [[1, 1], [None, 1]]


def test_runs_that_differ_in_a_tuning_variable_are_not_pooled(tmp_path):
    for value in ("sm", "tcp"):
        stack = StackInfo(name="mpich", runtime="mpi", usable=True, environment={"UCX_TLS": value})
        write_run(tmp_path / value, on(1, 2), stacks=[stack])
    _, second = read_runs([tmp_path])
    assert second.warnings == ("mpich #2 differs from mpich in its $UCX_TLS, and is kept apart.",)


def test_the_curves_of_a_grid_say_what_they_hold_fixed():
    grid = contests(on(1, 2) + on(2, 2) + on(1, 24) + on(2, 24))
    assert [(chart.caption, chart.columns[1:]) for chart in charts.efficiency_maps(grid)] == [
        ("ppn=2, size=8B", ["2 ranks, 1 node", "4 ranks, 2 nodes"]),
        ("ppn=24, size=8B", ["24 ranks, 1 node", "48 ranks, 2 nodes"]),
        ("1 node, size=8B", ["ppn=2", "ppn=24"]),
        ("2 nodes, size=8B", ["ppn=2", "ppn=24"]),
    ]


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_copy_of_an_unfinished_run_does_not_count_again(tmp_path, name):
    samples = (
        shutil.copytree(write_run(tmp_path / "m", on(1, 2)), tmp_path / name) / "samples.jsonl"
    )
    samples.write_text("".join(samples.read_text().splitlines(keepends=True)[:4]))
    assert [len(run.samples) for run in read_runs([tmp_path])] == [6]


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize(
    ("speed", "verdict", "shade"),
    [
        (0.89, "slower", -1),
        (0.97, "equal", 0),
        (1.2, "faster", 1),
    ],
)
def test_table_map_and_ranking_decide_a_simulated_ratio_alike(count, speed, verdict, shade):
    (contest,) = contests(
        launches("two-sided", "simgrid", [speed] * count, marks=["simulated"])
        + launches("put", "simgrid", [1] * count, marks=["simulated"])
    )
    assert contest.standings[1].speedup.verdict() == verdict
    (cell,) = charts.ratio_map(contest).rows["put"]
    assert (cell.shade > 0) - (cell.shade < 0) == shade
    assert bool(contest.tied) == (shade == 0)


def test_a_samples_metric_reaches_the_csv_the_frames_and_the_page(tmp_path):
    write_report([write_run(tmp_path, launches("put", "mpich", [1] * 6, watts=42.5))])
    samples, summary = load(tmp_path)
    assert {*samples["watts"], *summary["watts"]} == {42.5}
    with (tmp_path / "summary.csv").open() as file:
        assert [row["watts"] for row in csv.DictReader(file)] == ["42.5"]
    assert "42.5 W" in (tmp_path / "report.html").read_text()
