"""Placements: which ranks share a node, and which nodes a job takes. After Fiedler et al."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence

from pgasbench.base.errors import Refused, require_known
from pgasbench.results.records import ParameterInfo

BLOCK, CYCLIC, SLAB, RANDOM, PAIRS = "block", "cyclic", "slab-on-node", "random", "random-pairs"

PARAMETER = ParameterInfo(
    name="placement",
    kind="choice",
    default=BLOCK,
    help="Which ranks share a node, and which hosts are used",
    choices=(BLOCK, CYCLIC, SLAB, RANDOM, PAIRS),
)
"""Every pattern takes it, but it is the launcher's business and never reaches a binary."""


def take_from(text: str, ranks: int, ppn: int) -> tuple[str, str]:
    """Split a case's text into what a binary takes, and its placement if it names one."""
    name, *settings = text.split(":")
    prefix = f"{PARAMETER.name}="
    named = [
        setting.removeprefix(prefix).strip().lower()
        for setting in settings
        if setting.startswith(prefix)
    ]
    settings = [setting for setting in settings if not setting.startswith(prefix)]
    require_known("placement", named, PARAMETER.choices)
    if named == [SLAB]:
        if not name.startswith("transpose/") or any(
            setting.startswith("procs=") for setting in settings
        ):
            raise Refused(
                f"placement={SLAB} chooses a transpose's procs, so that each xy group is one node. "
                "Use it on transpose alone, without procs."
            )
        settings.append(f"procs={ppn}x{ranks // ppn}")
    return ":".join([name, *settings]), "".join(named)


def choose_hosts(pool: Sequence[str], nodes: int, placement: str, seed: int) -> tuple[str, ...]:
    """The hosts of a job, in order."""
    if placement not in (RANDOM, PAIRS):
        return tuple(pool[:nodes])
    units = _pairs(pool) if placement == PAIRS else [[host] for host in pool]
    random.Random(f"{seed}/hosts").shuffle(units)
    hosts = [host for unit in units for host in unit]
    if len(hosts) < nodes:
        raise Refused(
            f"placement={placement} needs {nodes} hosts, and only {len(hosts)} of the {len(pool)} "
            "have their partner (hosts numbered 2k and 2k + 1 share a router). "
            f"Allocate more nodes, or use placement={RANDOM}."
        )
    return tuple(hosts[:nodes])


def _pairs(pool: Sequence[str]) -> list[list[str]]:
    routers = defaultdict(list)
    for host in sorted(pool):
        if numbered := re.fullmatch(r"(.*?)([0-9]+)(\D*)", host.partition(".")[0]):
            routers[numbered[1], int(numbered[2]) // 2, numbered[3]].append(host)
    return [hosts for hosts in routers.values() if len(hosts) == 2]
