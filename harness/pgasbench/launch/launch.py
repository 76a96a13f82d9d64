"""One launch: a stack's binary, its cases, the line that starts it, and where it then ran."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from more_itertools import map_reduce

from pgasbench.base.files import replace_text
from pgasbench.base.paths import cache_folder, fingerprint
from pgasbench.launch.loaded import loader_paths
from pgasbench.results import machine
from pgasbench.results.platform import DEFAULT_PLATFORM, find_platform
from pgasbench.results.verdict import Verdict
from pgasbench.schedulers import allocation
from pgasbench.schedulers.hosts import abridged, is_address, is_this_host, short_name
from pgasbench.stacks.job import MIB, Binding, Job, LaunchLine, choose_binding, heap_mib
from pgasbench.stacks.launch_line import launch_line
from pgasbench.stacks.launchers import launcher_of
from pgasbench.stacks.redact import tuning_variables
from pgasbench.stacks.runtimes import RIVAL_HEAP_VARIABLES, library_of
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case
from pgasbench.study.placements import CYCLIC
from pgasbench.study.room import memory_cap
from pgasbench.study.study import DEFAULT_LAUNCHES, Study

TURNS_BYTES = 64 * MIB


def local_job(ranks: int, shared_bytes: int) -> Job:
    """A job on this host, bound as tightly as its CPUs allow."""
    return Job(
        ranks=ranks,
        binding=choose_binding(ranks, machine.bindable_cores(), machine.allowed_cpus()),
        heap_mib=heap_mib(shared_bytes),
        as_root=os.geteuid() == 0,
    )


@dataclass(frozen=True)
class Launch:
    """Cases of one layout, in the order in which they are to run."""

    stack: Stack
    binary: Path
    cases: Sequence[Case]
    study: Study
    round: int = 0
    log: str = ""
    hosts: tuple[str, ...] = ()
    """The nodes to run on, in order; empty for this host alone or the allocation's first."""
    arguments: tuple[str, ...] = ()
    """More options for the binary. A timed run has none."""
    condemned: Mapping[tuple[str, str], Verdict] = field(default_factory=dict)
    """By pattern and variant, those that failed `verify`. Their cases are stored, and not run."""
    of_primitives: bool = False
    """Whether it measures evidence, which is stored apart from the study's samples."""

    def job(self) -> Job:
        ranks, nodes = self.cases[0].layout
        cyclic = nodes > 1 and self.cases[0].placement == CYCLIC
        if self.stack.simulated:
            platform = self.study.platform or find_platform(DEFAULT_PLATFORM)
            job = Job(ranks, "free", 0, platform=platform, memory_cap=memory_cap(self.study))
            hosts = (self.hosts or platform.hosts)[:nodes]
            return replace(job, nodes=nodes, hosts=hosts, cyclic=cyclic)
        job = local_job(ranks, self._heap_bytes())
        granted = allocation()
        hosts = (self.hosts or (granted.hosts if granted else ()))[:nodes]
        if granted or nodes > 1 or not all(map(is_this_host, hosts)):
            # Launchers differ in how they bind, and some cannot. The binary's pinning is the same.
            crowded = granted and granted.cpus and ranks // nodes > granted.cpus
            job = replace(
                job,
                binding="none" if crowded else "cpu",
                nodes=nodes,
                hosts=hosts,
                cyclic=cyclic,
                scheduler=granted.scheduler if granted else "",
                inherited=_inherited(),
            )
        binding: Binding = job.binding
        if self.study.bind == "none" and binding != "none":
            binding = "free"
        return replace(job, binding=binding)

    @property
    def turns_bytes(self) -> int:
        """What a rank may hold of the variants that take turns."""
        problems = {case.problem for case in self.cases}
        if self.study.check_only or self.stack.simulated or len(problems) == len(self.cases):
            return 0
        return min(TURNS_BYTES, machine.spare_bytes() // self.cases[0].layout.ppn)

    @property
    def is_brief(self) -> bool:
        """Six rounds, spread evenly from the first on, have the check with delays."""
        if self.of_primitives:
            return True
        is_timed = not self.study.check_only and not self.stack.simulated
        return is_timed and self.round * DEFAULT_LAUNCHES % self.study.rounds >= DEFAULT_LAUNCHES

    def _heap_bytes(self) -> int:
        off_node = self.cases[0].nodes > 1 or not self.stack.shared_memory
        local_ends = off_node and library_of(self.stack).transfers_from_heap
        needs = map_reduce(
            self.cases,
            lambda case: case.problem,
            lambda case: case.shared_bytes + case.transfer_bytes * local_ends,
        )
        return max(max(*each, min(sum(each), 2 * self.turns_bytes)) for each in needs.values())

    def line(self, cases_file: str = "CASES") -> LaunchLine:
        job = self.job()
        if launcher_of(self.stack).reads_hostfile(job):
            job = replace(job, hostfile=_hostfile(job.rank_hosts or ("localhost",) * job.ranks))
        program = [
            *(f"./{self.binary.name}", "--json", "--cases", cases_file),
            *("--expect-ranks", str(job.ranks), "--seed", str(self.study.seed)),
            *("--timeout", str(self.study.timeout)),
            *(
                ["--check-only"]
                if self.study.check_only
                else ["--seconds", str(self.study.seconds)]
            ),
            *(["--turns", str(self.turns_bytes)] if self.turns_bytes else []),
            *["--brief"] * self.is_brief,
            *(["--round", str(self.round)] if self.round else []),
            *self.arguments,
        ]
        return launch_line(self.stack, job, program)


def placement_warnings(launch: Launch, header: Mapping[str, Any]) -> list[str]:
    """How the places in the binary's "launch" record differ from what was asked."""
    if not header.get("placement") or not header.get("hosts"):
        return []
    job = launch.job()
    asked = job.hosts or launch.hosts
    found = [header["hosts"][rank["node"]] for rank in header["placement"]]
    cpus = [rank["cpus"] for rank in header["placement"]]
    warnings = [_wrong_nodes(job, asked, found)]
    if header.get("mixed_libraries"):
        warnings.append(
            "the ranks loaded different communication libraries: give all nodes the same modules"
        )
    if quota := header.get("cpu_quota"):
        warnings.append(
            f"a control group allows the ranks only {quota:g} CPUs, so the times are not the "
            "runtime's: raise its quota (Docker's --cpus), or use fewer ranks"
        )
    elif header.get("oversubscribed"):
        # On this host alone the user knows the CPUs, and the samples' mark says enough.
        if not (job.local and job.binding == "none"):
            warnings.append(
                "some ranks share a CPU, so the times are not the runtime's: "
                "lower --ppn, or ask the scheduler for more CPUs"
            )
    elif job.binding in ("core", "cpu"):
        warnings.append(next(_wrong_cores(job, found, cpus), ""))
    elif job.binding == "free" and job.ppn > 1 and all(map(str.isdigit, cpus)):
        warnings.append("the launcher bound the ranks despite --bind none: see its arguments")
    return [warning for warning in warnings if warning]


def _wrong_nodes(job: Job, asked: Sequence[str], found: Sequence[str]) -> str:
    fix = "check the stack's launcher and its arguments"
    ranks_on = Counter(found)
    hosts = list(ranks_on)
    if len(hosts) != job.nodes:
        nodes = f"{len(hosts)} node{'s' * (len(hosts) > 1)} ({abridged(hosts)})"
        return f"ran on {nodes} in place of {job.nodes}: {fix}"
    if set(ranks_on.values()) != {job.ppn}:
        counts = abridged([f"{count} on {host}" for host, count in ranks_on.items()])
        return f"the ranks were {counts}, in place of {job.ppn} on each: {fix}"
    named = bool(asked) and not any(map(is_address, asked))
    if named and set(map(short_name, asked)) != set(map(short_name, hosts)):
        return f"ran on {abridged(hosts)} in place of {abridged(asked)}: {fix}"
    expected = (job if named else replace(job, hosts=tuple(hosts))).rank_hosts
    for rank, (host, wanted) in enumerate(zip(found, expected, strict=False)):
        if short_name(host) != short_name(wanted):
            return f"rank {rank} ran on {host} in place of {wanted}: {fix}"
    return ""


def _wrong_cores(job: Job, found: Sequence[str], cpus: Sequence[str]) -> Iterator[str]:
    owners: dict[tuple[str, str], int] = {}
    for rank, (host, allowed) in enumerate(zip(found, cpus, strict=True)):
        if not allowed:
            continue  # the system does not tell
        if not allowed.isdigit():
            yield f"rank {rank} was not bound, and could move among CPUs {allowed} of {host}"
            continue
        core = machine.core_of(int(allowed)) if is_this_host(host) else allowed
        if (other := owners.setdefault((host, core), rank)) != rank:
            yield (
                f"ranks {other} and {rank} share a core of {host}: "
                f"lower --ppn from {job.ppn}, or ask the scheduler for whole cores"
            )


def _inherited() -> dict[str, str]:
    """What a runtime reads of the user's environment, which a remote shell would lack."""
    libraries = {name: text for name, text in loader_paths().items() if name == "LD_LIBRARY_PATH"}
    variables = libraries | tuning_variables(os.environ)
    return {name: text for name, text in variables.items() if name not in RIVAL_HEAP_VARIABLES}


def _hostfile(rank_hosts: Sequence[str]) -> str:
    """A file with a line for each rank. It is kept, so that the launch's line can be repeated."""
    text = "".join(f"{host}\n" for host in rank_hosts)
    path = cache_folder() / "hosts" / fingerprint(text)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_text(path, text)
    return str(path)
