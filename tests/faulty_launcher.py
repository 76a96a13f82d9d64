"""Stands in for a launcher with its ranks, and commits the fault that FAULT names.

The fault strikes at the case that holds the text in VICTIM. Ranks are left as stubborn as they
can be: in a session of their own, deaf to SIGTERM, and holding the output open.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

STUBBORN_RANK = "import signal, time; signal.signal(15, signal.SIG_IGN); print(); time.sleep(120)"


def emit(record, **fields):
    print("runtime chatter", json.dumps({"record": record, **fields}), flush=True)


def leave_a_rank():
    rank = subprocess.Popen(
        [sys.executable, "-c", STUBBORN_RANK, *sys.argv], start_new_session=True
    )
    Path(os.environ["RANK_FILE"]).write_text(str(rank.pid))


def main():
    fault, victim = os.environ["FAULT"], os.environ["VICTIM"]
    print(f"loaded /some/site/lib/libx.so from {Path.home()}/x", os.environ.get("SITE_TOKEN"))
    if fault == "start-up":
        sys.exit("fatal: no fabric")
    if fault == "two hosts":
        places = [{"node": node, "cpus": "0"} for node in range(2)]
        emit("launch", ranks=2, nodes=2, hosts=["a", "b"], placement=places)
    elif fault != "headless":
        emit("launch", ranks=2, nodes=1, oversubscribed=True)
    for case in Path(sys.argv[sys.argv.index("--cases") + 1]).read_text().splitlines():
        emit("start", case=case)
        struck = fault if victim in case else ""
        if struck in ("crash", "hang"):
            leave_a_rank()
        if struck == "crash":
            sys.exit("Segmentation fault in /some/site/lib/libx.so")
        if struck == "hang":
            time.sleep(120)
        for count in range({"complains": 500, "warns once": 2}.get(struck, 0)):
            print(f"[vm:{count % 2}] Read -1, expected {count}, errno = 1")
        emit(
            "sample",
            case=case,
            status="ok",
            digest="b" if struck == "digest" else "a",
            steps=4,
            batches=[1e-6],
        )
    emit("end")
    if fault == "shutdown":
        sys.exit("Segmentation fault")


if __name__ == "__main__":
    main()
