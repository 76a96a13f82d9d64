"""Where the same code takes different times on two stacks, their comparison says so."""

import pytest

from pgasbench.report.reasons import reason_text
from report.test_questions import asked, halo


def reason(slow, fast):
    (reply,) = asked([*halo("flags", "oshmem", **slow), *halo("flags", "mpich", **fast)])
    return reply.reason


@pytest.mark.parametrize("sync", [1, 9], ids=["equal", "slower"])
def test_floors_that_differ(sync):
    found = reason(
        {"phases": {"sync": sync}, "floor": 2e-6}, {"phases": {"sync": 1}, "floor": 1e-6}
    )
    (control,) = found.failed_controls
    assert (control.phase, control.slow_stack, control.ratio.value) == (None, "oshmem", 2)
    assert "local copy is the same code on both stacks, yet took 2.00" in reason_text(found)
    assert "as long on oshmem" in reason_text(found)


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
    found = reason(slow, fast)
    assert bool(found and found.failed_controls) == is_told
