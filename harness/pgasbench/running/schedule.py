"""From cases and stacks to launches, in shuffled rounds."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgasbench.launch.launch import Launch
from pgasbench.launch.probe import Usable
from pgasbench.schedulers.hosts import Allocation, available
from pgasbench.stacks.launch_line import spans_nodes
from pgasbench.study.cases import Case
from pgasbench.study.placements import choose_hosts, obstacle
from pgasbench.study.study import Study


def assign(study: Study, cases: Sequence[Case], stacks: Sequence[Usable]) -> list[Launch]:
    """One round: a launch per stack, size and placement, with the cases that the stack can run."""
    pool = Allocation(study.platform.hosts) if study.platform else available(study.hosts)
    launches = []
    for usable in stacks:
        sized: dict[tuple[int, int, str], list[Case]] = {}
        for case in cases:
            placeable = spans_nodes(usable.stack) and not obstacle(usable.stack, case.placement)
            reaches = case.nodes == 1 or placeable
            if reaches and usable.stack.runtime in case.runtimes:
                sized.setdefault((case.nodes, case.ranks, case.placement), []).append(case)
        for (nodes, _, placement), chosen in sorted(sized.items()):
            hosts = choose_hosts(pool.hosts, nodes, placement, study.seed) if pool else ()
            launches.append(Launch(usable.stack, usable.binary, chosen, study, hosts=hosts))
    return launches


def schedule(
    launches: Sequence[Launch], rounds: int, seed: int, first: int = 0
) -> Iterator[Launch]:
    """Shuffle launches and cases anew each round, so that a drift in speed favours none."""
    for number in range(first, rounds):
        chance = random.Random(f"{seed}/{number}")
        for launch in chance.sample(launches, len(launches)):
            cases = chance.sample(launch.cases, len(launch.cases))
            yield replace(launch, round=number, cases=cases)
