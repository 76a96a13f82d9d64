"""Open MPI's mpirun."""

from collections.abc import Mapping

from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers import Launcher, Told
from pgasbench.stacks.stack import Stack


class Mpirun(Launcher):
    kind, programs, pmi = "openmpi", ("mpiexec.openmpi", "mpirun", "mpiexec"), "pmix"
    banner = r"Open ?(MPI|RTE)|open-mpi"

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        root = ["--allow-run-as-root"] if job.as_root else []
        if job.local:
            # Open MPI yields when it counts more ranks than slots, so they must be counted right.
            options = {
                "core": ["--map-by", "core", "--bind-to", "core"],
                "cpu": ["--use-hwthread-cpus", "--bind-to", "none"],
                "free": ["--use-hwthread-cpus", "--bind-to", "none"],
                "none": ["--oversubscribe", "--bind-to", "none"],
            }[job.binding]
            settings = {"OMPI_MCA_btl_tcp_if_include": "lo"}
            # From version 5 the daemons' channel refuses loopback; one host has no other daemon.
            if stack.version.startswith(("3.", "4.")):
                settings["OMPI_MCA_oob_tcp_if_include"] = "lo"
            return Told([*options, *root], settings)
        # Only the sequential mapper keeps the order of hosts; the others begin with this one.
        where = ["--hostfile", job.hostfile] if job.hosts else []
        mapper = "seq" if job.hosts else "node" if job.cyclic else f"ppr:{job.ppn}:node"
        options = [
            *(*where, "--map-by", f"{mapper}:OVERSUBSCRIBE", "--bind-to", "none", *root),
            *(word for name in needed for word in ("-x", name)),
        ]
        # An allocation's slots are the tasks that were asked for, and say nothing of its CPUs.
        return Told(options, {"OMPI_MCA_mpi_yield_when_idle": str(int(job.binding == "none"))})
