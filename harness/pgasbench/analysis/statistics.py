"""Medians and ratios over launches, with intervals that assume nothing about the distribution."""

import math
import random
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate
from statistics import NormalDist, median
from typing import Literal, TypeVar

MIN_LAUNCHES = 6
"""With fewer, even the smallest and the largest value enclose the median less than 95% of times."""

EQUAL_WITHIN = 0.05
"""Two cases are equal if their ratio's whole interval is this near to 1."""
SIMULATED_MARGIN = 1 + EQUAL_WITHIN
"""A simulation has no noise, but its polls and short batches can move a time by a few percent.
Ratios nearer to 1 than this are no clear difference."""

_ODDS = 40
"""An interval misses on a given side in 1 of so many outcomes: 95% for both."""
_STOPPING_ODDS = 200
"""The same for the 99% interval, which decides when to stop."""

Verdict = Literal["faster", "slower", "equal", "undecided"]
Round = TypeVar("Round")
MOST_LAUNCHES = 500
_EXACT_PAIRS = 2500  # beyond, the normal curve is close, and errs on the wide side
_RESOLUTION = 1e-10
_TRIALS = 200
_POWER = 0.9


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval, which is None when there are too few launches."""

    value: float
    interval: tuple[float, float] | None = None
    simulated: bool = False
    """Whether the simulator's margin stands in for the interval."""

    def side(self, bound: float = 1) -> Literal["above", "below", "unclear", "no interval"]:
        """Say on which side of `bound` it clearly lies. Every verdict rests on this."""
        if self.simulated:
            low, high = self.value / SIMULATED_MARGIN, self.value * SIMULATED_MARGIN
        elif self.interval:
            low, high = self.interval
        else:
            return "no interval"
        if low > bound:
            return "above"
        return "below" if high < bound else "unclear"

    def verdict(self) -> Verdict:
        """Judge this estimate as a speed-up."""
        side, ends = self.side(), self.interval
        if self.simulated:
            near = side == "unclear"
        else:
            near = ends is not None and ends[0] >= 1 - EQUAL_WITHIN and ends[1] <= 1 + EQUAL_WITHIN
        if near:
            return "equal"
        if side == "above":
            return "faster"
        return "slower" if side == "below" else "undecided"

    def times(self, factor: float) -> "Estimate":
        """Return a positive multiple."""
        ends = self.interval and (factor * self.interval[0], factor * self.interval[1])
        return Estimate(factor * self.value, ends, self.simulated)

    def of_whole(self, share: float) -> "Estimate":
        """Return the speed-up of a program that spent this share of its time here: Amdahl's law."""

        def gain(ratio: float) -> float:
            return 1 / (1 - share + share / ratio)

        ends = self.interval and (gain(self.interval[0]), gain(self.interval[1]))
        return Estimate(gain(self.value), ends, self.simulated)

    def inverted(self, numerator: float = 1) -> "Estimate":
        """Return numerator / self: a rate from a time, or a ratio the other way round."""
        ends = self.interval and (numerator / self.interval[1], numerator / self.interval[0])
        return Estimate(numerator / self.value, ends, self.simulated)


def median_estimate(values: Iterable[float]) -> Estimate:
    """Return the median of independent values, between two of their order statistics."""
    ordered = sorted(values)
    return Estimate(median(ordered), _interval(ordered))


def paired_speedup(
    times: Mapping[Round, float], reference: Mapping[Round, float], simulated: bool = False
) -> Estimate | None:
    """Return the median of reference / times over the rounds that both have, if there are any.

    What slows a whole round, such as another job on the machine, cancels within each pair.
    """
    ratios = sorted(reference[key] / times[key] for key in times.keys() & reference.keys())
    if not ratios:
        return None
    return Estimate(_middle(ratios), _interval(ratios), simulated)


def launches_to_decide(speedup: Estimate, launches: int) -> int:
    """Return about how many launches would give an undecided ratio a verdict.

    An interval narrows with the root of their number, until it leaves 1 or fits within the margin.
    Twice that number makes it likely, and never fewer than twice as many as were made.
    """
    if not speedup.interval:
        return 2 * MIN_LAUNCHES
    reach = math.log(speedup.interval[1] / speedup.interval[0]) / 2
    distance = abs(math.log(speedup.value))
    room = max(distance, math.log(1 + EQUAL_WITHIN) - distance)
    needed = 2 * launches * max(1, (reach / room) ** 2)
    return max(2 * launches, min(MOST_LAUNCHES, 10 * math.ceil(needed / 10)))


def is_settled(values: Iterable[float], precision: float) -> bool:
    """Whether launching may stop, with the median known to within this share of it.

    Stopping once the 95% interval is narrow would pick the moments at which it is wrong, as when
    chance has put most launches in one of two clusters. So the wider 99% interval decides.
    """
    ordered = sorted(values)
    interval, middle = _interval(ordered, _STOPPING_ODDS), median(ordered)
    return interval is not None and all(abs(end - middle) <= precision * middle for end in interval)


def next_check(rounds: int) -> int:
    """Return the round after which to ask `is_settled` again. Every check can be fooled."""
    return max(2 * MIN_LAUNCHES, rounds + rounds // 2)


def _middle(ratios: Sequence[float]) -> float:
    """The middle two are averaged geometrically, so that swapping sides gives the reciprocal."""
    return math.sqrt(ratios[(len(ratios) - 1) // 2] * ratios[len(ratios) // 2])


def _interval(ordered: list[float], odds: int = _ODDS) -> tuple[float, float] | None:
    rank = _sign_rank(len(ordered), odds)
    return (ordered[rank - 1], ordered[-rank]) if rank else None


@cache
def _sign_rank(count: int, odds: int) -> int:
    """Return the largest k for which the k-th values from either end make the interval, or 0.

    Each value falls below the true median as a fair coin does, and the interval misses on one side
    when fewer than k do. That may happen in 1 of `odds` outcomes. Whole numbers keep this exact.
    """
    allowed = 2**count // odds
    rank, ways, misses = 0, 1, 1
    while misses <= allowed:
        ways = ways * (count - rank) // (rank + 1)
        rank, misses = rank + 1, misses + ways
    return rank


def unpaired_ratio(before: Sequence[float], after: Sequence[float], risk: float) -> Estimate:
    """Return the median of after / before over all pairs of launches, with the rank-sum interval.

    Hodges and Lehmann, "Estimates of Location Based on Rank Tests". `risk` is the chance that the
    interval misses, on either side.
    """
    pairs, rank = len(before) * len(after), _usable_rank(len(before), len(after), risk)
    if pairs <= _EXACT_PAIRS:
        ratios = sorted(new / old for new in after for old in before)
        ratio_at: Callable[[int], float] = ratios.__getitem__
    else:
        ratio_at = partial(_ratio_at, sorted(before), sorted(after))
    ends = (ratio_at(rank - 1), ratio_at(pairs - rank)) if rank else None
    return Estimate(_middle([ratio_at((pairs - 1) // 2), ratio_at(pairs // 2)]), ends)


def _ratio_at(before: Sequence[float], after: Sequence[float], place: int) -> float:
    """The ratio at this place in their order, found by bisection and without listing them all."""
    low, high = after[0] / before[-1], after[-1] / before[0]
    while high > low * (1 + _RESOLUTION):
        middle = math.sqrt(low * high)
        if sum(bisect_right(after, middle * old) for old in before) > place:
            high = middle
        else:
            low = middle
    return high


def _usable_rank(one: int, other: int, risk: float) -> int:
    """Where a risk is shared among too many cases, the extremes serve: they miss 1 time in 462."""
    rank = outer_rank(one, other, risk)
    return max(rank, 1) if min(one, other) >= MIN_LAUNCHES else rank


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
    ratios: list[float] = []
    for side in sides:
        middle = median(side)
        ratios += (time / middle for time in side)
    return ratios


def overtaken(before: Sequence[float], after: Sequence[float], factor: float) -> int:
    """Count the pairs in which `after` does not look slower, though it is slowed by `factor`."""
    ordered = sorted(before)
    return sum(len(ordered) - bisect_left(ordered, factor * time) for time in after)


def launches_to_catch(noise: Sequence[float], factor: float, risk: float, least: int) -> int | None:
    """Return the launches a side that show a slowing by `factor` 9 times in 10, by resampling."""
    chance, count = random.Random(0), least
    while count <= MOST_LAUNCHES:
        rank = _usable_rank(count, count, risk)
        caught = sum(
            overtaken(chance.choices(noise, k=count), chance.choices(noise, k=count), factor) < rank
            for _ in range(_TRIALS)
        )
        if caught >= _POWER * _TRIALS:
            return count
        count += 1 + count // 12
    return None
