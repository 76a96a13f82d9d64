"""Parts of charts that the page and the plots share, so that they cannot disagree."""

import math
from collections.abc import Mapping

from pgasbench.analysis import wording
from pgasbench.analysis.statistics import Estimate
from pgasbench.plots.chart import Band, Bar, Cell, Segment
from pgasbench.plots.style import GREY

AT_ONE = Band(1, 1, GREY)
"""The line on an axis of ratios where there is no difference."""


def ratio_shade(ratio: float, darkest: float = 10) -> float:
    """Return a map's shade for a ratio: 1 from `darkest` upwards, and -1 from its inverse down."""
    return max(-1, min(1, math.log(ratio, darkest)))


def speedup_cell(speedup: Estimate) -> Cell:
    """Only a clear difference from the baseline is shaded."""
    clear = speedup.verdict() in ("faster", "slower")
    return ratio_cell(speedup, ratio_shade(speedup.value) if clear else 0)


def ratio_cell(ratio: Estimate, shade: float) -> Cell:
    """The note is the ratio's interval."""
    return Cell(wording.ratio(ratio), wording.ratio_interval(ratio), ratio.value, shade)


def phase_bar(name: str, phases: Mapping[str, Estimate], colours: Mapping[str, str]) -> Bar:
    """Return a case's phases in the order of `colours`."""
    present = (phase for phase in colours if phase in phases)
    return Bar(name, [Segment(phases[phase], colours[phase], phase) for phase in present])
