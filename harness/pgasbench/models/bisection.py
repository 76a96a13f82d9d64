"""The bisection bandwidth of a box of routers in a 3D torus, after Fiedler et al., section II-B."""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass

from pgasbench.base import units
from pgasbench.base.errors import Refused

Shape = tuple[int, ...]
AXES = "xyz"
LONGEST_AXIS = 1024
SLOWEST, FASTEST = 0.001, 1_000_000


@dataclass(frozen=True)
class Torus:
    routers: Shape
    links: tuple[float, ...]
    """The speed of one link along each axis, in any one unit."""
    nodes_per_router: int


@dataclass(frozen=True)
class Box:
    routers: Shape
    nodes: int
    bandwidth: float
    weakest_axis: str

    @property
    def per_node(self) -> float:
        return self.bandwidth / self.nodes


def parse_shape(option: str, text: str) -> Shape:
    with suppress(ValueError):
        if len(extents := units.shape(text)) == len(AXES) and max(extents) <= LONGEST_AXIS:
            return tuple(extents)
    fix = f"Give three extents from 1 to {LONGEST_AXIS}, such as 23x24x24."
    raise Refused(f"{option} {text} is not a shape. {fix}")


def parse_links(text: str) -> tuple[float, ...]:
    try:
        links = tuple(map(float, text.split(",")))
    except ValueError:
        links = ()
    if len(links) != len(AXES) or not all(SLOWEST <= speed <= FASTEST for speed in links):
        raise Refused(
            f"--links {text} is not three positive speeds, from {SLOWEST:g} to {FASTEST:,} GB/s. "
            "Write them as 9.4,4.7,9.4."
        )
    return links


def spell(shape: Shape) -> str:
    return "x".join(map(str, shape))


def measure(torus: Torus, routers: Shape) -> Box:
    """A box's bisection: the least capacity that a plane across one of its axes cuts."""
    if any(side > whole for side, whole in zip(routers, torus.routers, strict=True)):
        raise Refused(f"A {spell(routers)} box does not fit a {spell(torus.routers)} torus.")
    volume = math.prod(routers)
    cuts = [
        (volume // side * _crossings(side, whole) * speed, axis)
        for side, whole, speed, axis in zip(routers, torus.routers, torus.links, AXES, strict=True)
        if side > 1
    ]
    if not cuts:
        raise Refused("One router has no link to cut. Name a box of at least two.")
    bandwidth, weakest_axis = min(cuts)
    return Box(routers, volume * torus.nodes_per_router, bandwidth, weakest_axis)


def best_box(torus: Torus, nodes: int) -> Box:
    """Of the boxes that hold these nodes, the one with most bandwidth per node that it takes up."""
    whole = measure(torus, torus.routers)
    if not 1 <= nodes <= whole.nodes:
        raise Refused(
            f"The torus has {whole.nodes:,} nodes. Ask for 1 to that many, not {nodes:,}."
        )
    needed = max(2, math.ceil(nodes / torus.nodes_per_router))
    width, depth, height = torus.routers
    boxes = []
    for x, y in itertools.product(range(1, width + 1), range(1, depth + 1)):
        least = math.ceil(needed / (x * y))
        # The bandwidth per node falls as z grows, except where the ring starts to wrap around.
        candidates = {least, max(least, height // 2 + 1), height}
        boxes += [measure(torus, (x, y, z)) for z in candidates if least <= z <= height]
    # Rounding makes boxes tie that differ only by floating-point error. Then the smallest wins.
    return min(
        boxes, key=lambda box: (-round(box.per_node / whole.per_node, 9), box.nodes, box.routers)
    )


def _crossings(side: int, whole: int) -> float:
    """How often a ring of links crosses the cut.

    Routes are shortest, so a box of up to half the ring never wraps around. Beyond that, a growing
    share of the traffic does, until the whole ring is cut twice.
    """
    return 1 if 2 * side <= whole else 2 * (side - 1) / (whole - 1)
