"""Lay out and save the pictures, each with its legend and the marks of its numbers."""

import math
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pgasbench.analysis import selection, wording
from pgasbench.analysis.curves import coordinate
from pgasbench.analysis.ranking import Contest, Standing, by_pattern
from pgasbench.analysis.summary import summary_frame
from pgasbench.base.words import plural
from pgasbench.plots.draw import REFERENCE_COLOUR, draw_comparison, draw_curves, draw_launches
from pgasbench.plots.files import save_picture
from pgasbench.plots.style import GREY, METRICS, RC, Styles, label_log_axis, stack_styles
from pgasbench.results.outputs import ANOTHER_FOLDER
from pgasbench.results.records import OVERSUBSCRIBED

WIDTH = 9.0
"""Of every picture, in inches."""


@dataclass(frozen=True)
class Picture:
    """A saved plot. The overview belongs to no pattern."""

    path: Path
    title: str
    pattern: str = ""
    along: str = ""
    """What its curves run along, if it has any."""
    sweep: selection.Sweep | None = None
    """The cases of those curves."""


Drawing = tuple[Figure, Picture]
"""The picture's path is still its bare name."""


@dataclass(frozen=True)
class _Panel:
    """The cases shown of one contest, each with the label of its row."""

    contest: Contest
    standings: list[Standing]
    rows: list[str]
    metric: str

    @property
    def height(self) -> float:
        """The inches that its points and labels need."""
        bands = len(set(self.rows))
        return max(0.11 * (len(self.rows) + bands), 0.35 * bands, 0.9)


def write_plots(
    contests: Sequence[Contest], folder: Path, fix: str = ANOTHER_FOLDER
) -> list[Picture]:
    """Save the pictures of all that was timed as PNG files."""
    cases = [each.outcome.case for contest in contests for each in contest.standings]
    styles = stack_styles((case.runtime, case.stack) for case in cases)
    return save(_drawings(contests, styles), folder, fix)


def save(drawings: Iterator[Drawing], folder: Path, fix: str = ANOTHER_FOLDER) -> list[Picture]:
    """Make the drawings one by one, in the plots' style. Equal names get numbers."""
    pictures = []
    used: Counter[str] = Counter()
    with matplotlib.rc_context(RC):
        for figure, picture in drawings:
            name = re.sub(r"[^\w-]", "_", str(picture.path))
            used[name] += 1
            path = folder / (f"{name}.png" if used[name] == 1 else f"{name}-{used[name]}.png")
            save_picture(figure, path, fix)
            pictures.append(replace(picture, path=path))
    return pictures


def _drawings(contests: Sequence[Contest], styles: Styles) -> Iterator[Drawing]:
    if shown := selection.headline(contests):
        figure = _comparisons([_overview_panel(contest) for contest in shown], styles)
        yield figure, Picture(Path("overview"), "Every variant and stack, for each pattern")
    sweeps: list[selection.Sweep] = []
    for pattern, group in by_pattern(contests).items():
        if shown := selection.spread([contest for contest in group if contest.timed]):
            figure = _comparisons([_detail_panel(contest) for contest in shown], styles)
            yield figure, Picture(Path(pattern), f"{pattern}: time per step", pattern)
        sweeps += selection.sweeps(group)
    curves = ((sweep, metric) for sweep in sweeps for metric in _metrics(sweep))
    cases = sum(len(contest.standings) for contest in contests)
    for sweep, metric in selection.in_turns(list(curves), cases):
        yield _curves(sweep, metric, styles)
    if shown_by_pattern := selection.with_core_latency(contests):
        yield _launches(shown_by_pattern, styles)


def _metrics(sweep: selection.Sweep) -> list[str]:
    """Along the bytes of a problem's messages, their bandwidth is drawn too."""
    example = sweep.standings[0].outcome
    in_bytes = sweep.along in example.setting and example.kind_of(sweep.along) == "bytes"
    return ["rate", *["bandwidth"] * in_bytes]


def _launches(patterns: Mapping[str, Sequence[Standing]], styles: Styles) -> Drawing:
    """Show whether a launch is slow because its ranks' cores are far apart."""
    columns = min(len(patterns), 2)
    rows = math.ceil(len(patterns) / columns)
    figure = Figure((WIDTH, 2.6 * rows + 1.1), layout="constrained")
    for index, (pattern, standings) in enumerate(patterns.items(), start=1):
        axes = figure.add_subplot(rows, columns, index)
        draw_launches(axes, [each.outcome for each in standings], styles)
        axes.set_title(pattern)
    shown = [each for standings in patterns.values() for each in standings]
    explain(figure, shown, styles, method="A point is one case in one launch.")
    title = "Each launch's time against its core-to-core latency"
    return figure, Picture(Path("core-latency"), title)


def _overview_panel(contest: Contest) -> _Panel:
    """Show each variant at its best, against the baseline if there is one."""
    best = selection.best_tuned(contest)
    kept = set(map(id, best))
    tuned = {wording.variant_name(each.outcome) for each in contest.timed if id(each) not in kept}
    variants = (wording.variant_name(each.outcome) for each in best)
    rows = [f"{name}\n(best tuning)" if name in tuned else name for name in variants]
    metric = "speedup" if all(each.speedup for each in best) else "seconds"
    return _Panel(contest, best, rows, metric)


def _detail_panel(contest: Contest) -> _Panel:
    names = wording.varying(each.outcome for each in contest.timed)
    shown = selection.rows(contest)
    rows = [textwrap.fill(wording.variant(each.outcome, names), 30) for each in shown]
    return _Panel(contest, shown, rows, "seconds")


def _comparisons(panels: Sequence[_Panel], styles: Styles) -> Figure:
    """Draw the panels two abreast, each row of them as high as its points need."""
    columns = min(len(panels), 2)
    needs = [panel.height for panel in panels]
    heights = [max(needs[at : at + columns]) for at in range(0, len(needs), columns)]
    figure = Figure((WIDTH, sum(heights) + 1.15 * len(heights) + 0.7), layout="constrained")
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(grid[divmod(index, columns)])
        frame = summary_frame(panel.standings).assign(row=panel.rows)
        draw_comparison(axes, frame, panel.metric, "row", styles)
        example = panel.contest.example
        subtitle = wording.brief_setting(example)
        if missing := len(panel.contest.standings) - len(panel.contest.timed):
            subtitle += f"; {plural(missing, 'case')} without a time"
        _title(axes, example.case.pattern, textwrap.fill(subtitle, 112 // columns))
    explain(figure, [standing for panel in panels for standing in panel.standings], styles)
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


def panel_grid(
    titles: Sequence[str], height: float = 2.4, *, same_scale: bool = True
) -> tuple[Figure, list[Axes]]:
    """Lay out titled panels that share the horizontal axis, and with `same_scale` the other."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = math.ceil(len(titles) / columns)
    figure = Figure((WIDTH, max(height * rows, 3) + 1.3), layout="constrained")
    for index, title in enumerate(titles):
        first = figure.axes[0] if index else None
        shared = first if same_scale else None
        axes = figure.add_subplot(rows, columns, index + 1, sharex=first, sharey=shared)
        width = 66 // columns
        size = 10 * min(1, width / max(map(len, title.split())))  # a variable's name stays whole
        axes.set_title(textwrap.fill(title, width, break_long_words=False), fontsize=size)
        if index % columns:
            axes.yaxis.label.set_visible(False)
            axes.tick_params(labelleft=not same_scale)
    return figure, figure.axes


def title_grid(figure: Figure, title: str, variants: int) -> str:
    """Head the panels, saying so if they show only some of the variants. Returns the heading."""
    if len(figure.axes) < variants:
        title += f" ({len(figure.axes)} of {variants:,} variants and tunings)"
    figure.suptitle(textwrap.fill(title, 100), x=0.01, horizontalalignment="left", fontsize=11)
    return title


def _curves(sweep: selection.Sweep, metric: str, styles: Styles) -> Drawing:
    """Draw a panel per variant on shared axes, with the baseline behind each."""
    along, example = sweep.along, sweep.standings[0].outcome
    panels, variants = sweep.panels, len(sweep.variants)
    values = [coordinate(each.outcome, along) for each in sweep.standings]
    baselines = [sweep.level] if sweep.level else [e for e in sweep.standings if e.is_baseline]
    reference = summary_frame(baselines) if baselines else None
    if sweep.level and reference is not None:
        ticks = sorted(set(values), key=str)
        reference = reference.loc[[0] * len(ticks)].assign(**{along: ticks}).reset_index(drop=True)
    figure, grid = panel_grid(list(panels))
    for axes, panel in zip(grid, panels.values(), strict=True):
        draw_curves(
            axes,
            summary_frame(panel),
            along,
            metric,
            styles,
            reference=reference,
            values=values,
            spell=partial(wording.value_of, example, along),
        )
    label_log_axis(figure.axes[0].yaxis, METRICS[metric].spell)  # now that the range is known
    fixed = wording.held_fixed([each.outcome for each in sweep.standings], along)
    pattern = example.case.pattern
    title = title_grid(figure, f"{pattern} by {along}: {fixed}".removesuffix(": "), variants)
    explain(figure, sweep.standings, styles, curves=True, baselines=baselines)
    name = f"{pattern}-by-{along}" + ("" if metric == "rate" else f"-{metric}")
    return figure, Picture(Path(name), title, pattern, along, sweep)


def explain(
    figure: Figure,
    standings: Sequence[Standing],
    styles: Styles,
    *,
    curves: bool = False,
    method: str = "",
    baselines: Sequence[Standing] = (),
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
    if baselines:
        name = f"baseline: {baselines[0].reference}"
        entries[name] = Line2D([], [], color=REFERENCE_COLOUR, linewidth=3.5)
    if any(OVERSUBSCRIBED in outcome.marks for outcome in outcomes):
        entries[OVERSUBSCRIBED] = Line2D([], [], color=GREY, marker="o", mfc="white", ls="")
    # A picture with a method of its own shows launches, and names no variant.
    note = method or " ".join([wording.method(outcomes), *wording.legends(outcomes, floors=False)])
    note += f" All cases: {', '.join(common)}." if common else ""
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
