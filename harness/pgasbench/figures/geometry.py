"""The sizes of the halo's messages, which follow from a planned case's shapes."""

import math
from collections import Counter

from pgasbench.study.cases import Case

SITE_BYTES = 24
REACHES = (-3, -1, 1, 3)


def halo_messages(case: Case) -> dict[int, float]:
    """How many messages of each size a rank sends in a step, on average, by rising size."""
    local = _extents(case.local_shape)
    fields = int(case.parameters["fields"])
    halves: Counter[int] = Counter()
    for extent, whole in zip(local, _extents(str(case.parameters["lattice"])), strict=True):
        for reach in REACHES:
            # A gather wants the layers [reach, reach + extent), which one or two ranks hold.
            layers_by_hops = Counter(layer // extent for layer in range(reach, reach + extent))
            for hops, layers in layers_by_hops.items():
                if hops % (whole // extent):
                    sites = layers * math.prod(local) // extent
                    # A step sends one parity. Of an odd slab, half of the ranks have the larger.
                    halves.update([sites // 2, (sites + 1) // 2])
    return {sites * SITE_BYTES: fields * halves[sites] / 2 for sites in sorted(halves) if sites}


def _extents(shape: str) -> list[int]:
    return [int(extent) for extent in shape.split("x")]
