"""The geometry of each pattern, what its plan counts, and what it refuses."""

import math
import random
from operator import itemgetter

import pytest

pytestmark = pytest.mark.compiles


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


@pytest.mark.parametrize("variant", ["atomic", "aggregated", "rpc", "alltoallv"])
def test_the_memory_of_updates_does_not_grow_with_their_number(plan, variant):
    few, many = (plan(4, f"updates/{variant}:updates={count}") for count in ("10", "1e12"))
    assert few["memory_bytes"] == many["memory_bytes"] < 2**20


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


@pytest.mark.parametrize(
    ("ranks", "lattice", "neighbours"),
    [(1, "4x4x4x4", 0), (2, "4x4x4x8", 1), (81, "12x12x12x12", 8)],
)
def test_the_collective_sends_the_same_bytes_in_one_message_per_neighbour(
    plan, ranks, lattice, neighbours
):
    joined, apart = (plan(ranks, f"halo/{v}:lattice={lattice}") for v in ("neighbor", "two-sided"))
    assert (joined["messages"], joined["bytes"]) == (ranks * neighbours, apart["bytes"])


def test_the_order_of_ranks_decides_what_leaves_a_node(plan):
    case = "shift/atomic:particles=1000:near=0.2:far=0:radial=2:domains=4:adjacent="
    toroidal, radial = 8 * 1000 * 0.2 * 96, 8 * 1000 * 0.01 * 96
    assert plan("8/2", case + "radial")["off_node_bytes"]["block"] == pytest.approx(toroidal)
    assert plan("8/4", case + "toroidal")["off_node_bytes"]["block"] == pytest.approx(radial)
