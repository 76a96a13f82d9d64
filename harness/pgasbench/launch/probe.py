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
from pgasbench.stacks.stack import PUT_SIGNAL, Stack, compiler_flags
from pgasbench.study.cases import Planner
from pgasbench.study.study import Study

PROBE = "halo/flags:local=4x4x4x4"
PROBE_STUDY = Study(check_only=True, timeout=30)

# A header may declare put-with-signal where the library has a stub that hangs or aborts, so the
# kernels use it only when told to, and only a launch can show whether they may be.
PUT_SIGNAL_VARIABLE = "PGASBENCH_PUT_SIGNAL"
PUT_SIGNAL_PROBE = "halo/push:local=4x4x4x4"
PUT_SIGNAL_SECONDS = 5
"""From the ranks' start, and beyond what the first probe's case took."""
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
class Trial:
    sample: Sample
    header: dict[str, Any]
    output: str
    seconds: float
    """From the ranks' start to their result."""


def job_hosts(stack: Stack) -> tuple[str, ...]:
    """Up to two nodes of the job that this process is in."""
    job = allocation()
    return tuple(job.hosts[: 2 if spans_nodes(stack) else 1]) if job else ()


def two_ranks(
    stack: Stack, binary: Path, planner: Planner, text: str, study: Study, hosts: Sequence[str]
) -> Launch:
    case = planner.case(Layout(2, len(hosts) or 1), text)
    return Launch(stack, binary, [case], study, hosts=tuple(hosts), patience=LAUNCHER_SECONDS)


def attempt(launch: Launch) -> Trial:
    samples: list[Sample] = []
    lines: list[str] = []
    times: list[float] = []

    def finish(sample: Sample) -> None:
        samples.append(sample)
        times.append(time.monotonic())

    reached = carry_out(launch, finish, lines.append, lambda _: times.append(time.monotonic()))
    return Trial(samples[0], reached.header, "\n".join(lines) + "\n", times[-1] - times[0])


def probe(stack: Stack, binary: Path, planner: Planner, again: bool = False) -> Usable | Stack:
    """Exchange a halo between two ranks. A success is remembered; a failure becomes a fault."""
    # A scheduler's launcher may be allowed only one rank on each node.
    hosts = job_hosts(stack) if needs_allocation(stack) else ()
    launch = two_ranks(stack, binary, planner, PROBE, PROBE_STUDY, hosts)
    memory = binary.with_name(f"probe-{fingerprint(stack, launch.line(), loader_paths())}.json")
    try:
        header = None if again else json.loads(memory.read_text())
    except (OSError, json.JSONDecodeError):
        header = None
    if header is None or header.get("library_sizes") != _library_sizes(header):
        trial = attempt(launch)
        if trial.sample.status != "ok":
            memory.unlink(missing_ok=True)
            return _failed(stack, trial, memory.with_suffix(".log"))
        header = trial.header | {"capabilities": [], "library_sizes": _library_sizes(trial.header)}
        if stack.runtime == "shmem":
            trial = _signalling(stack, binary, planner, hosts, trial.seconds)
            if not trial.header:  # the ranks never came to the call, which tells nothing of it
                memory.unlink(missing_ok=True)
                return _failed(stack, trial, memory.with_suffix(".log"))
            header["capabilities"] = [PUT_SIGNAL] * (trial.sample.status == "ok")
        memory.write_text(json.dumps(header))
    capabilities = tuple(header["capabilities"])
    if stack.runtime == "shmem":
        stack = stack.with_variables({PUT_SIGNAL_VARIABLE: str(int(PUT_SIGNAL in capabilities))})
    info = stack.info().but(
        capabilities=capabilities,
        implementation=stack.implementation or header.get("implementation", ""),
        version=stack.version or header.get("version", ""),
        compiler=compiler_version(stack),
        flags=(*compiler_flags(), *stack.info().flags),
    )
    return Usable(stack, binary, as_loaded(info, header), header["library_sizes"])


def _library_sizes(header: dict[str, Any]) -> dict[str, int]:
    """0 for one that is gone, or that only the ranks' node has."""
    paths = map(Path, header.get("library_paths", ()))
    return {str(path): path.stat().st_size if os.path.isfile(path) else 0 for path in paths}  # noqa: PTH113


def _failed(stack: Stack, trial: Trial, log: Path) -> Stack:
    log.write_text(trial.output, "utf-8")
    diagnosis = wrong_launcher(stack, trial.output)
    reason = (
        f"It compiles, but a probe on 2 ranks failed ({trial.sample.status}): "
        f"{trial.sample.reason.rstrip('.')}. {f'{diagnosis} ' if diagnosis else ''}"
        f"The launch line and its output are in {log}"
    )
    return stack.but(fault=reason, diagnosis=diagnosis)


def _signalling(
    stack: Stack, binary: Path, planner: Planner, hosts: Sequence[str], plain_seconds: float
) -> Trial:
    """A checked halo through OpenSHMEM's put-with-signal."""
    signalling = stack.with_variables({PUT_SIGNAL_VARIABLE: "1"})
    study = PROBE_STUDY.but(timeout=PUT_SIGNAL_SECONDS + round(2 * plain_seconds))
    return attempt(two_ranks(signalling, binary, planner, PUT_SIGNAL_PROBE, study, hosts))
