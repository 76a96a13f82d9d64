"""The columns of summary.csv and of the frames, among which each parameter gets one."""

from pgasbench.results.records import SAMPLE_METRICS

CASE_COLUMNS = ("pattern", "variant", "runtime", "stack", "ranks", "nodes")
RESULT_COLUMNS = (
    *("status", "reason", "launches", "seconds", "seconds_low", "seconds_high"),
    *("rate", "unit", "messages", "bytes", "digest"),
    *("floor", "times_floor", "times_floor_low", "times_floor_high"),
    *("core_latency", "vectors", "origin", "joules", "joules_reason", "ppn"),
)
LAST_COLUMNS = ("transport",)
PHASE_PREFIX = "phase_"
SAMPLE_COLUMNS = ("run", "round", "status", "reason", "seconds")
_FURTHER = ("marks", "simulated", "baseline", "bandwidth", "speedup", "efficiency", "steps", "log")


def is_column(name: str) -> bool:
    """Whether a parameter of this name would be mistaken for something else in a table."""
    named = (*CASE_COLUMNS, *RESULT_COLUMNS, *LAST_COLUMNS, *SAMPLE_COLUMNS, *SAMPLE_METRICS)
    stem = name.removesuffix("_low").removesuffix("_high")
    return stem in (*named, *_FURTHER) or name.startswith(PHASE_PREFIX)
