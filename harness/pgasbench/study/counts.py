"""How many ranks run on how many nodes: ranks = nodes x ppn, and any two give the third."""

import itertools
import math
from typing import NamedTuple

from pgasbench.base.errors import Refused
from pgasbench.results.records import Layout
from pgasbench.schedulers.hosts import Allocation

DEFAULT_RANKS = 2
MOST_RANKS = 2**31 - 1
MOST_CASES = 100_000


class Counts(NamedTuple):
    """Three sweeps, of which any may be left empty."""

    ranks: tuple[int, ...] = ()
    nodes: tuple[int, ...] = ()
    ppn: tuple[int, ...] = ()

    @property
    def is_complete(self) -> bool:
        """Whether two are given, which decide the third."""
        return sum(1 for sweep in self if sweep) >= 2

    def over(self, fallback: "Counts") -> "Counts":
        """These counts. If only one is given, the fallback supplies a second."""
        if not any(self):
            return fallback
        merged = self
        for name in ("ppn", "nodes", "ranks"):
            if not merged.is_complete and not getattr(merged, name):
                merged = merged._replace(**{name: getattr(fallback, name)})
        return merged

    def completed(self, pool: Allocation | None) -> list["Counts"]:
        """With the defaults spelt out, so that a stored study means the same anywhere."""
        if self.is_complete:
            return [self]
        if pool is None and not self.nodes and not self.ppn:
            return [Counts(self.ranks or (DEFAULT_RANKS,))]
        hosts = len(pool.hosts) if pool else 1
        if self.ranks:
            return [Counts((ranks,), (min(ranks, hosts),)) for ranks in self.ranks]
        nodes = self.nodes or (hosts,)
        ppn = (pool.ppn if pool else None) or 1
        if ppn * min(nodes) == 1:
            ppn = DEFAULT_RANKS  # a lone rank has nobody to talk to
        return [Counts((), nodes, self.ppn or (ppn,))]

    def spread(self, nodes: int, cores: int) -> list["Counts"]:
        """The same on a simulated machine. Ranks go to as many nodes as can share them evenly."""
        if self.is_complete:
            return [self]
        if self.nodes or self.ppn:
            return [Counts((), self.nodes or (2,), self.ppn or (cores,))]
        return [
            Counts((ranks,), (max(n for n in range(1, nodes + 1) if ranks % n == 0),))
            for ranks in self.ranks or (DEFAULT_RANKS,)
        ]

    def layouts(self) -> list[Layout]:
        """Every layout of completed counts."""
        deciding = [sweep for sweep in (self.ppn, self.nodes, self.ranks) if sweep][:2]
        if math.prod(map(len, deciding)) > MOST_CASES:
            raise Refused(f"The study has more than {MOST_CASES:,} cases. Shorten its sweeps.")
        if self.nodes and self.ppn:
            layouts = [Layout(n * p, n) for n, p in itertools.product(self.nodes, self.ppn)]
            if self.ranks:
                layouts = self._agreeing(layouts)
        elif self.nodes:
            layouts = [_spread(*pair) for pair in itertools.product(self.ranks, self.nodes)]
        elif self.ppn:
            layouts = [_packed(*pair) for pair in itertools.product(self.ranks, self.ppn)]
        else:
            layouts = [Layout(ranks) for ranks in self.ranks]
        if any(layout.ranks > MOST_RANKS for layout in layouts):
            raise Refused(f"--nodes times --ppn is above {MOST_RANKS:,} ranks. Choose fewer.")
        return list(dict.fromkeys(layouts))

    def _agreeing(self, layouts: list[Layout]) -> list[Layout]:
        """The layouts that have one of the rank counts. No value may be left over."""
        wanted = set(self.ranks)
        kept = [layout for layout in layouts if layout.ranks in wanted]
        for axis, values in self._asdict().items():
            if set(values) != {getattr(layout, axis) for layout in kept}:
                ranks, nodes, ppn = (",".join(map(str, sweep)) for sweep in self)
                raise Refused(
                    f"--ranks {ranks} contradicts --nodes {nodes} with --ppn {ppn}, since "
                    "ranks = nodes x ppn. Leave out one of the three."
                )
        return kept


def _spread(ranks: int, nodes: int) -> Layout:
    if ranks % nodes:
        raise Refused(
            f"--ranks {ranks} cannot be spread evenly over {nodes} nodes. "
            "Give --nodes a divisor of it, or use --nodes and --ppn without --ranks."
        )
    return Layout(ranks, nodes)


def _packed(ranks: int, ppn: int) -> Layout:
    ppn = min(ppn, ranks)  # so that a sweep of ranks can begin inside one node
    if ranks % ppn:
        raise Refused(
            f"--ranks {ranks} does not fill whole nodes at --ppn {ppn}. "
            "Give --ppn a divisor of it, or use --nodes and --ppn without --ranks."
        )
    return Layout(ranks, ranks // ppn)
