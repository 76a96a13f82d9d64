"""Runs as tidy pandas frames, for notebooks."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pandas as pd

from pgasbench.analysis.outcomes import Observation, Outcome, gather
from pgasbench.analysis.ranking import compare
from pgasbench.analysis.reading import read_runs, without_collector
from pgasbench.analysis.summary import CASE_COLUMNS, frame_of, phase_columns, summary_frame

SAMPLE_COLUMNS = ("run", "round", "status", "reason", "seconds")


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
        rows = (_row(each, seen) for each in outcomes for seen in each.observations)
        samples = frame_of(rows, [*CASE_COLUMNS, *names, *SAMPLE_COLUMNS])
    for run in runs:
        for warning in run.warnings:
            warnings.warn(f"{run.folder}: {warning}", stacklevel=3)
    return Frames(samples, summary)


def _row(outcome: Outcome, seen: Observation) -> dict[str, object]:
    sample = seen.sample
    seconds = median(sample.batches) if sample.batches else math.nan
    return {
        **sample.parameters,
        **{name: getattr(sample, name) for name in CASE_COLUMNS},
        "nodes": outcome.nodes,
        "run": str(seen.run.folder),
        "round": sample.round,
        "status": sample.status,
        "reason": sample.reason,
        "seconds": seconds,
        "batches": sample.batches,
        "steps": sample.steps,
        "rate": sample.items / seconds,
        "unit": outcome.unit,
        "messages": sample.messages,
        "bytes": sample.bytes,
        "floor": sample.floor or math.nan,
        "core_latency": sample.core_latency or math.nan,
        "joules": sample.watts * seconds or math.nan,
        "digest": sample.digest,
        "log": sample.log,
        "ppn": sample.ppn or math.nan,
        "marks": "; ".join(sorted({*sample.marks, *seen.marks_of_stack})),
        "simulated": seen.simulated,
        **phase_columns(sample.phases),
    }
