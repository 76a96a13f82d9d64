"""One launch: a stack's binary, its cases, and the line that starts it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from more_itertools import map_reduce

from pgasbench.base.files import replace_text
from pgasbench.base.paths import cache_folder, fingerprint
from pgasbench.launch.loaded import loader_paths
from pgasbench.results import machine
from pgasbench.results.platform import DEFAULT_PLATFORM, find_platform
from pgasbench.results.verdict import Verdict
from pgasbench.schedulers import allocation, has_launcher
from pgasbench.schedulers.hosts import is_this_host
from pgasbench.stacks.job import MIB, Binding, Job, LaunchLine, choose_binding, heap_mib
from pgasbench.stacks.launch_line import launch_line
from pgasbench.stacks.launchers import launcher_of
from pgasbench.stacks.redact import Redactor, tuning_variables
from pgasbench.stacks.runtimes import RIVAL_HEAP_VARIABLES, library_of
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case
from pgasbench.study.placements import CYCLIC
from pgasbench.study.room import memory_cap
from pgasbench.study.study import DEFAULT_LAUNCHES, Study

TURNS_BYTES = 64 * MIB
REMOTE_START_SECONDS = 120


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
    patience: int = 0
    """Seconds for a slow launcher, where the study's limit is too short to allow for one."""
    files: Mapping[str, str] = field(default_factory=dict)
    """More files for the folder in which the ranks start."""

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
        is_here = nodes == 1 and all(map(is_this_host, hosts))
        if not is_here or (granted and has_launcher(granted)):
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
        # Launchers differ in how they count cores, and some cannot bind. The binary's rule is one.
        binding: Binding = "free" if self.study.bind == "none" else "cpu"
        spread = self.study.bind == "spread"
        return job if job.binding == "none" else replace(job, binding=binding, spread=spread)

    @property
    def start_seconds(self) -> int:
        """What the launcher and the runtime's start may take, beyond the limit of a case."""
        return self.patience or REMOTE_START_SECONDS * self.job().remote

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

    @property
    def largest(self) -> list[Case]:
        """The cases that decide the size of the heap; all, if their needs hardly differ."""
        needs = [heap_mib(replace(self, cases=[case])._heap_bytes()) for case in self.cases]
        least = max(needs) if max(needs) > 1.25 * min(needs) else 0
        return [case for case, need in zip(self.cases, needs, strict=True) if need >= least]

    def _heap_bytes(self) -> int:
        off_node = self.cases[0].nodes > 1 or not self.stack.shared_memory
        local_ends = off_node and library_of(self.stack).transfers_from_heap
        needs = map_reduce(
            self.cases,
            lambda case: case.problem,
            lambda case: case.shared_bytes + case.transfer_bytes * local_ends,
        )
        return max(max(*each, min(sum(each), 2 * self.turns_bytes)) for each in needs.values())

    def shown_line(self) -> str:
        return Redactor([self.stack]).line(self.line())

    def line(self, cases_file: str = "CASES") -> LaunchLine:
        job = self.job()
        if launcher_of(self.stack).reads_hostfile(job):
            hostfile = _hostfile(job.rank_hosts or ("localhost",) * job.ranks)
            job = replace(job, hostfile=hostfile, nodefile=_hostfile(job.hosts or ("localhost",)))
        program = [
            *(f"./{self.binary.name}", "--json", "--cases", cases_file),
            *("--expect-ranks", str(job.ranks), "--seed", str(self.study.seed)),
            *("--timeout", str(self.study.timeout)),
            *(["--start-time", str(self.start_seconds)] if self.start_seconds else []),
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


def _inherited() -> dict[str, str]:
    """What a runtime reads of the user's environment, which a remote shell would lack."""
    libraries = {name: text for name, text in loader_paths().items() if name == "LD_LIBRARY_PATH"}
    variables = libraries | tuning_variables(os.environ)
    return {name: text for name, text in variables.items() if name not in RIVAL_HEAP_VARIABLES}


def _hostfile(hosts: Sequence[str]) -> str:
    """A file with a line for each. It is kept, so that the launch's line can be repeated."""
    text = "\n".join([*hosts, ""])
    path = cache_folder() / "hosts" / fingerprint(text)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_text(path, text)
    return str(path)
