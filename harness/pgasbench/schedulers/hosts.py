"""Lists of hosts as users and schedulers write them, in their own order."""

import itertools
import re
import socket
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

from more_itertools import map_reduce

from pgasbench.base.errors import Refused

MOST_HOSTS = 100_000
# Launchers hand names to a shell or to ssh, so nothing else may pass for one.
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}")
ENTRY = re.compile(
    r"""(?P<names> (?: [^\s,:*\[\]] | \[ [^\[\]]* \] )+ )
        (?: \s+max[-_]slots\s*=\s*[0-9]+ )?
        (?: (?: \s*:\s* | \* | \s+(?:slots|np|cpu|count)\s*=\s* ) (?P<slots> [0-9]{1,9} ) )?
        (?: \s+max[-_]slots\s*=\s*[0-9]+ )?
        (?: [\s,]+ | $ )""",
    re.VERBOSE | re.IGNORECASE,
)

Entry = tuple[str, int | None]
"""A host, and its slots if they are stated."""


@dataclass(frozen=True)
class Allocation:
    """Hosts in order, with what the smallest of them offers, where that is known."""

    hosts: tuple[str, ...]
    ppn: int | None = None
    cpus: int | None = None
    memory_bytes: int | None = None
    scheduler: str = ""
    """Empty for hosts that the user listed."""
    is_extra_task: bool = False
    """Whether the scheduler started this process several times, and this is not the first."""


class Spelling:
    """Finds a host among known ones when only one of the two names has its domain."""

    def __init__(self, hosts: Iterable[str]) -> None:
        self._whole = {_plain(host): host for host in hosts}
        pairs = ((form, host) for name, host in self._whole.items() for form in _shortened(name))
        self._longer = map_reduce(pairs, itemgetter(0), itemgetter(1))

    def of(self, host: str) -> str | None:
        """The known name. A short one that fits several hosts has none."""
        name = _plain(host)
        if name not in self._whole and (longer := self._longer.get(name)):
            return longer[0] if len(longer) == 1 else None
        return _look_up(name, self._whole)


def _look_up(name: str, hosts: Mapping[str, str]) -> str | None:
    """The entry for a name, or else for its longest shortened form that has one."""
    return next((hosts[form] for form in (name, *_shortened(name)) if form in hosts), None)


def _plain(host: str) -> str:
    return (socket.gethostname() if host.lower() == "localhost" else host).lower()


def _shortened(name: str) -> list[str]:
    """For a.b.c, a.b and then a."""
    if is_address(name):
        return []
    dots = [at for at, letter in enumerate(name) if letter == "."]
    return [name[:at] for at in reversed(dots)]


def is_address(host: str) -> bool:
    return re.fullmatch(r"[0-9]+(\.[0-9]+){3}", host) is not None


def is_this_host(host: str) -> bool:
    return host == "127.0.0.1" or bool(Spelling(["localhost"]).of(host))


def abridged(hosts: Sequence[str]) -> str:
    """A few names, for a message."""
    more = f" and {len(hosts) - 4} more" if len(hosts) > 4 else ""
    return ", ".join(hosts[:4]) + more


def host_entries(text: str, place: str) -> Iterator[Entry]:
    """Parse a list such as `node[01-02]:4,node07`. `place` names its source in errors."""
    text, position = text.strip(), 0
    while position < len(text):
        entry = ENTRY.match(text, position)
        if entry is None:
            raise _not_a_host(text[position:], place)
        slots = int(entry["slots"]) if entry["slots"] else None
        if slots == 0:
            raise Refused(f"{place}: {entry['names']} has 0 slots. Give it some, or leave it out.")
        for name in _expand(entry["names"], place):
            # A bare number is a count that lost its colon, as in "node01 4".
            if not NAME.fullmatch(name) or name.isdigit() or name.lower() == "slots":
                raise _not_a_host(name, place)
            yield name, slots
        position = entry.end()


def _not_a_host(text: str, place: str) -> Refused:
    return Refused(
        f"{place}: {text[:60]!r} is not a host. "
        "Write node01, node[01-04], node01:4 or node01 slots=4."
    )


def _expand(names: str, place: str) -> Iterator[str]:
    """Every name of a pattern such as `rack[1-2]n[01-04,07]`."""
    choices, count = [], 1
    for index, part in enumerate(re.split(r"[\[\]]", names)):
        if index % 2:  # between brackets
            numbers = (number for span in part.split(",") for number in _numbers(span, place))
            choices.append(list(itertools.islice(numbers, MOST_HOSTS + 1)))
        else:
            choices.append([part])
        count *= len(choices[-1])
        if count > MOST_HOSTS:
            raise _too_many(place)
    return map("".join, itertools.product(*choices))


def _numbers(span: str, place: str) -> Iterator[str]:
    ends = re.fullmatch(r"\s*([0-9]{1,18})\s*(?:-\s*([0-9]{1,18})\s*)?", span)
    if ends is None or int(ends[1]) > int(ends[2] or ends[1]):
        raise Refused(f"{place}: [{span[:60]}] is not a rising range such as [01-04].")
    numbers = range(int(ends[1]), int(ends[2] or ends[1]) + 1)
    return (str(number).zfill(len(ends[1])) for number in numbers)


def gather_hosts(entries: Iterable[Entry], place: str, scheduler: str = "") -> Allocation:
    """List each host once, and add up its slots. An entry that states none counts as one."""
    slots: dict[str, int] = {}
    any_stated = False
    for number, (name, count) in enumerate(entries):
        name = name if scheduler else name.lower()
        any_stated |= bool(count) or name in slots
        slots[name] = slots.get(name, 0) + (count or 1)
        if len(slots) > MOST_HOSTS or number > 10 * MOST_HOSTS:
            raise _too_many(place)
    if not slots:
        raise Refused(f"{place} names no host. Write names such as node01 or node[01-04].")
    if not scheduler:
        _require_one_name_each(slots, place)
    least = min(slots.values()) if scheduler or any_stated else None
    return Allocation(tuple(slots), least, scheduler=scheduler)


def _require_one_name_each(names: Iterable[str], place: str) -> None:
    seen: dict[str, str] = {}
    for name in sorted(names, key=lambda name: len(_plain(name))):
        if twin := _look_up(_plain(name), seen):
            raise Refused(f"{place}: {twin} and {name} are one host. Spell it one way.")
        seen[_plain(name)] = name


def _too_many(place: str) -> Refused:
    return Refused(f"{place} names more than {MOST_HOSTS:,} hosts. Shorten its ranges.")
