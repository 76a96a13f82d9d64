"""Hydra, the launcher of MPICH and its descendants."""

from collections.abc import Mapping

from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers import Launcher, Told, naming
from pgasbench.stacks.stack import Stack

HYDRA_NAMES = ("mpiexec.hydra", "mpiexec.mpich")


class Hydra(Launcher):
    kind, programs, pmi = "hydra", (*HYDRA_NAMES, "mpiexec"), "pmi2"
    banner = r"HYDRA|Intel\(R\) MPI"

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        if job.local:
            where = ["-launcher", "fork", "-hosts", "localhost", "-iface", "lo"]
        else:
            in_a_row = 1 if job.cyclic else job.ppn  # it goes round the hosts until all are placed
            where = [*naming("-f", job), "-ppn", str(in_a_row), "-genvall"]
        return Told([*where, "-bind-to", "core" if job.binding == "core" else "none"])
