"""Refuse a simulation that its platform or this machine cannot carry."""

import math
from collections.abc import Sequence

from rich.filesize import decimal

from pgasbench import machine
from pgasbench.cases import Case
from pgasbench.errors import Refused
from pgasbench.simulation.cost import estimate
from pgasbench.simulation.platform import Platform
from pgasbench.study import Study

DEFAULT_CAP = 8e9


def memory_cap(study: Study) -> int:
    return int(study.memory or min(DEFAULT_CAP, 0.8 * machine.memory_bytes()))


def require_room(cases: Sequence[Case], study: Study, platform: Platform) -> None:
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
