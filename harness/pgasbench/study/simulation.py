"""What simulating a case takes of this machine.

The constants are fitted to SimGrid 3.32 on one x86-64 core. docs/simulation.md has their error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rich.filesize import decimal

from pgasbench.base.errors import Refused
from pgasbench.results import machine
from pgasbench.results.platform import Platform
from pgasbench.study.cases import Case
from pgasbench.study.study import Study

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


DEFAULT_CAP = 8e9


def memory_cap(study: Study) -> int:
    return int(study.memory or min(DEFAULT_CAP, 0.8 * machine.memory_bytes()))


def require_capacity(cases: Sequence[Case], study: Study, platform: Platform) -> None:
    cap, installed = memory_cap(study), machine.memory_bytes()
    if cap > installed:
        raise Refused(
            f"--memory {cap / 1e9:.1f}GB is more than this machine's {installed / 1e9:.1f} GB. "
            "Lower it."
        )
    for case in cases:
        if case.nodes > platform.nodes or case.ranks_per_node > platform.cores:
            raise Refused(
                f"{case.ranks:,} ranks at {case.ranks_per_node:,} per node do not fit "
                f"{platform.title}, which has {platform.nodes:,} nodes of {platform.cores} cores. "
                "Choose other --ranks, --nodes or --ppn, or a larger --platform."
            )
        cost, subject = estimate(case), f"Simulating {case.case} on {case.ranks:,} ranks"
        if cost.memory_bytes > cap:
            enough = math.ceil(cost.memory_bytes / 1e8) * 100
            more = f", or give --memory {enough}MB" if enough * 1e6 <= installed else ""
            raise Refused(
                f"{subject} needs about {decimal(round(cost.memory_bytes))}, and the cap is "
                f"{decimal(cap)}. Use fewer ranks or a smaller problem{more}."
            )
        if cost.seconds > study.timeout:
            raise Refused(
                f"{subject} takes about {cost.seconds:,.0f} s, and the limit is {study.timeout:g} "
                f"s. Use fewer ranks or messages, or give --timeout {math.ceil(2 * cost.seconds)}."
            )
