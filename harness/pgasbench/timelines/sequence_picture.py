"""Draw one schedule: a column for each rank, time downwards, and an arrow for each transfer."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pgasbench.plots.style import GREY
from pgasbench.timelines.sequence import ARROWS, Arrow, Moment, Ordering

COLOURS = {
    "put": "#0072B2",
    "get": "#56B4E9",
    "flag": "#E69F00",
    "call": "#CC79A7",
    "message": "#009E73",
}
FAULT = "#C00000"
ROW_INCHES, COLUMN_INCHES, MOST_INCHES = 0.24, 3.0, 60
LETTERS_PER_INCH = 14


def draw_ordering(ordering: Ordering) -> Figure:
    longest = max((len(moment.text) for moment in ordering.moments), default=0)
    column = max(COLUMN_INCHES, longest / LETTERS_PER_INCH)
    width = min(column * (ordering.ranks + 1), MOST_INCHES)
    words = [f"Schedule: {ordering.schedule}. Time runs down, by events.", *ordering.findings]
    lines = [line for text in words for line in textwrap.wrap(text, int(width * LETTERS_PER_INCH))]
    height = 1.4 + 0.17 * len(lines) + ROW_INCHES * (ordering.rows + 2)
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    figure.suptitle(ordering.title, x=0.01, ha="left", size=11, weight="bold")
    axes.set_title("\n".join(lines), size=9, weight="normal")
    axes.set(xlim=(-1, ordering.ranks), ylim=(ordering.rows + 0.5, -1.2), yticks=[])
    axes.set_xticks(range(ordering.ranks), [f"rank {rank}" for rank in range(ordering.ranks)])
    axes.tick_params(top=True, labeltop=True, bottom=False, labelbottom=False, labelsize=10)
    axes.spines[:].set_visible(False)
    axes.vlines(range(ordering.ranks), -1.2, ordering.rows + 0.5, color="#BBBBBB", linewidth=1)
    for moment in ordering.moments:
        _draw_moment(axes, moment)
    for arrow in ordering.arrows:
        _draw_arrow(axes, arrow, ordering.rows)
    kinds = dict.fromkeys(arrow.kind for arrow in ordering.arrows)
    keys = [Line2D([], [], color=COLOURS[kind], label=ARROWS[kind]) for kind in kinds]
    keys += [Line2D([], [], color="#DDDDDD", linewidth=7, label="inside the call")]
    if any(arrow.landing_row is None for arrow in ordering.arrows):
        keys += [Line2D([], [], color=GREY, linestyle="--", label="still in flight")]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure


def _draw_moment(axes: Axes, moment: Moment) -> None:
    colour, side = FAULT if moment.faulty else "#222222", 1 if moment.rank else -1
    axes.vlines(moment.rank, moment.row, moment.last_row, color="#DDDDDD", linewidth=7)
    axes.plot(moment.rank, moment.row, "X" if moment.faulty else ".", color=colour, zorder=4)
    axes.text(
        moment.rank + 0.03 * side,
        moment.row,
        moment.text,
        color=colour,
        size=8,
        ha="left" if side > 0 else "right",
        va="center",
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.5},
        zorder=5,
        in_layout=False,
    )


def _draw_arrow(axes: Axes, arrow: Arrow, rows: int) -> None:
    flying = arrow.landing_row is None
    row = rows if arrow.landing_row is None else arrow.landing_row
    look = {"color": COLOURS[arrow.kind], "linestyle": "--" if flying else "-", "linewidth": 1.4}
    head = {"arrowstyle": "-|>", "shrinkA": 1, "shrinkB": 1}
    axes.annotate("", (arrow.target, row), (arrow.origin, arrow.row), arrowprops=look | head)
