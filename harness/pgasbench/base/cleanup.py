"""Clean up after a launch: its processes, its shared-memory files and its scratch folder.

Run as a program, this cleans up the launch that standard input describes in JSON. That is how the
guard of `process.py` tidies up after a harness that was killed.
"""

import json
import os
import shutil
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

SHARED_MEMORY = Path("/dev/shm")
TERMINATE_SECONDS = 4
"""Open MPI pauses twice for a second while it ends its ranks."""


def shared_files() -> list[str]:
    try:
        return sorted(str(path) for path in SHARED_MEMORY.iterdir())
    except OSError:
        return []


@dataclass
class Cleanup:
    """Finds and removes what one launch leaves on this host.

    Ranks may leave the launcher's session and outlive their parent, so they are recognised by
    `token`, an argument that is unique to the launch.
    """

    token: str
    scratch: str = ""
    launcher: int | None = None
    older_files: list[str] = field(default_factory=shared_files)
    """What was in shared memory before the launch. It stays, even if a rank maps it."""
    own_files: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def processes(self) -> set[psutil.Process]:
        found = set()
        for process in psutil.process_iter(["cmdline"]):
            with suppress(psutil.Error, OSError):
                words = process.info["cmdline"]  # a zombie has none
                if words and (self.token in words or os.getsid(process.pid) == self.launcher):
                    found |= {process, *process.children(recursive=True)}
        return found

    def claim_files(self) -> None:
        """Note the new files in shared memory that the launch has mapped or holds open.

        This must happen while the ranks live: afterwards nothing tells their files from another
        job's.
        """
        if new := set(shared_files()).difference(self.older_files, self.own_files):
            used = {path for process in self.processes() for path in _files_of(process)}
            self.own_files += sorted(new & used)

    def end(self) -> None:
        """Ask the launcher to end, since only it can reach other hosts. Then kill the rest."""
        self.claim_files()
        survivors = self.processes()
        launchers = {process for process in survivors if process.pid == self.launcher}
        for process in launchers:
            with suppress(psutil.Error):
                process.terminate()
        _wait_for_exit(launchers)
        self.claim_files()
        survivors |= self.processes()
        for process in survivors:
            with suppress(psutil.Error):
                process.kill()
        _wait_for_exit(survivors)

    def clear(self) -> None:
        self.end()
        for path in self.own_files:
            with suppress(OSError):
                Path(path).unlink()
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)


def _files_of(process: psutil.Process) -> list[str]:
    try:
        maps = Path(f"/proc/{process.pid}/maps").read_text(errors="replace").splitlines()
        return [
            *(line.split(maxsplit=5)[-1] for line in maps),
            *(file.path for file in process.open_files() if file.mode != "r"),
        ]
    except (psutil.Error, OSError):
        return []


def _wait_for_exit(processes: set[psutil.Process]) -> None:
    """Wait without reaping, which would take the launcher's exit status from its parent."""
    deadline = time.monotonic() + TERMINATE_SECONDS
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.01)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    Cleanup(**json.load(sys.stdin)).clear()
