"""One launch: a stack's binary, its cases, and the line that starts it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from more_itertools import map_reduce

from pgasbench.base.files import replace_text
from pgasbench.base.paths import cache_folder, fingerprint
from pgasbench.launch.loaded import loader_paths
from pgasbench.results import machine
from pgasbench.results.platform import DEFAULT_PLATFORM, find_platform
from pgasbench.results.records import Value
from pgasbench.schedulers import allocation, has_launcher
from pgasbench.schedulers.hosts import is_this_host
from pgasbench.stacks.job import MIB, Binding, Job, LaunchLine, choose_binding, heap_mib
from pgasbench.stacks.launch_line import launch_line
from pgasbench.stacks.launchers import launcher_of
from pgasbench.stacks.redact import Redactor, tuning_variables
from pgasbench.stacks.runtimes import RIVAL_HEAP_VARIABLES, library_of
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case
from pgasbench.study.memory_limits import memory_cap
from pgasbench.study.placements import CYCLIC
from pgasbench.study.study import DEFAULT_LAUNCHES, Study

TURNS_BYTES = 64 * MIB
SIMILAR_HEAPS = 1.25
"""Heaps within this factor of each other count as equally large."""
REMOTE_START_SECONDS = 120


def local_job(ranks: int, shared_bytes: int) -> Job:
    """A job on this host, bound as tightly as its CPUs allow."""
    return Job(
        ranks=ranks,
        binding=choose_binding(ranks, machine.bindable_cores(), machine.allowed_cpus()),
        heap_mib=heap_mib(shared_bytes),
        as_root=os.geteuid() == 0,
    )


class FailedVerify(NamedTuple):
    """What is stored for the cases of a user's variant that failed `verify`."""

    reason: str
    command: Sequence[str]
    parameters: Mapping[str, Value]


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
    failed_variants: Mapping[tuple[str, str], FailedVerify] = field(default_factory=dict)
    """The variants that failed `verify`, by pattern and name. Their cases are not run."""
    of_primitives: bool = False
    """Whether it times single operations, which are stored apart from the study's samples."""
    launcher_seconds: int = 0
    """Extra time for a slow launcher, where the study's limit is too short to allow for one."""
    files: Mapping[str, str] = field(default_factory=dict)
    """More files for the folder in which the ranks start."""

    def job(self) -> Job:
        """Where the ranks are to run, and how they are bound."""
        ranks, nodes = self.cases[0].layout
        cyclic = nodes > 1 and self.cases[0].placement == CYCLIC
        if self.stack.simulated:
            platform = self.study.platform or find_platform(DEFAULT_PLATFORM)
            job = Job(ranks, "free", 0, platform=platform, memory_cap=memory_cap(self.study))
            hosts = (self.hosts or platform.hosts)[:nodes]
            return replace(job, nodes=nodes, hosts=hosts, cyclic=cyclic)
        job = self._real_job(ranks, nodes, cyclic)
        if job.binding == "none":
            return job
        # Launchers differ in how they count cores, and some cannot bind, so the binary pins itself.
        binding: Binding = "free" if self.study.bind == "none" else "cpu"
        return replace(job, binding=binding, spread=self.study.bind == "spread")

    def _real_job(self, ranks: int, nodes: int, cyclic: bool) -> Job:
        job = local_job(ranks, self._heap_bytes())
        granted = allocation()
        hosts = (self.hosts or (granted.hosts if granted else ()))[:nodes]
        is_here = nodes == 1 and all(map(is_this_host, hosts))
        if is_here and not (granted and has_launcher(granted)):
            return job
        cpus = granted.cpus if granted else None
        return replace(
            job,
            binding="none" if cpus and ranks // nodes > cpus else "cpu",
            nodes=nodes,
            hosts=hosts,
            cyclic=cyclic,
            scheduler=granted.scheduler if granted else "",
            inherited=_inherited(),
        )

    @property
    def start_seconds(self) -> int:
        """What the launcher and the runtime's start may take, beyond the limit of a case."""
        if self.launcher_seconds:
            return self.launcher_seconds
        return REMOTE_START_SECONDS if self.job().remote else 0

    @property
    def turns_bytes(self) -> int:
        """The memory that a rank may use to keep variants set up while they take turns."""
        problems = {case.problem for case in self.cases}
        if self.study.check_only or self.stack.simulated or len(problems) == len(self.cases):
            return 0
        return min(TURNS_BYTES, machine.spare_bytes() // self.cases[0].layout.ppn)

    @property
    def is_brief(self) -> bool:
        """Whether to skip the slow check, which injects delays.

        It runs in DEFAULT_LAUNCHES rounds of a timed run, spread evenly and starting at the first.
        """
        if self.of_primitives:
            return True
        is_timed = not self.study.check_only and not self.stack.simulated
        return is_timed and self.round * DEFAULT_LAUNCHES % self.study.rounds >= DEFAULT_LAUNCHES

    @property
    def largest(self) -> list[Case]:
        """The cases that decide the size of the heap; all, if their needs hardly differ."""
        needs = [heap_mib(replace(self, cases=[case])._heap_bytes()) for case in self.cases]
        least = max(needs) if max(needs) > SIMILAR_HEAPS * min(needs) else 0
        return [case for case, need in zip(self.cases, needs, strict=True) if need >= least]

    def _heap_bytes(self) -> int:
        """Room for the largest case, or for the variants of a problem that take turns."""
        off_node = self.cases[0].nodes > 1 or not self.stack.shared_memory
        buffers_in_heap = off_node and library_of(self.stack).transfers_from_heap

        def need(case: Case) -> int:
            return case.shared_bytes + (case.transfer_bytes if buffers_in_heap else 0)

        by_problem = map_reduce(self.cases, lambda case: case.problem, need)
        largest_case = max(map(need, self.cases))
        largest_problem = max(map(sum, by_problem.values()))
        return max(largest_case, min(largest_problem, 2 * self.turns_bytes))

    def shown_line(self) -> str:
        return Redactor([self.stack]).line(self.line())

    def line(self, cases_file: str = "CASES") -> LaunchLine:
        job = self.job()
        if launcher_of(self.stack).reads_hostfile(job):
            hostfile = _hostfile(job.rank_hosts or ("localhost",) * job.ranks)
            job = replace(job, hostfile=hostfile, nodefile=_hostfile(job.hosts or ("localhost",)))
        return launch_line(self.stack, job, self._program(cases_file, job.ranks))

    def _program(self, cases_file: str, ranks: int) -> list[str]:
        """The binary with its options."""
        program = [f"./{self.binary.name}", "--json", "--cases", cases_file]
        program += ["--expect-ranks", str(ranks), "--seed", str(self.study.seed)]
        program += ["--timeout", str(self.study.timeout)]
        if self.start_seconds:
            program += ["--start-time", str(self.start_seconds)]
        if self.study.check_only:
            program += ["--check-only"]
        else:
            program += ["--seconds", str(self.study.seconds)]
        if self.turns_bytes:
            program += ["--turns", str(self.turns_bytes)]
        if self.is_brief:
            program += ["--brief"]
        if self.round:
            program += ["--round", str(self.round)]
        return [*program, *self.arguments]


def _inherited() -> dict[str, str]:
    """The user's variables that a runtime reads, which a remote shell would lack."""
    libraries = {name: text for name, text in loader_paths().items() if name == "LD_LIBRARY_PATH"}
    variables = libraries | tuning_variables(os.environ)
    return {name: text for name, text in variables.items() if name not in RIVAL_HEAP_VARIABLES}


def _hostfile(hosts: Sequence[str]) -> str:
    """Write a file with a line for each host. It is kept, so that the launch can be repeated."""
    text = "\n".join([*hosts, ""])
    path = cache_folder() / "hosts" / fingerprint(text)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_text(path, text)
    return str(path)
