"""Measure how often `pgasbench compare` finds a change between runs of one stack.

python tools/false_alarms.py STACK FOLDER [SECONDS]   adds short runs to FOLDER, then counts
"""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path

from pgasbench.analysis.regression import find_changes
from pgasbench.results.store import Run, read_run
from pgasbench.running.loop import Observer
from pgasbench.running.studies import run_study
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Planner
from pgasbench.study.composition import compose

LAUNCHES = 6


def measure(stack: str, folder: Path, seconds: float) -> None:
    planner = Planner.load()
    options = {"stacks": stack, "variants": "put,two-sided", "seconds": 0.01, "launches": LAUNCHES}
    study = compose(["rate"], options, ["size=8,4KiB"], planner.patterns)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        run_study(study, folder / f"{len(list(folder.glob('*'))):04}", planner, Observer(), Site())


def interleaved(one: Run, other: Run) -> tuple[Run, Run]:
    """The even and the odd rounds of two runs, which share every drift."""
    later = (each.model_copy(update={"round": each.round + LAUNCHES}) for each in other.samples)
    samples = [*one.samples, *later]
    even, odd = (tuple(each for each in samples if each.round % 2 == rest) for rest in (0, 1))
    return replace(one, samples=even), replace(one, samples=odd)


def doubled(run: Run) -> Run:
    """The run, had its put of 8 bytes taken twice as long."""
    samples = (
        each.model_copy(update={"batches": tuple(2 * time for time in each.batches)})
        if (each.variant, each.parameters["size"]) == ("put", 8)
        else each
        for each in run.samples
    )
    return replace(run, samples=tuple(samples))


def count(title: str, pairs: Sequence[tuple[Run, Run]]) -> None:
    tally: Counter[str] = Counter()
    for before, after in pairs:
        found = find_changes([before], [after])
        ratios = [each.ratio for each in found.cases if each.ratio]
        slower = bool(found.having("slower"))
        tally["rank test alone"] += any(r.side() in ("above", "below") for r in ratios)
        tally["slower or faster"] += bool(found.having("slower", "faster"))
        tally["status 1"] += slower
        tally["status 3"] += not slower and bool(found.having("undecided", "cores moved"))
    print(f"{title}, {len(pairs)} pairs: {dict(tally)}")


def main(stack: str, folder: str, seconds: str = "180") -> None:
    measure(stack, Path(folder), float(seconds))
    runs = [read_run(path) for path in sorted(Path(folder).iterdir())]
    successive = list(pairwise(runs))
    pairs = list(combinations(runs, 2))
    count("Alternate rounds of any two runs", [interleaved(*pair) for pair in pairs])
    count("Successive runs", successive)
    count("Any two runs", pairs)
    count("Successive runs, one time doubled", [(a, doubled(b)) for a, b in successive])


if __name__ == "__main__":
    main(*sys.argv[1:])
