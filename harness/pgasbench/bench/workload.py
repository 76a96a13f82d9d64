"""The problems that `bench` measures, all on two ranks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pgasbench.results.records import Sample, Value
from pgasbench.study.cases import Case, Planner, plan_cases
from pgasbench.study.study import Group, Study

RANKS = 2
COMPLEX_BYTES = 16
PARTICLE_BYTES = 96
ORDER = 4096
PARTICLES = 750_000
WINDOW = 64
MESSAGE_SIZES = (8, 65536)


@dataclass(frozen=True)
class BenchProblem:
    """A pattern with some parameters fixed. Values are spelt as the planner spells them."""

    pattern: str
    setting: Mapping[str, Value]

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.setting.items())

    @property
    def title(self) -> str:
        """Its name in a Markdown table."""
        return f"`{self.pattern}` `{self}`"

    def covers(self, case: Case | Sample) -> bool:
        return case.pattern == self.pattern and self.setting.items() <= case.parameters.items()

    def changed(self, **setting: Value) -> "BenchProblem":
        return BenchProblem(self.pattern, {**self.setting, **setting})

    def group(self, planner: Planner, variants: Sequence[str] = ()) -> Group:
        """The named variants or all of them, in every layout unless the problem fixes one."""
        pattern = planner.pattern(self.pattern)
        layouts = {
            parameter.name: parameter.choices
            for parameter in pattern.parameters
            if parameter.name == "layout"
        }
        return Group(
            pattern=self.pattern,
            variants=tuple(variants or (variant.name for variant in pattern.variants)),
            ranks=(RANKS,),
            set=layouts | {name: (str(value),) for name, value in self.setting.items()},
        )

    def cases(self, planner: Planner, variants: Sequence[str] = ()) -> list[Case]:
        return plan_cases(Study(cases=(self.group(planner, variants),)), planner)


def _matrix(rows: int, columns: int) -> BenchProblem:
    return BenchProblem(
        "transpose", {"grid": f"{rows}x{columns}x1", "procs": "2x1", "stages": "xy"}
    )


RATES = {size: BenchProblem("rate", {"size": size, "window": WINDOW}) for size in MESSAGE_SIZES}
RATE_VARIANTS = ("two-sided", "put-fence")
LATENCY = BenchProblem("latency", {"busy": 0})
LATENCY_VARIANTS = ("two-sided", "put", "get", "fetch-add", "barrier", "allreduce")
"""OSU has no flag and no lock."""
TRANSPOSE = _matrix(ORDER, ORDER)
SHIFT = BenchProblem("shift", {"particles": PARTICLES})
SHIFT_AS_PRINTED = SHIFT.changed(layout="aos")
HALO = BenchProblem("halo", {"lattice": "4x4x8x18", "work": 0})
UPDATES = BenchProblem("updates", {"updates": 10_000_000, "table": 10_000})
"""bale's default table and twice its default updates, since it prints only whole milliseconds."""
UPDATES_VARIANTS = ("atomic", "aggregated")

SCREENED = (TRANSPOSE, SHIFT)
"""These have too many slow cases for every round, so one launch of each picks the fastest."""

FIXED: tuple[tuple[BenchProblem, Sequence[str]], ...] = (
    *((problem, RATE_VARIANTS) for problem in RATES.values()),
    (LATENCY, LATENCY_VARIANTS),
    (TRANSPOSE, ["alltoallv"]),
    (SHIFT_AS_PRINTED, ["single-stage"]),
    (HALO, []),
)
"""What runs in every round on every stack, whatever the screening says."""

GROWTH = (
    ("atomic", SHIFT_AS_PRINTED, SHIFT_AS_PRINTED.changed(particles=10 * PARTICLES)),
    ("direct", _matrix(2048, 2048), _matrix(2048, 20480)),
    (
        "flags",
        BenchProblem("halo", {"lattice": "16x16x16x32"}),
        BenchProblem("halo", {"lattice": "16x16x16x320"}),
    ),
)
"""A variant, a problem, and the problem at ten times the size."""

PAPERS = (
    BenchProblem("rate", {"size": 2 * 2**20}),
    BenchProblem("halo", {"lattice": "32x32x32x72"}),
    SHIFT_AS_PRINTED,
    BenchProblem("transpose", {"grid": "128x128x1024"}),
)
"""The papers' sizes, at which memory is measured."""
EMPTY = BenchProblem("rate", {"size": 8, "window": 1})
"""Has next to no data, so its memory is the runtime's own."""


def data_bytes(case: Case) -> int:
    """The job's particles, or its input and output grids; 0 for the other patterns."""
    if case.pattern == "shift":
        return case.ranks * int(case.parameters["particles"]) * PARTICLE_BYTES
    if case.pattern == "transpose":
        return 2 * COMPLEX_BYTES * math.prod(map(int, str(case.parameters["grid"]).split("x")))
    return 0
