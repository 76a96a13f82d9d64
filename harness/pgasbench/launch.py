"""One launch: a stack's binary, its cases, and the line that starts it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench import machine
from pgasbench.cases import Case
from pgasbench.launchers import (
    RIVAL_HEAP_VARIABLES,
    Job,
    LaunchLine,
    choose_binding,
    heap_mib,
    launch_line,
)
from pgasbench.stacks import Stack
from pgasbench.study import Study


def local_job(ranks: int, shared_bytes: int) -> Job:
    """A job on this host, bound as tightly as its CPUs allow."""
    return Job(
        ranks=ranks,
        binding=choose_binding(ranks, machine.bindable_cores(), machine.allowed_cpus()),
        heap_mib=heap_mib(shared_bytes),
        as_root=os.geteuid() == 0,
    )


def environment_for(line: LaunchLine) -> dict[str, str]:
    """The user's environment under the line's own variables."""
    inherited = {
        name: text for name, text in os.environ.items() if name not in RIVAL_HEAP_VARIABLES
    }
    return inherited | dict(line.environment)


@dataclass(frozen=True)
class Launch:
    """Cases of one rank count, in the order in which they are to run."""

    stack: Stack
    binary: Path
    cases: Sequence[Case]
    study: Study
    round: int = 0
    log: str = ""
    hosts: tuple[str, ...] = ()
    """The nodes to run on, in order; empty for this host alone or the launcher's own choice."""

    def line(self, cases_file: str = "CASES") -> LaunchLine:
        ranks = self.cases[0].ranks
        job = local_job(ranks, max(case.shared_bytes for case in self.cases))
        program = [
            *(f"./{self.binary.name}", "--json", "--cases", cases_file),
            *("--expect-ranks", str(ranks), "--seed", str(self.study.seed)),
            *("--timeout", str(self.study.timeout)),
            *(
                ["--check-only"]
                if self.study.check_only
                else ["--seconds", str(self.study.seconds)]
            ),
        ]
        return launch_line(self.stack, job, program)
