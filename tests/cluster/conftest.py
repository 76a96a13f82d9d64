"""The two hosts of tools/test_hosts, up for the whole session."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

TOOL = Path(__file__).resolve().parents[2] / "tools" / "test_hosts"


@dataclass(frozen=True)
class Cluster:
    state: Path
    folder: Path
    """Where commands run. Both hosts see it, as they would a home folder."""

    def on(self, host, *command):
        return subprocess.run(
            [TOOL, "on", self.state, host, *map(str, command)],
            cwd=self.folder,
            env=os.environ | {"COLUMNS": "120"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=400,
        )

    def pgasbench(self, *arguments, status=0, within=()):
        """Run the command line on the first host, and expect an exit status."""
        done = self.on("node1", *within, sys.executable, "-m", "pgasbench", *arguments)
        output = done.stdout + done.stderr
        assert status in (None, done.returncode), output
        return output

    def packets(self):
        """How many have reached the second host."""
        return int(subprocess.check_output([TOOL, "packets", self.state], timeout=60))

    def leftovers(self):
        """The ranks, and the files in shared memory, that are on either host."""
        listing = "ls -A /dev/shm; pgrep --list-name --ns $$ --nslist net '^pgasbench-'"
        return "".join(self.on(host, "sh", "-c", listing).stdout for host in ("node1", "node2"))

    def wait_until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"still waiting after {seconds} s"
            time.sleep(0.2)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    # Slurm's sockets need a shorter path than pytest's.
    state = Path(tempfile.mkdtemp(prefix="hosts-", dir="/tmp"))
    folder = tmp_path_factory.mktemp("cluster")
    subprocess.run([TOOL, "up", state], check=True, timeout=120)
    try:
        yield Cluster(state, folder)
    finally:
        subprocess.run([TOOL, "down", state], check=True, timeout=120)
        for log in state.rglob("slurm*.log"):
            shutil.copy(log, folder / "-".join(log.relative_to(state).parts))
        shutil.rmtree(state)
