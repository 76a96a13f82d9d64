"""Find the line that holds the cause in the output of a program that failed."""

import itertools
import re
from collections.abc import Iterator, Sequence

from more_itertools import split_at

OWN_TAG = "pgasbench: "
"""Starts each line that our binaries and makefiles print on standard error."""
LONGEST_QUOTE = 300
COMPLAINT = re.compile(
    r"error|fatal|abort|signal|(?<!de)fault|fail|undefined|cannot|not found|no such", re.IGNORECASE
)
# Causes, the most telling first. Launchers wrap them in reports that come in any order.
OWN_MESSAGE = re.compile(f"^{OWN_TAG}")
KNOWN_CAUSE = re.compile(
    r"No space left|not enough (room|space|slots)|out of memory|oom[-_ ]kill|quota exceeded"
    r"|(cannot|could not|unable to|failed to) (allocate|m?map)|Too many open files"
    r"|while loading shared|symbol lookup error|version .* not found|Permission denied"
    r"|Could not resolve|Connection refused|Unable to create step|command not found",
    re.IGNORECASE,
)
ANY_ERROR = re.compile(rf"{COMPLAINT.pattern}|Illegal instruction|Killed", re.IGNORECASE)
# A library warns of these and goes on, to fail later with a message that hides them.
BAD_SETTING = re.compile(r"device .* is not available|invalid value was given")
RULE = re.compile(r"-{40,}")
# Printed by a launch that works too, or by every launch that fails.
NO_CAUSE = re.compile(
    r"\bwarn(ing)?\b|Primary job|non-zero (exit|status)|BAD TERMINATION|Process received signal"
    r"|End of error message|task \d+.*: Exited|error stack:$|job (to be|has been) (abort|termin)",
    re.IGNORECASE,
)


def first_complaint(lines: Sequence[str]) -> str:
    """The cause in a compiler's or a script's output, whose first error leads to the others."""
    lines = [line.strip() for line in lines if _has_words(line)]
    candidates = [*filter(OWN_MESSAGE.search, lines), *filter(COMPLAINT.search, lines), *lines]
    return candidates[0][:LONGEST_QUOTE] if candidates else "no output"


def _has_words(line: str) -> bool:
    return re.search(r"\w", line) is not None


def names_a_cause(line: str) -> bool:
    return bool(OWN_MESSAGE.search(line.strip()) or KNOWN_CAUSE.search(line))


def cause_of_crash(lines: Sequence[str]) -> str:
    """The cause in the output of a launch, where many ranks and the launcher all report."""
    lines = list(_unboxed(lines))
    telling = [line for line in lines if _has_words(line) and not NO_CAUSE.search(line)]
    candidates = [
        *filter(OWN_MESSAGE.search, telling),
        *filter(KNOWN_CAUSE.search, telling),
        *filter(BAD_SETTING.search, lines),
        *filter(ANY_ERROR.search, telling),
    ]
    return candidates[0][:LONGEST_QUOTE] if candidates else first_complaint(telling or lines)


def _unboxed(lines: Sequence[str]) -> Iterator[str]:
    """Open MPI prints prose between two lines of dashes. Shorten each such box to one line.

    That line has the first sentence, and the facts that are listed as "Name:  value".
    """
    parts = list(split_at((line.strip() for line in lines), RULE.fullmatch))
    for index, part in enumerate(parts):
        is_box = index % 2 == 1 and index < len(parts) - 1
        if not is_box:
            yield from part
        else:
            facts = [line for line in part[1:] if re.fullmatch(r"\w+( \w+)?: +.{1,60}", line)]
            opening = " ".join(part).partition(". ")[0]
            yield " ".join("; ".join([opening, *facts]).split())


def first_paragraph(lines: Sequence[str]) -> str:
    """The first complaint and the lines that go on from it, as where Lmod names a module."""
    first = first_complaint(lines)
    rest = itertools.dropwhile(lambda line: not line.strip().startswith(first), lines)
    paragraph = " ".join(itertools.takewhile(str.strip, rest))
    return " ".join(paragraph.split())[:LONGEST_QUOTE] or first


def printable(text: str) -> str:
    """Replace control characters, so that another program's output cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]", "?", text)
