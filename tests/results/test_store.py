"""A run folder gives back what was written, and damage is named by file and line."""

import pytest

from pgasbench.base.errors import Refused
from pgasbench.results.records import Layout
from pgasbench.results.store import RunWriter, read_run
from synthetic import info, launches, write_run

SAMPLES = launches("put", "sos", [1e-6, 2e-6, 3e-6], reason='two\nlines \u2028 "and" µ')


@pytest.fixture
def folder(tmp_path):
    return write_run(tmp_path / "a run", SAMPLES)


def test_round_trip(tmp_path):
    rate = tuple(pattern for pattern in info().patterns if pattern.name == "rate")
    run = read_run(write_run(tmp_path, SAMPLES, patterns=rate))
    assert (run.info, list(run.samples), run.warnings) == (info(patterns=rate), SAMPLES, ())


def test_update_replaces_the_description_and_leaves_no_draft(folder):
    RunWriter(folder).update(info(seed=9))
    assert read_run(folder).info.seed == 9
    assert {path.name for path in folder.iterdir()} == {"run.json", "samples.jsonl", "logs"}


@pytest.mark.parametrize("missing", ["nothing", "run.json", "samples.jsonl"])
def test_no_part_of_a_run_is_overwritten(folder, missing):
    (folder / missing).unlink(missing_ok=True)
    before = {path: path.read_bytes() for path in folder.glob("*.json*")}
    with pytest.raises(Refused, match="already holds a run"):
        RunWriter.create(folder, info(seed=2))
    assert {path: path.read_bytes() for path in folder.glob("*.json*")} == before


def test_a_file_is_no_place_for_a_run(folder):
    with pytest.raises(Refused, match="Cannot write a run"):
        RunWriter.create(folder / "run.json", info())


def test_what_is_not_a_run_is_refused(tmp_path):
    with pytest.raises(Refused, match=r"has no run\.json"):
        read_run(tmp_path)
    with pytest.raises(Refused, match="no such folder"):
        read_run(tmp_path / "absent")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("samples.jsonl", b'"round":1,', b'"round":1,,', r"samples\.jsonl, line 2: not a JSON"),
        ("samples.jsonl", b'"round":1,', b"\xff", "line 2: not a JSON"),
        ("samples.jsonl", b'"round":2,', b'"round":"x",', "line 3: round"),
        ("samples.jsonl", b"[2e-6]", b"[0]", "line 2: batches"),
        ("samples.jsonl", b"[2e-6]", b"[NaN]", "line 2: batches"),
        ("run.json", b'"format": 1,', b'"format": 1,,', r"run\.json, line 2"),
        ("run.json", b'"seed"', b'"sowed"', r"run\.json: seed"),
        ("run.json", b'"format": 1', b'"format": 2', "has format 2.*Upgrade"),
    ],
)
def test_damage_is_located(folder, name, old, new, message):
    path = folder / name
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(Refused, match=message):
        read_run(folder)


def test_a_cut_off_last_line_is_dropped_with_a_warning(folder):
    path = folder / "samples.jsonl"
    path.write_bytes(path.read_bytes()[:-20])
    run = read_run(folder)
    assert list(run.samples) == SAMPLES[:2]
    assert run.warnings == ("samples.jsonl, line 3 is cut off and was left out.",)


@pytest.mark.parametrize(
    ("stored", "derived", "split"),
    [
        ({}, ("lattice",), "grid"),
        ({"split": "grid", "reductions": 0}, ("lattice", "split", "reductions"), "grid"),
        ({"split": "all", "reductions": 0}, ("lattice", "reductions"), "all"),
    ],
    ids=["0.1.0", "0.2.0", "0.2.0 with a split"],
)
def test_an_earlier_release_s_halo_is_today_s_case(tmp_path, planner, stored, derived, split):
    case = planner.case(Layout(2), f"halo/flags:local=4x4x4x4:split={split}")
    sizes = {"local": "4x4x4x4", "lattice": "4x4x4x8", "fields": 2, "work": 1}
    old = launches(
        "flags", "sos", [1e-6], pattern="halo", parameters=sizes | stored, derived=derived
    )
    (sample,) = read_run(write_run(tmp_path / "old", old)).samples
    assert sample.key == case.key_on("sos")
