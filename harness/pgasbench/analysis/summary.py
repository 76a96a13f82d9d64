"""The tidy frame with a row per case, and summary.csv."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from statistics import median

import pandas as pd

from pgasbench.analysis.ranking import Standing
from pgasbench.analysis.scaling import efficiencies
from pgasbench.analysis.statistics import Estimate

CASE_COLUMNS = ("pattern", "variant", "runtime", "stack", "ranks", "nodes")
RESULT_COLUMNS = (
    *("status", "reason", "launches", "seconds", "seconds_low", "seconds_high"),
    *("rate", "unit", "messages", "bytes", "digest"),
    *("floor", "times_floor", "times_floor_low", "times_floor_high"),
    *("core_latency", "vectors", "origin", "joules", "joules_reason"),
)
PHASE_PREFIX = "phase_"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def summary_frame(standings: Sequence[Standing]) -> pd.DataFrame:
    """Return summary.csv's columns, followed by the marks and further estimates for plots."""
    named = [*CASE_COLUMNS, *_parameter_names(standings), *RESULT_COLUMNS]
    efficiency = efficiencies([each.outcome for each in standings])
    rows = (
        _row(each) | _further(each) | _spread("efficiency", efficiency.get(id(each.outcome)))
        for each in standings
    )
    return frame_of(rows, named)


def frame_of(rows: Iterable[Mapping[str, object]], first: Sequence[str]) -> pd.DataFrame:
    """Build a frame that starts with the columns `first`, never holding all rows as dicts."""
    remaining = iter(rows)
    parts = [pd.DataFrame(part) for part in iter(lambda: list(islice(remaining, 5000)), [])]
    frame = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return frame.reindex(columns=list(dict.fromkeys([*first, *frame.columns]))).infer_objects()


def phase_columns(phases: Mapping[str, float]) -> dict[str, float]:
    """Name the phases so that none is taken for a parameter: `fft` is both."""
    return {PHASE_PREFIX + name: seconds for name, seconds in phases.items()}


def write_summary(standings: Sequence[Standing], path: Path) -> None:
    """Write summary.csv."""
    columns = [*CASE_COLUMNS, *_parameter_names(standings), *RESULT_COLUMNS]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        for row in map(_row, standings):
            writer.writerow([_cell(row.get(name, "")) for name in columns])


def _parameter_names(standings: Iterable[Standing]) -> list[str]:
    return list(dict.fromkeys(name for each in standings for name in each.outcome.case.parameters))


def _row(standing: Standing) -> dict[str, object]:
    outcome, case = standing.outcome, standing.outcome.case
    digests = dict.fromkeys(seen.sample.digest for seen in outcome.observations)
    marks = "; ".join(outcome.marks)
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
        "floor": _typical(each.floor for each in outcome.timed_samples),
        "joules": joules.value if (joules := outcome.joules) else math.nan,
        "joules_reason": next(
            (each.no_watts for each in outcome.timed_samples if each.no_watts), ""
        ),
        "core_latency": _typical(seen.sample.core_latency for seen in outcome.observations),
        "vectors": " ".join(sorted({seen.sample.vectors for seen in outcome.observations} - {""})),
        "origin": "this project" if outcome.is_own else outcome.variant.origin,
        **_spread("times_floor", outcome.times_floor),
        **_spread("seconds", outcome.seconds),
        **_spread("rate", outcome.rate),
    }


def _further(standing: Standing) -> dict[str, object]:
    outcome = standing.outcome
    bandwidth = outcome.seconds.inverted(outcome.case.bytes) if outcome.seconds else None
    return {
        "ppn": outcome.case.ppn or math.nan,
        "marks": "; ".join(outcome.marks),
        "simulated": outcome.simulated,
        **_spread("bandwidth", bandwidth),
        **_spread("speedup", standing.speedup),
        **phase_columns(outcome.phases),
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
    if isinstance(value, float):
        return "" if math.isnan(value) else int(value) if value.is_integer() else value
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would evaluate it
    return value
