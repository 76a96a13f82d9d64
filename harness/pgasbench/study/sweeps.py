"""Lists of values as people write them: `8,64,512`, `8..1MiB`, or a TOML array."""

import re
from collections.abc import Iterable

# As in the kernels: a bare k is 1024 in a size, and 1000 in a count.
COUNT_UNITS = {"": 1, "k": 10**3, "m": 10**6}
BYTE_UNITS = {
    "": 1,
    "b": 1,
    "k": 2**10,
    "m": 2**20,
    "g": 2**30,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
}


def split(sweep: object) -> tuple[str, ...]:
    """The values and ranges of a sweep, in order and once each."""
    items = sweep if isinstance(sweep, list | tuple) else [sweep]
    if not items or any(not isinstance(item, str | int | float) for item in items):
        raise ValueError('give a value, a list such as "8,64" or a range such as "8..1MiB"')
    texts = [text.strip() for item in items for text in str(item).split(",")]
    # A colon or a line break would end the value in the case that a binary reads.
    if any(not text or ":" in text or not text.isprintable() for text in texts):
        raise ValueError(f"{sweep!r} holds an empty value, a colon or a control character")
    return tuple(dict.fromkeys(texts))


def expand(texts: Iterable[str], kind: str) -> list[str]:
    """Replace each range by its doublings. Other values are the planner's to interpret."""
    return [
        value for text in texts for value in (_doublings(text, kind) if ".." in text else [text])
    ]


def whole_number(text: str, kind: str) -> int:
    units, example = (BYTE_UNITS, "4KiB") if kind == "bytes" else (COUNT_UNITS, "64")
    match = re.fullmatch(r"([0-9]{1,18})\s*([a-z]*)", text.strip().lower())
    if match is None or int(match[1]) == 0 or match[2] not in units:
        raise ValueError(f"{text.strip()!r} is not a positive whole number such as {example}")
    return int(match[1]) * units[match[2]]


def _doublings(text: str, kind: str) -> list[str]:
    if kind not in ("count", "bytes"):
        raise ValueError("only counts and sizes have ranges; list the values with commas")
    first, last = (whole_number(end, kind) for end in text.split("..", 1))
    if first > last:
        raise ValueError(f"the range {text!r} runs backwards; put the smaller end first")
    return [str(first << doubling) for doubling in range((last // first).bit_length())]
