"""Draw the cases of one problem on a matplotlib axes: ratios, phases, and every launch."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator

from pgasbench.base.errors import Refused
from pgasbench.plots.draw import drawable, label_of, styles_of
from pgasbench.plots.style import METRICS, label_log_axis, phase_colours
from pgasbench.plots.ticks import Spaced
from pgasbench.results.columns import PHASE_PREFIX


def draw_map(axes: Axes, summary: pd.DataFrame, rows: str = "variant") -> None:
    """Draw the speed relative to the baseline, with a column per stack and a row per variant."""
    frame = _one_per_line(drawable(summary, "speedup"), rows)
    grid = frame.pivot(index=rows, columns="stack", values="speedup").loc[frame[rows].unique()]
    ratios = grid.to_numpy(dtype=float)
    axes.imshow(np.log2(ratios), cmap="RdBu", vmin=-5, vmax=5, aspect="auto")
    for (row, column), ratio in np.ndenumerate(ratios):
        if not np.isnan(ratio):
            colour = "white" if abs(np.log2(ratio)) > 3 else "black"
            text = METRICS["speedup"].spell(ratio)
            axes.text(column, row, text, ha="center", va="center", color=colour)
    axes.set_xticks(
        range(len(grid.columns)),
        list(grid.columns),
        parse_math=False,
        rotation=30,
        ha="right",
        rotation_mode="anchor",
    )
    axes.set_yticks(range(len(grid)), list(map(str, grid.index)), parse_math=False)
    axes.set_xlabel(label_of(frame, "speedup"))


def draw_phases(axes: Axes, summary: pd.DataFrame, rows: str = "variant") -> None:
    """Draw a bar per variant and stack, divided into the time of each phase."""
    frame = _one_per_line(drawable(summary, "seconds"), rows)
    phases = frame.filter(regex=f"^{PHASE_PREFIX}").dropna(axis=1, how="all").fillna(0)
    phases = phases.rename(columns=lambda name: name.removeprefix(PHASE_PREFIX))
    left = np.zeros(len(frame))
    for name, colour in phase_colours(list(phases.columns)).items():
        axes.barh(frame.index, phases[name], left=left, color=colour, label=name)
        left = left + phases[name].to_numpy()
    _name_lines(axes, list(_contenders(frame, rows)))
    axes.xaxis.set_major_formatter(lambda value, _: METRICS["seconds"].spell(value))
    axes.xaxis.set_major_locator(Spaced(AutoLocator()))
    axes.set_xlabel("time per step, mean over ranks")


def draw_spread(axes: Axes, samples: pd.DataFrame, rows: str = "variant") -> None:
    """Draw a line per variant and stack with a point for each launch, so that clusters show."""
    frame = drawable(samples, "seconds")
    styles = styles_of(frame)
    lines = list(frame.groupby(_contenders(frame, rows), sort=False))
    for index, (_, launches) in enumerate(lines):
        style = styles[launches["stack"].iloc[0]]
        heights = [index] * len(launches)
        axes.scatter(launches["seconds"], heights, 18, style.colour, marker=style.marker, alpha=0.6)
    axes.set_xscale("log")
    label_log_axis(axes.xaxis, METRICS["seconds"].spell)
    axes.set_xlabel(METRICS["seconds"].label)
    _name_lines(axes, [str(name) for name, _ in lines])


def _one_per_line(frame: pd.DataFrame, rows: str) -> pd.DataFrame:
    if frame.empty or frame.duplicated([rows, "stack"]).any():
        raise Refused(
            f"This picture needs one timed row for each {rows} and stack. "
            "Select one pattern and setting with frame.query(...)."
        )
    return frame


def _contenders(frame: pd.DataFrame, rows: str) -> "pd.Series[str]":
    return frame[rows].astype(str) + " on " + frame["stack"].astype(str)


def _name_lines(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
