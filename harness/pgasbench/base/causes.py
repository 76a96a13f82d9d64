"""Find the line that holds the cause in the output of a program that failed."""

import itertools
import re
from collections.abc import Iterator, Sequence

from more_itertools import split_at

OWN_TAG = "pgasbench: "
"""Starts each line that our binaries and makefiles print on standard error."""
COMPLAINT = re.compile(
    r"error|fatal|abort|signal|(?<!de)fault|fail|undefined|cannot|not found|no such", re.IGNORECASE
)
# The most telling first. Launchers wrap these in reports of their own, which come in any order.
CAUSES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        f"^{OWN_TAG}",
        r"No space left|not enough (room|space|slots)|out of memory|oom[-_ ]kill|quota exceeded"
        r"|(cannot|could not|unable to|failed to) (allocate|m?map)|Too many open files"
        r"|while loading shared|symbol lookup error|version .* not found|Permission denied"
        r"|Could not resolve|Connection refused|Unable to create step|command not found",
        rf"{COMPLAINT.pattern}|Illegal instruction|Killed",
    )
)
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
    """For a compiler or a script, whose first error leads to the others."""
    worded = [line.strip() for line in lines if re.search(r"\w", line)]
    own = [line for line in worded if line.startswith(OWN_TAG)]
    return [*own, *filter(COMPLAINT.search, worded), *worded, "no output"][0][:300]


def names_a_cause(line: str) -> bool:
    return any(cause.search(line.strip()) for cause in CAUSES[:-1])


def cause_of_crash(lines: Sequence[str]) -> str:
    """For a launch."""
    lines = list(_unboxed(lines))
    telling = [line for line in lines if not NO_CAUSE.search(line)]
    named = [line for cause in CAUSES[:-1] for line in telling if cause.search(line)]
    named += [*filter(BAD_SETTING.search, lines), *filter(CAUSES[-1].search, telling)]
    return first_complaint(named[:1] or (telling if re.search(r"\w", "".join(telling)) else lines))


def _unboxed(lines: Sequence[str]) -> Iterator[str]:
    """Open MPI prints prose between two rules. That becomes its first sentence and its facts."""
    parts = list(split_at((line.strip() for line in lines), RULE.fullmatch))
    for index, part in enumerate(parts):
        if index % 2 == 0 or index == len(parts) - 1:
            yield from part
        else:
            facts = [line for line in part[1:] if re.fullmatch(r"\w+( \w+)?: +.{1,60}", line)]
            opening = " ".join(part).partition(". ")[0]
            yield " ".join("; ".join([opening, *facts]).split())


def first_paragraph(lines: Sequence[str]) -> str:
    """The first complaint and the lines that go on from it, as where Lmod names a module."""
    first = first_complaint(lines)
    rest = itertools.dropwhile(lambda line: not line.strip().startswith(first), lines)
    return " ".join(" ".join(itertools.takewhile(str.strip, rest)).split())[:300] or first


def printable(text: str) -> str:
    """Another program's output cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]", "?", text)
