"""Medians and ratios over launches, with intervals that assume nothing about the distribution."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import TypeVar

MIN_LAUNCHES = 6
"""With fewer, even the smallest and the largest value enclose the median less than 95% of times."""

SIMULATED_MARGIN = 1.05
"""A simulation has no noise, but its polls and short batches can move a time by a few percent.
Ratios nearer to 1 than this are no clear difference."""

_ODDS = 40
"""An interval misses on a given side in 1 of so many outcomes: 95% for both."""
_STOPPING_ODDS = 200
"""The same for the 99% interval, which decides when to stop."""

Round = TypeVar("Round")


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval, which is None when there are too few launches."""

    value: float
    interval: tuple[float, float] | None = None

    @property
    def clearly_above_one(self) -> bool:
        """Whether the whole interval lies above 1."""
        return self.interval is not None and self.interval[0] > 1

    @property
    def clearly_below_one(self) -> bool:
        """Whether the whole interval lies below 1."""
        return self.interval is not None and self.interval[1] < 1

    def inverted(self, numerator: float = 1) -> "Estimate":
        """Return numerator / self: a rate from a time, or a ratio the other way round."""
        if self.interval is None:
            return Estimate(numerator / self.value)
        low, high = self.interval
        return Estimate(numerator / self.value, (numerator / high, numerator / low))


def median_estimate(values: Iterable[float]) -> Estimate:
    """Return the median of independent values, between two of their order statistics."""
    ordered = sorted(values)
    return Estimate(median(ordered), _interval(ordered))


def paired_speedup(
    times: Mapping[Round, float], reference: Mapping[Round, float]
) -> Estimate | None:
    """Return the median of reference / times over the rounds that both have, if there are any.

    What slows a whole round, such as another job on the machine, cancels within each pair.
    """
    ratios = sorted(reference[turn] / times[turn] for turn in times.keys() & reference.keys())
    if not ratios:
        return None
    # The middle two are averaged geometrically, so that swapping the sides gives the reciprocal.
    middle = math.sqrt(ratios[(len(ratios) - 1) // 2] * ratios[len(ratios) // 2])
    return Estimate(middle, _interval(ratios))


def within_margin(ratio: float) -> bool:
    """Whether a ratio of simulated times is too near 1 to count."""
    return 1 / SIMULATED_MARGIN <= ratio <= SIMULATED_MARGIN


def is_settled(values: Iterable[float], precision: float) -> bool:
    """Whether launching may stop, with the median known to within this share of it.

    Stopping once the 95% interval is narrow would pick the moments at which it is wrong, as when
    chance has put most launches in one of two clusters. So the wider 99% interval decides.
    """
    ordered = sorted(values)
    interval, middle = _interval(ordered, _STOPPING_ODDS), median(ordered)
    return interval is not None and all(abs(end - middle) <= precision * middle for end in interval)


def next_look(rounds: int) -> int:
    """Return the round after which to ask `is_settled` again. Every look can be fooled."""
    return max(2 * MIN_LAUNCHES, rounds + rounds // 2)


def _interval(ordered: list[float], odds: int = _ODDS) -> tuple[float, float] | None:
    rank = _outer_rank(len(ordered), odds)
    return (ordered[rank - 1], ordered[-rank]) if rank else None


@cache
def _outer_rank(count: int, odds: int) -> int:
    """Return the largest k for which the k-th values from either end make the interval, or 0.

    Each value falls below the true median as a fair coin does, and the interval misses on one side
    when fewer than k do. That may happen in 1 of `odds` outcomes. Whole numbers keep this exact.
    """
    allowed = 2**count // odds
    rank, misses = 0, 1
    while misses <= allowed:
        rank += 1
        misses += math.comb(count, rank)
    return rank
