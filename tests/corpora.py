"""`make test` takes a sample of each large corpus, and `make test-all` the whole."""

import os
import random

from more_itertools import map_reduce

WHOLE = os.environ.get("PGASBENCH_ALL") == "1"


def sampled(entries, kind_of):
    """One entry of each kind, and the same in every run."""
    chance = random.Random(1)
    chosen = [chance.choice(of_kind) for of_kind in map_reduce(entries, kind_of).values()]
    return [entry for entry in entries if WHOLE or entry in chosen]
