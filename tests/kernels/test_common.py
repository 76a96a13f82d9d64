"""common/ under the sanitizers: its checkers, its geometry and its plans."""

import json
import math
import random
import re
import subprocess
from operator import itemgetter

import pytest

from prepare import SANITIZED, build_sanitized

pytestmark = pytest.mark.compiles

CASES = {
    "rate": (2, "rate/two-sided:size=100:window=3"),
    "halo": (4, "halo/two-sided:lattice=4x4x6x6"),
    "shift": (3, "shift/single-stage:particles=400"),
    "transpose": (4, "transpose/put:grid=6x7x8"),
    "3D FFT": (4, "transpose/put:grid=6x7x8:fft=on"),
    "fft": (2, "fft/local:arrays=2:shape=3x4x5"),
    "stencil": (4, "stencil/two-sided:local=5x3:shape=box:depth=2:element=3:work=1"),
    "updates": (3, "updates/alltoallv:updates=90:table=500"),
}
FIRST_TIMED_STEP = 7


@pytest.fixture(scope="module")
def program():
    build_sanitized()

    def run(name, *arguments, stdin=None):
        command = [SANITIZED / name, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def faulty(program):
    return lambda ranks, case, fault="none", step=1: program("faults", ranks, case, fault, step)


@pytest.fixture
def plan(program):
    return lambda ranks, case: program("planner", stdin=f"{ranks} {case}\n")


@pytest.mark.parametrize("pattern", CASES)
def test_an_undamaged_case_is_timed(faulty, pattern):
    result = faulty(*CASES[pattern])
    assert (result["status"], result["reason"], len(result["batches"])) == ("ok", "", 5)


@pytest.mark.parametrize("fault", ["lost", "doubled", "stale", "misplaced", "corrupted"])
@pytest.mark.parametrize("pattern", CASES)
def test_the_checker_names_rank_step_place_and_values(faulty, pattern, fault):
    result = faulty(*CASES[pattern], fault, 3)
    if (pattern, fault) == ("updates", "misplaced"):  # the order of adds is free
        assert result["status"] == "ok"
        return
    # A particle that rank 1 misroutes is found where it lands.
    rank = 0 if (pattern, fault) == ("shift", "misplaced") else 1
    assert result["status"] == "wrong"
    assert re.fullmatch(rf"rank {rank}, step 3, .+: expected .+, found .+", result["reason"])
    assert result["batches"] == []


@pytest.mark.parametrize("fault", ["lost", "corrupted"])
@pytest.mark.parametrize("pattern", CASES)
def test_a_fault_that_spares_the_checked_pass_still_costs_the_time(faulty, pattern, fault):
    result = faulty(*CASES[pattern], fault, FIRST_TIMED_STEP)
    assert (result["status"], result["batches"]) == ("wrong", [])


@pytest.mark.parametrize("pattern", CASES)
def test_traced_steps_are_checked(program, pattern):
    assert program("faults", *CASES[pattern], "none", 1, "trace")["status"] == "ok"
    result = program("faults", *CASES[pattern], "corrupted", FIRST_TIMED_STEP + 1, "trace")
    assert result["status"] == "wrong"
    assert f"step {FIRST_TIMED_STEP + 1}," in result["reason"]


@pytest.mark.parametrize("fault", ["sum", "stale sum"])
@pytest.mark.parametrize(
    ("case", "element"),
    [
        ("latency/allreduce:size=20", 2),
        ("halo/two-sided:lattice=6x2x2x2:reductions=1", 0),
        ("stencil/two-sided:local=4:reductions=2", 0),
    ],
)
def test_a_global_sum_is_checked(faulty, case, element, fault):
    assert faulty(3, case)["status"] == "ok"
    reason = faulty(3, case, fault, 3)["reason"]
    assert reason.startswith(f"rank 1, step 3, element {element} of the global sum: expected")


@pytest.mark.parametrize(
    ("setting", "sizes", "each"),
    [
        ("", (131_072, 131_072), 6),
        (":shape=box", (8, 131_072), 26),
        (":shape=box:depth=2:element=4:fields=3", (32, 131_072), 78),
        (":procs=1x1x27", (131_072, 131_072), 2),
        (":procs=1x1x27:split=all", (131_072, 131_072), 6),
    ],
)
def test_the_messages_of_a_stencil(plan, setting, sizes, each):
    told = plan(27, f"stencil/flags:local=128x128x128{setting}")
    assert (told["message_bytes"]["min"], told["message_bytes"]["max"]) == sizes
    assert told["messages"] == 27 * each


@pytest.mark.parametrize("seed", range(8))
def test_a_stencil_sends_its_ghost_cells_and_nothing_else(faulty, plan, seed):
    pick = random.Random(seed)
    local = [pick.randint(2, 5) for _ in range(1 + seed % 4)]
    depth, element, ranks = pick.randint(1, 2), pick.choice([1, 5, 8, 24]), pick.choice([2, 3, 6])
    case = (
        f"stencil/two-sided:local={'x'.join(map(str, local))}:depth={depth}:element={element}"
        f":split=all:shape={'box' if seed < 4 else 'star'}"
    )
    cells = math.prod(local)
    in_box = math.prod(extent + 2 * depth for extent in local) - cells
    in_star = sum(2 * depth * cells // extent for extent in local)
    result = faulty(ranks, case)
    assert (result["status"], result["reason"]) == ("ok", "")
    assert result["bytes"] == ranks * element * (in_box if seed < 4 else in_star)
    assert (result["bytes"], result["messages"]) == itemgetter("bytes", "messages")(result["plan"])
    assert result["off_node_bytes"] == plan(f"{ranks}/2", case)["off_node_bytes"]["block"]


@pytest.mark.parametrize(
    ("local", "procs"), [("8x8x8", "2x2x3"), ("128x128x1", "4x3x1"), ("1x1", "4x3"), ("5", "12")]
)
def test_a_stencil_s_ranks_spread_over_the_axes_that_it_really_has(plan, local, procs):
    assert plan(12, f"stencil/flags:local={local}")["parameters"]["procs"] == procs


@pytest.mark.parametrize("typed", ["2000", "2000us", "2 ms", "2k"])
def test_work_as_people_type_it(plan, typed):
    assert plan(2, f"stencil/flags:work={typed}")["parameters"]["work"] == 2000


@pytest.mark.parametrize(("ranks", "buffer"), [(2, 1024), (5, 64), (8, 4)])
def test_updates_spread_over_the_ranks_as_the_plan_expects(faulty, ranks, buffer):
    result = faulty(
        ranks, f"updates/alltoallv:updates={20 * ranks * buffer}:table=50:buffer={buffer}"
    )
    assert result["status"] == "ok"
    assert result["bytes"] == pytest.approx(result["plan"]["bytes"], rel=0.1)
    assert result["messages"] == pytest.approx(result["plan"]["messages"], rel=0.25)


@pytest.mark.parametrize("variant", ["atomic", "aggregated", "rpc", "alltoallv"])
def test_the_memory_of_updates_does_not_grow_with_their_number(plan, variant):
    few, many = (plan(4, f"updates/{variant}:updates={count}") for count in ("10", "1e12"))
    assert few["memory_bytes"] == many["memory_bytes"] < 2**20


def test_an_extra_particle_is_counted(faulty):
    reason = faulty(*CASES["shift"], "extra", 2)["reason"]
    counts = re.fullmatch(r"rank 1, step 2, number of .*: expected (\d+), found (\d+)", reason)
    assert int(counts[2]) == int(counts[1]) + 2


@pytest.mark.parametrize(("name", "value"), [("queue", 0.01), ("capacity", 1)])
def test_an_overflow_names_its_parameter_and_stays_in_bounds(faulty, name, value):
    result = faulty(3, f"shift/single-stage:particles=400:drift=1:{name}={value}")
    assert result["status"] == "wrong"
    assert f"raise {name} above {value}" in result["reason"]


@pytest.mark.parametrize("particles", [1, 7, 5000])
@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_default_room_suffices_under_drift(faulty, ranks, particles):
    result = faulty(ranks, f"shift/single-stage:particles={particles}:near=0.4:far=0.1:drift=1")
    assert (result["status"], result["reason"]) == ("ok", "")


@pytest.mark.parametrize(
    "case", ["halo/two-sided:lattice=2x4x6x10", "transpose/put:grid=5x3x7:fields=2:skew=0.6"]
)
def test_digests_agree_across_rank_counts(faulty, case):
    digests = {faulty(ranks, case)["digest"] for ranks in (1, 2, 3, 5, 6, 8)}
    assert len(digests) == 1
    assert digests != {""}


@pytest.mark.parametrize("seed", range(8))
def test_plans_count_what_is_really_sent(faulty, plan, seed):
    pick = random.Random(seed)
    grid = "x".join(str(pick.randint(1, 9)) for _ in range(3))
    lattice = "x".join(str(pick.choice([2, 4, 6])) for _ in range(3)) + "x6"
    options = f"skew={pick.choice([0, 0.7])}:block={pick.choice([0, 48, 160])}"
    for case in (f"transpose/put:grid={grid}:{options}", f"halo/two-sided:lattice={lattice}"):
        ranks = pick.choice([2, 3, 4, 6, 12])
        result = faulty(ranks, case)
        assert result["off_node_bytes"] == plan(f"{ranks}/2", case)["off_node_bytes"]["block"]
        assert result["status"] == "ok"
        assert result["messages"] == result["plan"]["messages"]
        assert result["bytes"] == result["plan"]["bytes"]


@pytest.mark.parametrize("adjacent", ["radial", "toroidal"])
def test_the_radial_shift_is_checked(faulty, adjacent):
    case = f"shift/single-stage:particles=2000:near=0.5:far=0.3:radial=3:adjacent={adjacent}"
    assert faulty(6, case)["status"] == "ok"
    for fault in ("lost", "corrupted"):  # with one domain, only the radial shift moves anything
        assert faulty(3, case, fault, 2)["reason"].startswith("rank ")


def test_the_order_of_ranks_decides_what_leaves_a_node(plan):
    case = "shift/atomic:particles=1000:near=0.2:far=0:radial=2:domains=4:adjacent="
    toroidal, radial = 8 * 1000 * 0.2 * 96, 8 * 1000 * 0.01 * 96
    assert plan("8/2", case + "radial")["off_node_bytes"]["block"] == pytest.approx(toroidal)
    assert plan("8/4", case + "toroidal")["off_node_bytes"]["block"] == pytest.approx(radial)


def test_the_papers_turbulence_grid(plan):
    planned = plan(
        "196608/16", "transpose/bucket:grid=6144x12288x12288:procs=16x12288:block=1MiB:stages=yz"
    )
    assert planned["message_bytes"] == {"min": 6144, "max": 6144}
    assert planned["off_node_bytes"]["block"] == planned["bytes"]


@pytest.mark.parametrize(
    ("ranks", "variant", "imbalance"),
    [("384/24", "local", 1), ("768/24", "local", 2), ("6912/24", "shared", 1.5 * 120 / 106)],
)
def test_the_deal_of_sub_arrays(plan, ranks, variant, imbalance):
    assert plan(ranks, f"fft/{variant}:arrays=384")["imbalance"] == pytest.approx(imbalance)


def test_energy_counts_packages_and_memory_across_a_wrap(program, tmp_path, monkeypatch):
    monkeypatch.setenv("PGASBENCH_SYSFS", str(tmp_path))
    assert "neither powercap nor pm_counters" in program("energy")["lack"]
    counters = {}
    for zone, name in {"0": "package-0", "0:0": "core", "0:1": "dram", "1": "psys"}.items():
        folder = tmp_path / f"class/powercap/intel-rapl:{zone}"
        folder.mkdir(parents=True)
        (folder / "name").write_text(name)
        (folder / "max_energy_range_uj").write_text("10000000")
        counters[name] = folder / "energy_uj"
        counters[name].write_text("9000000")
    steps = [word for counter in counters.values() for word in (counter, 9500000, counter, 2000000)]
    assert program("energy", *steps) == {"joules": pytest.approx(2 * 3), "lack": ""}
    counters["dram"].unlink()
    assert "not readable" in program("energy")["lack"]

    cray = tmp_path / "cray/pm_counters/energy"
    cray.parent.mkdir(parents=True)
    cray.write_text("100 J 5 us")
    assert program("energy", cray, "350 J 9 us") == {"joules": 250, "lack": ""}


@pytest.mark.parametrize("path", ["avx2", "avx512"])
def test_vector_paths_agree_with_the_portable_one(program, path):
    compared = program("vectors", path)
    if compared == 0:
        pytest.skip(f"this CPU has no {path}")
    assert compared == 1500


def test_layouts_agree(faulty):
    case = "shift/single-stage:particles=9000:drift=0.5:layout="
    results = [faulty(3, case + layout) for layout in ("aos", "padded", "soa", "split")]
    assert {(each["status"], each["digest"]) for each in results} == {("ok", results[0]["digest"])}


@pytest.mark.parametrize("pattern", CASES)
def test_a_step_allocates_nothing(faulty, pattern):
    assert faulty(*CASES[pattern])["allocations"] == 0


@pytest.mark.parametrize("primitive", ["put", "get", "fetch-add", "flag", "lock", "barrier"])
def test_the_latency_checker_fails_on_a_primitive_that_does_nothing(faulty, primitive):
    result = faulty(2, f"latency/{primitive}")
    assert result["status"] == "wrong"
    assert re.fullmatch(r"rank \d, step \d, .+: expected .+, found .+", result["reason"])


@pytest.mark.parametrize("seed", range(3))
def test_geometry_properties(program, seed):
    assert program("geometry", seed) > 100_000


@pytest.mark.parametrize(
    ("ranks", "shape", "smallest"), [(1024, "16x16x16x9", 27648), (32768, "4x4x8x9", 1536)]
)
def test_the_papers_lattice(plan, ranks, shape, smallest):
    planned = plan(ranks, "halo/flags:lattice=64x64x64x144")
    assert (planned["local_shape"], planned["message_bytes"]["min"]) == (shape, smallest)


@pytest.mark.parametrize("typed", ["4096", "4KiB", "4k", "4 kib", "4.096kB", "4096B"])
def test_sizes_as_people_type_them(plan, typed):
    assert plan(2, f"Rate/Put:SIZE={typed}")["parameters"]["size"] == 4096


@pytest.mark.parametrize(
    ("ranks", "case", "words"),
    [
        (2, "halo/flag", "did you mean 'flags'"),
        (2, "halo/flags:wrok=1", "did you mean 'work'"),
        (3, "rate/put", "even number"),
        (2, "rate/put:size=0", "from 1 to"),
        (2, "rate/put:size=-8", "from 1 to"),
        (2, "rate/put:size=nan", "from 1 to"),
        (2, "rate/put:size=2GiB", "below 2 GiB"),
        (5, "halo/flags:lattice=8x8x8x8", "use 4 or 8 ranks"),
        (2, "halo/flags:lattice=8x8x8x7", "odd extent"),
        (2, "halo/flags:lattice=8x8x8", "4 whole extents"),
        (2, "halo/flags:lattice=8x8x8x8:local=4x4x4x4", "keep lattice"),
        (2, "stencil/flags:local=2x2x2x2x2", "1 to 4 whole extents"),
        (2, "stencil/flags:local=8x", "1 to 4 whole extents"),
        (2, "stencil/flags:local=8x2:depth=3", "lower depth to 2"),
        (2, "stencil/flags:procs=2x1", "the same number"),
        (6, "stencil/flags:procs=2x2x2", "has 8 ranks, not 6"),
        (2, "stencil/flags:local=1024x1024x1024", "below 4 GiB"),
        (1, "stencil/flags:split=all", "2 or more"),
        (2, "stencil/flags:work=1h", "50us or 2ms"),
        (2, "latency/allreduce:size=2GiB", "keep it below 2 GiB"),
        (1, "latency/allreduce", "use 2"),
        (4096, "updates/aggregated:buffer=1m", "make it smaller"),
        (6, "shift/lock:domains=4", "use a divisor"),
        (8, "shift/lock:reach=1", "set reach=2 or far=0"),
        (4, "transpose/get:procs=3x1", "procs=2x2"),
        (4, "transpose/get:grid=1000000000x1000000000x1000000000", "make it smaller"),
    ],
)
def test_refusals_name_the_cure(plan, ranks, case, words):
    assert words in plan(ranks, case)["error"]


def test_a_rank_that_shares_its_core_runs_between_two_yields(program):
    assert program("sharing") == 100


@pytest.mark.parametrize(
    ("ranks", "lattice", "neighbours"),
    [(1, "4x4x4x4", 0), (2, "4x4x4x8", 1), (81, "12x12x12x12", 8)],
)
def test_the_collective_sends_the_same_bytes_in_one_message_per_neighbour(
    plan, ranks, lattice, neighbours
):
    joined, apart = (plan(ranks, f"halo/{v}:lattice={lattice}") for v in ("neighbor", "two-sided"))
    assert (joined["messages"], joined["bytes"]) == (ranks * neighbours, apart["bytes"])


@pytest.fixture(scope="module")
def timing(program):
    return program("timing")


def test_variants_take_turns_batch_by_batch(timing):
    """Each turn is a step that warms the caches and a batch of one. The last one times phases."""
    assert timing["turns"]["steps"] == "PPPPPPp" + "GGGGGGg" + "ppgg" * 5 + "ppP" + "ggG"
    assert len(timing["turns"]["batches"]) == 5


def test_a_brief_launch_checks_two_steps_and_has_the_same_digest(timing):
    assert timing["brief"]["steps"] == "PP" + "p" * 7
    assert timing["brief"]["digest"] == timing["turns"]["digest"]


def test_a_slow_case_checks_two_steps_and_times_one(timing):
    assert (timing["slow"]["steps"], len(timing["slow"]["batches"])) == ("PPp", 1)
    assert timing["slow"]["digest"] == timing["turns"]["digest"]


def test_steps_between_barriers_count_by_the_slowest_rank_of_each(timing):
    assert timing["slowest"] >= 0.02  # either rank's own sum is half that


def test_progress_is_paced_and_has_a_phase_unless_the_step_is_checked(timing):
    paced = timing["timed_progress"]
    assert 1 <= paced["calls"] == paced["as_phase"] < 500
    assert timing["checked_progress"] == {"calls": 1000, "as_phase": 0}


@pytest.fixture
def node(tmp_path, monkeypatch):
    """Describes a node whose domains have these CPUs. Its second threads follow all first ones."""

    def describe(*domains):
        system, cores = tmp_path / "devices/system", sum(map(len, domains))
        files = {"node/online": f"0-{len(domains) - 1}"}
        for number, own in enumerate(domains):
            files[f"node/node{number}/cpulist"] = ",".join(f"{c},{c + cores}" for c in own)
        for cpu in range(2 * cores):
            siblings = f"{cpu % cores},{cpu % cores + cores}"
            files[f"cpu/cpu{cpu}/topology/thread_siblings_list"] = siblings
        for name, text in files.items():
            (system / name).parent.mkdir(parents=True, exist_ok=True)
            (system / name).write_text(f"{text}\n")
        monkeypatch.setenv("PGASBENCH_SYSFS", str(tmp_path))

    return describe


def test_32_ranks_on_128_cores(program, node):
    node(*(range(16 * domain, 16 * domain + 16) for domain in range(8)))
    assert program("cpus", "0-255", 32, "compact") == {"cpus": list(range(32)), "domains": "0-1"}
    spread = [16 * domain + core for domain in range(8) for core in range(4)]
    assert program("cpus", "0-255", 32, "spread") == {"cpus": spread, "domains": "0-7"}


@pytest.mark.parametrize(
    ("allowed", "ranks", "how", "cpus"),
    [
        ("0-7", 2, "compact", [0, 2]),
        ("0-7", 3, "spread", [0, 2, 1]),
        ("0-7", 6, "spread", [0, 2, 4, 1, 3, 5]),
        ("0,4,6", 2, "compact", [0, 6]),
        ("0-1", 3, "compact", []),
    ],
)
def test_cpus_that_are_numbered_across_the_sockets(program, node, allowed, ranks, how, cpus):
    node([0, 2], [1, 3])
    assert program("cpus", allowed, ranks, how)["cpus"] == cpus


def test_only_rank_0_holds_the_spans_of_all(program):
    gathered = program("gather", 31, 180_000)
    assert gathered["whole"]
    assert gathered["held"] <= 2**20
