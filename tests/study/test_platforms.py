"""Simulated machines as they are described, and the requests that name them. Needs no SimGrid."""

import json
import re
import shutil
from pathlib import Path

import pytest

import synthetic
from pgasbench.analysis.regression import find_changes
from pgasbench.base.errors import Refused
from pgasbench.figures import catalog
from pgasbench.figures.claim_result import ClaimStatus
from pgasbench.figures.data import measured
from pgasbench.figures.simulated import simulated
from pgasbench.figures.studies import find_figures
from pgasbench.launch.choice import choose
from pgasbench.models import network
from pgasbench.results import machine
from pgasbench.results.platform import find_platform, shipped
from pgasbench.results.store import read_run
from pgasbench.stacks.config import Site
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose
from pgasbench.study.memory_limits import require_room
from pgasbench.study.request import for_its_stacks

RING = {"topology": "torus", "shape": "8", "bandwidth": "1GB/s", "latency": "1us", "cores": 4}
TREE = RING | {"topology": "fat-tree", "shape": "4x4"}
FLY = RING | {"topology": "dragonfly", "shape": "2x2x2x2"}


def composed(planner, target="halo", *assignments, **options):
    return compose([target], options, assignments, planner.patterns, find_figures)


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("bandwidth", "9.4 GB/s", (9.4e9,)),
        ("bandwidth", "100Gb/s", (12.5e9,)),
        ("bandwidth", "100 Gbps", (12.5e9,)),
        ("bandwidth", ["1GiB/s"], (2**30,)),
        ("latency", "1.5 \N{MICRO SIGN}s", 1.5e-6),
        ("latency", "100NS", 1e-7),
        ("latency", 0, 0),
        ("shape", "4 X 2", (4, 2)),
        ("shape", [4, 2], (4, 2)),
        ("topology", "Fat Tree", "fat-tree"),
        ("cores", "24", 24),
    ],
)
def test_values_are_read_as_people_write_them(key, typed, value):
    assert getattr(find_platform(RING | {key: typed}), key) == value


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (RING | {"bandwidth": 9.4}, "like 9.4GB/s"),
        (RING | {"bandwidth": "0GB/s"}, "no bandwidth"),
        (RING | {"bandwidth": "9,4GB/s"}, "no bandwidth"),
        (RING | {"bandwidth": ["1GB/s", "2GB/s"]}, "one for each axis"),
        (RING | {"bandwidth": []}, "one for each axis"),
        (RING | {"latency": 100}, "like 100ns"),
        (RING | {"latency": "-1us"}, "no time"),
        (RING | {"shape": "8x0"}, "no shape"),
        (RING | {"shape": "1x1"}, "give it 2 to"),
        (RING | {"shape": "1000x1000"}, "give it 2 to"),
        (RING | {"cores": True}, "cores"),
        (RING | {"noise_every": "1ms"}, "both noise_every"),
        (RING | {"noise_every": "1us", "noise_lasts": "1ms"}, "swap them"),
        (RING | {"two_sided_nic": {"six": "1us"}}, "two_sided_nic"),
        (RING | {"ranges": {"latency": ["1us"]}}, "ranges"),
        (RING | {"ranges": {"latency": ["1us", 2]}}, "like 100ns"),
        (RING | {"ranges": {"cores": [1, 2]}}, "key with a range"),
        (RING | {"links": "2"}, "leave out links"),
        (RING | {"latncy": "1us"}, "Did you mean 'latency'"),
        (RING | {"topology": "mesh"}, "'torus', 'fat-tree' or 'dragonfly'"),
        ({"topology": "torus"}, "lacks the key shape"),
        (TREE | {"links": "1"}, "each of the shape's 2 levels"),
        (FLY | {"shape": "2x2"}, "groups x chassis"),
        (FLY | {"shape": "4x2x2x1"}, "at least 4 routers"),
        ("hoper", "Did you mean 'hopper'"),
        ("missing.toml", "Cannot read the platform"),
    ],
)
def test_a_bad_platform_is_refused_with_the_fix(table, words):
    with pytest.raises(Refused, match=words):
        find_platform(table)


@pytest.mark.parametrize("name", shipped())
def test_a_stored_platform_is_read_back_unchanged(name):
    platform = find_platform(name)
    assert find_platform(json.loads(platform.model_dump_json())) == platform


@pytest.mark.parametrize(("ppn", "cost"), [(1, 200), (6, 200), (15, 420), (24, 640), (64, 640)])
def test_the_cards_cost_follows_the_ranks_on_a_node(ppn, cost):
    assert find_platform("hopper").nic_seconds(False, ppn) == pytest.approx(cost * 1e-9)


def test_a_model_that_misses_the_simulation_is_not_drawn(planner, monkeypatch):
    (figure,) = catalog.find(["shan-6"], simulated=True)
    run = read_run(Path(__file__).parents[2] / "results" / "figures" / figure.folder)
    monkeypatch.setattr(network, "network_seconds", lambda case, platform: case.ranks**2)
    data = simulated(figure, [run])
    assert not any(row.planned for row in data.rows)
    assert "misses the simulated points by up to" in data.caption[-1]


def test_a_study_finds_its_platform_beside_itself(planner, tmp_path):
    lines = [f"{key.upper()} = {json.dumps(value)}\r\n" for key, value in RING.items()]
    (tmp_path / "my ring.toml").write_text("".join(lines), encoding="utf-16")
    (tmp_path / "study.toml").write_text('platform = "my ring.toml"\ncases = [{pattern = "rate"}]')
    study = composed(planner, str(tmp_path / "study.toml"))
    assert study.platform == find_platform(RING | {"name": "my ring"})
    assert (study.stacks, study.rounds) == (("simgrid",), 1)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({}, (2, 2)),
        ({"ranks": "64"}, (64, 64)),
        ({"ranks": "1024"}, (1024, 256)),
        ({"nodes": "3"}, (72, 3)),
        ({"ppn": "5"}, (10, 2)),
        ({"ranks": "64", "ppn": "16"}, (64, 4)),
    ],
)
def test_counts_are_the_platforms_even_in_an_allocation(planner, monkeypatch, counts, expected):
    monkeypatch.setenv("SLURM_JOB_NODELIST", "real[1-7]")
    study = composed(planner, stacks="simgrid", variants="flags", **counts)
    (case,) = plan_cases(study, planner)
    assert (study.platform.name, case.ranks, case.nodes) == ("hopper", *expected)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ranks": "4096"}, r"needs about \d+\.\d GB, and the cap is 8.0 GB"),
        ({"ranks": "256", "memory": "200MB"}, "give --memory"),
        ({"ranks": "256", "timeout": 1}, "give --timeout"),
        ({"memory": "64GB"}, "more than this machine's 16.0 GB"),
        ({"memory": "8"}, "like 8GB"),
        ({"nodes": "385", "ppn": "1"}, "384 nodes of 24 cores"),
        ({"ppn": "25"}, "384 nodes of 24 cores"),
        ({"hosts": "a,b"}, "Drop hosts"),
        ({"precision": "5%"}, "Drop precision"),
        ({"stacks": "mpich,simgrid"}, "cannot share a run"),
        ({"platform": None, "memory": "1GB"}, "Give --platform too"),
    ],
)
def test_what_cannot_be_simulated_is_refused_before_a_launch(planner, monkeypatch, options, words):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 16 * 10**9)
    with pytest.raises(Refused, match=words):
        study = composed(planner, variants="two-sided", **{"platform": "hopper", **options})
        require_room(for_its_stacks(study, plan_cases(study, planner), Site()), study)


def test_plan_tells_the_cost_at_any_size(pgasbench):
    options = "--variant", "atomic", "--platform", "hopper", "--ranks", "64,131072"
    done = pgasbench("plan", "shift", *options, "--json")
    small, large = (case["simulation"] for case in json.loads(done.stdout)["cases"])
    assert 64 * 750_000 * 96 < small["memory_bytes"] < large["memory_bytes"] / 2000
    assert 0 < small["seconds"] < large["seconds"]


@pytest.mark.parametrize(
    "command",
    [
        *("submit", "acceptance", "dropin", "model shift", "lesson arrival"),
        pytest.param("bench", marks=pytest.mark.alone),
    ],
)
def test_commands_that_need_real_ranks_say_so(pgasbench, command):
    done = pgasbench(*command.split(), "--stack", "simgrid")
    assert (done.returncode, "needs a real stack" in done.stderr) == (2, True), done.stderr


def test_an_absent_simgrid_has_a_reason(planner, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    (info,) = choose(planner, Site(offline=True), ["simgrid"]).unusable
    assert (info.name, "libsimgrid-dev" in info.reason) == ("simgrid", True)


@pytest.mark.per_stack
def test_a_run_never_simulates_unasked(surveyed):
    assert "simgrid" not in {info.name for info in surveyed.infos}


def test_plan_says_what_run_would_refuse(pgasbench):
    done = pgasbench("plan", "rate", "--platform", "hopper", "--memory", "50MB")
    assert done.returncode == 0
    assert re.search(r"would refuse.*cap is 50.0 MB.*--memory \d+MB", " ".join(done.stdout.split()))


def test_measured_and_simulated_times_are_not_compared():
    measured, modelled = (
        [synthetic.run(synthetic.launches("put", "mpich", [1] * 6, marks=marks))]
        for marks in ([], ["simulated"])
    )
    with pytest.raises(Refused, match="simulated"):
        find_changes(measured, modelled)


@pytest.mark.parametrize("figure", catalog.find(["all"], simulated=True), ids=lambda f: f.name)
def test_a_simulated_figure_fits_its_caps_and_is_judged(planner, monkeypatch, figure):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 16 * 10**9)
    study = composed(planner, figure.name, simulate=True)
    cases = plan_cases(study, planner)
    require_room(cases, study)
    run = read_run(Path(__file__).parents[2] / "results" / "figures" / figure.folder)
    assert sorted((s.variant, s.ranks, s.problem, s.status) for s in run.samples) == sorted(
        (case.variant, case.ranks, case.problem, "ok") for case in cases
    )
    data = simulated(figure, [run])
    statuses = {result.at_scale.status for result in data.verdicts}
    assert ClaimStatus.UNTESTABLE not in statuses
    carried_on = {row.series for row in data.rows if row.planned and row.x >= 32768}
    dropped = figure.is_calibration or "misses the simulated points" in data.caption[-1]
    assert carried_on == (set() if dropped else {each.name for each in figure.spec.series})
    assert (statuses == {ClaimStatus.CALIBRATION}) == figure.is_calibration


def test_all_figures_are_drawn_from_runs_without_a_calibration(planner, pgasbench, tmp_path):
    stored = Path(__file__).parents[2] / "results" / "figures"
    for folder in set(stored.glob("*-simulated")) - {stored / "rate-simulated"}:
        shutil.copytree(folder, tmp_path / "runs" / folder.name)
    done = pgasbench("figure", "all", "--simulate", "--from", "runs", "--json")
    assert done.returncode == 0, done.stderr
    assert len(json.loads(done.stdout)["figures"]) == 8


def test_a_measured_figure_takes_no_simulated_point():
    run = read_run(Path(__file__).parents[2] / "results" / "figures" / "small-lattice-simulated")
    with pytest.raises(Refused, match="no timed case"):
        measured(catalog.figures()["shan-6"], [run])
