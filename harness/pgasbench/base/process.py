"""Run other programs, and leave none of their processes behind."""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from pgasbench.base.cleanup import Cleanup, shared_files

POLL_SECONDS = 0.5
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Keeps the last line that it is sent, and passes it to a program once the sender is gone. A waiting
# shell takes no time from the ranks, as a starting Python would.
GUARD = 'while read -r line; do last=$line; done; printf %s "$last" | "$@"'


def run_program(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    *,
    folder: Path | None = None,
    given: str = "",
    seconds: float | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run a tool that starts no ranks to its end. `given` is all its input."""
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        input=given,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=seconds,
    )


def _start_guard(undo: ExitStack) -> subprocess.Popen[bytes]:
    """Start the process that cleans up a launch if the harness is killed. `undo` ends it."""
    guard = subprocess.Popen(
        ["/bin/sh", "-c", GUARD, "guard", sys.executable, "-m", Cleanup.__module__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )
    undo.enter_context(guard)
    undo.callback(guard.kill)
    return guard


class Supervised:
    """A launcher and all that it starts, ended together on leaving the `with` block.

    Within the block, STOP_SIGNALS only end the launch, so that what it has printed can still
    be read; KeyboardInterrupt is raised on leaving. If this process is killed, a guard ends the
    launch. `token` is an argument of each rank that no other launch has, and a `disposable` folder
    goes with the launch. Ranks may append lines to the file `records`, since launchers tag and
    split their output, and drop what they have not forwarded when a rank fails.
    """

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path,
        token: str,
        *,
        disposable: bool = False,
        records: Path = Path(os.devnull),
    ) -> None:
        self.expired = False
        """Whether the launcher was still running at the deadline."""
        self.flooded = False
        """Whether the launch was ended for printing more than `allow_output` allows."""
        self._records, self._records_read = records, 0
        self._deadline = float("inf")
        self._interrupted = self._stopping = False
        self._output_file = Path(os.devnull)
        self._most_output, self._piped_bytes = float("inf"), 0
        self._cleanup = Cleanup(token, str(folder) if disposable else "")
        self._files = self._cleanup.older_files
        with ExitStack() as undo:
            self._defer_signals(undo)
            self._guard = _start_guard(undo)
            self._tell_guard()
            try:
                self._child = subprocess.Popen(
                    command,
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except OSError:
                self._cleanup.clear()
                raise
            undo.enter_context(self._child)
            undo.callback(self._cleanup.clear)
            self._cleanup.launcher = self._child.pid
            self._tell_guard()
            self._undo = undo.pop_all()

    def __enter__(self) -> "Supervised":
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()
        if self._interrupted:
            raise KeyboardInterrupt

    @property
    def exit_status(self) -> int | None:
        return self._child.returncode

    def allow(self, seconds: float) -> None:
        """Move the deadline to this long from now."""
        self._deadline = time.monotonic() + seconds

    def allow_output(self, most_bytes: int, file: Path) -> None:
        """End the launch once its streams and this file together hold more."""
        self._output_file, self._most_output = file, most_bytes

    def stop(self) -> None:
        """Have `lines` end the launch, and then yield what was printed until then."""
        self._stopping = True

    def await_interruption(self, seconds: float) -> None:
        """Give a signal that is thought to be on its way the time to arrive."""
        deadline = time.monotonic() + seconds
        while not self._interrupted and time.monotonic() < deadline:
            time.sleep(0.01)

    def lines(self) -> Iterator[str]:
        """Whole lines of both streams and of the records, until the end or the deadline."""
        streams = filter(None, (self._child.stdout, self._child.stderr))
        unfinished = {stream.fileno(): b"" for stream in streams}
        stopped = False
        with selectors.DefaultSelector() as selector:
            for descriptor in unfinished:
                selector.register(descriptor, selectors.EVENT_READ)
            while time.monotonic() < self._deadline:
                self._watch_output()
                if self._stopping and not stopped:
                    self._cleanup.end()
                    stopped = True
                ended = self._child.poll() is not None
                if not selector.get_map():  # both pipes are closed
                    yield from self._new_records()
                    with suppress(subprocess.TimeoutExpired):
                        self._child.wait(POLL_SECONDS)
                        break
                    continue
                ready = selector.select(POLL_SECONDS)
                self._watch_files()
                yield from self._new_records()
                if ended and not ready:
                    break  # a stray rank holds the pipes open
                for key, _ in ready:
                    yield from self._read_pipe(key.fd, selector, unfinished)
        self.expired = self._child.poll() is None
        yield from (rest.decode(errors="replace") for rest in unfinished.values() if rest)
        yield from self._new_records()

    def _read_pipe(
        self, pipe: int, selector: selectors.BaseSelector, unfinished: dict[int, bytes]
    ) -> list[str]:
        """The lines that one read completes. The start of the next stays in `unfinished`."""
        chunk = os.read(pipe, 2**16)
        if not chunk:
            selector.unregister(pipe)
        self._piped_bytes += len(chunk)
        if self.flooded:
            return []
        *whole, unfinished[pipe] = (unfinished[pipe] + chunk).split(b"\n")
        return [line.decode(errors="replace") for line in whole]

    def _new_records(self) -> list[str]:
        """Opened anew each time, since only then does NFS show what another host has written."""
        with suppress(FileNotFoundError), self._records.open("rb") as file:
            file.seek(self._records_read)
            *whole, _ = file.read().split(b"\n")
            self._records_read += sum(len(line) + 1 for line in whole)
            return [line.decode(errors="replace") for line in whole]
        return []

    def _watch_output(self) -> None:
        with suppress(FileNotFoundError):
            if self._piped_bytes + self._output_file.stat().st_size > self._most_output:
                self.flooded = self._stopping = True

    def _watch_files(self) -> None:
        """Note new shared-memory files. The ranks are being timed, so inspect them only then."""
        if (files := shared_files()) != self._files:
            self._files = files
            self._cleanup.claim_files()
            self._tell_guard()

    def _tell_guard(self) -> None:
        assert self._guard.stdin is not None
        with suppress(BrokenPipeError):  # a scheduler's signal reaches the guard as well
            self._guard.stdin.write(f"{self._cleanup.to_json()}\n".encode())

    def _defer_signals(self, undo: ExitStack) -> None:
        def note(*_: object) -> None:
            self._interrupted = self._stopping = True

        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) is signal.default_int_handler:
                    undo.callback(signal.signal, number, signal.signal(number, note))
