"""The peak memory of a launch, sampled from outside while it runs."""

import re
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import psutil

from pgasbench.results.records import Record
from pgasbench.study.cases import Case

PAUSE_SECONDS = 0.01


class Footprint(Record):
    """A one-case launch's memory, summed over its ranks: a line of memory.jsonl."""

    case: Case
    stack: str
    peak_bytes: int
    empty_bytes: int
    """The peak of a launch on the same stack that has next to no data."""
    reason: str = ""
    """Why the measurement failed; empty if it did not."""

    @property
    def net_bytes(self) -> int:
        return self.peak_bytes - self.empty_bytes


def proportional_bytes(rollup: str) -> int:
    """Read /proc/PID/smaps_rollup. Its Pss counts a page that n processes share as 1/n in each."""
    found = re.search(r"^Pss:\s+(\d+) kB", rollup, re.MULTILINE)
    return 1024 * int(found[1]) if found else 0


def steady_peak(totals: Iterable[int]) -> int:
    """The most that two readings in a row reach.

    Ranks are read one after the other. When one unmaps shared pages in between, they count twice.
    """
    return max(map(min, pairwise(totals)), default=0)


@contextmanager
def sampling(binary: Path) -> Iterator[Future[int]]:
    """Surrounds a launch. Afterwards the future holds its ranks' peak proportional set size."""
    ended = threading.Event()

    def watch() -> Iterable[int]:
        while not ended.wait(PAUSE_SECONDS):
            yield _total(binary)

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(steady_peak, watch())
        finally:
            ended.set()


def _total(binary: Path) -> int:
    """The proportional set size of all our descendants that run this binary."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            if binary.samefile(process.exe()):
                total += proportional_bytes(Path(f"/proc/{process.pid}/smaps_rollup").read_text())
    return total
