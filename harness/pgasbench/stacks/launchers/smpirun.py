"""SimGrid's smpirun, and the files that tell it of a platform."""

import math
from collections.abc import Iterator, Mapping, Sequence

from pgasbench.results.platform import Platform
from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers import Launcher, Told
from pgasbench.stacks.stack import Stack

PLATFORM_FILE, HOSTS_FILE = "platform.xml", "hosts"

SETTINGS = {
    # Links as described. SMPI's default model is fitted to TCP on Ethernet.
    "network/model": "CM02",
    "network/crosstraffic": "0",
    "network/TCP-gamma": "1e15",
    # Nothing of this machine's speed enters a result.
    "smpi/simulate-computation": "no",
    "smpi/iprobe": "0",
    "smpi/test": "0",
    # Logarithmic, as in real libraries. SMPI's defaults go through one rank.
    "smpi/barrier": "ompi_bruck",
    "smpi/allreduce": "rdb",
    "smpi/allgather": "bruck",
    # Only the shortest sends are buffered: SimGrid 3.32 searches them all whenever one ends.
    "smpi/send-is-detached-thresh": "65",
    # Events within 10 ns share one solution of the links' rates.
    "surf/precision": "1e-8",
    "contexts/stack-size": "256",
}


class Smpirun(Launcher):
    kind, programs = "smpirun", ("smpirun",)

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        assert job.platform
        overhead = f"0:{_least_overhead(job.platform):.12g}:0"
        settings = SETTINGS | {"smpi/os": overhead, "smpi/ois": overhead}
        # SMPI copies the program for each rank. In the launch's folder, no copy outlives a kill.
        return Told(
            [
                *("-quiet", "-platform", PLATFORM_FILE, "-hostfile", HOSTS_FILE),
                *(
                    "-wrapper",
                    f"prlimit --core=0 --as={job.memory_cap}",
                    "--log=root.thres:warning",
                ),
                *(f"--cfg={name}:{value}" for name, value in settings.items()),
            ],
            {"TMPDIR": "."},
        )

    def files(self, job: Job) -> dict[str, str]:
        assert job.platform
        return {
            PLATFORM_FILE: "".join(f"{line}\n" for line in _xml(job.platform, job.ppn)),
            HOSTS_FILE: "".join(f"{host}\n" for host in job.rank_hosts),
        }


def _least_overhead(platform: Platform) -> float:
    """What SMPI charges for every message, those inside its collectives too."""
    return min(platform.overhead_of(one_sided) for one_sided in (False, True))


def _properties(platform: Platform, ppn: int) -> Iterator[tuple[str, float]]:
    """For simgrid/nic.hpp, noise.cpp and links.cpp."""
    for kind, one_sided in (("two_sided", False), ("one_sided", True)):
        yield f"{kind}_overhead", platform.overhead_of(one_sided) - _least_overhead(platform)
        yield f"{kind}_nic", platform.nic_seconds(one_sided, ppn)
    yield "handshake", platform.overhead
    for key in ("injection", "rendezvous", "noise_every", "noise_lasts", "noise_seed"):
        yield key, getattr(platform, key) or 0
    yield from _other_speeds(platform)


def _xml(platform: Platform, ppn: int) -> Iterator[str]:
    topology, parameters = _topology(platform)
    attributes = {
        "id": "machine",
        "prefix": "node",
        "suffix": "",
        "radical": f"0-{platform.nodes - 1}",
        "speed": f"{platform.memory_bandwidth!r}f",  # simgrid/clock.cpp reads it as bytes
        "bw": f"{platform.bandwidth[0]!r}Bps",
        "lat": f"{platform.latency!r}s",
        "sharing_policy": "SPLITDUPLEX",
        "loopback_bw": f"{platform.memory_bandwidth!r}Bps",
        "loopback_lat": f"{platform.latency!r}s",
        "topology": topology,
        "topo_parameters": parameters,
    }
    yield '<?xml version="1.0"?>'
    yield '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
    yield '<platform version="4.1"><zone id="world" routing="Full">'
    for name, value in _properties(platform, ppn):
        yield f'<prop id="{name}" value="{value!r}"/>'
    yield " ".join(["<cluster", *(f'{name}="{text}"' for name, text in attributes.items()), "/>"])
    yield "</zone></platform>"


def _topology(platform: Platform) -> tuple[str, str]:
    def listed(numbers: Sequence[int]) -> str:
        return ",".join(map(str, numbers))

    shape = platform.shape
    if platform.topology == "torus":
        return "TORUS", listed([extent for extent in shape if extent > 1])
    if platform.topology == "fat-tree":
        parents = platform.links or (1, *shape[:-1])  # as many links up as down
        return (
            "FAT_TREE",
            f"{len(shape)};{listed(shape)};{listed(parents)};{listed([1] * len(shape))}",
        )
    levels = zip(shape[:3], platform.links or (1, 1, 1), strict=True)
    return "DRAGONFLY", ";".join([*map(listed, levels), str(shape[3])])


def _other_speeds(platform: Platform) -> Iterator[tuple[str, float]]:
    """The links of a torus that are not as fast as those along x, by SimGrid's names."""
    for axis, speed in enumerate(platform.bandwidth):
        extent, stride = platform.shape[axis], math.prod(platform.shape[:axis])
        if speed != platform.bandwidth[0] and extent > 1:
            for node in range(platform.nodes):
                place = node // stride % extent
                neighbour = node + ((place + 1) % extent - place) * stride
                for direction in ("UP", "DOWN"):
                    yield f"machine_link_from_{node}_to_{neighbour}_{direction}", speed
