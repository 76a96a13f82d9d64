"""Draw a sheet: a panel of one of a few kinds for each group of rows, above the caption."""

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import NullLocator, PercentFormatter
from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.figures.sheets import Row, Sheet, statements
from pgasbench.plots.style import GREY, label_log_axis
from pgasbench.results.records import OVERSUBSCRIBED

# From Okabe and Ito, "Color Universal Design". Colour is the series here, as in the papers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "osD^vPX<>p"
DASHES = ("-", "--", "-.")
WIDTH, PANEL_HEIGHT, LINE_HEIGHT = 9.0, 3.3, 0.15
"""In inches."""
CAPTION_COLUMNS = 142
MOST_TICKS = 8
LEAST_SPAN = 1.5
"""Of a vertical axis, top over bottom, so that a slight difference looks slight."""


def draw_sheet(sheet: Sheet) -> Figure:
    panels = map_reduce(sheet.rows, lambda row: (row.quantity, row.panel))
    columns = min(len(panels), 2)
    lines = _caption_lines(sheet)
    top = 0.9 + PANEL_HEIGHT * math.ceil(len(panels) / columns)
    bottom = LINE_HEIGHT * (len(lines) + 1)
    figure = Figure((WIDTH, top + bottom), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[top, bottom], squeeze=False).flat
    for index, ((_, title), rows) in enumerate(panels.items(), start=1):
        axes = above.add_subplot(math.ceil(len(panels) / columns), columns, index)
        draw_panel(axes, sheet, rows)
        axes.set_title(title, fontsize=9, fontweight="normal")
    above.suptitle(
        sheet.figure.heading, x=0.01, horizontalalignment="left", fontweight="bold", fontsize=11
    )
    _legend(above)
    for number, (text, colour, weight) in enumerate(lines, start=1):
        height = 1 - number * LINE_HEIGHT / bottom
        below.text(0.012, height, text, color=colour, fontweight=weight, fontsize=7.8)
    return figure


def draw_panel(axes: Axes, sheet: Sheet, rows: Sequence[Row]) -> None:
    """Draw rows of one quantity, in the figure's kind."""
    KINDS[sheet.figure.described.kind](axes, sheet, rows)


def _curves(axes: Axes, sheet: Sheet, rows: Sequence[Row]) -> None:
    ran = [row for row in sheet.rows if not row.planned]
    stacks = list(dict.fromkeys(map(_stack, ran)))
    shapes = list(dict.fromkeys((_stack(row), row.curve) for row in ran))
    curves = map_reduce(rows, lambda row: (row.series, _stack(row), row.curve))
    for (series, *shape), curve in curves.items():
        colour, x, first = _colour(sheet, series), [row.x for row in curve], curve[0]
        if first.planned:
            y = [row.y.value for row in curve]
            axes.plot(x, y, "--", color=colour, linewidth=1.4, label=f"{series} (model)")
            continue
        crowded = any(row.outcome and OVERSUBSCRIBED in row.outcome.marks for row in curve)
        axes.plot(
            x,
            [row.y.value for row in curve],
            color=colour,
            linestyle="-"
            if sheet.figure.is_simulated
            else DASHES[stacks.index(shape[0]) % len(DASHES)],
            linewidth=1.2,
            marker=MARKERS[shapes.index((shape[0], shape[1])) % len(MARKERS)],
            markersize=4.5,
            markerfacecolor="white" if crowded else colour,
            label=_label(first),
        )
        for row in (row for row in curve if row.y.interval):
            axes.plot([row.x] * 2, row.y.interval or (), color=colour, linewidth=0.8)
        if first.model is not None:
            model = [row.model or math.nan for row in curve]
            style = {"color": colour, "linewidth": 5, "alpha": 0.25}
            axes.plot(x, model, label=f"model of {series} on {shape[0]}", **style)  # type: ignore[arg-type]
    _lay_out_x(axes, sheet, [row.x for row in rows])
    axes.set_ylabel(textwrap.fill(rows[0].quantity, 45))
    panel = next(each for each in sheet.figure.described.panels if each.label == rows[0].quantity)
    if panel.metric == "share":
        axes.set_ylim(0, 1)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_yscale("log", nonpositive="mask")
        low, high = axes.get_ylim()
        if (widening := math.sqrt(LEAST_SPAN * low / high)) > 1:
            axes.set_ylim(low / widening, high * widening)
        label_log_axis(axes.yaxis, wording.count)


def _distribution(axes: Axes, sheet: Sheet, rows: Sequence[Row]) -> None:
    for index, curve in enumerate(map_reduce(rows, lambda row: (row.series, row.curve)).values()):
        x, y = [row.x for row in curve], [row.y.value for row in curve]
        colour = COLOURS[index % len(COLOURS)]
        axes.step([x[0], *x], [0, *y], where="post", color=colour, label=_label(curve[0]))
        axes.plot(x, y, "o", color=colour, markersize=4)
    axes.set(xscale="log", xlabel=sheet.figure.described.x_label, ylabel=rows[0].quantity)
    label_log_axis(axes.xaxis, lambda size: f"{size:,.0f}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()


def _bars(axes: Axes, sheet: Sheet, rows: Sequence[Row]) -> None:
    for position, row in enumerate(rows):
        low, high = row.y.interval or (row.y.value, row.y.value)
        axes.barh(position, row.y.value, 0.6, color=_colour(sheet, row.series))
        axes.hlines(position, low, high, "black", linewidth=1)
        offset = {"xytext": (5, 0), "textcoords": "offset points", "va": "center"}
        axes.annotate(f"{row.y.value:.2f}", (high, position), **offset)  # type: ignore[arg-type]
    _lay_out_bars(axes, [_label(row) for row in rows], rows[0].quantity)


def _stacked(axes: Axes, sheet: Sheet, rows: Sequence[Row]) -> None:
    bars = map_reduce(rows, lambda row: f"{_variant(row)} on {_stack(row)}{_besides(row)}")
    for position, parts in enumerate(bars.values()):
        left = 0.0
        for row in parts:
            colour = _colour(sheet, row.series)
            axes.barh(position, row.y.value, 0.6, left, color=colour, label=row.series)
            left += row.y.value
    _lay_out_bars(axes, list(bars), rows[0].quantity)


def _table(axes: Axes, sheet: Sheet, rows: Sequence[Row]) -> None:
    """The last series is the total. Each size is a block of lines."""
    cells = []
    for (stack, size), block in map_reduce(rows, lambda row: (_stack(row), row.x)).items():
        for row in block:
            predicted, time = row.model or math.nan, row.y.value
            case = f"{size:,.0f} on {stack}" if row is block[0] else ""
            numbers = f"{time / block[-1].y.value:.0%}", f"{predicted:.3g}", f"{time:.3g}"
            cells.append([case, row.series, *numbers, f"{predicted / time:.2f}"])
    headers = [sheet.figure.described.x_label, "kernel", "%time", "pred.", "measured", "ratio"]
    table = axes.table(cells, colLabels=headers, edges="", bbox=axes.dataLim.unit())
    table.auto_set_font_size(False)
    table.set_fontsize(min(9, 130 / len(cells)))
    for (line, _), cell in table.get_celld().items():
        cell.set_text_props(ha="right", fontweight="normal" if line else "bold")
        cell.visible_edges = "B" if line % len(sheet.figure.described.series) == 0 else ""
    axes.text(1, -0.06, rows[0].quantity, ha="right", color=GREY, transform=axes.transAxes)
    axes.axis("off")


KINDS: dict[str, Callable[[Axes, Sheet, Sequence[Row]], None]] = {
    "curves": _curves,
    "distribution": _distribution,
    "bars": _bars,
    "stacked": _stacked,
    "table": _table,
}


def _lay_out_x(axes: Axes, sheet: Sheet, values: Iterable[float]) -> None:
    described, ticks = sheet.figure.described, sorted(set(values))
    axes.set_xscale("log")
    axes.set_xlim(ticks[0] / 1.2, ticks[-1] * 1.2)
    ticks = ticks[:: math.ceil(len(ticks) / MOST_TICKS)]
    spell = wording.size if sheet.x_name == "size" else "{:,.0f}".format
    axes.set_xticks(ticks, map(spell, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(described.x_label if sheet.x_name == described.x else sheet.x_name.capitalize())
    axes.grid()


def _lay_out_bars(axes: Axes, labels: Sequence[str], quantity: str) -> None:
    axes.set_yticks(range(len(labels)), [textwrap.fill(label, 42) for label in labels])
    axes.margins(x=0.1)
    axes.invert_yaxis()
    axes.set_xlabel(quantity)
    axes.grid(axis="x")


def _legend(figure: SubFigure) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        columns = max(1, 140 // (max(map(len, entries)) + 9))
        figure.legend(
            entries.values(), entries.keys(), loc="outside lower center", ncols=columns, fontsize=8
        )


def _caption_lines(sheet: Sheet) -> list[tuple[str, str, str]]:
    """Each line with its colour and weight."""
    paragraphs = [(f"After {sheet.figure.citation}. {' '.join(sheet.caption)}", GREY)]
    for verdict in sheet.verdicts:
        told = statements(verdict, sheet.figure)
        paragraphs += [(" ", GREY), *((f"{head}: {text}", "black") for head, text in told.items())]
    lines = []
    for text, colour in paragraphs:
        bold = text.startswith("Verdict")
        wrapped = textwrap.wrap(text, CAPTION_COLUMNS - 16 * bold) or [""]
        lines += [(line, colour, "bold" if bold else "normal") for line in wrapped]
    return lines


def _colour(sheet: Sheet, series: str) -> str:
    names = [each.name for each in sheet.figure.described.series]
    return COLOURS[names.index(series) % len(COLOURS)]


def _stack(row: Row) -> str:
    return row.outcome.case.stack if row.outcome else ""


def _variant(row: Row) -> str:
    return row.outcome.case.variant if row.outcome else ""


def _besides(row: Row) -> str:
    others = [part for part in row.curve.split(", ") if part not in ("", _variant(row))]
    return "".join(f", {part}" for part in others)


def _label(row: Row) -> str:
    """The paper's name, and what stands for it here."""
    ours = f" ({_variant(row)} on {_stack(row)})" if row.outcome else ""
    return f"{row.series}{_besides(row)}{ours}"
