"""pgasbench.load gives the stored numbers as frames, and the plot functions draw them."""

import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import pgasbench
from pgasbench import plots
from pgasbench.report.report import write_report
from synthetic import launches, write_run

# A real run, kept as it was written. Never regenerate it: every release must read it.
FORMAT_1 = (Path(__file__).parents[1] / "recorded") / "format-1"
STORED_SUMMARY = [
    ("two-sided", "openmpi", 1.1460469646026301e-05, 1.00664599697885e-05, 1.49323498817967e-05),
    ("put", "oshmem", 2.246884597949675e-06, 1.77696647598776e-06, 2.51413427561837e-06),
    ("get", "upcxx-smp", 1.14923077965475e-06, 9.13391636625811e-07, 1.7059503739931e-06),
]


@pytest.fixture
def axes():
    return Figure().add_subplot()


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(FORMAT_1, tmp_path / "run"))


def test_format_1_keeps_its_values():
    samples, summary = pgasbench.load(str(FORMAT_1))
    found = summary[["variant", "stack", "seconds", "seconds_low", "seconds_high"]]
    assert list(found.itertuples(index=False, name=None)) == STORED_SUMMARY
    assert list(summary["speedup"].round(1)) == [1, 5.7, 10.1]
    assert list(samples["round"]) == [*range(6)] * 3
    assert list(samples.groupby("stack")["seconds"].median()) == list(summary["seconds"])
    assert set(samples["size"]) == {8}


def test_format_1_gets_its_report(tmp_path):
    write_report([FORMAT_1], tmp_path)
    assert "Use <strong>get on upcxx-smp</strong>" in (tmp_path / "report.html").read_text()


def test_a_cut_off_line_is_a_warning(copy):
    path = copy / "samples.jsonl"
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.warns(UserWarning, match="line 18 is cut off"):
        assert len(pgasbench.load(copy).samples) == 17


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("run.json", '"format": 1', '"format": 2', r"format 2 \(from pgasbench 0.1.0\).*Upgrade"),
        ("run.json", '"format": 1', '"format": "x"', "format 'x'.*Restore"),
        ("samples.jsonl", '"ranks":2', '"ranks":0', r"samples\.jsonl, line 1: ranks"),
        ("samples.jsonl", '"items":', '"items":-', "line 1: items"),
        ("samples.jsonl", '"transfer":', '"transfer":-', "line 1: phases"),
    ],
)
def test_damage_and_newer_formats_are_named(copy, name, old, new, message):
    (copy / name).write_text((copy / name).read_text().replace(old, new, 1))
    with pytest.raises(pgasbench.Refused, match=message):
        pgasbench.load(copy)


def test_an_empty_run_has_columns(tmp_path):
    for frame in pgasbench.load(write_run(tmp_path, [])):
        assert frame.empty
        assert {"variant", "seconds"} <= set(frame)


def test_energy_and_a_phase_named_like_a_parameter(tmp_path):
    stored = launches(
        "put", "sos", [2], watts=30, phases={"fft": 1, "pack": 1}, parameters={"fft": "on"}
    )
    for frame in pgasbench.load(write_run(tmp_path, stored)):
        assert frame[["fft", "phase_fft", "joules"]].to_numpy().tolist() == [["on", 1, 60]]


def test_map_shows_each_ratio(axes):
    plots.draw_map(axes, pgasbench.load(FORMAT_1).summary)
    assert [text.get_text()[:-1] for text in axes.texts] == ["1.00", "5.73", "10.1"]


def test_phases_are_stacked_in_the_order_of_a_step(axes, tmp_path):
    stored = launches("put", "sos", [5], phases={"transfer": 3, "pack": 2})
    plots.draw_phases(axes, pgasbench.load(write_run(tmp_path, stored)).summary)
    assert [(bar.get_x(), bar.get_width()) for bar in axes.patches] == [(0, 2), (2, 3)]
    assert axes.get_legend_handles_labels()[1] == ["pack", "transfer"]


def test_spread_shows_every_launch(axes):
    samples = pgasbench.load(FORMAT_1).samples
    plots.draw_spread(axes, samples)
    assert [x for line in axes.collections for x, _ in line.get_offsets()] == list(samples.seconds)


@pytest.mark.parametrize("draw", [plots.draw_comparison, plots.draw_phases, plots.draw_spread])
def test_simulated_and_measured_rows_share_no_axes(axes, tmp_path, draw):
    stored = launches("put", "sos", [1]) + launches("get", "sos", [1], marks=["simulated"])
    with pytest.raises(pgasbench.Refused, match="mix simulated and measured"):
        draw(axes, pgasbench.load(write_run(tmp_path, stored)).summary)
