"""Smaller sizes of a case, among which to look for the largest that fits a machine."""

from collections.abc import Iterator

SIZE_PARAMETERS = ("size", "particles", "lattice", "grid", "local", "arrays", "shape")
STEP = 0.99


def smaller(case: str) -> Iterator[tuple[str, str]]:
    """Pairs of a case's text and the settings that changed in it, each about 1% below the last.

    Where a pattern has two sizes, the second shrinks once the first has reached its least.
    """
    name, *parts = case.split(":")
    settings = dict(part.split("=") for part in parts)
    changed: dict[str, str] = {}
    for key in (key for key in SIZE_PARAMETERS if key in settings):
        for value in _descend([int(extent) for extent in settings[key].split("x")]):
            changed[key] = "x".join(map(str, value))
            text = ":".join([name, *(f"{k}={v}" for k, v in (settings | changed).items())])
            yield text, " ".join(f"{k}={v}" for k, v in changed.items())


def _descend(extents: list[int]) -> Iterator[list[int]]:
    """Shapes keep their proportions, and even extents stay even."""
    units = [2 if len(extents) > 1 and extent % 2 == 0 else 1 for extent in extents]
    last, scale = extents, 1.0
    while last != units:
        scale *= STEP ** (1 / len(extents))
        now = [max(u, int(e * scale / u) * u) for e, u in zip(extents, units, strict=True)]
        if now != last:
            yield now
        last = now
