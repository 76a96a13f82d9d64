"""Measure what loading and reporting 100,000 sample lines costs, in CPU time and peak memory.

Usage: python tools/large_run.py LAUNCHES. The lines are the samples of results/bench, repeated with
noise in as many settings as it takes for each case to have LAUNCHES of them.
"""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

LINES = 100_000
SOURCE = Path(__file__).resolve().parent.parent / "results" / "bench"
KNOBS = {"rate": "window", "halo": "work", "shift": "particles", "transpose": "fields"}


def write_run(folder: Path, launches: int) -> None:
    shutil.copy(SOURCE / "run.json", folder)
    stored = map(json.loads, (SOURCE / "samples.jsonl").read_text().splitlines())
    cases = [case for case in stored if case["round"] == 0 and case["pattern"] in KNOBS]
    noise = random.Random(0)
    lines = (
        (n, case, turn) for n in itertools.count(1) for case in cases for turn in range(launches)
    )
    with (folder / "samples.jsonl").open("w") as file:
        for number, case, turn in itertools.islice(lines, LINES):
            factor = noise.lognormvariate(0, 0.1)
            changes = {
                "round": turn,
                "parameters": case["parameters"] | {KNOBS[case["pattern"]]: number},
                "problem": f"{case['problem']} {number}",
                "batches": [seconds * factor for seconds in case["batches"]],
            }
            print(json.dumps(case | changes), file=file)


def measure(name: str, *arguments: str) -> None:
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    print(f"{name}: {usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB")


def main() -> None:
    if len(sys.argv) != 2 or not sys.argv[1].isdecimal() or int(sys.argv[1]) < 1:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        write_run(Path(folder), int(sys.argv[1]))
        measure("load", "-c", "import sys, pgasbench; pgasbench.load(sys.argv[1])", folder)
        measure("report", "-m", "pgasbench", "report", folder)


if __name__ == "__main__":
    main()
