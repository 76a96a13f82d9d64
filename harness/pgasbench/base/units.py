"""Amounts as people write them: 5%, 1h30m, 8GB, 9.4GB/s, 100ns."""

import re

_NUMBER = r"(\d{1,9}(?:\.\d*)?|\.\d+)"
_DURATION = re.compile(rf"(?:{_NUMBER}h)?(?:{_NUMBER}m(?:in)?)?(?:{_NUMBER}s)?")
_REAL = r"((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)"
_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_PREFIXES |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}
_FRACTIONS = {"": 1, "m": 1e3, "u": 1e6, "\N{GREEK SMALL LETTER MU}": 1e6, "n": 1e9}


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


def memory(value: object) -> float:
    """Read 8GB or 512MiB. A bare number counts bytes, so a small one is refused."""
    found = re.fullmatch(rf"{_REAL}([kmgt]i?|)b?", _plain(value))
    if not found or float(found[1]) * _PREFIXES[found[2]] < 1e6:
        raise ValueError(f"{value!r} is no amount of memory; write it like 8GB or 500MB")
    return float(found[1]) * _PREFIXES[found[2]]


def bandwidth(value: object) -> float:
    """Read 9.4GB/s or 100Gb/s as bytes per second. The letter's case tells bytes from bits."""
    text = "".join(str(value).split())
    found = re.fullmatch(rf"{_REAL}([kKMGT]i?|)(B|b|bit)(?:/s|ps)", text)
    speed = found and float(found[1]) * _PREFIXES[found[2].lower()] / (1 if found[3] == "B" else 8)
    if not speed or not 1e3 <= speed <= 1e15:
        raise ValueError(
            f"{value!r} is no bandwidth of 1kB/s or more; "
            "write it like 9.4GB/s in bytes or 100Gb/s in bits, minding the capitals"
        )
    return speed


def delay(value: object) -> float:
    """Read 100ns or 1.5us as seconds. Only zero needs no unit."""
    text = "".join(str(value).casefold().split())
    found = re.fullmatch(rf"{_REAL}(.?)s", "0s" if text in ("0", "0.0") else text)
    if not found or found[2] not in _FRACTIONS or float(found[1]) > _FRACTIONS[found[2]]:
        raise ValueError(f"{value!r} is no time from 0 to 1s; write it like 100ns or 1.5us")
    return float(found[1]) / _FRACTIONS[found[2]]


def _plain(value: object) -> str:
    return f"{value:.12f}" if isinstance(value, float) else "".join(str(value).lower().split())
