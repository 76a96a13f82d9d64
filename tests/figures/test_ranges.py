"""A simulated verdict must hold across the inputs that are known only roughly."""

import pytest

import synthetic
from pgasbench.figures import catalog
from pgasbench.figures.claim_result import Circumstance, ClaimStatus, Ruling
from pgasbench.figures.data import measured
from pgasbench.figures.ranges import across_ranges, further_studies
from pgasbench.results.platform import find_platform
from pgasbench.results.store import read_run
from pgasbench.study.study import Study

(FIGURE,) = catalog.find(["shan-6"], simulated=True)
HOPPER = find_platform("hopper")
ENDS = ["two_sided_nic-1", "two_sided_nic-2", "bandwidth-1"]


def stored(folder, speed, platform=HOPPER):
    """Flags have this speed, relative to two-sided MPI and to the barrier."""
    case = {"pattern": "halo", "parameters": {"work": 0}, "marks": ["simulated"]}
    samples = [
        sample
        for variant, time in (("two-sided", speed), ("barrier", speed), ("flags", 1))
        for ranks in (64, 128)
        for sample in synthetic.launches(variant, "simgrid", [time], ranks=ranks, nodes=4, **case)
    ]
    study = {"platform": platform.model_dump(mode="json")}
    return read_run(synthetic.write_run(folder, samples, study=study))


def verdicts(folder, nominal, *ends):
    run = stored(folder, nominal)
    for name, speed in zip(ENDS, ends, strict=False):
        stored(folder / "ranges" / name, speed)
    return [across_ranges(result, FIGURE) for result in measured(FIGURE, [run]).verdicts]


@pytest.mark.parametrize(
    ("speeds", "status", "strongest"),
    [
        ((1.5, 1.2, 1.9, 1.4), ClaimStatus.HOLDS, "two_sided_nic"),
        ((0.7, 0.6, 0.9, 0.7), ClaimStatus.REVERSED, "two_sided_nic"),
        ((1.0, 0.99, 1.01, 1.0), ClaimStatus.UNCLEAR, "two_sided_nic"),
        ((1.3, 0.94, 1.59, 1.3), ClaimStatus.DEPENDS_ON_INPUT, "two_sided_nic"),
        ((1.3, 1.3, 1.3, 1.0), ClaimStatus.DEPENDS_ON_INPUT, "bandwidth"),
        ((1.3, 1.15, 1.3, 1.12), ClaimStatus.DEPENDS_ON_INPUT, "bandwidth"),  # with both at an end
    ],
)
def test_a_verdict_spans_the_ranges(tmp_path, speeds, status, strongest):
    ruling = verdicts(tmp_path, *speeds)[1].at_scale
    assert (ruling.status, ruling.grounds.strongest) == (status, strongest)


def test_a_range_that_was_not_simulated_leaves_the_claim_untested(tmp_path):
    ruling = verdicts(tmp_path, 1.5, 1.2, 1.9)[1].at_scale
    assert ruling == Ruling(ClaimStatus.UNTESTABLE, Circumstance.RANGES_NOT_SIMULATED)


@pytest.mark.parametrize("speed", [0.5, 2])
def test_without_the_papers_cause_there_is_no_verdict(tmp_path, speed):
    result = verdicts(tmp_path, *[speed] * 4)[0]
    assert result.at_scale == Ruling(ClaimStatus.OUTSIDE_MODEL, Circumstance.CAUSE_NOT_MODELLED)
    assert [evidence.value.value for evidence in result.evidence] == [pytest.approx(speed)]


def test_a_platform_with_one_cost_a_message_does_not_judge_between_runtimes(tmp_path):
    run = stored(tmp_path, 0.8, find_platform("fat-tree"))
    result = across_ranges(measured(FIGURE, [run]).verdicts[1], FIGURE)
    assert result.at_scale == Ruling(ClaimStatus.OUTSIDE_MODEL, Circumstance.EQUAL_MESSAGE_COSTS)


def test_only_the_cases_behind_a_verdict_are_simulated_again(tmp_path):
    further = list(further_studies([FIGURE], Study().but(platform=HOPPER), stored(tmp_path, 1)))
    assert [folder.name for _, folder in further] == ENDS
    study = further[0][0]
    assert {(g.variants, g.ppn) for g in study.cases} == {
        (("flags",), (32,)),
        (("two-sided",), (32,)),
    }
    assert (study.platform.nic_seconds(False, 16), study.platform.ranges) == (200e-9, {})
