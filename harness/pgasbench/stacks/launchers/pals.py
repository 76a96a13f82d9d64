"""Cray's PALS, whose program is called mpiexec like others."""

from collections.abc import Mapping
from pathlib import Path

from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers import Launcher, Told, naming
from pgasbench.stacks.stack import Stack


class Pals(Launcher):
    kind, programs, of_scheduler = "pals", ("mpiexec",), True

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        where = ["--ppn", str(job.ppn), *naming("--hostfile", job)]
        return Told([*where, "--cpu-bind", "none", "--envall"])

    def is_at(self, path: Path) -> bool:
        return "pals" in path.resolve().parts

    def places_each_rank(self, stack: Stack) -> bool:
        return False
