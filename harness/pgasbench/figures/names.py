"""How a figure's points and coordinates are put into words."""

from collections.abc import Iterable

from pgasbench.analysis import wording
from pgasbench.base.words import plural
from pgasbench.figures.catalog import Settings, Span
from pgasbench.figures.points import SHARE_AXIS, FigurePoint
from pgasbench.results.records import Value
from pgasbench.results.runtimes import runtime_title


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


def place_of(point: FigurePoint, without: Iterable[str] = ()) -> str:
    if point.share and point.x_name == SHARE_AXIS:
        others = spell_place(point.place, [SHARE_AXIS, *without])
        return ", ".join(filter(None, [spell_share(point.share.counts, point.unit), others]))
    return spell_place(point.place, without)


def what_ran(point: FigurePoint) -> str:
    """Such as `UPC++ get order=rotated on upcxx-smp`."""
    case = point.outcome.case
    chosen = point.outcome.chosen
    own = [f"{name}={chosen[name]}" for name in point.series.where if name in chosen]
    return " ".join([runtime_title(case.runtime), case.variant, *own, "on", case.stack])


def contender(point: FigurePoint) -> str:
    """What ran, and the series' name too if that is needed to tell it from the others."""
    is_distinct = point.series.where.keys() <= {"variant", *point.outcome.chosen}
    return what_ran(point) if is_distinct else legend_entry(point, "")


def case_label(point: FigurePoint, details: str) -> str:
    """What ran, and the coordinates that tell its curve from others of the series."""
    return f"{what_ran(point)}, {details}" if details else what_ran(point)


def legend_entry(point: FigurePoint, details: str) -> str:
    """What ran comes first, and the paper's name for it second."""
    series = point.series
    name = f"for {series.name}" if series.runtime == "pgas" else series.name
    return f"{case_label(point, details)} ({name})"
