"""Runs as tables: summary.csv, and tidy pandas frames for plots and notebooks."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pandas as pd
from more_itertools import chunked

from pgasbench.analysis.cases import CaseRow, case_rows
from pgasbench.analysis.outcomes import Observation, Outcome, gather
from pgasbench.analysis.ranking import Standing, compare
from pgasbench.analysis.reading import read_runs, without_collector
from pgasbench.analysis.statistics import Estimate
from pgasbench.base.files import csv_record, inert
from pgasbench.results.columns import (
    CASE_COLUMNS,
    LAST_COLUMNS,
    PHASE_PREFIX,
    RESULT_COLUMNS,
    SAMPLE_COLUMNS,
)
from pgasbench.results.records import SAMPLE_METRICS, Sample
from pgasbench.results.store import warnings_of


def summary_frame(standings: Sequence[Standing]) -> pd.DataFrame:
    """Return summary.csv's columns, followed by the marks and further estimates for plots."""
    rows = case_rows(standings)
    return _frame_of((_csv_cells(row) | _frame_cells(row) for row in rows), _columns(rows))


def _frame_of(rows: Iterable[Mapping[str, object]], first: Sequence[str]) -> pd.DataFrame:
    """Build a frame that starts with the columns `first`, never holding all rows as dicts."""
    parts = [pd.DataFrame(part) for part in chunked(rows, 5000)]
    frame = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return frame.reindex(columns=list(dict.fromkeys([*first, *frame.columns]))).infer_objects()


def _phase_columns(phases: Mapping[str, float]) -> dict[str, float]:
    """Name the phases so that none is taken for a parameter: `fft` is both."""
    return {PHASE_PREFIX + name: seconds for name, seconds in phases.items()}


def csv_lines(rows: Sequence[CaseRow]) -> Iterator[str]:
    """Yield the head of summary.csv, and then each case's record."""
    columns = _columns(rows)
    yield csv_record(map(_cell, columns))
    for cells in map(_csv_cells, rows):
        yield csv_record(_cell(cells.get(name, "")) for name in columns)


def _case_columns(outcome: Outcome, sample: Sample) -> dict[str, object]:
    names = {name: getattr(sample, name) for name in CASE_COLUMNS}
    return {**sample.parameters, **names, "nodes": outcome.layout.nodes, "ppn": outcome.layout.ppn}


def _columns(rows: Iterable[CaseRow]) -> list[str]:
    parameters = (name for row in rows for name in row.outcome.case.parameters)
    return list(
        dict.fromkeys([*CASE_COLUMNS, *parameters, *RESULT_COLUMNS, *SAMPLE_METRICS, *LAST_COLUMNS])
    )


def _csv_cells(row: CaseRow) -> dict[str, object]:
    outcome, case = row.outcome, row.outcome.case
    return {
        **_case_columns(outcome, case),
        "status": case.status,
        "reason": "; ".join(outcome.marks) if case.status == "ok" else case.reason,
        "launches": row.launches,
        "unit": outcome.unit,
        "digest": " ".join(row.digests),
        **row.metrics,
        "joules": row.joules.value if row.joules else math.nan,
        "joules_reason": row.joules_reason,
        "vectors": " ".join(row.vectors),
        "transport": "; ".join(row.transports),
        "origin": "this project" if outcome.is_own else outcome.variant.origin,
        **_with_interval("times_floor", row.times_floor),
        **_with_interval("seconds", row.seconds),
        **_with_interval("rate", row.rate),
    }


def _frame_cells(row: CaseRow) -> dict[str, object]:
    outcome = row.outcome
    return {
        "marks": "; ".join(outcome.marks),
        "simulated": outcome.simulated,
        **_with_interval("bandwidth", row.bandwidth),
        **_with_interval("speedup", row.speedup),
        "baseline": str(row.standing.reference),
        **_phase_columns({name: time.value for name, time in outcome.phases.items()}),
        **_with_interval("efficiency", row.efficiency),
    }


def _with_interval(name: str, estimate: Estimate | None) -> dict[str, float]:
    value = estimate.value if estimate else math.nan
    low, high = estimate.interval if estimate and estimate.interval else (math.nan, math.nan)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _cell(value: object) -> object:
    if not isinstance(value, float):
        return inert(value)
    if math.isnan(value):
        return ""
    return int(value) if value.is_integer() else value


class Frames(NamedTuple):
    """A row for each case in each launch, and a row for each case."""

    samples: pd.DataFrame
    summary: pd.DataFrame


def load_frames(folders: Sequence[Path]) -> Frames:
    """Read runs as a report does, and raise their warnings as Python's."""
    with without_collector():
        runs = read_runs(folders)
        outcomes = gather(runs)
        summary = summary_frame([s for contest in compare(outcomes) for s in contest.standings])
        names = dict.fromkeys(name for outcome in outcomes for name in outcome.case.parameters)
        rows = (_sample_row(outcome, seen) for outcome in outcomes for seen in outcome.observations)
        samples = _frame_of(rows, [*CASE_COLUMNS, *names, *SAMPLE_COLUMNS])
    for warning in warnings_of(runs):
        warnings.warn(warning, stacklevel=3)
    return Frames(samples, summary)


def _sample_row(outcome: Outcome, seen: Observation) -> dict[str, object]:
    sample = seen.sample
    seconds = median(sample.batches) if sample.batches else math.nan
    return {
        **_case_columns(outcome, sample),
        "run": str(seen.run.folder),
        "round": sample.round,
        "status": sample.status,
        "reason": sample.reason,
        "seconds": seconds,
        "batches": sample.batches,
        "steps": sample.steps,
        "rate": sample.items / seconds,
        "unit": outcome.unit,
        **{
            name: getattr(sample, name) or (0.0 if metric.source == "plan" else math.nan)
            for name, metric in SAMPLE_METRICS.items()
        },
        "joules": sample.watts * seconds or math.nan,
        "digest": sample.digest,
        "transport": sample.transport,
        "log": sample.log,
        "marks": "; ".join(sorted({*sample.marks, *seen.marks_of_stack})),
        "simulated": seen.simulated,
        **_phase_columns(sample.phases),
    }
