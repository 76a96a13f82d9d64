"""Pairings and results, on invented machines whose slow hosts are known."""

from collections import Counter

import pytest

from pgasbench.acceptance.hosts import BANDWIDTH, RATE, checks, faults_of, judge, pairings
from synthetic import launches


def names(count):
    return [f"node{number:02}" for number in range(count)]


def measure(hosts, seconds, size=RATE.size, **changes):
    """A pair takes as long as its slower host: 64 microseconds, or what `seconds` says."""
    fields = {"nodes": 2, "parameters": {"size": size}} | changes
    return [
        (pair, *launches("put", "mpich", [max(seconds.get(h, 64e-6) for h in pair)], **fields))
        for pair in pairings(hosts, 6, seed=1)
    ]


@pytest.mark.parametrize("count", [7, 8, 33])
def test_every_host_meets_six_different_partners(count):
    pairs = list(pairings(names(count), 6, seed=1))
    assert len({frozenset(pair) for pair in pairs}) == len(pairs)
    meetings = Counter(host for pair in pairs for host in set(pair))
    assert all(meetings[host] >= 6 for host in names(count))


def test_the_seed_alone_decides_the_pairings():
    first = list(pairings(names(8), 3, seed=1))
    assert first == list(pairings(names(8)[::-1], 3, seed=1))
    assert first != list(pairings(names(8), 3, seed=2))


@pytest.mark.parametrize(
    ("count", "slow"), [(3, ["node01"]), (4, ["node00"]), (16, ["node03", "node11"]), (8, [])]
)
def test_slow_hosts_are_named_and_their_partners_are_not(count, slow):
    results = judge(measure(names(count), dict.fromkeys(slow, 128e-6)), {RATE: 0.9}, 0.25)
    assert [result.host for result in results if result.stands_out] == slow
    assert [result.host for result in results if result.below_threshold] == slow


def test_a_machine_that_is_slow_all_over_fails_with_no_host_standing_out():
    results = judge(measure(names(4), {}), {RATE: 1.1}, 0.25)
    assert len(results) == 4
    assert all(result.below_threshold and not result.stands_out for result in results)


def test_values_are_what_one_host_sends():
    # Each of the two hosts sends 64 messages in 64 microseconds.
    measured = measure(names(2), {}) + measure(names(2), {}, BANDWIDTH.size)
    values = {result.measure: result.value for result in judge(measured, {}, 0.25)}
    assert values == pytest.approx({RATE: 1, BANDWIDTH: 262.144})


@pytest.mark.parametrize("fault", [{"status": "crashed", "batches": []}, {"nodes": 1}])
def test_a_pair_that_failed_or_shared_a_node_passes_no_threshold(fault):
    results = judge(measure(names(2), {}, **fault), {RATE: 1e-9}, 0.25)
    assert [result.below_threshold for result in results] == [True, True]


def test_a_ci_is_told_of_each_host_and_of_the_pairs():
    measured = measure(names(4), {"node02": 128e-6})
    found = checks(measured, judge(measured, {RATE: 0.9}, 0.25))
    assert [check.group for check in found if check.result == "failure"] == ["node02"]
    crashed = measure(names(2), {}, status="crashed", batches=[], reason="no fabric")
    *_, pairs = checks(crashed, [])
    assert pairs.result == "failure" and "no fabric" in pairs.message


def test_one_host_is_refused(pgasbench):
    done = pgasbench("acceptance")
    assert done.returncode == 2
    assert "--hosts" in done.stderr


def test_a_host_that_stands_out_fails_with_no_threshold():
    measured = measure(names(4), {"node02": 1600e-6})
    results = judge(measured, {}, 0.25)
    assert faults_of(measured, results) == ["Slower than the others: node02."]
    failed = [check.group for check in checks(measured, results) if check.result == "failure"]
    assert failed == ["node02"]
