"""Slurm: read its allocation, send it a job, and ask what became of that."""

import functools
import os
import re
from collections.abc import Collection, Sequence

from more_itertools import map_reduce

from pgasbench.base.shell import Shell
from pgasbench.base.units import BINARY
from pgasbench.schedulers import Scheduler
from pgasbench.schedulers.hosts import Allocation, host_entries
from pgasbench.schedulers.queue import WARNING_SECONDS, JobRequest, JobState, Queue, value_of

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
    step_unset = (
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
        return Allocation(
            hosts,
            ppn=self._ppn(hosts[0], cpus),
            cpus=cpus,
            memory_bytes=mib * 2**20 or None,
            scheduler=self.name,
            is_extra_task=bool(_least("SLURM_PROCID")),
        )

    def _ppn(self, host: str, cpus: int | None) -> int | None:
        """What the user asked for, or else Slurm's own count of tasks, at most one for a core."""
        if asked := _least("SLURM_NTASKS_PER_NODE"):
            return asked
        tasks = _least("SLURM_TASKS_PER_NODE")
        if not (tasks and cpus and self.in_job()):
            return tasks
        threads = _least("SLURM_THREADS_PER_CORE") or _cpus_per_core(host)
        return min(tasks, max(1, cpus // threads))

    def submit_line(self, request: JobRequest) -> list[str]:
        line = ["sbatch", "--parsable", f"--job-name={request.title}", f"--nodes={request.nodes}"]
        # Slurm refuses more tasks per node than CPUs, even where it is asked to overcommit.
        if "--overcommit" not in request.options:
            line.append(f"--ntasks-per-node={request.ppn}")
        line.append("--exclusive")
        # --exclusive grants no memory. Slurm refuses two ways of asking for it.
        if not value_of(request.options, "--mem=", "--mem-per-"):
            line.append("--mem=0")
        line += [f"--time={request.minutes}", f"--signal=B:TERM@{WARNING_SECONDS}"]
        line += [f"--output={_literal(request.file('log'))}", "--open-mode=append"]
        if request.constraint:
            line.append(f"--constraint={request.constraint}")
        return [*line, *request.options, request.file("sh")]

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
            return int(asked[1]) * BINARY[f"{asked[2] or 'M'}i"]
        named = value_of(options, "--partition=", "-p") or os.environ.get("SBATCH_PARTITION")
        where = list(_cluster(options))
        if named:
            where.append(f"--partition={named}")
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
    """How many of Slurm's CPUs make a core. A site may count cores or hardware threads."""
    answer = Shell().ask("sinfo", "--noheader", "--all", f"--nodes={host}", "--format=%c %X %Y")
    found = re.search(r"^(\d+) ([1-9]\d*) ([1-9]\d*)", answer, re.MULTILINE)
    if not found:
        return 1
    cpus, sockets, cores_per_socket = map(int, found.groups())
    return max(1, cpus // (sockets * cores_per_socket))


def _least(variable: str) -> int | None:
    """The smallest count in a variable such as "4(x2),3". None if it is unset or 0."""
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
