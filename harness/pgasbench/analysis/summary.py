"""Runs as tables: summary.csv, and tidy pandas frames for plots and notebooks."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pandas as pd

from pgasbench.analysis.curves import efficiencies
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
    efficiency = efficiencies([each.outcome for each in standings])
    rows = (
        _row(each) | _further(each) | _spread("efficiency", efficiency.get(id(each.outcome)))
        for each in standings
    )
    return frame_of(rows, _columns(standings))


def frame_of(rows: Iterable[Mapping[str, object]], first: Sequence[str]) -> pd.DataFrame:
    """Build a frame that starts with the columns `first`, never holding all rows as dicts."""
    remaining = iter(rows)
    parts = [pd.DataFrame(part) for part in iter(lambda: list(islice(remaining, 5000)), [])]
    frame = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return frame.reindex(columns=list(dict.fromkeys([*first, *frame.columns]))).infer_objects()


def phase_columns(phases: Mapping[str, float]) -> dict[str, float]:
    """Name the phases so that none is taken for a parameter: `fft` is both."""
    return {PHASE_PREFIX + name: seconds for name, seconds in phases.items()}


def csv_lines(standings: Sequence[Standing]) -> Iterator[str]:
    """Yield the head of summary.csv, and then each case's record."""
    columns = _columns(standings)
    yield csv_record(map(_cell, columns))
    for row in map(_row, standings):
        yield csv_record(_cell(row.get(name, "")) for name in columns)


def case_columns(outcome: Outcome, sample: Sample) -> dict[str, object]:
    names = {name: getattr(sample, name) for name in CASE_COLUMNS}
    return {**sample.parameters, **names, "nodes": outcome.layout.nodes, "ppn": outcome.layout.ppn}


def _columns(standings: Iterable[Standing]) -> list[str]:
    parameters = (name for each in standings for name in each.outcome.case.parameters)
    return list(
        dict.fromkeys([*CASE_COLUMNS, *parameters, *RESULT_COLUMNS, *SAMPLE_METRICS, *LAST_COLUMNS])
    )


def _row(standing: Standing) -> dict[str, object]:
    outcome, case = standing.outcome, standing.outcome.case
    digests = dict.fromkeys(seen.sample.digest for seen in outcome.observations)
    marks = "; ".join(outcome.marks)
    return {
        **case_columns(outcome, case),
        "status": case.status,
        "reason": marks if case.status == "ok" else case.reason,
        "launches": len(outcome.times or outcome.observations),
        "unit": outcome.unit,
        "digest": " ".join(filter(None, digests)),
        **{name: outcome.metric(name) for name in SAMPLE_METRICS},
        "joules": joules.value if (joules := outcome.joules) else math.nan,
        "joules_reason": next(
            (each.no_watts for each in outcome.timed_samples if each.no_watts), ""
        ),
        "vectors": " ".join(sorted({seen.sample.vectors for seen in outcome.observations} - {""})),
        "transport": "; ".join(sorted({s.transport for s in outcome.timed_samples} - {""})),
        "origin": "this project" if outcome.is_own else outcome.variant.origin,
        **_spread("times_floor", outcome.times_floor),
        **_spread("seconds", outcome.seconds),
        **_spread("rate", outcome.rate),
    }


def _further(standing: Standing) -> dict[str, object]:
    outcome = standing.outcome
    bandwidth = outcome.seconds.inverted(outcome.case.bytes) if outcome.seconds else None
    return {
        "marks": "; ".join(outcome.marks),
        "simulated": outcome.simulated,
        **_spread("bandwidth", bandwidth),
        **_spread("speedup", standing.speedup),
        "baseline": str(standing.reference),
        **phase_columns({name: each.value for name, each in outcome.phases.items()}),
    }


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
    return inert(value)


class Frames(NamedTuple):
    """A row for each case in each launch, and a row for each case."""

    samples: pd.DataFrame
    summary: pd.DataFrame


def load_frames(folders: Sequence[Path]) -> Frames:
    """Read runs as a report does, and raise their warnings as Python's."""
    with without_collector():
        runs = read_runs(folders)
        outcomes = gather(runs)
        summary = summary_frame([each for one in compare(outcomes) for each in one.standings])
        names = dict.fromkeys(name for each in outcomes for name in each.case.parameters)
        rows = (_sample_row(each, seen) for each in outcomes for seen in each.observations)
        samples = frame_of(rows, [*CASE_COLUMNS, *names, *SAMPLE_COLUMNS])
    for warning in warnings_of(runs):
        warnings.warn(warning, stacklevel=3)
    return Frames(samples, summary)


def _sample_row(outcome: Outcome, seen: Observation) -> dict[str, object]:
    sample = seen.sample
    seconds = median(sample.batches) if sample.batches else math.nan
    return {
        **case_columns(outcome, sample),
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
        **phase_columns(sample.phases),
    }
