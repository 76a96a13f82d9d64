"""One look for all plots: hue is the runtime; shade, marker and dashes are the stack."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.axis import Axis
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullLocator

from pgasbench.analysis import wording
from pgasbench.plots.ticks import Spaced

# From Okabe and Ito, "Color Universal Design".
RUNTIME_COLOURS = {"mpi": "#0072B2", "shmem": "#D55E00", "upcxx": "#009E73"}
OTHER_COLOUR = "#CC79A7"
GREY = "#666666"
# In the order of a step, from Tol, "Colour Schemes". Waiting and moving data are the dark ones.
PHASE_COLOURS = {
    "rewrite": "#DDDDDD",
    "detect": "#999933",
    "pack": "#88CCEE",
    "sync": "#CC6677",
    "transfer": "#332288",
    "unpack": "#44AA99",
    "compute": "#DDCC77",
    "fill": "#117733",
    "fft": "#AA4499",
    "copy": "#882255",
    "progress": "#777777",
    "reduce": "#EE7733",
    "other": "#444444",
    "idle": "#BBAA99",
}
_SHADES = (0, -0.45, 0.5, -0.7, 0.25)
"""For a runtime's stacks in turn: the share of white that is mixed in, or if negative of black."""
MARKERS = "osD^vPX<>p"
DASHES = ("-", "--", ":", "-.")

RC: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # a stack's name may hold dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "grid.color": "#e2e2e2",
    "xtick.color": "#999999",
    "ytick.color": "#999999",
    "xtick.labelcolor": "#222222",
    "ytick.labelcolor": "#222222",
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.1,
    "legend.frameon": False,
    "savefig.dpi": 120,
}


@dataclass(frozen=True)
class StackStyle:
    """How one stack looks."""

    colour: str
    marker: str
    dashes: str


@dataclass(frozen=True)
class Metric:
    """How a column of the summary frame is labelled; {unit} and {baseline} are the frame's."""

    label: str
    spell: Callable[[float], str]


Styles = Mapping[str, StackStyle]


def _times(value: float) -> str:
    return f"{value:.3g}{wording.TIMES}"


METRICS = {
    "seconds": Metric("time per step (lower is better)", wording.duration),
    "rate": Metric("{unit} (higher is better)", wording.count),
    "bandwidth": Metric("MB/s (higher is better)", lambda value: f"{value / 1e6:,.6g}"),
    "times_floor": Metric("communication over the floor (lower is better)", _times),
    "efficiency": Metric("parallel efficiency (higher is better)", "{:.0%}".format),
    "speedup": Metric("speed relative to {baseline} (higher is better)", _times),
}


def stack_styles(stacks: Iterable[tuple[str, str]]) -> Styles:
    """Give each (runtime, stack) a shade of its runtime's colour, and a marker for grey print."""
    styles = {}
    earlier: Counter[str] = Counter()
    for index, (runtime, stack) in enumerate(sorted(set(stacks))):
        styles[stack] = StackStyle(
            colour=_shade(RUNTIME_COLOURS.get(runtime, OTHER_COLOUR), earlier[runtime]),
            marker=MARKERS[index % len(MARKERS)],
            dashes=DASHES[earlier[runtime] % len(DASHES)],
        )
        earlier[runtime] += 1
    return styles


def _shade(colour: str, number: int) -> str:
    share = _SHADES[number % len(_SHADES)]
    red, green, blue = (x * (1 - abs(share)) + max(share, 0) for x in to_rgb(colour))
    return to_hex((red, green, blue)).upper()


def phase_colours(names: Collection[str]) -> dict[str, str]:
    """Put phases in the order of a step, each with its colour; an unknown one is grey."""
    ordered = dict.fromkeys(name for name in (*PHASE_COLOURS, *names) if name in names)
    return {name: PHASE_COLOURS.get(name, GREY) for name in ordered}


def label_log_axis(axis: Axis, spell: Callable[[float], str]) -> None:
    """Put a few round, plainly spelt ticks on a logarithmic axis, however little it spans."""
    low, high = axis.get_view_interval()
    decades = math.log10(high / low)
    if decades < 0.7:
        # Three digits must tell the labels apart.
        ticks: Locator = MaxNLocator(7 if decades > 0.04 else 2, steps=[1, 2, 5, 10])
    else:
        ticks = LogLocator(subs=(1, 2, 5) if decades < 2.1 else (1,), numticks=12)
    axis.set_major_locator(Spaced(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: spell(value)))
