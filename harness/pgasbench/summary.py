"""The tidy frame with a row per case, and summary.csv."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

import pandas as pd

from pgasbench.comparison import Standing
from pgasbench.statistics import Estimate

CASE_COLUMNS = ("pattern", "variant", "runtime", "stack", "ranks", "nodes")
RESULT_COLUMNS = (
    *("status", "reason", "launches", "seconds", "seconds_low", "seconds_high"),
    *("rate", "unit", "messages", "bytes", "digest"),
    *("floor", "times_floor", "times_floor_low", "times_floor_high"),
    *("core_latency", "vectors", "origin", "joules", "joules_reason"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def summary_frame(standings: Sequence[Standing]) -> pd.DataFrame:
    """Return summary.csv's columns, followed by the marks and further estimates for plots."""
    rows = [_row(standing) for standing in standings]
    named = [*CASE_COLUMNS, *_parameter_names(standings), *RESULT_COLUMNS]
    columns = list(dict.fromkeys([*named, *(rows[0] if rows else ())]))
    return pd.DataFrame(rows, columns=columns)


def write_summary(standings: Sequence[Standing], path: Path) -> None:
    """Write summary.csv."""
    columns = [*CASE_COLUMNS, *_parameter_names(standings), *RESULT_COLUMNS]
    rows = [{name: _cell(value) for name, value in _row(each).items()} for each in standings]
    # Columns of objects keep a whole number whole where other patterns leave the column empty.
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    frame.to_csv(path, index=False, lineterminator="\r\n")


def _parameter_names(standings: Iterable[Standing]) -> list[str]:
    return list(dict.fromkeys(name for each in standings for name in each.outcome.case.parameters))


def _row(standing: Standing) -> dict[str, object]:
    outcome, case = standing.outcome, standing.outcome.case
    digests = dict.fromkeys(seen.sample.digest for seen in outcome.observations)
    marks = "; ".join(outcome.marks)
    bandwidth = outcome.seconds.inverted(case.bytes) if outcome.seconds else None
    return {
        **case.parameters,
        "pattern": case.pattern,
        "variant": case.variant,
        "runtime": case.runtime,
        "stack": case.stack,
        "ranks": case.ranks,
        "nodes": outcome.nodes,
        "status": case.status,
        "reason": marks if case.status == "ok" else case.reason,
        "launches": len(outcome.times or outcome.observations),
        "unit": outcome.unit,
        "messages": case.messages,
        "bytes": case.bytes,
        "digest": " ".join(filter(None, digests)),
        "marks": marks,
        "floor": _typical(each.floor for each in outcome.timed_samples),
        "joules": _typical(each.watts * median(each.batches) for each in outcome.timed_samples),
        "joules_reason": next(
            (each.no_watts for each in outcome.timed_samples if each.no_watts), ""
        ),
        "core_latency": _typical(seen.sample.core_latency for seen in outcome.observations),
        "vectors": " ".join(sorted({seen.sample.vectors for seen in outcome.observations} - {""})),
        "origin": "this project" if outcome.is_own else outcome.variant.origin,
        **_spread("times_floor", outcome.times_floor),
        **_spread("seconds", outcome.seconds),
        **_spread("rate", outcome.rate),
        **_spread("bandwidth", bandwidth),
        **_spread("speedup", standing.speedup),
    }


def _typical(values: Iterable[float]) -> float:
    """The median of the values that were measured, which 0 was not."""
    return median([value for value in values if value > 0] or [math.nan])


def _spread(name: str, estimate: Estimate | None) -> dict[str, float]:
    low, high = (estimate and estimate.interval) or (math.nan, math.nan)
    return {
        name: estimate.value if estimate else math.nan,
        f"{name}_low": low,
        f"{name}_high": high,
    }


def _cell(value: object) -> object:
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would evaluate it
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
