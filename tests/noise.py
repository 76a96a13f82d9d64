"""Launch times with a true median of 1, in the shapes that break naive statistics."""

import math

from scipy.optimize import brentq
from scipy.stats import norm


def skewed(chance):
    return (1 + 0.15 * chance.expovariate(1)) / (1 + 0.15 * math.log(2))


def clusters(fast_share, gap=1.6, width=0.02):
    def excess(x):
        slow = norm.logcdf(x, math.log(gap), width)
        fast = norm.logsf(x, 0, width)
        return fast_share - 0.5 + (1 - fast_share) * math.exp(slow) - fast_share * math.exp(fast)

    middle = math.sqrt(gap) if fast_share == 0.5 else math.exp(brentq(excess, -1, 2))
    return lambda chance: (
        chance.lognormvariate(0, width) * (1 if chance.random() < fast_share else gap) / middle
    )


NOISES = {
    "lognormal": lambda chance: chance.lognormvariate(0, 0.1),
    "skewed": skewed,
    **{f"clusters {share:.0%}": clusters(share) for share in (0.5, 0.55, 0.6, 0.8)},
}
