"""The style of all plots: hue is the runtime; shade, marker and dashes are the stack."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from matplotlib.colors import to_hex, to_rgb

from pgasbench.analysis import wording
from pgasbench.plots.chart import NumberAxis, SeriesStyle
from pgasbench.results.runtimes import runtime_colour

GREY = "#666666"
STRIPE_COLOUR = "#f4f4f4"
BASELINE_STYLE = SeriesStyle("#c4c4c4", dashes="-", width=3.5)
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

Styles = Mapping[str, SeriesStyle]
"""By the stack's name."""


def _times(value: float) -> str:
    return f"{value:.3g}{wording.TIMES}"


# By the summary frame's column. {unit} and {baseline} are the frame's.
METRIC_AXES = {
    "seconds": NumberAxis("time per step (lower is better)", wording.duration),
    "rate": NumberAxis("{unit} (higher is better)", wording.count),
    "bandwidth": NumberAxis("MB/s (higher is better)", lambda value: f"{value / 1e6:,.6g}"),
    "times_floor": NumberAxis("communication over the floor (lower is better)", _times),
    "efficiency": NumberAxis("parallel efficiency (higher is better)", "{:.0%}".format),
    "speedup": NumberAxis("speed relative to {baseline} (higher is better)", _times),
}


def stack_styles(stacks: Iterable[tuple[str, str]]) -> Styles:
    """Give each (runtime, stack) a shade of its runtime's colour, and a marker for grey print."""
    styles = {}
    earlier: Counter[str] = Counter()
    for index, (runtime, stack) in enumerate(sorted(set(stacks))):
        styles[stack] = SeriesStyle(
            colour=_tint(runtime_colour(runtime), earlier[runtime]),
            marker=MARKERS[index % len(MARKERS)],
            dashes=DASHES[earlier[runtime] % len(DASHES)],
        )
        earlier[runtime] += 1
    return styles


def _tint(colour: str, number: int) -> str:
    share = _SHADES[number % len(_SHADES)]
    red, green, blue = (x * (1 - abs(share)) + max(share, 0) for x in to_rgb(colour))
    return to_hex((red, green, blue)).upper()


def phase_colours(names: Collection[str]) -> dict[str, str]:
    """Put phases in the order of a step, each with its colour; an unknown one is grey."""
    ordered = dict.fromkeys(name for name in (*PHASE_COLOURS, *names) if name in names)
    return {name: PHASE_COLOURS.get(name, GREY) for name in ordered}
