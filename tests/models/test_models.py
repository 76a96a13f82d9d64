"""The bisection model against the paper's results, and the shift's model."""

import itertools
import json

import pytest

from pgasbench.base.errors import Refused
from pgasbench.models import bisection, shift
from pgasbench.models.shift_study import fit

BLUE_WATERS = bisection.Torus((23, 24, 24), (2, 1, 2), 2)


def test_the_papers_boxes(pgasbench):
    done = pgasbench("model", "bisection", "--box", "23x6x24", "--box", "6X24X24", "--json")
    _, flat, upright = json.loads(done.stdout)["boxes"]
    assert (flat["of_machine"], flat["of_machine_per_node"]) == pytest.approx((0.5, 2))
    assert upright["per_node"] == pytest.approx(flat["per_node"] / 2)


def test_the_bandwidth_per_node_along_y_runs_as_the_paper_says():
    whole = bisection.measure(BLUE_WATERS, (23, 24, 24)).per_node
    shares = {n: bisection.measure(BLUE_WATERS, (23, n, 24)).per_node / whole for n in range(2, 25)}
    assert [shares[n] for n in (2, 6, 12, 24)] == pytest.approx([2, 2, 1, 1])
    assert min(shares, key=shares.get) == 13


@pytest.mark.parametrize("nodes", [1, 100, 3000, 6624, 12288, 26496])
def test_no_box_beats_the_best(nodes):
    best = bisection.best_box(BLUE_WATERS, nodes)
    shapes = itertools.product(*(range(1, side + 1) for side in BLUE_WATERS.routers))
    boxes = [bisection.measure(BLUE_WATERS, shape) for shape in shapes if shape != (1, 1, 1)]
    assert best.nodes >= nodes
    assert best.per_node == pytest.approx(max(box.per_node for box in boxes if box.nodes >= nodes))


def test_the_best_box_for_a_quarter_of_the_machine():
    assert bisection.best_box(BLUE_WATERS, 6624).routers == (23, 6, 24)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--box 24x6x24", "does not fit"),
        ("--box 6x0x2", "not a shape"),
        ("--links 1,2", "three positive speeds"),
        ("--nodes 99999", "26,496 nodes"),
    ],
)
def test_bad_tori(pgasbench, arguments, words):
    done = pgasbench("model", "bisection", *arguments.split())
    assert (done.returncode, words in done.stderr) == (2, True)


def test_a_prediction_is_bytes_over_bandwidth():
    level = [shift.BandwidthCurve((1, 10), (speed, speed)) for speed in (10e9, 4e9, 2e9, 1e9)]
    work = shift.Work(particles=1e6, scanned=96e6, moved=8e6, messages=6, sent=8e6)
    assert shift.predict(shift.Calibration(*level, latency=1e-4), work) == pytest.approx(
        {"detect": 9.6e-3, "pack": 2e-3, "communicate": 8.6e-3, "fill": 4e-3, "total": 24.2e-3}
    )
    assert shift.BandwidthCurve((100, 10_000), (8, 2))(1000) == pytest.approx(4)


@pytest.mark.alone
def test_the_model_is_calibrated_tested_and_drawn_on_real_ranks(pgasbench, tmp_path):
    done = pgasbench(
        "model", "shift", "--set", "particles=2000..8000", "--launches", 1, "--out", "m", "--json"
    )
    if "oversubscribed" in done.stderr:
        pytest.skip("the model needs two CPUs")
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    measured, guessed, *predicted = answer["times"]
    assert (measured["particles"], measured["source"]) == (4000, "measured")
    assert answer["median_error"]["total"] == pytest.approx(
        abs(guessed["total"] / measured["total"] - 1)
    )
    assert {row["ranks"] for row in predicted} == {64, 4096}
    assert (tmp_path / "m/plots/model.png").stat().st_size > 0


def test_a_run_of_something_else_is_refused():
    with pytest.raises(Refused, match="three sizes"):
        fit([])


def test_links_whose_products_overflow_are_refused():
    with pytest.raises(Refused, match="not three positive speeds"):
        bisection.parse_links("1e308,1e308,1e308")
