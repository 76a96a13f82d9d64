"""Arrange charts in a figure, with their titles and one legend."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pgasbench.analysis import wording
from pgasbench.analysis.baseline import Baseline
from pgasbench.analysis.outcomes import Outcome
from pgasbench.plots.chart import CurveChart, DotChart
from pgasbench.plots.draw import draw_chart
from pgasbench.plots.style import BASELINE_STYLE, GREY, Styles
from pgasbench.results.records import Mark

WIDTH = 9.0
"""Of every picture, in inches."""


def dot_panels(charts: Sequence[DotChart]) -> Figure:
    """Draw the charts two abreast, each row of them as high as its points need."""
    columns = min(len(charts), 2)
    needs = [_height(chart) for chart in charts]
    heights = [max(needs[at : at + columns]) for at in range(0, len(needs), columns)]
    figure = Figure((WIDTH, sum(heights) + 1.15 * len(heights) + 0.7), layout="constrained")
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    for index, chart in enumerate(charts):
        axes = figure.add_subplot(grid[divmod(index, columns)])
        draw_chart(axes, chart)
        _title_with_caption(axes, chart.title, textwrap.fill(chart.caption, 112 // columns))
    return figure


def _height(chart: DotChart) -> float:
    """Return the inches that its points and names need."""
    top, bottom = chart.y.limits
    return max(0.11 * (bottom - top), 0.35 * len(chart.y.names), 0.9)


def _title_with_caption(axes: Axes, title: str, caption: str) -> None:
    axes.set_title(title, pad=16 + 9.5 * caption.count("\n"))
    axes.annotate(
        caption,
        (0, 1),
        (0, 3),
        xycoords="axes fraction",
        textcoords="offset points",
        verticalalignment="bottom",
        color=GREY,
        fontsize=7.5,
    )


def curve_panels(
    charts: Sequence[CurveChart], heading: str, height: float = 2.4, *, same_scale: bool = True
) -> Figure:
    """Draw charts that share the horizontal axis, and with `same_scale` the vertical one."""
    columns = 2 if len(charts) == 4 else min(len(charts), 3)
    rows = math.ceil(len(charts) / columns)
    figure = Figure((WIDTH, max(height * rows, 3) + 1.3), layout="constrained")
    for index, chart in enumerate(charts):
        first = figure.axes[0] if index else None
        shared = first if same_scale else None
        axes = figure.add_subplot(rows, columns, index + 1, sharex=first, sharey=shared)
        width = 66 // columns
        # A variable's name stays whole, in smaller type if need be.
        size = 10 * min(1, width / max(map(len, chart.title.split())))
        axes.set_title(textwrap.fill(chart.title, width, break_long_words=False), fontsize=size)
        if index % columns:
            axes.yaxis.label.set_visible(False)
            axes.tick_params(labelleft=not same_scale)
    for axes, chart in zip(figure.axes, charts, strict=True):
        draw_chart(axes, chart)
    figure.suptitle(textwrap.fill(heading, 100), x=0.01, horizontalalignment="left", fontsize=11)
    return figure


def with_count(heading: str, shown: int, variants: int) -> str:
    """Say in a heading that the panels show only some of the variants, if so."""
    if shown < variants:
        return f"{heading} ({shown} of {variants:,} variants and tunings)"
    return heading


def add_legend(
    figure: Figure,
    outcomes: Sequence[Outcome],
    styles: Styles,
    *,
    curves: bool = False,
    method: str = "",
    baseline: Baseline | None = None,
) -> None:
    """Add the stacks' legend, headed by the method and by the marks that hold for all points."""
    common = wording.common_marks(outcomes)
    marks: dict[str, set[str]] = defaultdict(set)
    for outcome in outcomes:
        marks[outcome.case.stack] |= set(outcome.marks) - {Mark.OVERSUBSCRIBED, *common}
    entries = {}
    for stack, style in styles.items():
        if stack in marks:
            name = f"{stack} ({', '.join(sorted(marks[stack]))})" if marks[stack] else stack
            dashes = style.dashes if curves else ""
            entries[name] = Line2D([], [], color=style.colour, marker=style.marker, ls=dashes)
    if baseline:
        line = Line2D([], [], color=BASELINE_STYLE.colour, linewidth=BASELINE_STYLE.width)
        entries[f"baseline: {baseline}"] = line
    if any(Mark.OVERSUBSCRIBED in outcome.marks for outcome in outcomes):
        hollow = Line2D([], [], color=GREY, marker="o", mfc="white", ls="")
        entries[Mark.OVERSUBSCRIBED.value] = hollow
    # A picture with a method of its own shows launches, and names no variant.
    note = method or " ".join([wording.method(outcomes), *wording.legends(outcomes, floors=False)])
    if common:
        note += f" All cases: {', '.join(common)}."
    legend = figure.legend(
        entries.values(),
        entries.keys(),
        loc="outside lower center",
        ncols=max(1, 125 // (max(map(len, entries)) + 7)),
        title=textwrap.fill(note, 130),
        title_fontsize=8,
        columnspacing=1.4,
        handletextpad=0.4,
    )
    legend.get_title().set_color(GREY)
