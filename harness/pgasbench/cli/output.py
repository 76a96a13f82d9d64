"""Results go to standard output, everything else to standard error. Text is never markup."""

import json
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column, Table

from pgasbench.results.store import Run

results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def tell(*lines: object, style: str | None = None) -> None:
    """A result that is never folded, so that its paths and commands can be copied."""
    results.print(*lines, sep="\n", style=style, soft_wrap=True)


def say(message: str) -> None:
    messages.print(message, soft_wrap=True)


def warn(message: str) -> None:
    messages.print(f"warning: {message}", style="yellow", soft_wrap=True)


def warn_of(runs: Iterable[Run]) -> None:
    for run in runs:
        for warning in run.warnings:
            warn(f"{run.folder}: {warning}")


def complain(message: str) -> None:
    messages.print(f"error: {message}", style="red", soft_wrap=True)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def table(*headers: str) -> Table:
    columns = (Column(header, overflow="fold") for header in headers)
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
