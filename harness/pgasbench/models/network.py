"""A step's time on a platform, in closed form, from the messages and bytes that `plan` counts.

    step = memory + max(starting the messages, carrying their bytes) + synchronization

The machine is taken to grow with the job and to keep its shape. The network's part says how
a time scales, and little about the time itself, so callers tie it to a simulated point.
"""

import math
from statistics import harmonic_mean

from pgasbench.figures.geometry import SITE_BYTES
from pgasbench.models.shift import PARTICLE_BYTES
from pgasbench.results.platform import Platform
from pgasbench.study.cases import Case

ELEMENT_BYTES, GATHERS = 16, 16
GLOBAL_BARRIERS = {("halo", "barrier"): 1}
FLAGS_PER_MESSAGE = {("halo", "flags"): 1 / 4}
"""A neighbour gets one flag, and a message for each of two distances and two fields."""
GROUP_BARRIERS = {"get": 2, "put": 2, "direct": 2}
ROUND_TRIPS_PER_MESSAGE = {("shift", "atomic"): 1, ("shift", "lock"): 3}


def hops(platform: Platform, nodes: int) -> float:
    """The mean distance between two nodes of a job."""
    if platform.topology == "torus":
        axes = len(platform.shape)
        return max(1, axes * math.pow(nodes, 1 / axes) / 4)
    return 2 * len(platform.shape) if platform.topology == "fat-tree" else 5


def memory_seconds(case: Case, platform: Platform) -> float:
    return _touched_bytes(case) / platform.memory_bandwidth


def network_seconds(case: Case, platform: Platform) -> float:
    distance = hops(platform, case.nodes)
    # A torus has two links out of a node for each axis. The others have as many as a path has hops.
    links_per_node = 2 * len(platform.shape) if platform.topology == "torus" else distance
    capacity = case.nodes * links_per_node * harmonic_mean(platform.bandwidth)
    carrying = case.leaving_bytes * distance / capacity
    flags = FLAGS_PER_MESSAGE.get((case.pattern, case.variant), 0)
    starting = case.messages / case.ranks * platform.overhead
    one_way = platform.overhead + distance * platform.latency
    return max(starting, carrying) + flags * starting + _crossings(case) * one_way


def _touched_bytes(case: Case) -> float:
    """Per rank and step."""
    given, packed = case.parameters, case.bytes / case.ranks
    if case.pattern == "halo":
        return packed + float(given["work"]) * GATHERS * SITE_BYTES * case.items / case.ranks
    if case.pattern == "shift":
        return PARTICLE_BYTES * (float(given["particles"]) + 2 * case.items / case.ranks)
    elements = math.prod(map(int, str(given["grid"]).split("x"))) * float(given["fields"])
    return packed + len(_groups(case)) * ELEMENT_BYTES * elements / case.ranks


def _crossings(case: Case) -> float:
    """How many short messages a step waits for, one after the other."""
    name = case.pattern, case.variant
    waits = 1 + GLOBAL_BARRIERS.get(name, 0) * math.log2(case.ranks)
    waits += 2 * ROUND_TRIPS_PER_MESSAGE.get(name, 0) * case.messages / case.ranks
    if case.pattern == "transpose":
        waits += GROUP_BARRIERS.get(case.variant, 0) * sum(map(math.log2, _groups(case)))
    return waits


def _groups(case: Case) -> list[int]:
    """The ranks that exchange with each other, in each stage of a transpose."""
    rows, columns = map(int, str(case.parameters["procs"]).split("x"))
    return {"both": [rows, columns], "xy": [rows], "yz": [columns]}[str(case.parameters["stages"])]
