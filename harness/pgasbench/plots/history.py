"""Pictures of several runs: a row of them, and the ratios between two."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import matplotlib
from matplotlib.figure import Figure
from more_itertools import map_reduce

from pgasbench.analysis import selection, wording
from pgasbench.analysis.history import Point
from pgasbench.analysis.ranking import Standing
from pgasbench.analysis.regression import Changes
from pgasbench.analysis.summary import summary_frame
from pgasbench.base.words import plural
from pgasbench.plots.draw import draw_curves
from pgasbench.plots.files import save_picture
from pgasbench.plots.pictures import WIDTH, Drawing, Picture, explain, panel_grid, save, title_grid
from pgasbench.plots.style import GREY, METRICS, RC, Styles, label_log_axis, stack_styles

MAX_PICTURES = 12
MAX_RATIOS = 120
NAME_WIDTH = 16
VERDICT_COLOURS = {"slower": "#B00020", "faster": "#006B45"}

Key = TypeVar("Key")
_Placed = tuple[int, Standing]
"""A case, with the number of its point."""


def write_trend(points: Sequence[Point], folder: Path) -> list[Picture]:
    """Save a picture for each setting: a panel per variant, with a curve for each stack."""
    timed = [
        (at, Standing(o)) for at, point in enumerate(points) for o in point.outcomes if o.seconds
    ]
    styles = stack_styles((each.outcome.case.runtime, each.outcome.case.stack) for _, each in timed)
    settings = map_reduce(
        timed, lambda e: (e[1].outcome.case.pattern, wording.setting(e[1].outcome))
    )

    def drawings() -> Iterator[Drawing]:
        for group in _longest(settings, MAX_PICTURES).values():
            yield _trend(group, points, styles)

    return save(drawings(), folder)


def _longest(groups: Mapping[Key, list[_Placed]], most: int) -> dict[Key, list[_Placed]]:
    """Keep the groups that most runs have, in their order."""
    kept = set(sorted(groups, key=lambda key: -len({at for at, _ in groups[key]}))[:most])
    return {key: group for key, group in groups.items() if key in kept}


def _trend(cases: Sequence[_Placed], points: Sequence[Point], styles: Styles) -> Drawing:
    names = wording.varying(each.outcome for _, each in cases)
    by_variant = map_reduce(cases, lambda each: wording.variant(each[1].outcome, names))
    panels = _longest(by_variant, selection.MAX_PANELS)
    ticks = [_tick(number, point) for number, point in enumerate(points)]
    figure, grid = panel_grid(list(panels), height=2.9, same_scale=False)
    for axes, panel in zip(grid, panels.values(), strict=True):
        frame = summary_frame([each for _, each in panel]).assign(run=[at for at, _ in panel])
        values = list(range(len(points)))
        draw_curves(axes, frame, "run", "seconds", styles, values=values, spell=ticks.__getitem__)
        low, high = axes.get_ylim()  # a flat curve is not blown up until its noise fills the panel
        axes.tick_params(axis="x", labelrotation=90, labelsize=8)
        for label in axes.get_xticklabels():
            label.set(horizontalalignment="center", rotation_mode="default")
        axes.set(xlabel="", xlim=(-0.4, len(points) - 0.6), ylim=(low / 1.2, high * 1.2))
        label_log_axis(axes.yaxis, METRICS["seconds"].spell)
        for number in (number for number, point in enumerate(points) if point.setup):
            axes.axvline(number - 0.5, color=GREY, linestyle="--", linewidth=1)
    example = cases[0][1].outcome
    title = f"{example.case.pattern}: {wording.brief_setting(example)}"
    title = title_grid(figure, title, len(by_variant))
    standings = [each for _, each in cases]
    starts = sorted(point.started[:10] for point in points)
    days = " to ".join(dict.fromkeys([starts[0], starts[-1]]))
    method = wording.method([each.outcome for each in standings])
    explain(
        figure,
        standings,
        styles,
        curves=True,
        method=f"Runs of {days}. {method} Dashed: the set-up changed.",
    )
    return figure, Picture(Path(f"trend-{example.case.pattern}"), title)


def _tick(number: int, point: Point) -> str:
    name = point.name if len(point.name) <= NAME_WIDTH else point.name[: NAME_WIDTH - 1] + "\u2026"
    return f"{number + 1}. {name}"


def write_changes(changes: Changes, title: str, path: Path) -> None:
    """Save each case's time in B over that in A, with its interval. The largest changes stay."""
    ratios = [(each, each.ratio) for each in changes.cases if each.ratio]
    kept = sorted(ratios, key=lambda each: -abs(math.log(each[1].value)))[:MAX_RATIOS]
    kept.sort(key=lambda each: -each[1].value)
    styles = stack_styles((each.example.case.runtime, each.example.case.stack) for each, _ in kept)
    with matplotlib.rc_context(RC):
        figure = Figure((WIDTH, 0.19 * len(kept) + 1.6), layout="constrained")
        axes = figure.add_subplot(xscale="log", ylim=(len(kept), -1))
        axes.axvspan(1 / (1 + changes.margin), 1 + changes.margin, color="#eeeeee")
        axes.axvline(1, color=GREY, linewidth=1)
        for row, (change, ratio) in enumerate(kept):
            style = styles[change.example.case.stack]
            axes.plot(ratio.interval or [], [row] * len(ratio.interval or []), color=style.colour)
            axes.plot(ratio.value, row, marker=style.marker, color=style.colour, markersize=5)
        names = [f"{wording.case(each.example)[:90]}: {each.verdict}" for each, _ in kept]
        axes.set_yticks(range(len(kept)), names, fontsize=7)
        for label, (change, _) in zip(axes.get_yticklabels(), kept, strict=True):
            label.set_color(VERDICT_COLOURS.get(change.verdict, "#222222"))
        label_log_axis(axes.xaxis, METRICS["speedup"].spell)
        axes.set_xlabel("time in B over time in A\n(to the right is slower)")
        shown = f"{len(kept)} of {plural(len(changes.cases), 'case')}"
        margin = f"A change must clear the grey margin of {changes.margin:.0%}"
        figure.suptitle(f"{textwrap.shorten(title, 110)}\n{shown}. {margin}.")
        save_picture(figure, path)
