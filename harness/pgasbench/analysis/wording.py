"""How numbers, cases and comparisons are put into words, alike in tables, plots and the page."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Standing
from pgasbench.analysis.statistics import Estimate, within_margin
from pgasbench.results.records import SIMULATED, Value

_PREFIXES = {-9: "n", -6: "µ", -3: "m", 0: "", 3: "k", 6: "M", 9: "G", 12: "T"}
TIMES = "\N{MULTIPLICATION SIGN}"
DASH = "\N{EN DASH}"
DAGGER = "\N{DAGGER}"
DAGGER_LEGEND = f"{DAGGER} This project's own variant; the others are the papers'."
FLOOR_LEGEND = "The floor is the time to copy a step's bytes locally, in the same launch."


def scaled(value: float) -> tuple[str, str]:
    """Return three significant digits and their SI prefix: 12345 gives 12.3 and k."""
    rounded = f"{value:.2e}"
    power = min(max(int(rounded.partition("e")[2]) // 3 * 3, -9), 12)
    return f"{float(rounded) / 10**power:.3g}", _PREFIXES[power]


def duration(seconds: float) -> str:
    """Spell a time, such as 1.25 µs."""
    digits, prefix = scaled(seconds)
    return f"{digits} {prefix}s"


def energy(joules: float) -> str:
    """Spell an energy, such as 31.4 mJ."""
    digits, prefix = scaled(joules)
    return f"{digits} {prefix}J"


def count(value: float) -> str:
    """Spell a large number, such as 12.3M."""
    return f"{value:.3g}" if value < 1 else "".join(scaled(value))


def size(value: float) -> str:
    """Spell a number of bytes exactly, such as 4KiB or 1000B."""
    for unit, factor in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if value and value % factor == 0:
            return f"{value // factor:.0f}{unit}"
    return f"{value:.0f}B"


def plural(number: int, noun: str) -> str:
    """Spell a number with its noun: 1 rank, 2 ranks, 6 launches."""
    ending = "" if number == 1 else "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{ending}"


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
    if standing.outcome.simulated:
        if within_margin(speedup.value):
            return f"no clear difference ({ratio(speedup)})"
        return (
            f"{ratio(speedup)} faster"
            if speedup.value > 1
            else f"{ratio(speedup.inverted())} slower"
        )
    if speedup.interval is None:
        return f"{ratio(speedup)} (no interval)"
    if speedup.clearly_above_one:
        return f"{ratio(speedup)} faster {bounds(speedup)}"
    if speedup.clearly_below_one:
        return f"{ratio(speedup.inverted())} slower {bounds(speedup.inverted())}"
    return f"no clear difference {bounds(speedup)}"


def varying(outcomes: Iterable[Outcome]) -> set[str]:
    """Return the names of the parameters and placements that tell these cases apart."""
    values = defaultdict(set)
    settings = set()
    last = None
    for outcome in outcomes:
        # The cases of a contest follow each other, and share all but their tuning.
        if (problem := (_placement(outcome), outcome.setting)) != last:
            last = problem
            settings.add(frozenset(outcome.setting))
            for name, value in (problem[0] | problem[1]).items():
                values[name, ""].add(value)
        for name, value in outcome.tuning.items():
            values[name, outcome.case.variant].add(value)
    not_everywhere = {name for one in settings for other in settings for name in one - other}
    return {name for (name, _), seen in values.items() if len(seen) > 1} | not_everywhere


def setting(outcome: Outcome, names: Collection[str] | None = None) -> str:
    """Spell a case's placement and problem: all of it, or the named parts.

    A simulated case says so in any event.
    """
    parts = [plural(outcome.case.ranks, "rank")] if names is None or "ranks" in names else []
    if outcome.nodes > 1 if names is None else "nodes" in names:
        parts.append(plural(outcome.nodes, "node"))
    if outcome.case.ppn and (names is None or "ppn" in names):
        parts.append(f"ppn={outcome.case.ppn}")
    parts.append(" ".join(_assignments(outcome, outcome.setting, names)))
    if outcome.simulated:
        parts.append(
            f"{SIMULATED} on {outcome.platform['name']}" if outcome.platform else SIMULATED
        )
    return ", ".join(filter(None, parts))


def coordinate(outcome: Outcome, name: str) -> str:
    """Spell one parameter with its value, or the ranks."""
    if name == "ranks":
        return plural(outcome.case.ranks, "rank")
    return " ".join(_assignments(outcome, outcome.chosen, [name]))


def some(names: Sequence[str], most: int = 3) -> str:
    """List a few names, and count the rest."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def brief_setting(outcome: Outcome) -> str:
    """Spell the placement, the pattern's first parameter and those that are not at the default."""
    defaults = {each.name: each.default for each in outcome.pattern.parameters}
    names = {"ranks", "ppn", *(["nodes"] if outcome.nodes > 1 else []), *list(outcome.setting)[:1]}
    for name, value in outcome.setting.items():
        if defaults.get(name) not in (str(value), str(value).removesuffix(".0")):
            names.add(name)
    return setting(outcome, names)


def variant_name(outcome: Outcome) -> str:
    """Spell a variant's name, with a dagger if it is this project's own."""
    return outcome.case.variant + (DAGGER if outcome.is_own else "")


def legends(outcomes: Sequence[Outcome], *, floors: bool = True) -> list[str]:
    """Return the sentences that explain the daggers and the floors of these cases."""
    needed = {
        DAGGER_LEGEND: any(outcome.is_own for outcome in outcomes),
        FLOOR_LEGEND: floors and any(outcome.times_floor for outcome in outcomes),
    }
    return [sentence for sentence, is_needed in needed.items() if is_needed]


def variant(outcome: Outcome, names: Collection[str] | None = None) -> str:
    """Spell a variant with its own parameters: all of them, or the named ones."""
    return f"{variant_name(outcome)} {tuning(outcome, names)}".rstrip()


def tuning(outcome: Outcome, names: Collection[str] | None = None) -> str:
    """Spell a variant's own parameters: all of them, or the named ones."""
    return " ".join(_assignments(outcome, outcome.tuning, names))


def contender(outcome: Outcome, names: Collection[str] | None = None) -> str:
    """Spell a variant and its stack, such as `put on sos`."""
    return f"{variant(outcome, names)} on {outcome.case.stack}"


def common_marks(outcomes: Sequence[Outcome]) -> list[str]:
    """Return the marks that all these cases carry."""
    first = outcomes[0].marks if outcomes else ()
    return [mark for mark in first if all(mark in outcome.marks for outcome in outcomes)]


def marks_by_stack(outcomes: Sequence[Outcome]) -> str:
    """Say where these numbers came from; a mark that not all carry names its stacks."""
    stacks = defaultdict(set)
    for outcome in outcomes:
        for mark in outcome.marks:
            stacks[mark].add(outcome.case.stack)
    common = common_marks(outcomes)
    return "; ".join(
        mark if mark in common else f"{mark}: {', '.join(sorted(names))}"
        for mark, names in stacks.items()
    )


def _placement(outcome: Outcome) -> dict[str, Value]:
    return {"ranks": outcome.case.ranks, "nodes": outcome.nodes, "ppn": outcome.case.ppn or 0}


def _assignments(
    outcome: Outcome, parameters: Mapping[str, Value], names: Collection[str] | None
) -> list[str]:
    spelt = []
    for name, value in parameters.items():
        if names is None or name in names:
            is_size = outcome.kind_of(name) == "bytes"
            spelt.append(f"{name}={size(value) if is_size and isinstance(value, int) else value}")
    return spelt


def _factor(value: float) -> str:
    if value < 0.1:
        return f"{value:.2g}"
    return f"{value:.2f}" if value < 10 else f"{value:.1f}" if value < 100 else f"{value:.0f}"


def bounds(estimate: Estimate) -> str:
    """Spell a ratio's interval."""
    return f"({DASH.join(map(_factor, estimate.interval or ()))})"
