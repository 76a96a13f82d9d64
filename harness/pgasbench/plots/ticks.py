"""Ticks whose labels do not collide, however narrow the axes turn out to be."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib.axis import Axis
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Locator, LogLocator, MaxNLocator

GAP = 0.6
"""Between two labels, in font sizes."""


def round_log_ticks(axis: Axis) -> Locator:
    """Return a few round ticks for a logarithmic axis, however little it spans."""
    low, high = axis.get_view_interval()
    decades = math.log10(high / low)
    if decades < 0.7:
        # Three digits must tell the labels apart.
        return MaxNLocator(7 if decades > 0.04 else 2, steps=[1, 2, 5, 10])
    return LogLocator(subs=(1, 2, 5) if decades < 2.1 else (1,), numticks=12)


class SpacedLocator(Locator):
    """Keeps every n-th of another locator's ticks, for the least n at which their labels fit.

    It is asked at each drawing, so it sees the size that the layout has given the axes.
    """

    def __init__(self, ticks: Locator) -> None:
        self._ticks = ticks

    def set_axis(self, axis: Any) -> None:
        super().set_axis(axis)
        self._ticks.set_axis(axis)

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return self._ticks.nonsingular(v0, v1)

    def __call__(self) -> Sequence[float]:
        axis = self.axis
        assert isinstance(axis, Axis)
        low, high = sorted(axis.get_view_interval())
        ticks = [float(tick) for tick in self._ticks() if low <= tick <= high]
        spans = [_span(axis, tick) for tick in ticks]
        for stride in range(1, len(ticks)):
            kept = spans[(len(ticks) - 1) % stride :: stride]
            if all(abs(b - a) >= (one + other) / 2 for (a, one), (b, other) in pairwise(kept)):
                return ticks[(len(ticks) - 1) % stride :: stride]
        return ticks[-1:]


def _span(axis: Axis, tick: float) -> tuple[float, float]:
    """Where a tick is along its axis, and the room that its label needs there, in points."""
    axes, label = axis.axes, axis.majorTicks[0].label1
    is_horizontal = axis is axes.xaxis
    to_screen = axes.get_xaxis_transform() if is_horizontal else axes.get_yaxis_transform()
    pixels = to_screen.transform((tick, 0) if is_horizontal else (0, tick))[
        0 if is_horizontal else 1
    ]
    font = label.get_fontproperties()
    room = height = font.get_size_in_points()
    if is_horizontal and label.get_rotation():  # slanted labels are parallel, a line's height apart
        room = height / math.sin(math.radians(label.get_rotation()))
    elif is_horizontal:
        text = axis.get_major_formatter()(tick)
        room = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
    return float(pixels) * 72 / axes.figure.dpi, room + GAP * height
