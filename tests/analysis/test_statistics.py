"""The intervals agree with SciPy's and keep their promise under awkward noise."""

import random

import pytest
from scipy.stats import quantile_test

from pgasbench.analysis.statistics import MIN_LAUNCHES, Estimate, median_estimate, paired_speedup


def test_six_launches_are_the_fewest_with_an_interval():
    assert median_estimate(range(MIN_LAUNCHES - 1)) == Estimate(2, None)
    assert median_estimate([6, 1, 5, 2, 4, 3]) == Estimate(3.5, (1, 6))


@pytest.mark.parametrize("count", [*range(6, 30), 100, 1001])
def test_interval_equals_scipys(count):
    values = random.Random(count).sample(range(10_000), count)
    assert median_estimate(values).interval == tuple(quantile_test(values).confidence_interval())


@pytest.mark.parametrize("count", [6, 9, 17])
@pytest.mark.parametrize(
    "draw",
    [
        lambda generator: generator.lognormvariate(0, 1),
        lambda generator: generator.gauss(generator.choice([0.7, 1.3]), 0.1),
    ],
    ids=["skewed", "two clusters"],
)
def test_interval_covers_the_true_median_of_one(count, draw):
    generator = random.Random(1)
    estimates = [median_estimate(draw(generator) for _ in range(count)) for _ in range(2000)]
    misses = sum(estimate.side() in ("above", "below") for estimate in estimates)
    assert 0 < misses < 0.065 * len(estimates)


def test_pairing_cancels_what_slows_a_whole_round():
    times = dict(enumerate([1.0, 8.0, 2.0, 64.0, 4.0, 16.0]))
    reference = {turn: 2 * time for turn, time in reversed(times.items())}
    assert paired_speedup(times, reference) == Estimate(2, (2, 2))


def test_only_shared_rounds_are_paired():
    assert paired_speedup({0: 1.0, 1: 1.0}, {1: 3.0, 2: 9.0}) == Estimate(3, None)
    assert paired_speedup({0: 1.0}, {1: 1.0}) is None


def test_swapping_the_sides_gives_the_reciprocal():
    ones, others = dict.fromkeys(range(6), 1.0), dict(enumerate([0.5, 1, 2, 8, 16, 32]))
    assert paired_speedup(ones, others) == paired_speedup(others, ones).inverted()
