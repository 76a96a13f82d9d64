"""Results go to standard output, everything else to standard error. Text is never markup."""

import errno
import io
import json
import re
import sys
import warnings
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from typing_extensions import Buffer

from pgasbench.base.errors import Notice
from pgasbench.results.store import Run, warnings_of

COULD_NOT_TELL = 3
"""The exit status of a gate that neither passed nor failed."""

results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


class _QuietStream(io.FileIO):
    """A standard stream that drops output once its reader has gone, as after `| head`."""

    has_failed = False

    def write(self, data: Buffer) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Lost results are raised only once: a second error, at exit, would change the status.
            is_first_loss = self.fileno() == 1 and not self.has_failed
            self.has_failed = True
            if is_first_loss and error.errno not in (errno.EPIPE, errno.EIO):
                raise
            return memoryview(data).nbytes


def open_streams() -> None:
    """Call first. Substitutes unprintable characters, and shows each warning once."""
    for name in ("stdout", "stderr"):
        if stream := getattr(sys, name):
            buffer = io.BufferedWriter(_QuietStream(stream.fileno(), "w", closefd=False))
            text = io.TextIOWrapper(buffer, stream.encoding, "replace", line_buffering=True)
            setattr(sys, name, text)
    told: set[str] = set()

    def show(message: Warning | str, *_: object) -> None:
        if str(message) not in told:
            told.add(str(message))
            warn(str(message))

    warnings.showwarning = show  # type: ignore[assignment]
    warnings.simplefilter("always", Notice)


def tell(*lines: object, style: str | None = None) -> None:
    """Print results without folding lines, so that their paths and commands can be copied."""
    results.print(*lines, sep="\n", style=style, soft_wrap=True)


def say(message: str) -> None:
    """Print progress or advice on standard error."""
    messages.print(message, soft_wrap=True)


def warn(message: str) -> None:
    messages.print(f"warning: {message}", style="yellow", soft_wrap=True)


def warn_of(runs: Sequence[Run]) -> None:
    for warning in warnings_of(runs):
        warn(warning)


def complain(message: str) -> None:
    message = re.sub(r"(\d{20})\d{20,}", r"\1...", message)  # a refused number may fill a screen
    messages.print(f"error: {message}", style="red", soft_wrap=True)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def table(*headers: str) -> Table:
    columns = (Column(header, overflow="fold") for header in headers)
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def tell_sentences(text: str) -> None:
    """Print a long text indented, with a line for each sentence."""
    for sentence in filter(None, text.replace(". ", ".\n").split("\n")):
        tell(f"    {sentence}")
