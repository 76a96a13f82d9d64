"""Flux's `flux run`."""

from collections.abc import Mapping, Sequence

from pgasbench.schedulers import allocation
from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers import Launcher, Told
from pgasbench.stacks.stack import Stack


class FluxRun(Launcher):
    kind, programs, of_scheduler = "flux", ("flux",), True

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        # Unlike a count of tasks, this takes whole nodes and allows more ranks than cores.
        options = [f"--nodes={job.nodes}", f"--tasks-per-node={job.ppn}"]
        granted = allocation()
        if job.hosts and granted and len(job.hosts) < len(granted.hosts):
            chosen = set(job.hosts)  # by number, since 10,000 names are too long for an argument
            ranks = (str(rank) for rank, host in enumerate(granted.hosts) if host in chosen)
            options.append(f"--requires=rank:{','.join(ranks)}")
        if job.nodes > 1 and job.hosts:
            options.append(f"--taskmap=hostfile:{job.hostfile}")
        return Told([*options, "-ocpu-affinity=off", "-oexit-on-error"])

    def command(
        self, stack: Stack, job: Job, options: Sequence[str], program: Sequence[str]
    ) -> list[str]:
        where = options or ["-n", str(job.ranks)]
        return [stack.launcher, "run", *where, *stack.launcher_arguments, *program]
