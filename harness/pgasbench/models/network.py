"""A step's time on a platform, in closed form, from the messages and bytes that `plan` counts.

    step = memory + max(starting the messages, carrying their bytes) + synchronization

The machine is assumed to grow with the job and to keep its shape. The network's part predicts
how a time scales better than the time itself, so callers scale it to match a simulated case.
"""

import math
from statistics import harmonic_mean

from pgasbench.results.platform import Platform
from pgasbench.study.cases import Case


def hops(platform: Platform, nodes: int) -> float:
    """The mean distance between two nodes of a job."""
    if platform.topology == "torus":
        axes = len(platform.shape)
        return max(1, axes * math.pow(nodes, 1 / axes) / 4)
    return 2 * len(platform.shape) if platform.topology == "fat-tree" else 5


def memory_seconds(case: Case, platform: Platform) -> float:
    return case.step.touched_bytes / platform.memory_bandwidth


def network_seconds(case: Case, platform: Platform) -> float:
    distance = hops(platform, case.nodes)
    # A torus has two links out of a node for each axis. The others have as many as a path has hops.
    links_per_node = 2 * len(platform.shape) if platform.topology == "torus" else distance
    capacity = case.nodes * links_per_node * harmonic_mean(platform.bandwidth)
    carrying = case.leaving_bytes * distance / capacity
    carrying = max(carrying, case.leaving_bytes / case.nodes / (platform.injection or math.inf))
    one_sided, ppn = case.shared_bytes > 0, case.layout.ppn
    at_the_card = (
        ppn * platform.nic_seconds(one_sided, ppn) * case.leaving_bytes / (case.bytes or 1)
    )
    starting = case.messages / case.ranks * max(platform.overhead_of(one_sided), at_the_card)
    one_way = platform.overhead_of(one_sided) + distance * platform.latency
    synchronizing = case.step.flags_per_message * starting + case.step.waits * one_way
    return max(starting, carrying) + synchronizing
