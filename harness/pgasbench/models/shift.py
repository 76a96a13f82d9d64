"""The shift's time from the data that it moves, after Tang et al., section III-A.

    detect       bytes scanned / streaming bandwidth
    pack, fill   bytes moved / random-access bandwidth, reading and writing
    communicate  messages x latency + bytes sent / network bandwidth

As in the paper, the memory's bandwidths are read off the kernel's own phases. They depend on how
much of the array the caches hold, so each is calibrated at several sizes and interpolated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from pgasbench.analysis.outcomes import Outcome
from pgasbench.base.errors import Refused
from pgasbench.results.records import Sample
from pgasbench.study.cases import Case

PHASES = ("detect", "pack", "communicate", "fill")
PARTICLE_BYTES = 96
SCANNED_BYTES = {"aos": 96, "padded": 64, "soa": 8, "split": 8}
"""What the scan draws from memory for each angle."""

PhaseTimes = dict[str, float]
"""Seconds by phase, and for the "total"."""


@dataclass(frozen=True)
class BandwidthCurve:
    """A bandwidth at several sizes: interpolated on log axes, and level beyond them."""

    sizes: tuple[float, ...]
    bandwidths: tuple[float, ...]

    def __call__(self, size: float) -> float:
        logs = np.interp(np.log(max(size, 1)), np.log(self.sizes), np.log(self.bandwidths))
        return float(np.exp(logs))


@dataclass(frozen=True)
class Calibration:
    """A rank's bandwidths: the memory's by its particles, and the network's by the bytes sent."""

    streaming: BandwidthCurve
    random_read: BandwidthCurve
    random_write: BandwidthCurve
    network: BandwidthCurve
    latency: float


@dataclass(frozen=True)
class Work:
    """What one rank does in a step."""

    particles: float
    scanned: float
    moved: float
    messages: float
    sent: float

    @classmethod
    def of(cls, case: Case | Sample) -> "Work":
        particles = float(case.parameters["particles"])
        scans = 2 if case.parameters.get("radial", 1) != 1 else 1
        return cls(
            particles=particles,
            scanned=scans * particles * SCANNED_BYTES[str(case.parameters["layout"])],
            moved=case.items / case.ranks * PARTICLE_BYTES,
            messages=case.messages / case.ranks,
            sent=case.bytes / case.ranks,
        )


def measured(outcome: Outcome) -> PhaseTimes:
    """Each phase's median over launches, and the step's own time as the total."""
    if outcome.seconds is None:
        raise Refused(f"{outcome.case.variant} is {outcome.case.status}: {outcome.case.reason}")
    launches = [seen.sample.phases for seen in outcome.observations]

    def phase(*names: str) -> float:
        return median(sum(phases.get(name, 0) for name in names) for phases in launches)

    times = {name: phase(name) for name in PHASES} | {"communicate": phase("transfer", "sync")}
    return times | {"total": outcome.seconds.value}


def calibrate(shifts: Sequence[Outcome], latency: float) -> Calibration:
    """From one variant's cases at the calibration sizes, and the one-way latency of its stack."""
    points = [(Work.of(outcome.case), measured(outcome)) for outcome in shifts]
    points.sort(key=lambda point: point[0].particles)
    if any(work.sent == 0 for work, _ in points):
        raise Refused("No particle moves between these ranks. Calibrate on 2 ranks or more.")
    sizes = tuple(work.particles for work, _ in points)

    def on_the_wire(work: Work, times: PhaseTimes) -> float:
        # Messages in flight together hide each other's latency, so it never explains all the time.
        return max(times["communicate"] - work.messages * latency, times["communicate"] / 10)

    return Calibration(
        streaming=BandwidthCurve(
            sizes, tuple(work.scanned / times["detect"] for work, times in points)
        ),
        random_read=BandwidthCurve(
            sizes, tuple(work.moved / times["pack"] for work, times in points)
        ),
        random_write=BandwidthCurve(
            sizes, tuple(work.moved / times["fill"] for work, times in points)
        ),
        network=BandwidthCurve(
            tuple(work.sent for work, _ in points),
            tuple(work.sent / on_the_wire(work, times) for work, times in points),
        ),
        latency=latency,
    )


def predict(machine: Calibration, work: Work) -> PhaseTimes:
    times = {
        "detect": work.scanned / machine.streaming(work.particles),
        "pack": work.moved / machine.random_read(work.particles),
        "communicate": work.messages * machine.latency + work.sent / machine.network(work.sent),
        "fill": work.moved / machine.random_write(work.particles),
    }
    return times | {"total": sum(times.values())}


def median_errors(machine: Calibration, held_out: Sequence[Outcome]) -> PhaseTimes:
    """For each phase and the total, the median of |predicted / measured - 1|."""
    pairs = [(predict(machine, Work.of(outcome.case)), measured(outcome)) for outcome in held_out]
    return {
        name: median(abs(guess[name] / truth[name] - 1) for guess, truth in pairs)
        for name in (*PHASES, "total")
    }
