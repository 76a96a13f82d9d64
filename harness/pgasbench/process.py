"""Run other programs, and leave none of their processes behind."""

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

QUERY_SECONDS = 30
POLL_SECONDS = 0.5
TERMINATE_SECONDS = 2
COMPLAINT = re.compile(
    r"error|fatal|abort|signal|fault|fail|undefined|cannot|not found|no such", re.IGNORECASE
)


def output_of(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> str:
    """What a program says when asked about itself; nothing if it cannot run."""
    try:
        return subprocess.run(
            command,
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=QUERY_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def first_complaint(lines: Sequence[str]) -> str:
    """The line of a failed program's output that most likely names the cause."""
    worded = [line.strip() for line in lines if re.search(r"\w", line)]
    own = [line for line in worded if line.startswith("pgasbench: ")]
    return [*own, *filter(COMPLAINT.search, worded), *worded, "no output"][0][:300]


class Supervised:
    """A launcher and all that it starts, ended together on leaving the `with` block.

    Ranks may leave the launcher's process group and outlive their parent. They are recognised by
    `token`, an argument that is unique to this launch and on each rank's command line.
    """

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], folder: Path, token: str
    ) -> None:
        self._token = token
        self._deadline = float("inf")
        self.expired = False
        self._child = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def __enter__(self) -> "Supervised":
        return self

    def __exit__(self, *exception: object) -> None:
        with self._child:
            doomed = self._members()
            if self._child.poll() is None:
                self._child.terminate()  # a launcher that can still react removes its files
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(TERMINATE_SECONDS)
                doomed += self._members()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            for process in doomed:
                with suppress(psutil.Error):
                    process.kill()
        patience = time.monotonic() + TERMINATE_SECONDS
        while self._members() and time.monotonic() < patience:
            time.sleep(0.01)

    @property
    def exit_status(self) -> int | None:
        return self._child.returncode

    def allow(self, seconds: float) -> None:
        """Move the deadline to this long from now."""
        self._deadline = time.monotonic() + seconds

    def lines(self) -> Iterator[str]:
        """Whole lines of both output streams, until the launcher ends or the deadline passes."""
        streams = filter(None, (self._child.stdout, self._child.stderr))
        unfinished = {stream.fileno(): b"" for stream in streams}
        with selectors.DefaultSelector() as selector:
            for descriptor in unfinished:
                selector.register(descriptor, selectors.EVENT_READ)
            while selector.get_map() and time.monotonic() < self._deadline:
                ended = self._child.poll() is not None
                ready = selector.select(POLL_SECONDS)
                if ended and not ready:
                    break  # a stray rank holds the pipes open
                for key, _ in ready:
                    chunk = os.read(key.fd, 2**16)
                    if not chunk:
                        selector.unregister(key.fd)
                    *whole, unfinished[key.fd] = (unfinished[key.fd] + chunk).split(b"\n")
                    yield from (line.decode(errors="replace") for line in whole)
        yield from (rest.decode(errors="replace") for rest in unfinished.values() if rest)
        try:
            self._child.wait(max(0, self._deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.expired = True

    def _members(self) -> list[psutil.Process]:
        members = [
            process
            for process in psutil.process_iter(["cmdline"])
            if self._token in (process.info["cmdline"] or ())
        ]
        for member in list(members):
            with suppress(psutil.Error):
                members += member.children(recursive=True)
        return members
