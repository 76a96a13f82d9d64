"""Invented runs with known answers, for the tests of everything after the samples."""

import random
from pathlib import Path

from pgasbench.analysis.answers import answer
from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.ranking import compare
from pgasbench.results.records import (
    Machine,
    ParameterInfo,
    PatternInfo,
    RunInfo,
    Sample,
    StackInfo,
    VariantInfo,
)
from pgasbench.results.store import Run, RunWriter

RUNTIMES = {
    "mpich": "mpi",
    "openmpi": "mpi",
    "oshmem": "shmem",
    "sos": "shmem",
    "upcxx-smp": "upcxx",
    "upcxx-udp": "upcxx",
}


def _parameter(name, kind):
    return ParameterInfo(name=name, kind=kind, default="", help="")


def _variant(name, *parameters, baseline=False, origin="A paper"):
    return VariantInfo(
        name=name,
        summary=f"What {name} does",
        origin=origin,
        baseline=baseline,
        parameters=parameters,
    )


PATTERNS = (
    PatternInfo(
        name="rate",
        summary="Message rate",
        unit="messages/s",
        parameters=(_parameter("size", "bytes"),),
        variants=(
            _variant("put", _parameter("block", "bytes")),
            _variant("get"),
            _variant("two-sided", baseline=True),
            _variant("direct", origin=""),
        ),
    ),
    PatternInfo(
        name="halo",
        summary="Halo",
        unit="sites/s",
        parameters=(),
        variants=(_variant("two-sided", baseline=True), _variant("barrier"), _variant("flags")),
    ),
    PatternInfo(
        name="transpose",
        summary="Transpose",
        unit="steps/s",
        parameters=(_parameter("layout", "choice"),),
        variants=(_variant("get", _parameter("order", "choice"), _parameter("block", "bytes")),),
    ),
    PatternInfo(
        name="latency",
        summary="Primitives",
        unit="operations/s",
        parameters=(),
        variants=(_variant("two-sided", baseline=True, origin=""), _variant("put", origin="")),
        ranked=False,
    ),
)


def info(**changes):
    stacks = [StackInfo(name=name, runtime=kind, usable=True) for name, kind in RUNTIMES.items()]
    fields = {
        "version": "0",
        "started": "2000-01-01T00:00:00",
        "seed": 1,
        "study": {},
        "kernel_hash": "abc",
        "machine": Machine(cpu="Invented", cores=4, memory_bytes=10**9, system="Linux"),
        "stacks": stacks,
        "patterns": PATTERNS,
    }
    return RunInfo(**fields | changes)


def launches(variant, stack, times, **changes):
    """Return a sample per round. A time of None is a launch that only checked."""
    fields = {
        "pattern": "rate",
        "variant": variant,
        "runtime": RUNTIMES.get(stack, "mpi"),
        "stack": stack,
        "ranks": 2,
        "parameters": {"size": 8},
        "status": "ok",
        "digest": "d1",
        "items": 128,
        "unit": "messages/s",
        "messages": 128,
        "bytes": 1024,
    }
    return [
        Sample(**fields | {"round": turn, "batches": [time] if time else []} | changes)
        for turn, time in enumerate(times)
    ]


def noisy_sweep(stacks, sizes, ranks=(2,), seed=0):
    """Return six launches of every variant: latency plus size over bandwidth, with noise."""
    generator = random.Random(seed)
    samples = []
    for stack in stacks:
        for variant in ["put", "get", *(["two-sided"] if RUNTIMES[stack] == "mpi" else [])]:
            latency = generator.uniform(1e-6, 2e-5)
            for count, size in ((count, size) for count in ranks for size in sizes):
                times = [
                    (latency + size / 1e8) * generator.lognormvariate(0, 0.1) for _ in range(6)
                ]
                samples += launches(
                    variant, stack, times, ranks=count, parameters={"size": size}, bytes=128 * size
                )
    return samples


def run(samples, **changes):
    return Run(Path("run"), info(**changes), tuple(samples))


def contests(samples):
    return compare(gather([run(samples)]))


def answers(*runs):
    return answer(runs, compare(gather(runs)))


def write_run(folder, samples, **changes):
    writer = RunWriter.create(folder, info(**changes))
    for sample in samples:
        writer.append(sample)
    return folder
