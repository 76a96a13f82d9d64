"""Launch one small case, to see what a stack can really do."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pgasbench.base.paths import fingerprint
from pgasbench.launch.launch import Launch
from pgasbench.launch.loaded import as_loaded, loader_paths
from pgasbench.launch.watch import carry_out
from pgasbench.results.records import Layout, Sample, StackInfo
from pgasbench.schedulers import allocation
from pgasbench.stacks.build import compiler_version
from pgasbench.stacks.launch_line import needs_allocation, spans_nodes, wrong_launcher
from pgasbench.stacks.launchers import FailedStart
from pgasbench.stacks.runtimes import generic_library
from pgasbench.stacks.stack import Stack, compiler_flags
from pgasbench.study.cases import Planner
from pgasbench.study.study import Study

PROBE = "halo/flags:local=4x4x4x4"
PROBE_STUDY = Study(check_only=True, timeout=30)

CAPABILITY_SECONDS = 5
"""The time limit of a capability's case, beyond twice what the first probe's case took."""
LAUNCHER_SECONDS = 120


@dataclass(frozen=True)
class Usable:
    """A stack that passed its probe, with its binary."""

    stack: Stack
    binary: Path
    info: StackInfo
    libraries: dict[str, int] = field(default_factory=dict)
    """The sizes of the files that the probe's first rank had loaded, by their paths."""


@dataclass(frozen=True)
class Attempt:
    """What came of a launch of one case."""

    sample: Sample
    header: dict[str, Any]
    output: str
    seconds: float
    """From the ranks' start to their result."""
    one_rank_jobs: bool


def job_hosts(stack: Stack) -> tuple[str, ...]:
    """Up to two nodes of the job that this process is in."""
    job = allocation()
    return tuple(job.hosts[: 2 if spans_nodes(stack) else 1]) if job else ()


def two_ranks(
    stack: Stack, binary: Path, planner: Planner, text: str, study: Study, hosts: Sequence[str]
) -> Launch:
    case = planner.case(Layout(2, len(hosts) or 1), text)
    return Launch(
        stack, binary, [case], study, hosts=tuple(hosts), launcher_seconds=LAUNCHER_SECONDS
    )


def attempt(launch: Launch) -> Attempt:
    """Run a launch of one case, and keep its output."""
    samples: list[Sample] = []
    lines: list[str] = []
    times: list[float] = []

    def finish(sample: Sample) -> None:
        samples.append(sample)
        times.append(time.monotonic())

    result = carry_out(launch, finish, lines.append, lambda _: times.append(time.monotonic()))
    output = "\n".join(lines) + "\n"
    return Attempt(samples[0], result.header, output, times[-1] - times[0], result.one_rank_jobs)


def probe(stack: Stack, binary: Path, planner: Planner, again: bool = False) -> Usable | Stack:
    """Exchange a halo between two ranks. A success is cached; a failure becomes a fault."""
    # A scheduler's launcher may be allowed only one rank on each node.
    hosts = job_hosts(stack) if needs_allocation(stack) else ()
    launch = two_ranks(stack, binary, planner, PROBE, PROBE_STUDY, hosts)
    cached = binary.with_name(f"probe-{fingerprint(stack, launch.line(), loader_paths())}.json")
    header = None if again else _cached_header(cached)
    if header is None:
        result = _try_all(launch, planner)
        if isinstance(result, Attempt):
            cached.unlink(missing_ok=True)
            return _failed(stack, result, cached.with_suffix(".log"))
        header = result
        cached.write_text(json.dumps(header))
    return _usable(stack, binary, header)


def _cached_header(cached: Path) -> dict[str, Any] | None:
    """An earlier probe's header, unless a library has changed since."""
    try:
        header: dict[str, Any] = json.loads(cached.read_text())
    except (OSError, json.JSONDecodeError):
        return None
    return header if header.get("library_sizes") == _library_sizes(header) else None


def _try_all(launch: Launch, planner: Planner) -> dict[str, Any] | Attempt:
    """The launch's header with the capabilities that work, or else the attempt that failed."""
    plain = attempt(launch)
    if plain.sample.status != "ok":
        return plain
    study = PROBE_STUDY.but(timeout=CAPABILITY_SECONDS + round(2 * plain.seconds))
    working = []
    for capability in generic_library(launch.stack.runtime).capabilities:
        stack = launch.stack.with_variables({capability.variable: "1"})
        tried = attempt(
            two_ranks(stack, launch.binary, planner, capability.case, study, launch.hosts)
        )
        if not tried.header:  # the ranks never started, which says nothing of the capability
            return tried
        if tried.sample.status == "ok":
            working.append(capability.name)
    return plain.header | {"capabilities": working, "library_sizes": _library_sizes(plain.header)}


def _usable(stack: Stack, binary: Path, header: dict[str, Any]) -> Usable:
    capabilities = tuple(header["capabilities"])
    for capability in generic_library(stack.runtime).capabilities:
        switch = "1" if capability.name in capabilities else "0"
        stack = stack.with_variables({capability.variable: switch})
    info = stack.info().but(
        capabilities=capabilities,
        implementation=stack.implementation or header.get("implementation", ""),
        version=stack.version or header.get("version", ""),
        compiler=compiler_version(stack),
        flags=(*compiler_flags(), *stack.info().flags),
    )
    return Usable(stack, binary, as_loaded(info, header), header["library_sizes"])


def _library_sizes(header: dict[str, Any]) -> dict[str, int]:
    """The size of each loaded library; 0 if it is gone, or only the ranks' node has it."""
    paths = map(Path, header.get("library_paths", ()))
    return {str(path): path.stat().st_size if os.path.isfile(path) else 0 for path in paths}  # noqa: PTH113


def _failed(stack: Stack, failed: Attempt, log: Path) -> Stack:
    log.write_text(failed.output, "utf-8")
    diagnosis = wrong_launcher(stack, FailedStart(failed.output, failed.one_rank_jobs))
    advice = f"{diagnosis} " if diagnosis else ""
    if failed.sample.status == "unsupported":
        advice = (
            f"Every runtime needs the variant {failed.sample.pattern}/{failed.sample.variant}. "
        )
    reason = (
        f"It compiles, but a probe on 2 ranks failed ({failed.sample.status}): "
        f"{failed.sample.reason.rstrip('.')}. {advice}"
        f"The launch line and its output are in {log}"
    )
    return stack.but(fault=reason, diagnosis=diagnosis)
