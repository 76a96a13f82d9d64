"""A simulated machine, as a small TOML file describes it."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    PlainSerializer,
    model_validator,
)

from pgasbench.base import units
from pgasbench.base.errors import Refused, unknown
from pgasbench.base.toml_input import Table, normalise_keys, number, one_of, read_toml, validated
from pgasbench.results.store import read_run

DEFAULT_PLATFORM = "hopper"
SHIPPED = Path(__file__).with_name("platforms")
MOST_NODES = 2**15


def _word(value: object) -> object:
    return re.sub(r"[\s_-]+", "-", value.strip().lower()) if isinstance(value, str) else value


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _by_ppn(value: object) -> object:
    """A single value holds for any number of ranks on a node."""
    return value if isinstance(value, dict) else {1: value}


def _spell_speed(speed: float) -> str:
    return f"{speed / 1e9:.12g}GB/s"


def _spell_delay(seconds: float) -> str:
    return f"{seconds * 1e9:.12g}ns"


Extents = Annotated[tuple[int, ...], BeforeValidator(units.shape)]
Speed = Annotated[float, BeforeValidator(units.bandwidth), PlainSerializer(_spell_speed)]
Delay = Annotated[float, BeforeValidator(units.delay), PlainSerializer(_spell_delay)]
Bytes = Annotated[int, BeforeValidator(lambda value: units.whole_number(str(value), "bytes"))]
Ppn = Annotated[int, Field(gt=0, le=4096), BeforeValidator(number)]
ByPpn = Annotated[dict[Ppn, Delay], BeforeValidator(_by_ppn)]
Ranges = Annotated[
    dict[str, tuple[JsonValue, JsonValue]], BeforeValidator(lambda table: normalise_keys(table))
]
RANGED_KEYS = (
    *("bandwidth", "injection", "latency", "overhead", "one_sided_overhead", "two_sided_nic"),
    *("one_sided_nic", "rendezvous", "memory_bandwidth", "noise_every", "noise_lasts"),
)
"""The keys that may have a range."""


class Platform(Table):
    """Speeds are in bytes per second, and times in seconds."""

    example: ClassVar[str] = f"An example is {SHIPPED / DEFAULT_PLATFORM}.toml"

    name: str = "platform"
    description: str = ""
    topology: Annotated[Literal["torus", "fat-tree", "dragonfly"], BeforeValidator(_word)]
    shape: Annotated[Extents, Field(min_length=1, max_length=8)]
    """A torus's nodes along each axis; a tree's children per switch, from the nodes upwards; a
    dragonfly's groups, chassis per group, routers per chassis and nodes per router."""
    links: Extents = ()
    """A tree's parents at each level; a dragonfly's links between groups, chassis and routers."""
    bandwidth: Annotated[tuple[Speed, ...], BeforeValidator(_listed)]
    """Of a link, in each direction. A torus may have one for each axis."""
    latency: Delay
    """Of a link."""
    cores: Ppn
    overhead: Delay = 0
    """What each message costs the rank that starts it."""
    one_sided_overhead: Delay | None = None
    two_sided_nic: ByPpn = Field(default={})
    """How long a message occupies its node's network card, by the ranks on that node."""
    one_sided_nic: ByPpn = Field(default={})
    injection: Speed | None = None
    """Of all that leaves a node."""
    rendezvous: Bytes | None = None
    """Longer two-sided messages between nodes are announced by one of their own."""
    noise_every: Delay = 0
    """The mean time between two interruptions of a core."""
    noise_lasts: Delay = 0
    noise_seed: Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(number)] = 1
    ranges: Ranges = Field(default={})
    """For an input that is known only roughly, its two ends."""
    memory_bandwidth: Speed = 10e9
    """Of a core that packs, scans or sums, and of a message inside a node."""

    @model_validator(mode="after")
    def _consistent(self) -> "Platform":
        if not 2 <= self.nodes <= MOST_NODES:
            raise ValueError(f"shape gives {self.nodes:,} nodes; give it 2 to {MOST_NODES:,}")
        axes = len(self.shape) if self.topology == "torus" else 1
        if len(self.bandwidth) not in (1, axes):
            raise ValueError("give one bandwidth, or for a torus one for each axis of its shape")
        if self.topology == "fat-tree":
            self._check_fat_tree()
        elif self.topology == "dragonfly":
            self._check_dragonfly()
        elif self.links:
            raise ValueError("a torus has one link between neighbours; leave out links")
        if bool(self.noise_every) != bool(self.noise_lasts) or 0 < self.noise_every < 1e-6:
            raise ValueError("noise needs both noise_every, of 1us or more, and noise_lasts")
        if self.noise_lasts > self.noise_every:
            raise ValueError("noise_lasts is longer than noise_every; swap them, or shorten it")
        for key, ends in self.ranges.items():
            one_of("key with a range", key, RANGED_KEYS)
            for end in ends:
                self._with(key, end)  # each end must give a valid platform
        return self

    def _check_fat_tree(self) -> None:
        levels = len(self.shape)
        if len(self.links) not in (0, levels):
            raise ValueError(f"links needs a number for each of the shape's {levels} levels")
        if math.prod(self.links) > MOST_NODES:
            raise ValueError(f"links gives more than {MOST_NODES:,} top switches; give fewer")

    def _check_dragonfly(self) -> None:
        if len(self.shape) != 4:
            raise ValueError("a dragonfly's shape is groups x chassis x routers x nodes")
        if len(self.links) not in (0, 3):
            raise ValueError("a dragonfly's links join groups, chassis and routers: give three")
        groups, _, routers, _ = self.shape
        if groups > routers:
            raise ValueError(
                "SimGrid needs a router in a chassis for each group: "
                f"give the shape at least {groups} routers, or fewer groups"
            )

    def _with(self, key: str, value: JsonValue) -> "Platform":
        table = self.model_dump(mode="json") | {key: value, "ranges": {}}
        return validated(Platform, table, f"ranges.{key}")

    def ends(self) -> Iterator[tuple[str, str, "Platform"]]:
        """The key, a name and the platform for each end of a range that is not the usual value."""
        usual = self.but(ranges={}).model_dump(mode="json")
        for key, values in self.ranges.items():
            for position, value in enumerate(values, start=1):
                end = self._with(key, value)
                if end.model_dump(mode="json") != usual:
                    yield key, f"{key}-{position}", end

    def overhead_of(self, one_sided: bool) -> float:
        own = self.one_sided_overhead
        return own if one_sided and own is not None else self.overhead

    def nic_seconds(self, one_sided: bool, ppn: int) -> float:
        """Interpolate linearly between the given ppn. Outside their range the nearest holds."""
        given = sorted((self.one_sided_nic if one_sided else self.two_sided_nic).items())
        if not given:
            return 0
        below = [(count, cost) for count, cost in given if count <= ppn] or given[:1]
        above = [(count, cost) for count, cost in given if count > ppn] or given[-1:]
        (few, first), (many, last) = below[-1], above[0]
        return first + (last - first) * (ppn - few) / (many - few) if many > few else first

    @property
    def nearest_hops(self) -> int:
        """The links between the first two nodes."""
        return 1 if self.topology == "torus" else 2

    @property
    def nodes(self) -> int:
        return math.prod(self.shape)

    @property
    def hosts(self) -> tuple[str, ...]:
        """Neighbours first: along x in a torus, and under one switch or router otherwise."""
        return tuple(f"node{index}" for index in range(self.nodes))

    @property
    def title(self) -> str:
        return f"{self.name} ({'x'.join(map(str, self.shape))} {self.topology})"

    def __str__(self) -> str:
        """Names every value that affects a time, since runs store this as the stack's transport."""
        links = f", links {'x'.join(map(str, self.links))}" if self.links else ""
        return (
            f"{self.title}{links}: {', '.join(map(_spell_speed, self.bandwidth))} and "
            f"{_spell_delay(self.latency)} a link, {_spell_delay(self.overhead)} a message, "
            f"{self.cores} cores of {_spell_speed(self.memory_bandwidth)} a node"
            + "".join(f", {text}" for text in self._refinements())
        )

    def _refinements(self) -> Iterator[str]:
        if self.one_sided_overhead is not None:
            yield f"{_spell_delay(self.one_sided_overhead)} a one-sided message"
        for kind, table in (("two", self.two_sided_nic), ("one", self.one_sided_nic)):
            costs = [
                f"{_spell_delay(cost)} at ppn={ppn}" if len(table) > 1 else _spell_delay(cost)
                for ppn, cost in sorted(table.items())
            ]
            if costs:
                yield f"a {kind}-sided message holds the NIC for {' and '.join(costs)}"
        if self.injection:
            yield f"{_spell_speed(self.injection)} out of a node"
        if self.rendezvous:
            yield f"rendezvous above {self.rendezvous} bytes"
        if self.noise_every:
            lasts, every = _spell_delay(self.noise_lasts), _spell_delay(self.noise_every)
            yield f"noise of {lasts} every {every} with seed {self.noise_seed}"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}


def find_platform(given: object, place: str = "--platform", folder: Path = Path()) -> Platform:
    """Find a platform by its name, its file, a simulated run's folder, or a study's table."""
    if isinstance(given, dict):
        return validated(Platform, given, place)
    if not isinstance(given, str):
        raise Refused(f"{place}: give a name such as {DEFAULT_PLATFORM}, or a TOML file.")
    name, path = str(_word(given)), folder / given
    if name in shipped():
        path = shipped()[name]
    elif given and path.is_dir():
        if not (stored := read_run(path).info.study.get("platform")):
            raise Refused(f"{path} is a measured run, and has no platform. Name one, or a file.")
        return find_platform(stored, f"the platform of {path}")
    elif not (given and (path.exists() or path.suffix == ".toml")):
        raise unknown("platform or file", given, shipped())
    platform = validated(Platform, read_toml(path, "platform"), str(path))
    return platform if "name" in platform.model_fields_set else platform.but(name=path.stem)
