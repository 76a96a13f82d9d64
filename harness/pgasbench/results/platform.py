"""A simulated machine, as a small TOML file describes it."""

import math
import re
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    model_validator,
)

from pgasbench.base import units
from pgasbench.base.errors import Refused, unknown
from pgasbench.base.typed import Table, number, read_toml, validated
from pgasbench.results.store import read_run

DEFAULT_PLATFORM = "hopper"
SHIPPED = Path(__file__).with_name("platforms")
MOST_NODES = 2**15


def _word(value: object) -> object:
    return re.sub(r"[\s_-]+", "-", value.strip().lower()) if isinstance(value, str) else value


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _spell_speed(speed: float) -> str:
    return f"{speed / 1e9:.12g}GB/s"


def _spell_delay(seconds: float) -> str:
    return f"{seconds * 1e9:.12g}ns"


Extents = Annotated[tuple[int, ...], BeforeValidator(units.shape)]
Speed = Annotated[float, BeforeValidator(units.bandwidth), PlainSerializer(_spell_speed)]
Delay = Annotated[float, BeforeValidator(units.delay), PlainSerializer(_spell_delay)]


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
    cores: Annotated[int, Field(gt=0, le=4096), BeforeValidator(number)]
    overhead: Delay = 0
    """What each message costs the rank that starts it."""
    memory_bandwidth: Speed = 10e9
    """Of a core that packs, scans or sums, and of a message inside a node."""

    @model_validator(mode="after")
    def _consistent(self) -> "Platform":
        levels = len(self.shape)
        if not 2 <= self.nodes <= MOST_NODES:
            raise ValueError(f"shape gives {self.nodes:,} nodes; give it 2 to {MOST_NODES:,}")
        if len(self.bandwidth) not in (1, levels if self.topology == "torus" else 1):
            raise ValueError("give one bandwidth, or for a torus one for each axis of its shape")
        if self.topology == "torus" and self.links:
            raise ValueError("a torus has one link between neighbours; leave out links")
        if self.topology == "fat-tree":
            if len(self.links) not in (0, levels):
                raise ValueError(f"links needs a number for each of the shape's {levels} levels")
            if math.prod(self.links) > MOST_NODES:
                raise ValueError(f"links gives more than {MOST_NODES:,} top switches; give fewer")
        if self.topology == "dragonfly":
            if levels != 4:
                raise ValueError("a dragonfly's shape is groups x chassis x routers x nodes")
            if len(self.links) not in (0, 3):
                raise ValueError("a dragonfly's links join groups, chassis and routers: give three")
            if self.shape[0] > self.shape[2]:
                raise ValueError(
                    f"SimGrid needs a router in a chassis for each group: "
                    f"give the shape at least {self.shape[0]} routers, or fewer groups"
                )
        return self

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
        """All that decides its times, so that two platforms never pass for one."""
        links = f", links {'x'.join(map(str, self.links))}" if self.links else ""
        return (
            f"{self.title}{links}: {', '.join(map(_spell_speed, self.bandwidth))} and "
            f"{_spell_delay(self.latency)} a link, {_spell_delay(self.overhead)} a message, "
            f"{self.cores} cores of {_spell_speed(self.memory_bandwidth)} a node"
        )


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}


def find_platform(given: object, place: str = "--platform", folder: Path = Path()) -> Platform:
    """The platform of a name, a file, a simulated run, or a table."""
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
    read = validated(Platform, read_toml(path, "platform"), str(path))
    return read if "name" in read.model_fields_set else read.but(name=path.stem)
