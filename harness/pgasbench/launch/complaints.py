"""Notice a runtime that rejects a variable, or repeats an error, and carries on regardless."""

import re
from collections import Counter
from collections.abc import Collection

from pgasbench.base.causes import COMPLAINT

TROUBLE = re.compile(rf"{COMPLAINT.pattern}|errno|warn|denied|not permitted|retry", re.IGNORECASE)
DENIED_COPY = re.compile(r"(Read|Wrote) -1, expected|process_vm_(read|write)v")
REJECTION = re.compile(
    r"unused|unknown|unrecogni[sz]ed|invalid|ignor|deprecated|not (supported|recogni[sz]ed|valid)",
    re.IGNORECASE,
)
READ_EARLY = "UCX_CONFIG_DIR"
"""UCX 1.13 obeys it, and then calls it unused."""
FEWEST_REPEATS = 20
MOST_KINDS = 1000
MOST_REJECTIONS = 5


class Complaints:
    """Counts a launch's error lines. Those that differ only in their numbers are one kind."""

    def __init__(self, variables: Collection[str]) -> None:
        self.rejections: list[str] = []
        """Warnings of the first lines that reject one of `variables`."""
        self._variables = variables
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def read_line(self, line: str, *, ranks_started: bool) -> None:
        """Errors are counted only once the ranks have started, since only those cost time."""
        rejection = rejection_warning(line, self._variables)
        has_room = len(self.rejections) < MOST_REJECTIONS
        if rejection and has_room and rejection not in self.rejections:
            self.rejections.append(rejection)
        if not ranks_started:
            return
        kind = re.sub(r"(0x)?[0-9a-f]*\d[0-9a-f]*", "", line)
        if kind in self._counts or (len(self._counts) < MOST_KINDS and TROUBLE.search(line)):
            self._counts[kind] += 1
            self._examples.setdefault(kind, line.strip()[:300])

    def commonest(self, ranks: int) -> tuple[str, int] | None:
        """An example and the count, if it came more often than a notice from each rank would."""
        if not self._counts:
            return None
        kind, count = self._counts.most_common(1)[0]
        return (self._examples[kind], count) if count >= max(FEWEST_REPEATS, 3 * ranks) else None


def rejection_warning(line: str, variables: Collection[str]) -> str:
    """A warning that quotes the line without its time stamp, if it rejects a variable."""
    if not REJECTION.search(line):
        return ""
    named = [word for word in re.findall(r"\w+", line) if word in variables and word != READ_EARLY]
    if not named:
        return ""
    quoted = " ".join(re.sub(r"^(\s*\[[^]]*\])+", "", line).split())[:300]
    return f'printed "{quoted}", so {named[0]} may have had no effect. Check its name and value'


def complaint_warning(example: str, count: int) -> str:
    fix = (
        "It may not read the other ranks' memory; in Docker, add --cap-add SYS_PTRACE"
        if DENIED_COPY.search(example)
        else "Remove the cause, and run again"
    )
    return f'printed "{example}" {count:,} times in a launch, so its times are in doubt. {fix}'
