"""PBS lists a job's hosts in a file, once for each rank."""

import os
from pathlib import Path

from pgasbench.schedulers import Scheduler
from pgasbench.schedulers.hosts import Allocation, file_entries, gather_hosts


class Pbs(Scheduler):
    name, submitter, job_variable, launchers = "PBS", "qsub", "PBS_JOBID", ("aprun",)
    order = 2

    def allocation(self) -> Allocation | None:
        file = os.environ.get("PBS_NODEFILE")
        return gather_hosts(file_entries(Path(file)), "PBS_NODEFILE", self.name) if file else None
