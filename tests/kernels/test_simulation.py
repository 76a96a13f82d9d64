"""The kernels under SMPI: times with a closed form, digests, caps, and the command line."""

import csv
import json
import subprocess
from dataclasses import replace

import pytest
import tomli_w

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.ranking import compare
from pgasbench.analysis.reading import read_runs
from pgasbench.base.paths import kernel_tree
from pgasbench.launch.choice import choose
from pgasbench.launch.launch import Launch
from pgasbench.launch.supervision import environment_for
from pgasbench.launch.watch import carry_out
from pgasbench.results.platform import find_platform
from pgasbench.results.store import read_launches, read_run
from pgasbench.running.preparation import assign
from pgasbench.stacks import fftw
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.launchers import launcher_of
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose
from pgasbench.study.memory_limits import simulation_cost
from pgasbench.study.study import Study

SPEED, LATENCY, SIZE = 1e9, 2e-6, 100_000
ENVELOPE_BYTES = 16  # what SMPI adds to each message
WIRE = (SIZE + ENVELOPE_BYTES) / SPEED
RING = {"topology": "torus", "shape": "8", "bandwidth": "1GB/s", "latency": "2us", "cores": 16}
SMALL = {
    "rate": ["size=1001", "window=3"],
    "halo": ["lattice=8x8x8x12"],
    "shift": ["particles=300"],
    "transpose": ["grid=17x9x11"],
    "latency": [],
    "stencil": ["local=5x3", "shape=box", "reductions=1"],
    "updates": ["updates=30", "table=7", "buffer=4"],
}


@pytest.fixture(scope="module")
def simgrid(planner):
    found = choose(planner, Site(), ["simgrid"])
    if not any(stack.simulated for stack in discover(Site(), simulators=True)):
        pytest.skip(f"simgrid is left out. {found.unusable[0].reason}")
    assert found.usable, found.unusable
    return found.usable[0]


@pytest.fixture
def launch_of(simgrid, planner):
    def make(pattern, *assignments, **options):
        study = compose([pattern], {"platform": "hopper", **options}, assignments, planner.patterns)
        (launch,) = assign(study, plan_cases(study, planner), [simgrid])
        return launch

    return make


def samples_of(launch):
    samples = []
    carry_out(launch, samples.append)
    assert len(samples) == len(launch.cases), samples
    return samples


def by_hand(launch, folder):
    """What the launch's line prints, in a folder that holds a program of its binary's name."""
    for name, text in (
        launcher_of(launch.stack).files(launch.job()) | {"CASES": launch.cases[0].case}
    ).items():
        (folder / name).write_text(text)
    line = launch.line()
    return subprocess.check_output(
        line.command, cwd=folder, env=environment_for(line), text=True, timeout=60
    )


@pytest.fixture
def step_time(launch_of):
    """Of one message each way between the ranks of two nodes, unless more are asked for."""

    def measure(platform, nodes=(0, 1), ppn=1, window=1, variant="two-sided"):
        options = {"platform": platform, "nodes": len(nodes), "ppn": ppn, "variants": variant}
        launch = launch_of("rate", f"size={SIZE}", f"window={window}", **options)
        hosts = tuple(f"node{node}" for node in nodes)
        (sample,) = samples_of(replace(launch, hosts=hosts))
        assert (sample.status, sample.hosts) == ("ok", hosts), sample.reason
        return pytest.approx(sample.batches[0], rel=1e-3)

    return measure


def test_one_message_over_one_link(step_time):
    assert step_time(RING) == LATENCY + WIRE


@pytest.mark.parametrize(("ppn", "window"), [(1, 5), (4, 1), (2, 3)])
def test_messages_share_a_link(step_time, ppn, window):
    assert step_time(RING, ppn=ppn, window=window) == LATENCY + ppn * window * WIRE


def test_messages_of_different_nodes_share_the_link_between_them(step_time):
    # With a latency, the pairs would fall out of step and hide it from each other.
    assert step_time(RING | {"latency": 0}, nodes=range(4)) == 2 * WIRE


@pytest.mark.parametrize(("node", "hops"), [(3, 3), (7, 1)])
def test_a_torus_takes_the_short_way_round(step_time, node, hops):
    assert step_time(RING, nodes=(0, node)) == hops * LATENCY + WIRE


@pytest.mark.parametrize(("node", "slowing"), [(1, 1), (3, 2), (9, 2), (12, 4), (24, 4)])
def test_each_axis_of_a_torus_has_its_own_speed(step_time, node, slowing):
    torus = RING | {"shape": "3x4x1x3", "bandwidth": ["1GB/s", "0.5GB/s", "7GB/s", "0.25GB/s"]}
    assert step_time(torus, nodes=(0, node)) == LATENCY + slowing * WIRE


@pytest.mark.parametrize(
    ("topology", "shape", "node", "hops"),
    [
        ("fat-tree", "4x4", 1, 2),
        ("fat-tree", "4x4", 4, 4),
        ("dragonfly", "2x2x2x2", 1, 2),
        ("dragonfly", "2x2x2x2", 2, 3),
        ("dragonfly", "2x2x2x2", 8, 4),
    ],
)
def test_paths_through_switches(step_time, topology, shape, node, hops):
    platform = RING | {"topology": topology, "shape": shape}
    assert step_time(platform, nodes=(0, node)) == hops * LATENCY + WIRE


def test_a_tapered_tree_has_fewer_ways_up(step_time):
    tree = RING | {"topology": "fat-tree", "shape": "2x2", "latency": 0}
    assert step_time(tree, nodes=range(4)) == WIRE
    assert step_time(tree | {"links": "1x1"}, nodes=range(4)) == 2 * WIRE


def test_a_message_costs_its_sender_the_overhead(step_time):
    assert step_time(RING | {"overhead": "1ms"}, window=3) == 3e-3 + LATENCY + WIRE


def test_each_kind_of_message_has_its_own_overhead(step_time):
    cheap = RING | {"overhead": "1s", "one_sided_overhead": "100ms"}
    assert step_time(cheap, window=3) == 3 + LATENCY + WIRE
    assert step_time(cheap | {"overhead": "10ms"}, window=3) == 3e-2 + LATENCY + WIRE
    assert 0.4 <= step_time(cheap, window=3, variant="put").expected < 0.42  # with its flag


def test_the_ranks_of_a_node_queue_at_its_card(step_time):
    busy = RING | {"two_sided_nic": {"2": "1ms", "4": "2ms"}, "one_sided_nic": "1s"}
    for ppn, turn in ((2, 1e-3), (4, 2e-3)):  # a batch does not wait for its last turn to end
        seconds = step_time(busy, ppn=ppn, window=100).expected
        assert seconds == pytest.approx(ppn * 100 * turn, abs=turn)
    assert step_time(busy, nodes=(0,), ppn=2) == step_time(RING, nodes=(0,), ppn=2).expected


@pytest.mark.parametrize("variant", ["two-sided", "put", "get"])
def test_a_node_injects_no_faster_than_its_limit(step_time, variant):
    seconds = step_time(RING | {"injection": "10MB/s"}, ppn=2, window=50, variant=variant)
    assert seconds.expected == pytest.approx(100 * SIZE / 1e7, rel=0.02)


def test_a_long_message_is_announced(step_time):
    slow = RING | {"overhead": "1ms"}
    assert step_time(slow | {"rendezvous": SIZE}) == 1e-3 + LATENCY + WIRE
    assert step_time(slow | {"rendezvous": SIZE - 1}) == 2e-3 + LATENCY + WIRE


def test_noise_takes_its_share_and_follows_its_seed(launch_of):
    def scan(**noise):
        options = {"platform": RING | noise, "variants": "single-stage"}
        return samples_of(launch_of("shift", "particles=100000", **options))[0].phases["detect"]

    noise = {"noise_every": "10us", "noise_lasts": "5us"}
    assert scan(**noise) == pytest.approx(1.5 * scan(), rel=0.05)
    assert scan(**noise) == scan(**noise) != scan(**noise, noise_seed=2)


def test_calibrating_finds_the_platform_that_a_run_had(simgrid, pgasbench, tmp_path):
    known = RING | {"overhead": "5us", "one_sided_overhead": "2us", "two_sided_nic": "3us"}
    (tmp_path / "known.toml").write_text(tomli_w.dumps(known))
    sweep = "--nodes", "2", "--ppn", "1,4", "--set", "size=8,256KiB", "--variant", "two-sided,put"
    pgasbench("run", "rate", "latency", *sweep, "--platform", "known.toml", "--out", "run")
    done = pgasbench("calibrate", "run", "--like", "known.toml", "--out", "found.toml")
    assert done.returncode == 0, done.stderr
    found = find_platform(str(tmp_path / "found.toml"))
    costs = found.overhead, found.one_sided_overhead, found.nic_seconds(False, 4), found.latency
    assert (*costs, found.injection) == pytest.approx((5e-6, 2e-6, 3e-6, LATENCY, SPEED), rel=0.05)
    again = pgasbench("calibrate", "run", "--out", "found.toml")
    assert (again.returncode, "exists already" in again.stderr) == (2, True)


@pytest.mark.parametrize("pattern", ["rate", "halo", "shift", "transpose"])
@pytest.mark.parametrize("keys", [["overhead"], ["two_sided_nic", "one_sided_nic"]], ids="-".join)
def test_no_variant_escapes_a_messages_cost(launch_of, pattern, keys):
    # A step's last is not awaited.
    slow = RING | dict.fromkeys(keys, "1.5ms" if len(keys) > 1 else "1ms")
    for sample in samples_of(launch_of(pattern, *SMALL[pattern], platform=slow, ranks=8)):
        assert sample.batches[0] >= 1e-3 * sample.messages / 8, sample.variant


def test_a_message_inside_a_node_moves_at_the_memorys_speed(step_time):
    node = RING | {"memory_bandwidth": "4GB/s"}
    assert step_time(node, nodes=(0,), ppn=2) == LATENCY + WIRE / 4


@pytest.mark.parametrize("variant", ["put", "get"])
def test_a_one_sided_step_adds_a_flag(launch_of, variant):
    launch = launch_of("rate", f"size={SIZE}", "window=1", platform=RING, variants=variant)
    assert samples_of(launch)[0].batches[0] == pytest.approx(2 * LATENCY + WIRE, rel=2e-3)


def test_a_scan_takes_the_time_to_read_its_particles(launch_of):
    launch = launch_of("shift", "particles=10000", variants="single-stage")
    assert samples_of(launch)[0].phases["detect"] == pytest.approx(10_000 * 96 / 2e9, rel=1e-2)


def test_a_stencil_s_work_takes_the_time_that_was_asked(launch_of):
    launch = launch_of("stencil", "local=8x8", "work=0.2ms", variants="two-sided", ranks=2)
    assert samples_of(launch)[0].phases["compute"] == pytest.approx(200e-6, rel=1e-2)


@pytest.mark.parametrize("pattern", SMALL)
@pytest.mark.parametrize(("nodes", "ppn"), [(2, 1), (3, 2)])
def test_every_variant_gives_a_real_stacks_digest(launch_of, stacks, pattern, nodes, ppn):
    launch = launch_of(pattern, *SMALL[pattern], nodes=nodes, ppn=ppn)
    real = next(each for each in stacks.values() if each.stack.runtime == "mpi")
    here = [case.model_copy(update={"nodes": 1, "ppn": None}) for case in launch.cases]
    measured = samples_of(Launch(real.stack, real.binary, here, Study(check_only=True)))
    assert [(s.variant, s.status, s.digest, s.marks) for s in samples_of(launch)] == [
        (s.variant, "ok", s.digest, ("simulated",)) for s in measured
    ]


@pytest.mark.parametrize("pattern", ["rate", "halo", "shift", "transpose"])
def test_every_variant_is_right_on_64_ranks_within_its_estimate(launch_of, pattern):
    options = {"ranks": 64, "ppn": 4}
    cap = max(
        simulation_cost(c).memory_bytes
        for c in launch_of(pattern, *SMALL[pattern], **options).cases
    )
    samples = samples_of(launch_of(pattern, *SMALL[pattern], **options, memory=cap))
    assert {(s.status, s.reason, s.nodes, s.digest) for s in samples} == {
        ("ok", "", 16, samples[0].digest)
    }


def test_unlocks_complete_gets_and_atomics_are_atomic_and_ordered(simgrid, launch_of, tmp_path):
    launch, tree = launch_of("halo", variants="flags", ranks=8), kernel_tree()
    flags = ["-std=c++17", "-DSMPI_NO_OVERRIDE_MALLOC", "-Wl,-Bsymbolic-functions", f"-I{tree}"]
    source = tree / "tests/programs/smpi_calls.cpp"
    command = [simgrid.stack.wrapper, *flags, source, "-o", tmp_path / launch.binary.name]
    subprocess.run(command, check=True, timeout=300)
    assert by_hand(launch, tmp_path).split() == ["101", "1", "7"]


def test_every_simulated_rank_has_its_ffts(launch_of):
    launch = launch_of("fft", "shape=5x6x7", variants="local,shared", nodes=2, ppn=2)
    found = {(sample.status, sample.reason) for sample in samples_of(launch)}
    if not fftw.options_for(launch.stack)[1]:
        pytest.skip("FFTW is not installed")
    assert found == {("ok", "")}


def test_platforms_are_compared_but_not_ranked_together(simgrid, pgasbench, tmp_path):
    for name in ("hopper", "fat-tree"):
        done = pgasbench("run", "rate", "--variant", "put", "--platform", name, "--out", name)
        assert done.returncode == 0, done.stderr
    slower = pgasbench("compare", "fat-tree", "hopper", "--fail-if-slower", "10%", "--json")
    assert (slower.returncode, json.loads(slower.stdout)["cases"][0]["verdict"]) == (1, "slower")
    assert pgasbench("compare", "hopper", "hopper", "--fail-if-slower", "1%").returncode == 0
    contests = compare(gather(read_runs([tmp_path / "hopper", tmp_path / "fat-tree"])))
    assert sorted(wording.setting(each.example, ()) for each in contests) == [
        "simulated on fat-tree",
        "simulated on hopper",
    ]


def test_a_simulation_repeats_exactly(launch_of):
    launch = launch_of("shift", "particles=2000", "chunk=20", variants="lock", ranks=8)
    assert samples_of(launch)[0].batches == samples_of(launch)[0].batches


def test_the_memory_cap_holds_when_the_estimate_is_ignored(launch_of):
    (sample,) = samples_of(launch_of("shift", variants="atomic", ranks=16, memory="300MB"))
    assert (sample.status, sample.reason) == (
        "crashed",
        "the simulation reached its cap of 300.0 MB; raise --memory",
    )


def test_the_time_limit_is_this_machines(launch_of):
    (sample,) = samples_of(launch_of("halo", variants="direct", ranks=64, timeout=1))
    assert sample.status == "timeout"


def test_the_checks_catch_a_missing_wait(simgrid, pgasbench, tmp_path):
    source = (kernel_tree() / "mpi/halo/flags.cpp").read_text()
    for old, new in {
        "ready_.wait_for(neighbour, step());": "",
        "WithFlags": "Hasty",
        'flags_variant("flags")': 'hasty_variant("hasty")',
    }.items():
        assert old in source
        source = source.replace(old, new)
    (tmp_path / "mine/mpi/halo").mkdir(parents=True)
    (tmp_path / "mine/mpi/halo/hasty.cpp").write_text(f"// Like: flags\n{source}")
    done = pgasbench(
        *("run", "halo", "--variants-from", "mine", "--variant", "hasty", "--out", "run"),
        *("--platform", "hopper", "--ranks", "8"),
    )
    (sample,) = read_run(tmp_path / "run").samples
    assert (done.returncode, sample.status) == (1, "wrong"), done.stderr
    assert "--platform hopper" in sample.repeat


def test_a_run_holds_its_platform_and_repeats_without_the_file(simgrid, pgasbench, tmp_path):
    file = tmp_path / "a <ring> $(touch ran).toml"
    file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in RING.items()))
    first = pgasbench(
        *("run", "transpose", "--variant", "put", "--set", "grid=8x8x8", "--out", "first"),
        *("--set", "placement=cyclic,random", "--nodes", "2", "--ppn", "2", "--platform", file),
    )
    file.unlink()
    again = pgasbench("run", "first", "--out", "again")
    assert (first.returncode, again.returncode) == (0, 0), first.stderr + again.stderr
    assert "simulated" in first.stdout
    assert "warning" not in first.stderr
    runs = [read_run(tmp_path / name) for name in ("first", "again")]
    assert [s.batches for s in runs[0].samples] == [s.batches for s in runs[1].samples]
    nodes = {tuple(rank.node for rank in each.placement) for each in read_launches(runs[0].folder)}
    assert nodes == {(0, 1, 0, 1), (0, 0, 1, 1)}
    assert str(tmp_path) not in (tmp_path / "first/run.json").read_text()
    assert "nothing to launch" in pgasbench("resume", "first").stderr


def test_a_launch_by_hand_is_imported_as_simulated(launch_of, pgasbench, tmp_path):
    launch = launch_of("halo", variants="flags")
    (tmp_path / launch.binary.name).symlink_to(launch.binary)
    (tmp_path / "job.out").write_text(by_hand(launch, tmp_path))
    assert pgasbench("import", "job.out", "--out", "run").returncode == 0
    assert "simulated" in read_run(tmp_path / "run").samples[0].marks


def test_a_figure_is_simulated_judged_and_carried_on(simgrid, pgasbench, tmp_path):
    done = pgasbench("figure", "shan-6", "--simulate", "--ranks", "32,64", "--out", "run", "--json")
    assert done.returncode == 0, done.stderr
    (figure,) = json.loads(done.stdout)["figures"]
    assert figure["simulated"]
    assert "cannot be tested here" not in {each["verdict"] for each in figure["verdicts"]}
    with (tmp_path / "run/figures/shan-6-simulated.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    ranks = {
        mark: {int(row["ranks"]) for row in rows if row["marks"] == mark}
        for mark in ("simulated", "modelled")
    }
    assert ranks["simulated"] == {32, 64}
    assert max(ranks["modelled"], default=0) == (0 if "no dashed" in figure["caption"] else 32768)
    assert "Across the ranges" in figure["verdicts"][1]["reason"]
    again = pgasbench("figure", "shan-6", "--from", "run", "--json")
    assert json.loads(again.stdout) == json.loads(done.stdout)
