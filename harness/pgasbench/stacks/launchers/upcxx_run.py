"""UPC++'s upcxx-run, which hands the job to its conduit's spawner."""

import re
import shlex
from collections.abc import Mapping

from pgasbench.schedulers import has_scheduler
from pgasbench.stacks.job import Job, env_words
from pgasbench.stacks.launchers import Launcher, Told, listed
from pgasbench.stacks.launchers.srun import Srun
from pgasbench.stacks.stack import Stack


class UpcxxRun(Launcher):
    kind, programs = "upcxx-run", ("upcxx-run",)

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        heap = ["-shared-heap", f"{job.heap_mib}MB"]
        if stack.transport == "udp":
            return _udp(stack, job, needed, heap)
        if job.local or stack.transport == "smp":
            return Told(heap)
        servers = {"GASNET_SSH_SERVERS": ",".join(job.hosts)} if job.hosts else {}
        return Told([*heap, "-N", str(job.nodes), *listed("-E", list(needed))], servers)

    def needs_allocation(self, stack: Stack) -> bool:
        """The other conduits spawn through the site's launcher."""
        return stack.transport not in ("smp", "udp") and has_scheduler()


def _udp(stack: Stack, job: Job, needed: Mapping[str, str], heap: list[str]) -> Told:
    """The udp conduit has a spawner of its own, which knows neither -N nor -E."""
    if job.local:
        loopback = {"GASNET_MASTERIP": "127.0.0.1", "GASNET_WORKERIP": "127.0.0.0"}
        # The spawner drops the output that it has not forwarded when a rank dies.
        return Told([*heap, "-localhost"], loopback | {"GASNET_ROUTE_OUTPUT": "0"})
    if stack.environment.get("GASNET_SPAWNFN", "S").upper() != "S":
        return Told(heap, {"GASNET_CSPAWN_SERVERS": ",".join(job.rank_hosts)}, needed)
    if job.scheduler != "Slurm" or {"GASNET_SPAWNFN", "GASNET_SSH_CMD"} & stack.environment.keys():
        # The spawner garbles an argument that holds an apostrophe. Its ENV_CMD goes as it is,
        # between the double quotes of a local shell, to the remote shell.
        remote = shlex.join(env_words((), needed) or ["env"])
        settings = {"GASNET_ENV_CMD": re.sub(r'([\\"$`])', r"\\\1", remote)}
        return Told([*heap, *listed("-ssh-servers", job.rank_hosts)], settings)
    srun = Srun().tell(stack, job, needed)  # many sites allow no ssh between nodes
    spawner = {
        "GASNET_SPAWNFN": "C",
        "GASNET_CSPAWN_CMD": f"srun -n %N {shlex.join(srun.options)} %C",
        "GASNET_WORKER_RANK": "SLURM_PROCID",
    }
    return Told(heap, spawner | srun.settings)
