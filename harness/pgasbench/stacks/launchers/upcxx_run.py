"""UPC++'s upcxx-run, which hands the job to its conduit's spawner."""

import re
import shlex
from collections.abc import Mapping

from pgasbench.schedulers import has_scheduler
from pgasbench.stacks.job import Job, env_words
from pgasbench.stacks.launchers import Launcher, Told, listed
from pgasbench.stacks.launchers.flux import FluxRun
from pgasbench.stacks.launchers.srun import Srun
from pgasbench.stacks.stack import Stack

# Many sites allow no ssh between nodes, so under these schedulers the udp conduit uses theirs.
SPAWNERS = {
    "Slurm": (Srun(), "srun -n %N", "SLURM_PROCID"),
    "Flux": (FluxRun(), "flux run", "FLUX_TASK_RANK"),
}


class UpcxxRun(Launcher):
    kind, programs = "upcxx-run", ("upcxx-run",)

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        heap = ["-shared-heap", f"{job.heap_mib}MB"]
        if stack.transport == "udp":
            return _udp(stack, job, needed, heap)
        if job.local or stack.transport == "smp":
            return Told(heap)
        # srun takes a count of nodes or a host for each rank, and not both.
        nodes = [] if job.hosts and job.scheduler == "Slurm" else ["-N", str(job.nodes)]
        return Told([*heap, *nodes, *listed("-E", list(needed))], _for_any_spawner(job))

    def needs_allocation(self, stack: Stack) -> bool:
        """The other conduits spawn through the site's launcher."""
        return stack.transport not in ("smp", "udp") and has_scheduler()


def _for_any_spawner(job: Job) -> dict[str, str]:
    """The install chose ssh, srun, PALS or an mpirun, with its own options. Each reads its part."""
    unbound = {
        "HYDRA_BINDING": "none",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "PRTE_MCA_hwloc_default_binding_policy": "none",
        "PALS_CPU_BIND": "none",
    }
    if not job.hosts:
        return unbound
    of_nodes = ("GASNET_SSH_NODEFILE", "GASNET_NODEFILE", "PALS_HOSTFILE")
    of_ranks = (
        *("HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE", "SLURM_HOSTFILE"),
        *("OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile"),
    )
    files = dict.fromkeys(of_nodes, job.nodefile) | dict.fromkeys(of_ranks, job.hostfile)
    return unbound | files | {"PALS_PPN": str(job.ppn)}


def _udp(stack: Stack, job: Job, needed: Mapping[str, str], heap: list[str]) -> Told:
    """The udp conduit has a spawner of its own, which knows neither -N nor -E."""
    if job.local:
        loopback = {"GASNET_MASTERIP": "127.0.0.1", "GASNET_WORKERIP": "127.0.0.0"}
        # The spawner drops the output that it has not forwarded when a rank dies.
        return Told([*heap, "-localhost"], loopback | {"GASNET_ROUTE_OUTPUT": "0"})
    if stack.environment.get("GASNET_SPAWNFN", "S").upper() != "S":
        return Told(heap, {"GASNET_CSPAWN_SERVERS": ",".join(job.rank_hosts)}, needed)
    own = {"GASNET_SPAWNFN", "GASNET_SSH_CMD"} & stack.environment.keys()
    if own or job.scheduler not in SPAWNERS:
        # The spawner garbles an argument that holds an apostrophe. Its ENV_CMD goes as it is,
        # between the double quotes of a local shell, to the remote shell.
        remote = shlex.join(env_words((), needed) or ["env"])
        settings = {"GASNET_ENV_CMD": re.sub(r'([\\"$`])', r"\\\1", remote)}
        return Told([*heap, *listed("-ssh-servers", job.rank_hosts)], settings)
    launcher, start, rank_variable = SPAWNERS[job.scheduler]
    told = launcher.tell(stack, job, needed)
    spawner = {
        "GASNET_SPAWNFN": "C",
        "GASNET_CSPAWN_CMD": f"{start} {shlex.join(told.options)} %C",
        "GASNET_WORKER_RANK": rank_variable,
    }
    return Told(heap, spawner | told.settings)
