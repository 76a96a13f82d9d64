"""Each pattern's checker, against planted faults."""

import re

import pytest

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


@pytest.mark.parametrize(("ranks", "buffer"), [(2, 1024), (5, 64), (8, 4)])
def test_updates_spread_over_the_ranks_as_the_plan_expects(faulty, ranks, buffer):
    result = faulty(
        ranks, f"updates/alltoallv:updates={20 * ranks * buffer}:table=50:buffer={buffer}"
    )
    assert result["status"] == "ok"
    assert result["bytes"] == pytest.approx(result["plan"]["bytes"], rel=0.1)
    assert result["messages"] == pytest.approx(result["plan"]["messages"], rel=0.25)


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


@pytest.mark.parametrize("adjacent", ["radial", "toroidal"])
def test_the_radial_shift_is_checked(faulty, adjacent):
    case = f"shift/single-stage:particles=2000:near=0.5:far=0.3:radial=3:adjacent={adjacent}"
    assert faulty(6, case)["status"] == "ok"
    for fault in ("lost", "corrupted"):  # with one domain, only the radial shift moves anything
        assert faulty(3, case, fault, 2)["reason"].startswith("rank ")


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
