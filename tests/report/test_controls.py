"""Where the same code takes different times on two stacks, their comparison says so."""

import pytest

from report.test_questions import asked, halo


def doubts(slow, fast):
    questions = asked([*halo("flags", "oshmem", **slow), *halo("flags", "mpich", **fast)])
    return " ".join(each["why"]["text"] for each in questions if each["why"])


@pytest.mark.parametrize("sync", [1, 9], ids=["equal", "slower"])
def test_floors_that_differ(sync):
    told = doubts({"phases": {"sync": sync}, "floor": 2e-6}, {"phases": {"sync": 1}, "floor": 1e-6})
    assert "local copy is the same code on both stacks, yet took 2.00" in told
    assert "as long on oshmem" in told


@pytest.mark.parametrize(
    ("slow", "fast", "is_told"),
    [
        ({"phases": {"compute": 15}}, {"phases": {"compute": 10}}, True),
        ({"phases": {"compute": 11}}, {"phases": {"compute": 10}}, False),
        ({"phases": {"rewrite": 15}}, {"phases": {"rewrite": 10}}, False),
        ({"phases": {"compute": 2, "sync": 99}}, {"phases": {"compute": 1, "sync": 9}}, False),
        ({"time": 2, "floor": 2e-6, "count": 3}, {"time": 1, "floor": 1e-6, "count": 3}, False),
    ],
)
def test_only_a_clear_difference_in_shared_work_is_told(slow, fast, is_told):
    assert ("same code" in doubts(slow, fast)) == is_told
