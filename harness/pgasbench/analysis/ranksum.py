"""The ratio between two independent sets of launches, with the rank-sum test's interval.

Hodges and Lehmann, "Estimates of Location Based on Rank Tests". `risk` is the chance that the
interval misses, on either side.
"""

import math
import random
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from statistics import NormalDist, median

from pgasbench.analysis.statistics import Estimate

MOST_LAUNCHES = 500
_EXACT_PAIRS = 2500  # beyond, the normal curve is close, and errs on the wide side
_TRIALS = 200
_POWER = 0.9


def unpaired_ratio(before: Sequence[float], after: Sequence[float], risk: float) -> Estimate:
    """Return the median of after / before over all pairs of launches."""
    ratios = sorted(new / old for new in after for old in before)
    middle = math.sqrt(ratios[(len(ratios) - 1) // 2] * ratios[len(ratios) // 2])
    rank = outer_rank(len(before), len(after), risk)
    return Estimate(middle, (ratios[rank - 1], ratios[-rank]) if rank else None)


@cache
def outer_rank(one: int, other: int, risk: float) -> int:
    """Return the largest k for which the k-th ratios from either end make the interval, or 0."""
    pairs, (few, many) = one * other, sorted((one, other))
    if pairs > _EXACT_PAIRS:
        deviation = math.sqrt(pairs * (one + other + 1) / 12)
        return max(0, math.floor(NormalDist(pairs / 2, deviation).inv_cdf(risk / 2) + 0.5))
    # ways[u] counts the orders of the launches in which u pairs are inverted: the coefficients of
    # the Gaussian binomial, a product of (1 - q^(many + i)) / (1 - q^i).
    ways = [1] + [0] * pairs
    for i in range(1, few + 1):
        for u in range(pairs, many + i - 1, -1):
            ways[u] -= ways[u - many - i]
        for u in range(i, pairs + 1):
            ways[u] += ways[u - i]
    allowed = math.comb(one + other, one) * risk / 2
    return sum(total <= allowed for total in accumulate(ways))


def scatter(*sides: Sequence[float]) -> list[float]:
    """Return each launch's time over the median of its side."""
    return [time / middle for side in sides for middle in [median(side)] for time in side]


def overtaken(before: Sequence[float], after: Sequence[float], factor: float) -> int:
    """Count the pairs in which `after` does not look slower, though it is slowed by `factor`."""
    ordered = sorted(before)
    return sum(len(ordered) - bisect_left(ordered, factor * time) for time in after)


def launches_to_catch(noise: Sequence[float], factor: float, risk: float, least: int) -> int | None:
    """Return the launches a side that show a slowing by `factor` 9 times in 10, by resampling."""
    chance, count = random.Random(0), least
    while count <= MOST_LAUNCHES:
        rank = outer_rank(count, count, risk)
        caught = sum(
            overtaken(chance.choices(noise, k=count), chance.choices(noise, k=count), factor) < rank
            for _ in range(_TRIALS)
        )
        if caught >= _POWER * _TRIALS:
            return count
        count += 1 + count // 12
    return None
