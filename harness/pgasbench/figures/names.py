"""How a figure's points and coordinates are put into words."""

from collections.abc import Iterable

from pgasbench.analysis import wording
from pgasbench.base.words import plural
from pgasbench.figures.catalog import Settings, Span
from pgasbench.figures.points import SHARE_AXIS, Point
from pgasbench.results.records import RUNTIME_NAMES, Value


def spell(name: str, value: Value) -> str:
    """A coordinate in words, such as `6 pairs`."""
    if name in ("ranks", "nodes", "pairs", "particles"):
        return plural(int(value), name.removesuffix("s"))
    if name == "size":
        return wording.size(float(value))
    return str(value) if name == "variant" else f"{name}={value}"


def spell_share(span: Span, unit: str) -> str:
    return f"share of one of {wording.span(span, unit)}"


def spell_place(place: Settings, without: Iterable[str] = (), unit: str = "core") -> str:
    hidden = set(without)
    return ", ".join(
        spell_share((int(value), int(value)), unit) if name == SHARE_AXIS else spell(name, value)
        for name, value in place.items()
        if name not in hidden
    )


def place_of(point: Point, without: Iterable[str] = ()) -> str:
    if point.share and point.x_name == SHARE_AXIS:
        others = spell_place(point.place, [SHARE_AXIS, *without])
        return ", ".join(filter(None, [spell_share(point.share.counts, point.unit), others]))
    return spell_place(point.place, without)


def what_ran(point: Point) -> str:
    """Such as `UPC++ get order=rotated on upcxx-smp`."""
    case = point.outcome.case
    chosen = point.outcome.chosen
    own = [f"{name}={chosen[name]}" for name in point.series.where if name in chosen]
    runtime = RUNTIME_NAMES.get(case.runtime, case.runtime)
    return " ".join([runtime, case.variant, *own, "on", case.stack])


def contender(point: Point) -> str:
    """With the series' name where what ran does not tell it from the others."""
    told = point.series.where.keys() <= {"variant", *point.outcome.chosen}
    return what_ran(point) if told else legend_entry(point, "")


def legend_entry(point: Point, besides: str) -> str:
    """What ran comes first, and the paper's name for it second."""
    series = point.series
    name = f"for {series.name}" if series.runtime == "pgas" else series.name
    return f"{what_ran(point)}{besides and f', {besides}'} ({name})"
