"""Count what `pgasbench compare --fail-if-slower 10%` says of runs of one study and one set-up.

python tools/false_alarms.py RUN...   in the order in which they were made
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise, permutations
from pathlib import Path

from pgasbench.analysis.regression import CheckResult, find_changes
from pgasbench.results.store import Run, read_run


def each_case_slowed(run: Run, factor: float) -> Iterator[Run]:
    """The run, had one of its cases taken so many times as long."""
    for key in {sample.key for sample in run.samples if sample.batches}:
        samples = (
            sample.but(batches=tuple(factor * time for time in sample.batches))
            if sample.key == key
            else sample
            for sample in run.samples
        )
        yield replace(run, samples=tuple(samples))


def status(before: Run, after: Run) -> int:
    exit_statuses = {CheckResult.PASSED: 0, CheckResult.FAILED: 1, CheckResult.COULD_NOT_TELL: 3}
    return exit_statuses[find_changes([before], [after]).result]


def count(title: str, pairs: Iterable[tuple[Run, Run]]) -> None:
    tally = Counter(status(*pair) for pair in pairs)
    print(f"{title}: {tally.total()} pairs, by status {dict(sorted(tally.items()))}")


def main(*folders: str) -> None:
    runs = [read_run(Path(folder)) for folder in folders]
    count("A run and the next", pairwise(runs))
    count("Any two runs", permutations(runs, 2))
    for factor in (1.5, 2):
        slowed = ((a, slow) for a, b in pairwise(runs) for slow in each_case_slowed(b, factor))
        count(f"A run and the next, with one case {factor} times slower", slowed)


if __name__ == "__main__":
    main(*sys.argv[1:])
