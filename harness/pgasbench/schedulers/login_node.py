"""What must wait for a job, on a machine that has a scheduler."""

import os
import shutil
from pathlib import Path

from pgasbench.schedulers.hosts import allocation
from pgasbench.stacks.stack import Stack

SUBMITTERS = ("sbatch", "qsub", "bsub", "flux")
JOB_VARIABLES = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_URI")
SCHEDULERS_LAUNCHERS = ("srun", "aprun", "jsrun", "flux")


def in_job() -> bool:
    return any(map(os.environ.get, JOB_VARIABLES)) or allocation() is not None


def has_scheduler() -> bool:
    return in_job() or any(map(shutil.which, SUBMITTERS))


def needs_allocation(stack: Stack) -> bool:
    """Whether a launch outside a job would fail, or would ask the scheduler for nodes."""
    if stack.needs_allocation is not None:
        return stack.needs_allocation
    if stack.launcher_kind == "upcxx-run":  # these conduits spawn through the site's launcher
        return stack.transport not in ("smp", "udp") and has_scheduler()
    return stack.launcher_kind in ("srun", "pals") or (
        Path(stack.launcher).name in SCHEDULERS_LAUNCHERS
    )
