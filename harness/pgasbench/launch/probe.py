"""Launch one small case, to see what a stack can really do."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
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
from pgasbench.stacks.stack import PUT_SIGNAL, Stack, compiler, compiler_flags
from pgasbench.study.cases import Planner
from pgasbench.study.study import Study

PROBE = "halo/flags:local=4x4x4x4"
PROBE_STUDY = Study(check_only=True, timeout=30)

# A header may declare put-with-signal where the library has a stub that hangs or aborts, so the
# kernels use it only when told to, and only a launch can show whether they may be.
PUT_SIGNAL_VARIABLE = "PGASBENCH_PUT_SIGNAL"
PUT_SIGNAL_PROBE = "halo/push:local=4x4x4x4"
PUT_SIGNAL_STUDY = Study(check_only=True, timeout=5)


@dataclass(frozen=True)
class Usable:
    """A stack that passed its probe, with its binary."""

    stack: Stack
    binary: Path
    info: StackInfo


@dataclass(frozen=True)
class Trial:
    sample: Sample
    header: dict[str, Any]
    output: str


def job_hosts(stack: Stack) -> tuple[str, ...]:
    """Up to two nodes of the job that this process is in."""
    job = allocation()
    return tuple(job.hosts[: 2 if spans_nodes(stack) else 1]) if job else ()


def two_ranks(
    stack: Stack, binary: Path, planner: Planner, text: str, study: Study, hosts: Sequence[str]
) -> Launch:
    case = planner.case(Layout(2, len(hosts) or 1), text)
    return Launch(stack, binary, [case], study, hosts=tuple(hosts))


def attempt(launch: Launch) -> Trial:
    samples: list[Sample] = []
    lines: list[str] = []
    header = carry_out(launch, samples.append, lines.append).header
    return Trial(samples[0], header, "\n".join(lines) + "\n")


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
    if header is None or "capabilities" not in header:
        trial = attempt(launch)
        if trial.sample.status != "ok":
            memory.unlink(missing_ok=True)
            return _failed(stack, trial, memory.with_suffix(".log"))
        signals = stack.runtime == "shmem" and _signals(stack, binary, planner, hosts)
        header = trial.header | {"capabilities": [PUT_SIGNAL] if signals else []}
        memory.write_text(json.dumps(header))
    capabilities = tuple(header["capabilities"])
    if stack.runtime == "shmem":
        stack = stack.with_variables({PUT_SIGNAL_VARIABLE: str(int(PUT_SIGNAL in capabilities))})
    info = stack.info().but(
        capabilities=capabilities,
        implementation=stack.implementation or header.get("implementation", ""),
        version=stack.version or header.get("version", ""),
        compiler=compiler_version(compiler()),
        flags=(*compiler_flags(), *stack.info().flags),
    )
    return Usable(stack, binary, as_loaded(info, header))


def _failed(stack: Stack, trial: Trial, log: Path) -> Stack:
    log.write_text(trial.output)
    diagnosis = wrong_launcher(stack, trial.output)
    reason = (
        f"It compiles, but a probe on 2 ranks failed ({trial.sample.status}): "
        f"{trial.sample.reason.rstrip('.')}. {f'{diagnosis} ' if diagnosis else ''}"
        f"The launch line and its output are in {log}"
    )
    return stack.but(fault=reason, diagnosis=diagnosis)


def _signals(stack: Stack, binary: Path, planner: Planner, hosts: Sequence[str]) -> bool:
    """Whether OpenSHMEM's put-with-signal delivers a checked halo."""
    signalling = stack.with_variables({PUT_SIGNAL_VARIABLE: "1"})
    launch = two_ranks(signalling, binary, planner, PUT_SIGNAL_PROBE, PUT_SIGNAL_STUDY, hosts)
    return attempt(launch).sample.status == "ok"
