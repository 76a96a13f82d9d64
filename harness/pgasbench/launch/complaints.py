"""Notice a runtime that reports the same trouble over and over, and carries on some slower way."""

import re
from collections import Counter

from pgasbench.base.causes import COMPLAINT

TROUBLE = re.compile(rf"{COMPLAINT.pattern}|errno|warn|denied|not permitted|retry", re.IGNORECASE)
DENIED_COPY = re.compile(r"(Read|Wrote) -1, expected|process_vm_(read|write)v")
FEWEST = 20
MOST_KINDS = 1000


class Complaints:
    """Lines that differ only in their numbers count as one kind."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def hear(self, line: str) -> None:
        kind = re.sub(r"(0x)?[0-9a-f]*\d[0-9a-f]*", "", line)
        if kind in self._counts or (len(self._counts) < MOST_KINDS and TROUBLE.search(line)):
            self._counts[kind] += 1
            self._examples.setdefault(kind, line.strip()[:300])

    def commonest(self, ranks: int) -> tuple[str, int] | None:
        """An example and the count, if it came more often than a notice from each rank would."""
        for kind, count in self._counts.most_common(1):
            if count >= max(FEWEST, 3 * ranks):
                return self._examples[kind], count
        return None


def complaint_warning(example: str, count: int) -> str:
    fix = (
        "It may not read the other ranks' memory; in Docker, add --cap-add SYS_PTRACE"
        if DENIED_COPY.search(example)
        else "Remove the cause, and run again"
    )
    return f'printed "{example}" {count:,} times in a launch, so its times are in doubt. {fix}'
