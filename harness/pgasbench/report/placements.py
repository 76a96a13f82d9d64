"""Where the ranks of a run's launches ran, for the page."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from pgasbench.results.store import Run, read_launches


@dataclass(frozen=True)
class Places:
    """Launches of one stack whose ranks ran in the same places."""

    stack: str
    launches: int
    ranks: int
    hosts: dict[str, str]
    """Per host, its ranks and their CPUs in words."""


def placements(run: Run) -> list[Places]:
    alike = Counter(
        (launch.stack, launch.hosts, launch.placement)
        for launch in read_launches(run.folder)
        if launch.placement
    )
    found = []
    for (stack, hosts, placement), launches in alike.items():
        by_node = defaultdict(list)
        for rank, place in enumerate(placement):
            domain = f" (NUMA {place.domains})" if place.domains else ""
            by_node[place.node].append(f"{rank}: {place.cpus or 'unknown'}{domain}")
        by_host = {host: "; ".join(by_node[node]) for node, host in enumerate(hosts)}
        found.append(Places(stack, launches, len(placement), by_host))
    return sorted(found, key=lambda places: (places.stack, places.ranks))
