"""Slurm: read its allocation, send it a job, and ask what became of that."""

import functools
import os
import re
from collections.abc import Collection, Sequence

from more_itertools import map_reduce

from pgasbench.base.shell import Shell
from pgasbench.schedulers import Scheduler
from pgasbench.schedulers.hosts import Allocation, host_entries
from pgasbench.schedulers.queue import WARNING_SECONDS, JobState, Order, Queue, value_of

_ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}
_HELD = ("REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")
# The reasons of a pending job that no other job's end removes.
_HOPELESS = re.compile(
    r"Partition(Config|NodeLimit|TimeLimit)|BadConstraints|Invalid(Account|QOS)|NotAllowed"
    r"|DependencyNeverSatisfied|[Hh]eld|JobHold|(Assoc|QOS)Max\w*Per(Job|Node)|QOSMin|MaxMemPerLimit"
)


class Slurm(Scheduler, Queue):
    name, submitter, job_variable, launchers = "Slurm", "sbatch", "SLURM_JOB_ID", ("srun",)
    order = 1
    # A step inside `srun --pty` must overlap that one, and not inherit its binding.
    step_settings = {"SLURM_OVERLAP": "1", "SLURM_CPU_BIND": "none", "SLURM_EXPORT_ENV": "ALL"}  # noqa: RUF012
    # With a count of CPUs per task, a step gets exactly so many, or fails for want of them.
    step_rivals = (
        *("SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"),
        *("SLURM_EXACT", "SLURM_EXCLUSIVE", "SRUN_EXPORT_ENV"),
    )
    lister, account_option, queue_option = "squeue", "--account=", "--partition="
    filters, number_pattern = ("SQUEUE_", "SINFO_", "SCANCEL_"), r"\d+(?:;\S+)?"

    def allocation(self) -> Allocation | None:
        nodes = os.environ.get("SLURM_JOB_NODELIST") or os.environ.get("SLURM_NODELIST")
        if not nodes:
            return None
        hosts, cpus = _hosts(nodes), _least("SLURM_JOB_CPUS_PER_NODE")
        mib = _least("SLURM_MEM_PER_NODE") or (_least("SLURM_MEM_PER_CPU") or 0) * (cpus or 0)
        ppn = _least("SLURM_NTASKS_PER_NODE")
        if not ppn and (ppn := _least("SLURM_TASKS_PER_NODE")) and cpus and self.in_job():
            threads = _least("SLURM_THREADS_PER_CORE") or _cpus_per_core(hosts[0])
            ppn = min(ppn, max(1, cpus // threads))
        return Allocation(
            hosts, ppn, cpus, mib * 2**20 or None, self.name, bool(_least("SLURM_PROCID"))
        )

    def submit_line(self, order: Order) -> list[str]:
        # Slurm refuses more tasks per node than CPUs, even where it is asked to overcommit.
        tasks = [] if "--overcommit" in order.options else [f"--ntasks-per-node={order.ppn}"]
        # --exclusive grants no memory. Slurm refuses two ways of asking for it.
        memory = [] if value_of(order.options, "--mem=", "--mem-per-") else ["--mem=0"]
        return [
            *("sbatch", "--parsable", f"--job-name={order.title}"),
            *(f"--nodes={order.nodes}", *tasks, "--exclusive", *memory),
            *(f"--time={order.minutes}", f"--signal=B:TERM@{WARNING_SECONDS}"),
            *(f"--output={_literal(order.file('log'))}", "--open-mode=append"),
            *([f"--constraint={order.constraint}"] if order.constraint else []),
            *order.options,
            order.file("sh"),
        ]

    def plain_answer(self, answer: str) -> str:
        """A site's wrapper of sbatch may drop --parsable."""
        long_form = r"Submitted batch job (\d+)(?: on cluster (\S+))?.*"
        return re.sub(
            long_form, lambda found: "\n" + ";".join(filter(None, found.groups())), answer
        )

    def states(self, numbers: Collection[str], options: Sequence[str]) -> dict[str, JobState]:
        """Slurm forgets a job some minutes after its end."""
        # Asking for a forgotten job by its number is an error, so ask for all of the user's.
        line = ("squeue", "--noheader", "--all", "--states=all", f"--user={os.getuid()}")
        states = {}
        for cluster, own in map_reduce(numbers, lambda n: _cluster(options, n)).items():
            wanted = {number.partition(";")[0]: number for number in own}
            for row in self.ask(*line, *cluster, "--format=%i|%T|%r").splitlines():
                number, *state = row.strip().split("|", 2)
                if number in wanted:
                    states[wanted[number]] = _state(*state)
        return states

    def cancel(self, number: str, options: Sequence[str]) -> None:
        self.ask("scancel", *_cluster(options, number), number.partition(";")[0])

    def node_bytes(self, options: Sequence[str]) -> int | None:
        if asked := re.fullmatch(r"([1-9]\d*)([KMGT]?)B?", value_of(options, "--mem=").upper()):
            return int(asked[1]) << 10 * " KMGT".index(asked[2] or "M")
        named = value_of(options, "--partition=", "-p") or os.environ.get("SBATCH_PARTITION")
        where = [*_cluster(options), *([f"--partition={named}"] if named else [])]
        answer = self.ask("sinfo", "--noheader", "--exact", *where, "--format=%m")
        most = max(map(int, re.findall(r"^\d+", answer, re.MULTILINE)), default=0)
        return most << 20 if most > 1 else None  # 1 MB is the default of a site that states none


def _cluster(options: Sequence[str], number: str = "") -> tuple[str, ...]:
    """The option that leads to a job's cluster. A number may end in ";CLUSTER"."""
    name = number.partition(";")[2] or value_of(options, "--clusters=", "--cluster=", "-M")
    return (f"--clusters={name}",) if name else ()


@functools.cache
def _hosts(nodes: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name, _ in host_entries(nodes, "SLURM_JOB_NODELIST")))


@functools.cache
def _cpus_per_core(host: str) -> int:
    """As the site counts CPUs: they may be cores or hardware threads."""
    answer = Shell().ask("sinfo", "--noheader", "--all", f"--nodes={host}", "--format=%c %X %Y")
    found = re.search(r"^(\d+) ([1-9]\d*) ([1-9]\d*)", answer, re.MULTILINE)
    return max(1, int(found[1]) // (int(found[2]) * int(found[3]))) if found else 1


def _least(variable: str) -> int | None:
    """Counts per node are written like "4(x2),3"."""
    counts = re.findall(r"(?:^|,)([0-9]+)", os.environ.get(variable, ""))
    return min(map(int, counts), default=0) or None


def _state(name: str, reason: str) -> JobState:
    words = name if reason == "None" else f"{name} {reason}".strip()
    if name in _ENDED:
        return JobState("ended", words)
    if name in _HELD or (name == "PENDING" and _HOPELESS.search(reason)):
        return JobState("blocked", words)
    return JobState("waiting" if name in ("PENDING", "REQUEUED") else "running", words)


def _literal(path: str) -> str:
    """Slurm expands % in a path, unless the path has a backslash, which it then unescapes."""
    return path.replace("\\", "\\\\") if "\\" in path else path.replace("%", "%%")
