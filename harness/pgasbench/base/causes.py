"""Find the line that holds the cause in the output of a program that failed."""

import re
from collections.abc import Sequence

COMPLAINT = re.compile(
    r"error|fatal|abort|signal|(?<!de)fault|fail|undefined|cannot|not found|no such", re.IGNORECASE
)
# The most telling first. Launchers wrap these in reports of their own, which come in any order.
CAUSES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"^pgasbench: ",
        r"No space left|not enough (room|space|slots)|out of memory|oom[-_ ]kill|quota exceeded"
        r"|(cannot|could not|unable to|failed to) (allocate|m?map)|Too many open files"
        r"|while loading shared|symbol lookup error|version .* not found|Permission denied"
        r"|Could not resolve|Connection refused|Unable to create step|command not found",
        rf"{COMPLAINT.pattern}|Illegal instruction|Killed",
    )
)
# Printed by a launch that works too, or by every launch that fails.
NO_CAUSE = re.compile(
    r"\bwarn(ing)?\b|Primary job|non-zero (exit|status)|BAD TERMINATION|Process received signal"
    r"|End of error message|task \d+.*: Exited|error stack:$|job (to be|has been) (abort|termin)",
    re.IGNORECASE,
)


def first_complaint(lines: Sequence[str]) -> str:
    """For a compiler or a script, whose first error leads to the others."""
    worded = [line.strip() for line in lines if re.search(r"\w", line)]
    own = [line for line in worded if line.startswith("pgasbench: ")]
    return [*own, *filter(COMPLAINT.search, worded), *worded, "no output"][0][:300]


def names_a_cause(line: str) -> bool:
    return any(cause.search(line.strip()) for cause in CAUSES[:-1])


def cause_of_crash(lines: Sequence[str]) -> str:
    """For a launch."""
    telling = [line.strip() for line in lines if not NO_CAUSE.search(line.strip())]
    named = [line for cause in CAUSES for line in telling if cause.search(line)]
    return first_complaint(named[:1] or (telling if re.search(r"\w", "".join(telling)) else lines))
