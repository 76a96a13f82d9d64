"""Host files, in the forms of the launchers and the schedulers."""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from pgasbench.base.errors import Refused, notice, refusing
from pgasbench.base.toml_input import read_user_text
from pgasbench.schedulers.hosts import Allocation, Entry, gather_hosts, host_entries, is_address

FILE_SUFFIXES = (".txt", ".hosts", ".list", ".lst")
LARGEST_MIB = 256
"""A line for each rank of 10,000 nodes fits."""
GRID_ENGINE_LINE = re.compile(r"^(\S+)\s+([0-9]+)\s+\S+@\S+(\s+\S+)?$")
# What Hydra, Intel MPI and Open MPI let a line say besides the slots.
SETTING = re.compile(r"\s+(binding|ifhn|user|username|port)=\S+", re.IGNORECASE)
USER = re.compile(r"^[\w.-]+@")
SINFO_HEADINGS = ("nodelist", "hostnames")


def read_hosts(given: object, place: str, folder: Path = Path()) -> Allocation:
    """The hosts of a list such as `node[01-04]`, or of the file that a text names."""
    if isinstance(given, str) and _names_a_file(given, folder):
        path = folder / os.path.expanduser(given)  # noqa: PTH111 (Path's raises for "~nobody")
        return gather_hosts(_file_entries(path), str(path))
    texts = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise Refused(f'{place}: give names such as "node[01-04]", or the name of a file.')
    return gather_hosts(
        (entry for text in texts for entry in host_entries(str(text), place)), place
    )


def granted_in(variable: str, scheduler: str) -> Allocation:
    """The allocation in the file that a scheduler's variable names."""
    path = Path(os.environ[variable])
    with refusing(f"read {path}, which {variable} names", "Outside a job, unset that variable."):
        return _granted(path, path.stat().st_mtime_ns, variable, scheduler)


@functools.cache
def _granted(path: Path, changed: int, variable: str, scheduler: str) -> Allocation:
    """`changed` is only part of the cache's key."""
    return gather_hosts(_file_entries(path), variable, scheduler)


def _names_a_file(text: str, folder: Path) -> bool:
    exists = os.path.isfile(folder / text)  # noqa: PTH113 (Path's raises for a long list)
    return exists or "/" in text or text.lower().endswith(FILE_SUFFIXES)


def _file_entries(path: Path) -> Iterator[Entry]:
    """A file may repeat a line for each rank, so each distinct line is parsed only once."""
    text = read_user_text(path, "host file", LARGEST_MIB)
    lines = [line.partition("#")[0].strip() for line in text.split("\n")]
    repeats = Counter(filter(None, lines))
    is_only_line = repeats.total() == 1
    ignored: set[str] = set()
    for number, line in enumerate(lines, start=1):
        if not (times := repeats.pop(line, 0)):
            continue
        place = f"{path}, line {number}"
        ignored |= {name.lower() for name in SETTING.findall(line)}
        if USER.match(line):
            ignored.add("user")
        line = GRID_ENGINE_LINE.sub(r"\1:\2", USER.sub("", SETTING.sub("", line)))
        entries = list(host_entries(line, place))
        _refuse_table(line, [name for name, _ in entries], is_only_line, place)
        for name, slots in entries:
            if times > 1:
                yield name, times * (slots or 1)
            else:
                yield name, slots
    if ignored:
        notice(f"{path}: only hosts and slots are used, and not {', '.join(sorted(ignored))}.")


def _refuse_table(line: str, names: Sequence[str], is_only_line: bool, place: str) -> None:
    """Refuse a row of a table, as from sinfo or /etc/hosts, whose columns would pass for hosts.

    Words between spaces count as hosts only if they differ in nothing but their numbers. A file of
    one line may be a plain list, so there it is enough that all have numbers, or none.
    """
    if names and names[0].lower() in SINFO_HEADINGS:
        raise Refused(f"{place}: {line[:60]!r} is a heading. Remove it, or give sinfo --noheader.")
    if "," in line or len(line.split()) == 1:
        return
    forms = {re.sub("[0-9]+", "0", name.lower()) for name in names}
    kinds = {("0" in form, is_address(form)) for form in forms}
    if len(kinds if is_only_line else forms) > 1:
        raise Refused(
            f"{place}: {line[:60]!r} looks like a host with other columns. "
            "Keep one host on each line, or separate the hosts with commas."
        )
