"""The words for each kind of result of a claim."""

import math
from dataclasses import replace

import pytest

import synthetic
from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.statistics import Estimate
from pgasbench.analysis.wording import DASH, TIMES
from pgasbench.figures import catalog
from pgasbench.figures.claim_result import (
    Blocked,
    Circumstance,
    ClaimResult,
    ClaimStatus,
    InputRanges,
    Pooled,
    Ruling,
    Tally,
)
from pgasbench.figures.evidence import MESSAGE_BYTES, Obstacle, ObstacleKind, gather_evidence
from pgasbench.figures.points import SHARE_AXIS, select
from pgasbench.figures.verdict_words import as_json, headline, statements

FIGURE = catalog.figures()["shan-4"]
CLAIM = FIGURE.spec.claims[0].but(
    ranks=(12, 48), nodes=(2, 2), message_bytes=(0, math.inf), nodes_needed=0, missing="a torus"
)
CASE = {"parameters": {"size": 32}, "bytes": 128 * 32}
SAMPLES = [
    *synthetic.launches("two-sided", "mpich", [2.0] * 6, **CASE),
    *synthetic.launches("put", "oshmem", [0.5] * 6, **CASE),
]
EVIDENCE = tuple(gather_evidence(CLAIM, select(FIGURE, gather([synthetic.run(SAMPLES)]))))
RATIO = f"4.00{TIMES} (4.00{DASH}4.00) the speed of MPI two-sided on mpich"
POOLED = Pooled(EVIDENCE, EVIDENCE[0].value, Tally(1, 1, 0))


def result_with(grounds, status=ClaimStatus.HOLDS, **claim) -> ClaimResult:
    ruling = Ruling(status, grounds)
    return ClaimResult(CLAIM.but(**claim), ruling, ruling, EVIDENCE)


def test_each_status_has_its_documented_word():
    ranges = InputRanges(("latency",), Estimate(1), Estimate(2), "latency")
    assert [as_json(result_with(ranges, status))["verdict"] for status in ClaimStatus] == [
        "holds",
        "reversed",
        "no clear difference",
        "cannot be tested here",
        "equal",
        "undecided",
        "depends on latency",
        "outside the model",
        "calibration",
    ]


@pytest.mark.parametrize(
    ("grounds", "words"),
    [
        (Tally(3, 2, 1), "Of 3 points that it covers, 2 clearly for it and 1 clearly against."),
        (POOLED, f"OpenSHMEM put on oshmem: {RATIO}."),
        (replace(POOLED, tally=Tally(3, 2, 1)), "the mean of 3 points (2 clearly for, 1 against)."),
        (replace(POOLED, is_contradicted=True), "It depends on the case. OpenSHMEM"),
        (replace(POOLED, launches_needed=20), "mpich. Try --launches 20."),
        (InputRanges(("a", "b"), Estimate(1), Estimate(2), "a"), f"a and b: 1.00{TIMES} to 2.00"),
        (Circumstance.COMPUTED, "It is computed."),
        (Circumstance.NOT_THE_PAPERS_ENDS, "two ends of runs on 12 to 48 ranks and 2 nodes."),
        (Circumstance.INPUT_OF_PLATFORM, "the figure tests nothing"),
        (Circumstance.CAUSE_NOT_MODELLED, "It lacks the paper's cause: a torus."),
        (Circumstance.EQUAL_MESSAGE_COSTS, "cost the same"),
        (Circumstance.RANGES_NOT_SIMULATED, "`figure --simulate` does so"),
    ],
)
def test_each_kind_of_grounds_is_worded(grounds, words):
    assert words in as_json(result_with(grounds))["reason"]


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (ObstacleKind.NO_SUBJECT, "This run has no time for it."),
        (ObstacleKind.NO_REFERENCE, "This run has no 6 pairs to compare it with."),
        (ObstacleKind.WRONG_REFERENCE_PLACE, "There is no time for 6 pairs."),
        (ObstacleKind.WRONG_REFERENCE_SERIES, "There is no time for MPI."),
        (ObstacleKind.SHARED_CPUS, "The ranks shared CPUs."),
        (ObstacleKind.COARSE_CLOCK, "The clock is too coarse."),
        (ObstacleKind.TOO_FEW_LAUNCHES, "An interval needs 6 launches."),
    ],
)
def test_each_obstacle_is_worded(kind, words):
    result = result_with(Blocked((Obstacle(kind),)), at={"pairs": 6})
    assert as_json(result)["reason_here"] == words


def test_a_run_outside_a_claim_is_told_what_the_claim_needs():
    outside = {"ranks": 2, "nodes": 1, MESSAGE_BYTES: 4096, SHARE_AXIS: 512}
    obstacles = Obstacle(ObstacleKind.OUT_OF_SCOPE, outside), Obstacle(ObstacleKind.SHARED_CPUS)
    told = as_json(result_with(Blocked(obstacles), nodes_needed=2, message_bytes=(8, 512)))
    lacks = (
        "this run has 2 ranks, 1 node, messages of 4,096 bytes, only a share of one of 512 cores, "
        "and the ranks shared CPUs."
    )
    scope = "on 12 to 48 ranks and 2 nodes, with messages of 8 to 512 bytes"
    assert told["reason"] == f"The claim is about runs {scope}; {lacks}"
    assert told["reason_here"] == f"Testing this claim takes 2 nodes; {lacks}"


def test_what_was_seen_is_a_ratio_or_else_a_rate():
    result = result_with(POOLED)
    assert as_json(result)["seen"] == f"OpenSHMEM put on oshmem, 32B, 1 pair: {RATIO}."
    alone = replace(result, evidence=(), unpaired=(EVIDENCE[0].point,))
    assert as_json(alone)["seen"].endswith("its highest.")
    assert as_json(replace(result, evidence=()))["seen"] == "Nothing."


def test_the_main_verdict_is_the_one_here_unless_the_figure_is_simulated():
    def verdict_headings(result, figure):
        return [line.heading for line in statements(result, figure) if line.is_verdict]

    result = result_with(POOLED)
    assert verdict_headings(result, FIGURE) == ["Verdict here"]
    assert headline(result) == f"Here, holds: {CLAIM.text}"
    simulated = replace(result, here=None)
    assert verdict_headings(simulated, FIGURE.simulated()) == ["Verdict, simulated"]
    assert headline(simulated) == ""
