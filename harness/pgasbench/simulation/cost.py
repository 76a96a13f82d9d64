"""What simulating a case takes of this machine.

The constants are fitted to SimGrid 3.32 on one x86-64 core. docs/simulation.md has their error.
"""

import math
from dataclasses import dataclass

from pgasbench.cases import Case

STEPS = 11
"""Six checked, four timed, and one more checked."""


@dataclass(frozen=True)
class Cost:
    memory_bytes: float
    """Of address space, which is what the cap limits."""
    seconds: float


def estimate(case: Case) -> Cost:
    ranks, one_sided = case.ranks, case.shared_bytes > 0
    data = ranks * case.memory_bytes
    # Each rank has its own copy of the program, a stack, and tables with a line for every rank.
    program = 120e6 + 1.4e6 * ranks + 60 * ranks**2
    # SMPI copies what a put or a get carries.
    in_flight = 1.5e3 * case.messages + 2 * case.bytes * one_sided
    collectives = 6e-6 * ranks**2 + 5e-4 * ranks * math.log2(ranks)
    # Whenever a message ends, SimGrid works out again the rates of all that share links with it.
    crossing = case.messages * case.leaving_bytes / (case.bytes or 1)
    sharing = 5e-11 * crossing * case.leaving_bytes if case.pattern == "transpose" else 0
    seconds = 0.3 + collectives + 1e-8 * data + STEPS * _message_seconds(case) + sharing
    return Cost(program + 1.2 * data + in_flight, seconds)


def _message_seconds(case: Case) -> float:
    """For a step's messages. A plan counts neither atomics nor the pieces of a direct transfer."""
    if case.variant == "direct" and case.pattern != "shift":
        return 7e-5 * case.messages + 1e-7 * case.leaving_bytes
    return 7e-5 * case.messages * (3 if case.pattern == "shift" and case.shared_bytes else 1)
