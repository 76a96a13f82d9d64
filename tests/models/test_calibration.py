"""A platform from a run on two nodes."""

import pytest

import synthetic
from pgasbench.analysis.outcomes import gather
from pgasbench.base.errors import Refused
from pgasbench.models.calibration import calibrate
from pgasbench.results.platform import find_platform

MIB = 2**20


def measured(stack="mpich", **changes):
    def timed(variant, time, size=8, **more):
        case = {"nodes": 2, "parameters": {"size": size}, "bytes": 128 * size} | more | changes
        return synthetic.launches(variant, stack, [time], **case)

    return [
        *timed("two-sided", 64e-6),
        *timed("two-sided", 128e-6, ranks=8, messages=512, bytes=4096),
        *timed("put", 32e-6),
        *timed("put", 64 * MIB / 1e9, MIB, floor=64 * MIB / 8e9),
        *timed("two-sided", 10e-6, pattern="latency"),
    ]


def platform_of(samples, stack=None):
    return calibrate(gather([synthetic.run(samples)]), find_platform("fat-tree"), stack)


def test_each_cost_comes_from_its_measurement():
    found = platform_of(measured() + measured("openmpi", ranks=2)[:1], "mpich")
    assert (found.overhead, found.one_sided_overhead, found.latency) == (1e-6, 5e-7, 2e-6)
    assert (found.two_sided_nic, found.one_sided_nic) == ({4: 5e-7}, {})
    assert (found.bandwidth, found.injection, found.memory_bandwidth) == ((1e9,), 1e9, 8e9)


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (measured(nodes=1), "no MPI time on two nodes"),
        (measured(marks=["oversubscribed"]), "a CPU for each rank"),
        (measured()[:3], "128KiB or more and latency/two-sided"),
        (measured() + measured("openmpi"), "Choose one with --stack"),
    ],
)
def test_a_run_that_cannot_calibrate_is_refused(samples, words):
    with pytest.raises(Refused, match=words):
        platform_of(samples)
