"""LSF lists a job's hosts in a variable, each followed by its slots."""

import os
import re

from pgasbench.base.errors import notice
from pgasbench.schedulers import Scheduler
from pgasbench.schedulers.hosts import Allocation, gather_hosts, host_entries

HOSTS = "LSB_MCPU_HOSTS"


class Lsf(Scheduler):
    name, submitter, job_variable, launchers = "LSF", "bsub", "LSB_JOBID", ("jsrun",)

    def allocation(self) -> Allocation | None:
        listed = re.sub(r"(\S+)\s+(\S+)", r"\1:\2", os.environ.get(HOSTS, ""))
        if not listed.strip():
            return None
        entries = list(host_entries(listed, HOSTS))
        (first, slots), *others = entries
        if slots == 1 and others and all(count != 1 for _, count in others):
            notice(f"{first} has one slot in {HOSTS}, so it is left out as the job's launch node.")
            entries = others
        return gather_hosts(entries, HOSTS, self.name)
