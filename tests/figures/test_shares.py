"""A rank's share of a paper's problem: its cases, and the verdict on this machine."""

import pytest

import synthetic
from pgasbench.base.errors import Refused
from pgasbench.figures import catalog, measure
from pgasbench.figures.claim_result import Blocked, ClaimStatus, Ruling
from pgasbench.figures.data import measured
from pgasbench.figures.evidence import Obstacle, ObstacleKind
from pgasbench.figures.points import SHARE_AXIS, coordinates_of
from pgasbench.figures.shares import share_of
from pgasbench.figures.studies import find_figures
from pgasbench.results import machine
from pgasbench.stacks.config import Site
from pgasbench.study.request import Request, make_plan

FIGURES = catalog.figures()
SHAPES = {512: "8x8x8x9", 4096: "4x4x4x9", 32768: "2x2x2x9"}


def plan(planner, name, **options):
    return make_plan(Request([name], options, find_figures), planner, Site())


def by_share(planner, name, ranks, variant):
    cases = plan(planner, name, ranks=ranks, variants=variant).cases
    shares = (share_of(FIGURES[name].experiment, coordinates_of(c, c.nodes)) for c in cases)
    return {share.counts: case for share, case in zip(shares, cases, strict=True) if share}


def at_the_papers_scale(planner, name, variant):
    return {c.ranks: c for c in plan(planner, name, scale="paper", variants=variant).cases}


@pytest.mark.parametrize("ranks", [2, 6, 64])
@pytest.mark.parametrize("name", ["shan-6", "shan-7"])
def test_a_share_of_the_halo_has_the_papers_sites_and_messages(planner, name, ranks):
    def described(case):
        return case.local_shape, case.step.messages_by_size

    ours, theirs = (
        by_share(planner, name, ranks, "flags"),
        at_the_papers_scale(planner, name, "flags"),
    )
    assert {n: described(c) for (n, _), c in ours.items()} == {
        n: described(c) for n, c in theirs.items()
    }


@pytest.mark.parametrize("ranks", [2, 3, 64])
@pytest.mark.parametrize("name", ["shan-9", "shan-10", "fiedler-alltoall"])
def test_a_share_of_the_transpose_has_the_papers_messages(planner, name, ranks):
    ours = by_share(planner, name, ranks, "alltoallv")
    sizes = {n: {c.message_bytes.min, c.message_bytes.max} for ns, c in ours.items() for n in ns}
    theirs = at_the_papers_scale(planner, name, "alltoallv")
    assert sizes == {n: {case.message_bytes.min} for n, case in theirs.items()}


@pytest.mark.parametrize("name", ["tang-3", "tang-5", "preissl-5", "preissl-6"])
def test_a_share_of_the_shift_has_the_papers_particles(planner, name):
    theirs = plan(planner, name, scale="paper", variants="single-stage").cases
    sizes = {(case.ranks, case.local_shape) for case in theirs}
    ours = by_share(planner, name, 2, "single-stage")
    assert ours
    assert {(n, case.local_shape) for counts, case in ours.items() for n in counts} <= sizes


def test_a_share_of_the_ffts_needs_a_whole_array(planner):
    found = by_share(planner, "anton-1", 8, "local")
    assert {n: c.parameters["arrays"] for (n, _), c in found.items()} == {768: 4, 1536: 2, 3072: 1}


@pytest.mark.parametrize(
    ("options", "lattice"),
    [
        ({"scale": "machine"}, "8x8x8x16"),
        ({"ranks": "2,4"}, "8x8x8x16"),
        ({"set": ["Lattice=4x4x4x4"]}, "4x4x4x4"),
        ({"hosts": "node[1-2048]:16"}, "32x32x32x72"),
    ],
)
def test_a_sweep_a_size_or_the_papers_machine_gives_real_scaling(planner, options, lattice):
    cases = plan(planner, "shan-6", **options).cases
    assert {(c.parameters["lattice"], c.parameters["split"]) for c in cases} == {(lattice, "grid")}


@pytest.mark.parametrize(("ppn", "layout"), [(24, (72, 3)), (None, (48, 3)), (1, (2, 2))])
def test_shares_take_all_the_hosts_that_give_an_even_count(planner, ppn, layout):
    cases = plan(planner, "shan-6", hosts="n[1-3]:64", ppn=ppn).cases
    assert {(case.ranks, case.nodes) for case in cases} == {layout}


def test_one_rank_has_no_share(planner):
    with pytest.raises(Refused, match="--scale machine"):
        plan(planner, "shan-6", ranks=1)


def test_figures_with_different_launches_share_a_run(planner):
    request = Request(["shan-6", "preissl-5"], {}, find_figures)
    assert (
        make_plan(request, planner, Site()).study.rounds == FIGURES["preissl-5"].experiment.launches
    )


def test_shares_beyond_the_memory_are_left_out(planner, monkeypatch):
    said, whole = [], plan(planner, "preissl-4", ranks=2)
    monkeypatch.setattr(machine, "memory_bytes", lambda: 4 * 10**8)
    fitted = measure.within_memory(FIGURES["preissl-4"], whole, Site(say=said.append))
    assert {case.local_shape for case in fitted.cases} == {"750000"}
    assert "do not fit in memory: 1500000" in said[0]


def halos(variant, times):
    """Two-sided MPI takes 1 second on each share."""
    samples = []
    for cores, own in times.items():
        case = {"pattern": "halo", "parameters": {"local": SHAPES[cores], "split": "all"}}
        samples += synthetic.launches("two-sided", "mpich", [1.0] * len(own), **case)
        samples += synthetic.launches(variant, "upcxx-smp", own, **case)
    return measured(FIGURES["shan-6"], [synthetic.run(samples)])


@pytest.mark.parametrize(
    ("times", "status", "speedup"),
    [
        ({32768: [0.5] * 6}, ClaimStatus.HOLDS, 2),
        ({32768: [0.5] * 6, 512: [2.0] * 6}, ClaimStatus.HOLDS, 2),
        ({32768: [2.0] * 6}, ClaimStatus.REVERSED, 0.5),
        ({32768: [0.98] * 6}, ClaimStatus.EQUAL, 1 / 0.98),
        ({32768: [0.5] * 5 + [2.0]}, ClaimStatus.UNDECIDED, 2),
    ],
)
def test_a_claim_on_the_largest_scale_is_judged_on_its_share(times, status, speedup):
    result = halos("flags", times).verdicts[0]
    assert (result.at_scale.status, result.here.status) == (ClaimStatus.UNTESTABLE, status)
    assert result.here.grounds.value.value == pytest.approx(speedup)
    assert bool(result.here.grounds.launches_needed) == (status is ClaimStatus.UNDECIDED)


@pytest.mark.parametrize(
    ("times", "obstacle"),
    [
        ({32768: [0.5] * 5}, Obstacle(ObstacleKind.TOO_FEW_LAUNCHES)),
        ({512: [0.5] * 6}, Obstacle(ObstacleKind.OUT_OF_SCOPE, {SHARE_AXIS: 512})),
    ],
)
def test_a_claim_is_undecided_without_a_sound_time_on_its_share(times, obstacle):
    result = halos("flags", times).verdicts[0]
    assert result.at_scale.status is ClaimStatus.UNTESTABLE
    assert result.here == Ruling(ClaimStatus.UNDECIDED, Blocked((obstacle,)))


@pytest.mark.parametrize(
    ("times", "status"),
    [
        ({512: [2.0] * 6, 32768: [3.0] * 6}, ClaimStatus.HOLDS),
        ({512: [0.9] + [2.0] * 5, 32768: [3.0] * 5 + [0.9]}, ClaimStatus.HOLDS),
        ({512: [0.8] * 6, 4096: [3.0] * 6, 32768: [3.0] * 6}, ClaimStatus.UNDECIDED),
        ({512: [0.5] * 6, 32768: [2.0] * 6}, ClaimStatus.UNDECIDED),
    ],
)
def test_a_claim_on_every_scale_falls_with_one_clear_exception(times, status):
    here = halos("barrier", times).verdicts[1].here
    assert (here.status, here.grounds.is_contradicted) == (status, status is ClaimStatus.UNDECIDED)


def test_the_axis_is_the_papers_cores_and_the_figure_names_its_limit():
    data = halos("flags", {cores: [0.5] * 6 for cores in SHAPES})
    assert (data.x_label, data.kind) == ("Share of one of N cores", "curves")
    assert {row.x for row in data.rows} == SHAPES.keys()
    assert "barrier across a torus" in data.unseen
    assert halos("flags", {512: [0.5] * 6}).kind == "bars"


def test_a_run_of_real_scaling_is_drawn_along_its_ranks():
    case = {"pattern": "shift", "parameters": {"particles": 750_000}}
    samples = [
        sample
        for ranks in (2, 4, 8)
        for variant, time in (("single-stage", 2.0), ("atomic", 1.0))
        for sample in synthetic.launches(variant, "mpich", [time] * 6, ranks=ranks, **case)
    ]
    data = measured(FIGURES["preissl-6"], [synthetic.run(samples)])
    assert (data.x_name, {row.x for row in data.rows}) == ("ranks", {2, 4, 8})
    assert data.verdicts[0].here.status is ClaimStatus.HOLDS


def test_a_claim_about_scale_is_undecided_on_one_node():
    samples = [
        sample
        for ranks in (2, 4)
        for sample in synthetic.launches("put", "sos", [1.0] * 6, ranks=ranks)
    ]
    result = measured(FIGURES["shan-3"], [synthetic.run(samples)]).verdicts[0]
    one_node = Obstacle(ObstacleKind.OUT_OF_SCOPE, {"nodes": 1})
    assert result.here == Ruling(ClaimStatus.UNDECIDED, Blocked((one_node,)))
