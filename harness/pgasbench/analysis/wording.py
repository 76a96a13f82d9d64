"""How numbers, cases and comparisons are put into words, alike in tables, plots and the page."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from pgasbench.analysis.curves import LAYOUT_AXES, coordinate
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Standing
from pgasbench.analysis.statistics import MIN_LAUNCHES, SIMULATED_MARGIN, Estimate
from pgasbench.base.units import BINARY, POWERS
from pgasbench.base.words import plural
from pgasbench.results.records import Mark, Value

TIMES = "\N{MULTIPLICATION SIGN}"
DASH = "\N{EN DASH}"
DAGGER = "\N{DAGGER}"
DAGGER_LEGEND = f"{DAGGER} This project's own variant; the others are the papers'."
NO_NOISE = (
    "Simulated times repeat exactly and have no interval; "
    f"those within {SIMULATED_MARGIN - 1:.0%} count as equal."
)
FLOOR_LEGEND = (
    "The floor is the time to copy a step's bytes locally. It is compared with the time spent "
    "communicating, which leaves out the arithmetic."
)
WHOLE = "whole"
UNSET = "(unset)"


def scaled(value: float) -> tuple[str, str]:
    """Return three significant digits and their SI prefix: 12345 gives 12.3 and k."""
    rounded = f"{value:.2e}"
    power = min(max(int(rounded.partition("e")[2]) // 3 * 3, -9), 12)
    return f"{float(rounded) / 10**power:.3g}", next(p for p in POWERS if POWERS[p] == power)


def amount(value: float, unit: str) -> str:
    """Spell a number with its unit, such as 31.4 mJ."""
    return " ".join(scaled(value)) + unit


def duration(seconds: float) -> str:
    return amount(seconds, "s")


def durations(estimate: Estimate | None) -> str:
    """Spell a time's interval; empty if it has none."""
    return " to ".join(map(duration, estimate.interval)) if estimate and estimate.interval else ""


def count(value: float) -> str:
    """Spell a large number, such as 12.3M."""
    return f"{value:.3g}" if value < 1 else "".join(scaled(value))


def size(value: float) -> str:
    """Spell a number of bytes exactly, such as 4KiB or 1000B."""
    for prefix, factor in reversed(BINARY.items()):
        if value and value % factor == 0:
            return f"{value // factor:.0f}{prefix}B"
    return f"{value:.0f}B"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def span(ends: tuple[float, float], noun: str) -> str:
    """Spell a range of counts: 2 ranks, 2 to 8 ranks, 64 or more ranks."""
    low, high = ends
    if math.isinf(high):
        return f"{low:,.0f} or more {noun}s"
    return ("" if low == high else f"{low:,.0f} to ") + plural(round(high), noun)


def ratio(estimate: Estimate) -> str:
    """Spell a ratio's value."""
    return _factor(estimate.value) + TIMES


def times_floor(outcome: Outcome) -> str:
    """Spell how many times its floor a case takes; empty where it has none."""
    return ratio(outcome.times_floor) if outcome.times_floor else ""


def verdict(standing: Standing) -> str:
    """Say how a case compares with its baseline; empty where it has none."""
    speedup = standing.speedup
    if speedup is None:
        return ""
    if standing.is_baseline:
        return "is the baseline"
    if speedup.side() == "no interval":
        return f"{ratio(speedup)} (no interval)"
    word = speedup.verdict()
    if word in ("equal", "undecided"):
        detail = f"({ratio(speedup)})" if speedup.simulated else bounds(speedup)
        return f"{word} {detail}"
    lead = speedup if word == "faster" else speedup.inverted()
    return f"{ratio(lead)} {word} {bounds(lead)}".rstrip()


def varying(outcomes: Iterable[Outcome]) -> set[str]:
    """Return the names of the parameters and layout axes that tell these cases apart."""
    values = defaultdict(set)
    settings = set()
    last = None
    for outcome in outcomes:
        # The cases of a contest follow each other, and share all but their tuning.
        if (problem := (outcome.layout, outcome.setting)) != last:
            last = problem
            settings.add(frozenset(outcome.setting))
            for name in (*LAYOUT_AXES, *outcome.setting):
                values[name, ""].add(coordinate(outcome, name))
        for name, value in outcome.tuning.items():
            values[name, outcome.case.variant].add(value)
    not_everywhere = {name for one in settings for other in settings for name in one - other}
    return {name for (name, _), seen in values.items() if len(seen) > 1} | not_everywhere


def setting(outcome: Outcome, names: Collection[str] | None = None) -> str:
    """Spell a case's layout and problem: all of it, or the named parts.

    A simulated case says so in any event.
    """
    axes = _layout_axes(outcome) if names is None else set(names)
    if "ranks" in axes and outcome.layout.nodes == 1:
        axes.discard("ppn")
    parts = [place_on(outcome, axis) for axis in ("ranks", "nodes", "ppn") if axis in axes]
    parts.append(" ".join(_assignments(outcome, outcome.setting, names)))
    if outcome.simulated:
        parts.append(
            f"{Mark.SIMULATED} on {outcome.platform['name']}"
            if outcome.platform
            else Mark.SIMULATED
        )
    return ", ".join(filter(None, parts))


def _layout_axes(outcome: Outcome) -> set[str]:
    """On one node, the ranks say all about the layout."""
    return set(LAYOUT_AXES) if outcome.layout.nodes > 1 else {"ranks"}


def place_on(outcome: Outcome, axis: str) -> str:
    """Spell a case's coordinate on one axis."""
    if axis in ("ranks", "nodes"):
        return plural(getattr(outcome.layout, axis), axis.removesuffix("s"))
    return " ".join(_assignments(outcome, {axis: coordinate(outcome, axis)}, None))


def held_fixed(curve: Sequence[Outcome], along: str, names: Collection[str] | None = None) -> str:
    """Spell what the cases of a curve have in common: all of it, or of these names."""
    first = curve[0]
    if names is None:
        names = {"ranks", "ppn", *first.setting}
        if first.layout.nodes > 1 or along == "ppn":
            names.add("nodes")
    return setting(first, set(names) - varying(curve))


def some(names: Sequence[str], most: int = 3) -> str:
    """List a few names, and count the rest."""
    shown = list(names[:most])
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def brief_setting(outcome: Outcome) -> str:
    """Spell the layout, the pattern's first parameter and those that are not at the default."""
    defaults = {parameter.name: parameter.default for parameter in outcome.pattern.parameters}
    names = _layout_axes(outcome)
    for index, (name, value) in enumerate(outcome.setting.items()):
        if index == 0 or defaults.get(name) not in (str(value), str(value).removesuffix(".0")):
            names.add(name)
    return setting(outcome, names)


def variant_name(outcome: Outcome) -> str:
    """Spell a variant's name, with a dagger if it is this project's own."""
    return outcome.case.variant + (DAGGER if outcome.is_own else "")


def legends(outcomes: Sequence[Outcome], *, floors: bool = True) -> list[str]:
    """Return the sentences that explain the daggers and the floors of these cases."""
    sentences = []
    if any(outcome.is_own for outcome in outcomes):
        sentences.append(DAGGER_LEGEND)
    if floors and any(outcome.times_floor for outcome in outcomes):
        sentences.append(FLOOR_LEGEND)
    return sentences


def variant(outcome: Outcome, names: Collection[str] | None = None) -> str:
    """Spell a variant with its own parameters: all of them, or the named ones."""
    return f"{variant_name(outcome)} {tuning(outcome, names)}".rstrip()


def tuning(outcome: Outcome, names: Collection[str] | None = None) -> str:
    """Spell a variant's own parameters: all of them, or the named ones."""
    return " ".join(_assignments(outcome, outcome.tuning, names))


def contender(outcome: Outcome, names: Collection[str] | None = None) -> str:
    """Spell a variant and its stack, such as `put on sos`."""
    return f"{variant(outcome, names)} on {outcome.case.stack}"


def case(outcome: Outcome) -> str:
    """Spell all that names a case, such as `rate/put on sos, 2 ranks, size=8B`."""
    return f"{outcome.case.pattern}/{contender(outcome)}, {brief_setting(outcome)}"


def apart(outcome: Outcome, other: Outcome) -> str:
    """Spell just enough of a case to tell it from another of its contest."""
    one, two = outcome.case, other.case
    names = [name for name, x in outcome.tuning.items() if other.tuning.get(name, x) != x]
    what = variant(outcome, names) if one.variant != two.variant else tuning(outcome, names)
    if one.stack == two.stack:
        return what
    return f"{what} on {one.stack}" if what else one.stack


def common_marks(outcomes: Sequence[Outcome]) -> list[str]:
    """Return the marks that all these cases carry."""
    first = outcomes[0].marks if outcomes else ()
    return [mark for mark in first if all(mark in outcome.marks for outcome in outcomes)]


def stacks_by_mark(outcomes: Sequence[Outcome]) -> dict[str, str]:
    """List for each mark the stacks that carry it."""
    stacks = defaultdict(set)
    for outcome in outcomes:
        for mark in outcome.marks:
            stacks[mark].add(outcome.case.stack)
    return {mark: ", ".join(sorted(names)) for mark, names in stacks.items()}


def marks_by_stack(outcomes: Sequence[Outcome]) -> str:
    """Say where these numbers came from; a mark that not all carry names its stacks."""
    common, marks = common_marks(outcomes), stacks_by_mark(outcomes).items()
    return "; ".join(mark if mark in common else f"{mark}: {stacks}" for mark, stacks in marks)


def _assignments(
    outcome: Outcome, parameters: Mapping[str, Value], names: Collection[str] | None
) -> list[str]:
    return [
        f"{name}={value_of(outcome, name, value)}"
        for name, value in parameters.items()
        if names is None or name in names
    ]


def value_of(outcome: Outcome, name: str, value: Value) -> str:
    """Spell a value of one of a case's parameters."""
    if outcome.kind_of(name) == "bytes" and not isinstance(value, str):
        return size(value) if value else WHOLE
    return str(value) or UNSET


def _factor(value: float) -> str:
    if value < 0.1:
        return f"{value:.2g}"
    if value < 10:
        return f"{value:.2f}"
    return f"{value:.1f}" if value < 100 else f"{value:.0f}"


def ratio_interval(estimate: Estimate) -> str:
    """Spell a ratio's interval; empty if it has none."""
    ends = None if estimate.simulated else estimate.interval
    return DASH.join(map(_factor, ends)) if ends else ""


def bounds(estimate: Estimate) -> str:
    """As `ratio_interval`, in parentheses."""
    interval = ratio_interval(estimate)
    return f"({interval})" if interval else ""


def bounded(estimate: Estimate | None) -> str:
    """Spell a ratio with its interval."""
    return f"{ratio(estimate)} {bounds(estimate)}".rstrip() if estimate else ""


def method(outcomes: Sequence[Outcome]) -> str:
    """Say what the times and intervals are."""
    timed = [outcome for outcome in outcomes if outcome.times]
    measured = {len(outcome.times) for outcome in timed if not outcome.simulated}
    sentences = [_medians(sorted(measured))] if measured else []
    if any(outcome.simulated for outcome in timed):
        sentences.append(NO_NOISE)
    return " ".join(sentences) or "Nothing was timed."


def _medians(launches: Sequence[int]) -> str:
    fewest = f"{launches[0]} to " if len(launches) > 1 else ""
    medians = f"Medians of {fewest}{plural(launches[-1], 'launch')}"
    if launches[-1] < MIN_LAUNCHES:
        return f"{medians}: too few to tell a difference from noise. Use --launches {MIN_LAUNCHES}."
    return f"{medians}, with 95% intervals."
