"""Slurm's srun."""

import re
from collections.abc import Mapping

from pgasbench.results.records import Diagnosis
from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers import FailedStart, Launcher, Told, naming
from pgasbench.stacks.stack import Stack


class Srun(Launcher):
    kind, programs, of_scheduler = "srun", ("srun",), True

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        options = ["--cpu-bind=none", "--export=ALL", "--kill-on-bad-exit=1"]
        if job.binding == "none":
            options.append("--overcommit")
        if list(job.hosts) != sorted(job.hosts, key=_counting_order):
            # Slurm sorts a node list, and keeps only the order of a host file.
            return Told(["--distribution=arbitrary", *options], {"SLURM_HOSTFILE": job.hostfile})
        order = "cyclic" if job.cyclic else "block"
        where = ["-N", str(job.nodes), f"--ntasks-per-node={job.ppn}", f"--distribution={order}"]
        return Told([*where, *naming("--nodelist", job), *options])

    def speaking(self, stack: Stack, pmi: str) -> Stack:
        if not pmi or _asked_pmi(stack):
            return stack
        arguments = (f"--mpi={pmi}", *stack.launcher_arguments)
        return stack.but(launcher_arguments=arguments)

    def mismatch(self, stack: Stack, pmi: str, start: FailedStart) -> Diagnosis | None:
        asked = _asked_pmi(stack)
        if not asked.startswith(pmi):
            fix = f'Set launcher_arguments = ["--mpi={pmi}"].'
        elif start.one_rank_jobs or "direct launched using srun" in start.output:
            fix = (
                "Put another value of `srun --mpi=list` in launcher_arguments, "
                "or use the library's own launcher."
            )
        else:
            return None
        used = f"--mpi={asked}" if asked else "with the site's default --mpi"
        problem = f"srun {used} {start.effect}."
        return Diagnosis(stack=stack.name, kind="srun-mpi", problem=problem, cure=fix)


def _asked_pmi(stack: Stack) -> str:
    given = re.findall(r"--mpi[= ](\S+)", " ".join(stack.launcher_arguments))
    return str(given[-1]) if given else stack.environment.get("SLURM_MPI_TYPE", "")


def _counting_order(host: str) -> str:
    """A key that puts node9 before node10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), host)
