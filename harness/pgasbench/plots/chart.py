"""What a picture shows, as data: series, axes and bands.

A run's plots, the page, `trend`, `compare`, `model` and the papers' figures all describe their
pictures with these records. `plots/draw.py` draws them with matplotlib, and the page sets maps,
bars and dots in HTML. Neither decides anything: colours, order and words are in the description.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import Estimate

# Of a map's cells. From Okabe and Ito, "Color Universal Design".
GOOD_COLOUR, BAD_COLOUR = "#0072B2", "#D55E00"


@dataclass(frozen=True)
class NumberAxis:
    """An axis of numbers, which by default is logarithmic and fits the data."""

    label: str = ""
    spell: Callable[[float], str] | None = None
    """Writes a tick's label. The default is matplotlib's."""
    log: bool = True
    ticks: Sequence[float] = ()
    """Round numbers, if there are none. Ticks whose labels would collide are left out."""
    limits: tuple[float, float] | None = None
    padding: float = 1
    """A factor of room at both ends of a logarithmic axis that has no limits."""
    least_span: float = 1
    """Its upper end over its lower, so that a slight difference looks slight."""
    rotation: int = 0
    """Of the ticks' labels, in degrees."""
    font_size: float | None = None
    grid: bool = True

    def share(self, value: float) -> float:
        """Return where a value lies between the limits, from 0 to 1."""
        assert self.limits is not None
        low, high = self.limits
        if self.log:
            return math.log(value / low) / math.log(high / low)
        return (value - low) / (high - low)


@dataclass(frozen=True)
class RowAxis:
    """A vertical axis of names, from the top down."""

    names: Mapping[float, str]
    """By their positions."""
    limits: tuple[float, float]
    """The top and the bottom."""
    colours: Mapping[float, str] = field(default_factory=dict)
    """Of the names that stand out."""
    font_size: float | None = None

    @classmethod
    def of(cls, names: Sequence[str]) -> "RowAxis":
        """Return rows at 0, 1, 2 and so on."""
        return cls(dict(enumerate(names)), (-0.5, len(names) - 0.5))


@dataclass(frozen=True)
class SeriesStyle:
    """How a series looks. Markers and dashes are matplotlib's; an empty one is not drawn."""

    colour: str
    marker: str = ""
    dashes: str = ""
    width: float | None = None
    size: float | None = None
    """Of a marker, in points. Like the line's width, it is by default the matplotlib style's."""
    opacity: float = 1


@dataclass(frozen=True)
class DataPoint:
    x: float
    y: float
    interval: tuple[float, float] | None = None
    """Of y on a curve, and of x in a chart of dots."""
    hollow: bool = False


@dataclass(frozen=True)
class DataSeries:
    """Points of one style. Only a series with a label is in the legend."""

    points: Sequence[DataPoint]
    style: SeriesStyle
    label: str | None = None
    steps: bool = False
    """Whether it is a cumulative distribution, which rises from 0 in a step at each point."""


@dataclass(frozen=True)
class Band:
    """A stripe across a chart, behind the data. With equal ends it is a line."""

    low: float
    high: float
    colour: str
    dashes: str = "-"


@dataclass(frozen=True, kw_only=True)
class Chart:
    """The base of all charts. The layout, not `draw_chart`, sets these around the drawing."""

    title: str = ""
    caption: str = ""
    cases: Sequence[Outcome] = ()
    """The cases shown, whose variants and marks the legend explains."""


@dataclass(frozen=True)
class CurveChart(Chart):
    """Series against two axes of numbers."""

    x: NumberAxis
    y: NumberAxis
    series: Sequence[DataSeries]
    x_bands: Sequence[Band] = ()
    y_bands: Sequence[Band] = ()


@dataclass(frozen=True)
class DotChart(Chart):
    """Series on named rows: a point's x is its value, and its y is its row."""

    x: NumberAxis
    y: RowAxis
    series: Sequence[DataSeries]
    x_bands: Sequence[Band] = ()
    y_bands: Sequence[Band] = ()


@dataclass(frozen=True)
class Segment:
    """A part of a bar, such as a phase. Its label, if it has one, is in the legend."""

    length: Estimate
    colour: str
    label: str | None = None


@dataclass(frozen=True)
class Bar:
    name: str
    segments: Sequence[Segment]
    interval: tuple[float, float] | None = None
    """Of the whole length."""
    model: float | None = None
    """The length that a model predicts."""
    text: str = ""
    """Written after the bar."""

    @property
    def length(self) -> float:
        return sum(segment.length.value for segment in self.segments)

    @property
    def end(self) -> float:
        """How far it reaches with its interval and its model."""
        return max(self.length, *(self.interval or ()), self.model or 0)


@dataclass(frozen=True)
class BarChart(Chart):
    """Horizontal bars, from the top down."""

    x: NumberAxis
    bars: Sequence[Bar]
    legend: Mapping[str, str] = field(default_factory=dict)
    """The colours of the segments' labels, in the order in which the page lists them."""
    model_label: str | None = None


@dataclass(frozen=True)
class Cell:
    """An entry of a map."""

    text: str = ""
    note: str = ""
    value: float | None = None
    """What the page sorts it by."""
    shade: float = 0
    """From -1 (bad) over 0 (plain) to 1 (good)."""
    recommended: bool = False
    """Whether the page frames it."""
    failed: bool = False

    @property
    def colour(self) -> str:
        """The background as #rrggbbaa. It is translucent, to suit a light or a dark page."""
        opacity = 0.08 + 0.5 * abs(self.shade) if self.shade else 0
        return f"{GOOD_COLOUR if self.shade > 0 else BAD_COLOUR}{round(255 * opacity):02X}"


@dataclass(frozen=True)
class MapChart(Chart):
    """A table of shaded cells, such as the ratios of variants and stacks to the baseline."""

    columns: Sequence[str]
    """The first heads the rows' names."""
    rows: Mapping[str, Sequence[Cell]]

    @staticmethod
    def grid(
        cells: Mapping[tuple[str, str], Cell], columns: Sequence[str]
    ) -> dict[str, list[Cell]]:
        """Turn cells by (row, column) into rows, with an empty cell where one is missing."""
        return {row: [cells.get((row, column), Cell()) for column in columns] for row, _ in cells}
