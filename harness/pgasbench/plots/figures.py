"""Lay out and save the pictures, each with its legend and the marks of its numbers."""

import math
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pgasbench import findings, wording
from pgasbench.comparison import Contest, Standing, by_pattern
from pgasbench.outcomes import OVERSUBSCRIBED
from pgasbench.plots import selection
from pgasbench.plots.draw import REFERENCE_COLOUR, draw_comparison, draw_curves
from pgasbench.plots.style import GREY, METRICS, RC, Styles, label_log_axis, stack_styles
from pgasbench.summary import summary_frame

WIDTH = 9.0
"""Of every picture, in inches."""


@dataclass(frozen=True)
class Picture:
    """A saved plot. The overview belongs to no pattern."""

    path: Path
    title: str
    pattern: str


@dataclass(frozen=True)
class _Drawing:
    figure: Figure
    name: str
    title: str
    pattern: str = ""


def write_plots(contests: Sequence[Contest], folder: Path) -> list[Picture]:
    """Save the pictures of all that was timed as PNG files."""
    cases = [each.outcome.case for contest in contests for each in contest.standings]
    styles = stack_styles((case.runtime, case.stack) for case in cases)
    pictures = []
    used: Counter[str] = Counter()
    folder.mkdir(exist_ok=True)
    with matplotlib.rc_context(RC):
        for drawing in _drawings(contests, styles):
            name = re.sub(r"[^\w-]", "_", drawing.name)
            used[name] += 1
            path = folder / (f"{name}.png" if used[name] == 1 else f"{name}-{used[name]}.png")
            drawing.figure.savefig(path)
            pictures.append(Picture(path, drawing.title, drawing.pattern))
    return pictures


def _drawings(contests: Sequence[Contest], styles: Styles) -> Iterator[_Drawing]:
    if shown := selection.headline(contests):
        panels = [selection.best_tuned(contest) for contest in shown]
        relative = all(each.speedup for panel in panels for each in panel)
        figure = _comparisons(shown, panels, "speedup" if relative else "seconds", styles)
        yield _Drawing(figure, "overview", "Every variant and stack, for each pattern")
    for pattern, group in by_pattern(contests).items():
        if shown := selection.spread([contest for contest in group if contest.timed]):
            figure = _comparisons(shown, [contest.timed for contest in shown], "seconds", styles)
            yield _Drawing(figure, pattern, f"{pattern}: time per step", pattern)
        for sweep in selection.sweeps(group):
            yield _curves(sweep, "rate", styles)
            if sweep.along == "size":
                yield _curves(sweep, "bandwidth", styles)


def _comparisons(
    contests: Sequence[Contest], panels: Sequence[Sequence[Standing]], metric: str, styles: Styles
) -> Figure:
    """Draw a panel per contest, two abreast, each row as high as its points need."""
    columns = min(len(panels), 2)
    labels = []
    for contest, panel in zip(contests, panels, strict=True):
        names = wording.varying(each.outcome for each in contest.timed)
        rows = (wording.variant(each.outcome, names) for each in panel)
        labels.append([textwrap.fill(row, 22, break_on_hyphens=False) for row in rows])
    needs = [max(0.11 * (len(rows) + len(set(rows))), 0.35 * len(set(rows))) for rows in labels]
    heights = [max(*needs[at : at + columns], 0.9) for at in range(0, len(needs), columns)]
    figure = Figure((WIDTH, sum(heights) + 1.15 * len(heights) + 0.6), layout="constrained")
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights, hspace=0.06)
    for index, (panel, rows) in enumerate(zip(panels, labels, strict=True)):
        axes = figure.add_subplot(grid[divmod(index, columns)])
        draw_comparison(axes, summary_frame(panel).assign(row=rows), metric, "row", styles)
        example = panel[0].outcome
        _title(axes, example.case.pattern, textwrap.fill(wording.setting(example), 116 // columns))
    _explain(figure, [standing for panel in panels for standing in panel], styles)
    return figure


def _title(axes: Axes, title: str, subtitle: str) -> None:
    axes.set_title(title, pad=16 + 9.5 * subtitle.count("\n"))
    axes.annotate(
        subtitle,
        (0, 1),
        (0, 3),
        xycoords="axes fraction",
        textcoords="offset points",
        verticalalignment="bottom",
        color=GREY,
        fontsize=7.5,
    )


def _curves(sweep: selection.Sweep, metric: str, styles: Styles) -> _Drawing:
    """Draw a panel per variant on shared axes, with the baseline behind each."""
    along, example = sweep.along, sweep.standings[0].outcome
    names = wording.varying(each.outcome for each in sweep.standings) - {along}
    panels = defaultdict(list)
    for standing in sweep.standings:
        panels[wording.variant(standing.outcome, names)].append(standing)
    baselines = [each for each in sweep.standings if each.is_baseline]
    reference = summary_frame(baselines) if baselines else None
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    figure = Figure((WIDTH, max(2.4 * rows, 3) + 1.3), layout="constrained")
    values = [selection.coordinates(each.outcome)[along] for each in sweep.standings]
    first = None
    for index, (name, panel) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, index + 1, sharex=first, sharey=first)
        first = first or axes
        draw_curves(
            axes,
            summary_frame(panel),
            along,
            metric,
            styles,
            reference=reference,
            values=values,
            spell=wording.size if example.is_size(along) else str,
        )
        axes.set_title(textwrap.fill(name, 30), fontsize=10)
        if index % columns:
            axes.set_ylabel("")
            axes.tick_params(labelleft=False)
    label_log_axis(figure.axes[0].yaxis, METRICS[metric].spell)  # now that the range is known
    fixed = {"ranks", "ppn", *example.setting} - {along}
    if along != "ranks" and example.nodes > 1:
        fixed.add("nodes")
    pattern = example.case.pattern
    title = f"{pattern} by {along}: {wording.setting(example, fixed)}".removesuffix(": ")
    figure.suptitle(textwrap.fill(title, 100), x=0.01, horizontalalignment="left", fontsize=11)
    _explain(figure, sweep.standings, styles, curves=True)
    name = f"{pattern}-by-{along}" + ("" if metric == "rate" else f"-{metric}")
    return _Drawing(figure, name, title, pattern)


def _explain(
    figure: Figure, standings: Sequence[Standing], styles: Styles, *, curves: bool = False
) -> None:
    """Add the legend, headed by the method and by the marks that hold for all points."""
    outcomes = [standing.outcome for standing in standings]
    common = wording.common_marks(outcomes)
    marks: dict[str, set[str]] = defaultdict(set)
    for outcome in outcomes:
        marks[outcome.case.stack] |= set(outcome.marks) - {OVERSUBSCRIBED, *common}
    entries = {
        stack + (f" ({', '.join(sorted(marks[stack]))})" if marks[stack] else ""): Line2D(
            [], [], color=style.colour, marker=style.marker, ls=style.dashes if curves else ""
        )
        for stack, style in styles.items()
        if stack in marks
    }
    if curves and any(standing.is_baseline for standing in standings):
        entries["fastest two-sided MPI"] = Line2D([], [], color=REFERENCE_COLOUR, linewidth=3.5)
    if any(OVERSUBSCRIBED in outcome.marks for outcome in outcomes):
        entries[OVERSUBSCRIBED] = Line2D([], [], color=GREY, marker="o", mfc="white", ls="")
    note = findings.method(outcomes) + (f" All cases: {', '.join(common)}." if common else "")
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
