"""Draw a timeline: a row for each rank, and a colour for each phase."""

from collections import defaultdict

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from more_itertools import map_reduce

from pgasbench.plots.style import GREY, phase_colours
from pgasbench.results.records import Mark
from pgasbench.timelines.events import CHECK, DELAY, Timeline

OWN_COLOURS = {CHECK: "#AAAAAA", "other": "#777777", DELAY: "#111111"}
LABELS = {"sync": "sync (waiting)", DELAY: "the delay"}
MILLISECOND = 1e6
MAX_LABELLED_RANKS = 32
BAR = 0.72
ARROW = {
    "arrowstyle": "-|>",
    "connectionstyle": "arc3,rad=-0.15",
    "color": "#E69F00",
    "shrinkA": 0,
    "shrinkB": 0,
}


def draw_timeline(timeline: Timeline) -> Figure:
    names = {span.name for span in timeline.spans}
    colours = phase_colours(names - OWN_COLOURS.keys())
    colours |= {name: colour for name, colour in OWN_COLOURS.items() if name in names}
    height = 2 + 0.32 * min(timeline.ranks, MAX_LABELLED_RANKS)
    figure = Figure((10, height), layout="constrained")
    axes = figure.subplots()
    _draw_bars(axes, timeline, colours)
    if timeline.ranks <= MAX_LABELLED_RANKS:
        axes.set_yticks(range(timeline.ranks))
        _label_long_spans(axes, timeline)
        _draw_arrows(axes, timeline)
    figure.suptitle(timeline.title, x=0.01, ha="left", size=11, weight="bold")
    axes.set_title(timeline.finding(), size=10, weight="normal")
    axes.set_ylabel("rank")
    axes.set_xlabel(f"milliseconds\n{_caption(timeline)}")
    keys = [Patch(color=shade, label=LABELS.get(name, name)) for name, shade in colours.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 9))
    return figure


def _caption(timeline: Timeline) -> str:
    caption = f"A tick starts each step. {timeline.origin.clocks}"
    if timeline.messages():
        caption += (
            "\nArrows: from a step's last sender, as it begins, to the end of the waits for it."
        )
    if Mark.OVERSUBSCRIBED in timeline.origin.marks:
        caption += "\nOversubscribed: a bar includes time without a core. Trust order, not lengths."
    return caption


def _draw_bars(axes: Axes, timeline: Timeline, colours: dict[str, str]) -> None:
    bars = defaultdict(list)
    starts: dict[tuple[int, int], float] = {}
    for span in timeline.spans:
        start = span.start / MILLISECOND
        bars[span.rank, span.name].append((start, span.end / MILLISECOND - start))
        starts.setdefault((span.rank, span.step), start)
    for (rank, name), extents in bars.items():
        axes.broken_barh(extents, (rank - BAR / 2, BAR), facecolor=colours[name], linewidth=0)
    tops, bottoms = ([rank + side for rank, _ in starts] for side in (-0.46, 0.46))
    axes.vlines(list(starts.values()), tops, bottoms, color="black", linewidth=0.7)
    if delay := timeline.delay:
        axes.axvline(delay.end / MILLISECOND, color=GREY, linestyle="--", linewidth=1)
    axes.set_xlim(left=0)
    axes.set_ylim(timeline.ranks - 0.4, -0.6)


def _draw_arrows(axes: Axes, timeline: Timeline) -> None:
    """Draw only the messages of each step's last sender, since more would hide the bars."""
    since = timeline.delay.step if timeline.delay else 0
    shown = (message for message in timeline.messages() if message.first.step >= since)
    for messages in map_reduce(shown, lambda message: message.first.step).values():
        latest = max((message.first for message in messages), key=lambda span: span.start)
        tail = latest.start / MILLISECOND, latest.rank
        for message in messages:
            if message.first == latest:
                head = message.last.end / MILLISECOND, message.last.rank
                axes.annotate("", head, tail, arrowprops=ARROW)


def _label_long_spans(axes: Axes, timeline: Timeline) -> None:
    wide_enough = max(span.end for span in timeline.spans) / 6
    for span in timeline.spans:
        if span.name in ("sync", "transfer", DELAY) and span.end - span.start > wide_enough:
            what = {"sync": "waits in", "transfer": "transfers in", DELAY: "late for"}[span.name]
            middle = (span.start + span.end) / 2 / MILLISECOND
            label = f"{what} step {span.step}"
            axes.text(middle, span.rank, label, color="white", ha="center", va="center")
