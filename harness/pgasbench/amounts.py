"""Shares and durations as people write them: 5%, 1h30m."""

import re

_NUMBER = r"(\d{1,9}(?:\.\d*)?|\.\d+)"
_DURATION = re.compile(rf"(?:{_NUMBER}h)?(?:{_NUMBER}m(?:in)?)?(?:{_NUMBER}s)?")


def share(value: object) -> float:
    """Read 5% or 0.05. A bare 5 could mean either 5% or 500%, and is refused."""
    found = re.fullmatch(rf"{_NUMBER}(%?)", _plain(value))
    if found and found[2]:
        return float(found[1]) / 100
    if found and float(found[1]) < 1:
        return float(found[1])
    raise ValueError(f"{value!r} is no percentage; write it like 5%")


def seconds(value: object) -> float:
    """Read 90s, 10m or 1h30m. A bare number counts seconds."""
    text = _plain(value)
    found = _DURATION.fullmatch(f"{text}s" if re.fullmatch(_NUMBER, text) else text)
    if not text or not found:
        raise ValueError(f"{value!r} is no duration; write it like 90s, 10m or 1h30m")
    parts = zip(found.groups(), (3600, 60, 1), strict=True)
    return sum(float(part or 0) * unit for part, unit in parts)


def _plain(value: object) -> str:
    return f"{value:.12f}" if isinstance(value, float) else "".join(str(value).lower().split())
