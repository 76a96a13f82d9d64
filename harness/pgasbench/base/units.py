"""The table of units, and amounts as people write them: 5%, 1h30m, 4KiB, 9.4GB/s, 100ns."""

import re

_NUMBER = r"(\d{1,9}(?:\.\d*)?|\.\d+)"
_DURATION = re.compile(rf"(?:{_NUMBER}h)?(?:{_NUMBER}m(?:in)?)?(?:{_NUMBER}s)?")
_REAL = r"((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)"

POWERS = {"n": -9, "µ": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12}
BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}

# What people type is read in any letter case. So m is mega in an amount, and milli in a time.
_PREFIXES: dict[str, int] = {
    **{prefix.lower(): 10**power for prefix, power in POWERS.items() if power >= 0},
    **{prefix.lower(): factor for prefix, factor in BINARY.items()},
}
_PER_SECOND: dict[str, int] = {
    **{prefix.casefold(): 10**-power for prefix, power in POWERS.items() if power <= 0},
    "u": 10**6,
}
# As in the kernels: a bare k is 1024 in a size, and 1000 in a count.
_COUNT_UNITS = {prefix: _PREFIXES[prefix] for prefix in ("", "k", "m")}
_BYTE_UNITS = {f"{prefix}b": factor for prefix, factor in _PREFIXES.items()}
_BYTE_UNITS |= {"": 1} | {prefix: _PREFIXES[f"{prefix}i"] for prefix in "kmg"}
_PER_INCH = {"": 1, "in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}


def share(value: object) -> float:
    """Read 5% or 0.05. A bare 5 could mean either 5% or 500%, and is refused."""
    found = re.fullmatch(rf"{_NUMBER}(%?)", _plain(value))
    if found and found[2]:
        return float(found[1]) / 100
    if found and float(found[1]) < 1:
        return float(found[1])
    raise ValueError(f"{value!r} is no percentage; write it like {found[1] if found else 5}%")


def part(value: object) -> float:
    """Read a share that is more than nothing and less than all."""
    if not 0 < (found := share(value)) < 1:
        raise ValueError(f"{value} is not above 0% and below 100%; write it like 30%")
    return found


def seconds(value: object) -> float:
    """Read 90s, 10m or 1h30m. A bare number counts seconds."""
    text = _plain(value)
    found = _DURATION.fullmatch(f"{text}s" if re.fullmatch(_NUMBER, text) else text)
    if not text or not found:
        raise ValueError(f"{value!r} is no duration; write it like 90s, 10m or 1h30m")
    parts = zip(found.groups(), (3600, 60, 1), strict=True)
    return sum(float(amount or 0) * unit for amount, unit in parts)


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
    speed = 0.0
    if found:
        amount, prefix, unit = found.groups()
        speed = float(amount) * _PREFIXES[prefix.lower()] / (1 if unit == "B" else 8)
    if not 1e3 <= speed <= 1e15:
        raise ValueError(
            f"{value!r} is no bandwidth of 1kB/s or more; "
            "write it like 9.4GB/s in bytes or 100Gb/s in bits, minding the capitals"
        )
    return speed


def delay(value: object) -> float:
    """Read 100ns or 1.5us as seconds. Only zero needs no unit."""
    text = "".join(str(value).casefold().split())
    found = re.fullmatch(rf"{_REAL}(.?)s", "0s" if text in ("0", "0.0") else text)
    if not found or found[2] not in _PER_SECOND or float(found[1]) > _PER_SECOND[found[2]]:
        raise ValueError(f"{value!r} is no time from 0 to 1s; write it like 100ns or 1.5us")
    return float(found[1]) / _PER_SECOND[found[2]]


def inches(value: object) -> float:
    """Read 3.4in, 8.6cm, 86mm or TeX's 246pt. A bare number is in inches."""
    found = re.fullmatch(rf"{_REAL}([a-z]*)", _plain(value))
    if not found or found[2] not in _PER_INCH:
        raise ValueError(f"{value!r} is no length; write it like 3.4in, 8.6cm, 86mm or 246pt")
    return float(found[1]) / _PER_INCH[found[2]]


def _plain(value: object) -> str:
    return f"{value:.12f}" if isinstance(value, float) else "".join(str(value).lower().split())


def whole_number(text: str, kind: str) -> int:
    """Read 4KiB if `kind` is "bytes", and otherwise a count such as 64 or 2k."""
    units, example = (_BYTE_UNITS, "4KiB") if kind == "bytes" else (_COUNT_UNITS, "64")
    match = re.fullmatch(r"([0-9]{1,18})\s*([a-z]*)", text.strip().lower())
    if match is None or int(match[1]) == 0 or match[2] not in units:
        raise ValueError(f"{text.strip()!r} is not a positive whole number such as {example}")
    return int(match[1]) * units[match[2]]


def shape(value: object) -> list[int]:
    """Read 8x4x12, or a list."""
    parts = value if isinstance(value, list | tuple) else re.split("[xX,\u00d7]", str(value))
    if not all(re.fullmatch(r"\s*0*[1-9][0-9]{0,8}\s*", str(part)) for part in parts):
        raise ValueError(f"{value!r} is no shape; write whole numbers from 1, like 8x4x12")
    return [int(part) for part in parts]
