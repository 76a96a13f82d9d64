"""Grid Engine lists the hosts of a parallel job in a file, each with its slots and queue."""

import os

from pgasbench.schedulers import Scheduler
from pgasbench.schedulers.host_files import granted_in
from pgasbench.schedulers.hosts import Allocation


class GridEngine(Scheduler):
    name, submitter, job_variable = "Grid Engine", "qconf", "SGE_JOB_SPOOL_DIR"

    def allocation(self) -> Allocation | None:
        return granted_in("PE_HOSTFILE", self.name) if os.environ.get("PE_HOSTFILE") else None
