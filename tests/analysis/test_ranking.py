"""Which cases get a time, which are compared with which, and who wins."""

from dataclasses import replace

import pytest

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.ranking import compare
from pgasbench.analysis.reading import keep_setups_apart
from pgasbench.analysis.selection import best_tuned
from pgasbench.analysis.statistics import Estimate
from synthetic import contests, launches, run

BASELINE = launches("two-sided", "mpich", [4] * 6)


def speedups(contest):
    return {(s.outcome.case.variant, s.outcome.case.stack): s.speedup for s in contest.standings}


def statuses(*runs):
    return [outcome.case.status for outcome in gather(runs)]


def test_the_launch_is_the_unit_however_many_batches_it_has():
    samples = launches("put", "sos", [1, 2, 3])
    samples[2] = samples[2].model_copy(update={"batches": (3,) * 50 + (900,)})
    (outcome,) = gather([run(samples)])
    assert list(outcome.times.values()) == [1, 2, 3]
    assert (outcome.seconds.value, outcome.rate.value) == (2, 64)


@pytest.mark.parametrize("status", ["wrong", "crashed", "timeout", "unsupported"])
def test_one_bad_launch_voids_the_case(status):
    bad = launches("put", "sos", [None], round=6, asked_nodes=2, status=status, reason="why")
    (outcome,) = gather([run(launches("put", "sos", [1] * 6, nodes=2, asked_nodes=2) + bad)])
    assert (outcome.case.status, outcome.case.reason, outcome.seconds) == (status, "why", None)


@pytest.mark.parametrize(
    ("digests", "expected"),
    [("aaa", ["ok"] * 3), ("aab", ["ok", "ok", "wrong"]), ("ab", ["wrong"] * 2)],
)
def test_digests_of_one_problem_must_agree(digests, expected):
    samples = [
        sample
        for stack, digest in enumerate(digests)
        for sample in launches("put", f"s{stack}", [1] * 4**stack, problem="p", digest=digest)
    ]
    assert statuses(run(samples)) == expected


def test_digests_may_differ_between_problems_and_seeds():
    first = launches("put", "sos", [1], problem="p", digest="a")
    other_problem = launches("get", "sos", [1], problem="q", digest="b")
    again = launches("put", "oshmem", [1], problem="p", digest="c")
    assert statuses(run(first + other_problem), run(again, seed=2)) == ["ok"] * 3
    assert statuses(run(first), run(again)) == ["wrong"] * 2


def test_the_baseline_is_two_sided_on_the_fastest_mpi_stack():
    (contest,) = contests(
        launches("two-sided", "openmpi", [8] * 6)
        + BASELINE
        + launches("put", "mpich", [2] * 6, parameters={"size": 8, "block": 4096})
        + launches("get", "sos", [2, 4, 4, 4, 4, 8])
    )
    assert {standing.baseline.case.stack for standing in contest.standings} == {"mpich"}
    assert speedups(contest) == {
        ("two-sided", "mpich"): Estimate(1, (1, 1)),
        ("two-sided", "openmpi"): Estimate(0.5, (0.5, 0.5)),
        ("put", "mpich"): Estimate(2, (2, 2)),
        ("get", "sos"): Estimate(1, (0.5, 2)),
    }


@pytest.mark.parametrize(
    ("speedup", "text"),
    [
        (Estimate(2, (1.5, 4)), "2.00x faster (1.50-4.00)"),
        (Estimate(0.5, (0.25, 0.8)), "2.00x slower (1.25-4.00)"),
        (Estimate(1, (0.5, 2)), "undecided (0.50-2.00)"),
        (Estimate(0.97, simulated=True), "equal (0.97x)"),
        (Estimate(1.2, simulated=True), "1.20x faster"),
        (Estimate(4), "4.00x (no interval)"),
        (None, ""),
    ],
)
def test_a_verdict_in_words(speedup, text):
    (contest,) = contests(BASELINE + launches("put", "sos", [1] * 6))
    baseline, put = contest.standings
    expected = text.replace("x", wording.TIMES).replace("-", wording.DASH)
    assert wording.verdict(replace(put, speedup=speedup)) == expected
    assert wording.verdict(baseline) == "is the baseline"


def test_a_case_is_named_with_its_tuning():
    samples = launches("put", "mpich", [2], parameters={"size": 8, "block": 4096})
    (outcome,) = gather([run(samples)])
    assert wording.contender(outcome) == "put block=4KiB on mpich"


def test_a_faster_tuning_that_may_not_be_ranked_does_not_hide_the_recommended_one():
    crowded = {"parameters": {"size": 8, "block": 64}, "marks": ["oversubscribed"]}
    (contest,) = contests(
        launches("put", "sos", [2] * 6, parameters={"size": 8, "block": 0})
        + launches("put", "sos", [1] * 6, **crowded)
    )
    assert best_tuned(contest) == [contest.recommended]


@pytest.mark.parametrize("change", [{"parameters": {"size": 16}}, {"ranks": 4}, {"nodes": 2}])
def test_a_baseline_of_another_problem_does_not_count(change):
    _, other = contests(BASELINE + launches("put", "sos", [1] * 6, **change))
    assert other.ranking[0].speedup is None


@pytest.mark.parametrize("times", [[1.1] * 5 + [0.9], [1.02] * 6], ids=["undecided", "equal"])
def test_a_winner_is_tied_with_those_it_does_not_clearly_beat(times):
    close = launches("put", "oshmem", times)
    (contest,) = contests(BASELINE + launches("put", "sos", [1] * 6) + close)
    assert contest.ranking[0].outcome.case.stack == "sos"
    assert [s.outcome.case.stack for s in contest.tied] == ["oshmem"]


def test_few_launches_claim_no_lead():
    (contest,) = contests(BASELINE[:5] + launches("put", "sos", [1] * 5))
    assert contest.ranking[0].speedup == Estimate(4, None)


def test_oversubscribed_cases_keep_their_time_but_are_not_ranked():
    crowded = launches("put", "sos", [1] * 6, marks=["oversubscribed"])
    (contest,) = contests(BASELINE + crowded)
    assert len(contest.timed) == 2
    assert contest.ranking[0].is_baseline
    assert speedups(contest)["put", "sos"] is None


def test_merged_runs_pool_launches_but_pair_only_within_a_run():
    first = run(BASELINE + launches("put", "sos", [2] * 6))
    second = run(launches("put", "sos", [1] * 6) + launches("get", "sos", [0.5] * 6))
    (contest,) = compare(gather([first, second]))
    _, put, get = contest.standings
    assert (len(put.outcome.times), put.speedup.interval) == (12, (2, 2))
    assert get.speedup is None


def test_stacks_of_different_setups_are_not_pooled():
    runs = [run(BASELINE), run(BASELINE, kernel_hash="other"), run(BASELINE, seed=2)]
    outcomes = gather(list(keep_setups_apart(runs)))
    assert {o.case.stack: len(o.times) for o in outcomes} == {"mpich": 12, "mpich #2": 6}


def test_a_variant_that_is_wrong_in_one_case_is_ranked_in_none_on_that_stack():
    large = {"parameters": {"size": 1024, "window": 64}}
    samples = [
        *BASELINE,
        *launches("put", "sos", [1] * 6),
        *launches("put", "oshmem", [2] * 6),
        *launches("put", "sos", [None], status="wrong", **large),
    ]
    contest = next(found for found in contests(samples) if found.timed)
    assert [s.outcome.case.stack for s in contest.ranking] == ["oshmem", "mpich"]
    (marked,) = (s.outcome for s in contest.timed if s.outcome.case.stack == "sos")
    assert "wrong in another case" in marked.marks
