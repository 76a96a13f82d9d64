"""LSF lists a job's hosts in a variable, each followed by its slots."""

import os
import re

from pgasbench.schedulers import Scheduler
from pgasbench.schedulers.hosts import Allocation, gather_hosts, host_entries

HOSTS = "LSB_MCPU_HOSTS"


class Lsf(Scheduler):
    name, submitter, job_variable, launchers = "LSF", "bsub", "LSB_JOBID", ("jsrun",)

    def allocation(self) -> Allocation | None:
        listed = re.sub(r"(\S+)\s+(\S+)", r"\1:\2", os.environ.get(HOSTS, ""))
        return gather_hosts(host_entries(listed, HOSTS), HOSTS, self.name) if listed else None
