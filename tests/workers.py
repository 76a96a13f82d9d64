"""How pytest's workers share the machine.

Ranks pin themselves and spin, so two launches on the same CPUs would hold each other up. Each
worker therefore keeps to CPUs of its own. A test that times, pins, or needs its ranks to run at the
same moment is marked `alone`: it has all CPUs, and the other workers wait. A test that mostly waits
for a time limit is marked `waits`. Those come first, so that one spare worker sits them out.
"""

import fcntl
import gc
import os
from pathlib import Path

import pytest

from pgasbench.base.files import lock
from pgasbench.stacks.compiling import build_jobs


def is_marked(item, mark):
    return item is not None and item.get_closest_marker(mark) is not None


class Worker:
    def __init__(self, number, count, folder):
        shares = min(count, build_jobs())
        self.all_cpus = sorted(os.sched_getaffinity(0))
        self.own_cpus = self.all_cpus[number % shares :: shares]
        self.share = (folder / f"share-{number % shares}.lock").open("ab")
        self.machine = (folder / "machine.lock").open("ab")
        self.queue = folder / "queue.lock"
        self.has_machine = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item, nextitem):
        alone = is_marked(item, "alone")
        if not (alone or is_marked(item, "waits")):
            fcntl.flock(self.share, fcntl.LOCK_EX)  # kept until this worker's last test
        if not self.has_machine:
            # Whoever waits for the machine holds the queue, so that no later test overtakes it.
            with lock(self.queue):
                fcntl.flock(self.machine, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        os.sched_setaffinity(0, self.all_cpus if alone else self.own_cpus)
        try:
            return (yield)
        finally:
            self.has_machine = alone and is_marked(nextitem, "alone")
            if not self.has_machine:
                fcntl.flock(self.machine, fcntl.LOCK_UN)
            if nextitem is None:
                fcntl.flock(self.share, fcntl.LOCK_UN)


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers():
    return build_jobs() + 1 if hasattr(os, "sched_setaffinity") else 0


def pytest_configure(config):
    if told := getattr(config, "workerinput", None):
        number, folder = int(told["workerid"].removeprefix("gw")), Path(config.option.basetemp)
        config.pluginmanager.register(Worker(number, told["workercount"], folder.parent))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (is_marked(item, "alone"), not is_marked(item, "waits")))


def pytest_collection_finish():
    gc.freeze()  # the imported libraries, which each pass of the garbage collector would walk again
