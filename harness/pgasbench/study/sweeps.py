"""Lists of values as people write them: `8,64,512`, `8..1MiB`, or a TOML array."""

import re
from collections.abc import Iterable

from pgasbench.base.units import whole_number

# No value of a list begins with a zero, so this is one number with its thousands set off.
THOUSANDS = re.compile(r"(?<![^,.\s])[1-9]\d{0,2}(,\d{3})*,0\d\d(,\d{3})*(?!\d|\.\d)")


def split(sweep: object) -> tuple[str, ...]:
    """The values and ranges of a sweep, in order and once each."""
    items = sweep if isinstance(sweep, list | tuple) else [sweep]
    if not items or any(not isinstance(item, str | int | float) for item in items):
        raise ValueError('give a value, a list such as "8,64" or a range such as "8..1MiB"')
    for item in items:
        if grouped := THOUSANDS.search(str(item)):
            plain = grouped[0].replace(",", "")
            raise ValueError(f"a comma separates two values, so write {grouped[0]} as {plain}")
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


def _doublings(text: str, kind: str) -> list[str]:
    if kind not in ("count", "bytes"):
        raise ValueError("only counts and sizes have ranges; list the values with commas")
    first, last = (whole_number(end, kind) for end in text.split("..", 1))
    if first > last:
        raise ValueError(f"the range {text!r} runs backwards; put the smaller end first")
    return [str(first << doubling) for doubling in range((last // first).bit_length())]
