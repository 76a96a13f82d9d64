"""Flux. A job is a Flux instance of its own, whose resources are the allocation."""

import functools
import json
import os
import re
from collections.abc import Collection, Sequence

from pgasbench.base.shell import Shell
from pgasbench.results.machine import threads_per_core
from pgasbench.schedulers import Scheduler
from pgasbench.schedulers.hosts import Allocation, gather_hosts, host_entries
from pgasbench.schedulers.queue import WARNING_SECONDS, JobRequest, JobState, Queue

_FIELDS = "{id.f58plain}|{state}|{status}|{urgency}|{exception.note}"


class Flux(Scheduler, Queue):
    name, submitter, job_variable, launchers = "Flux", "flux", "FLUX_URI", ("flux",)
    order = 0  # it runs inside the jobs of others, and its machines have stand-ins for sbatch
    lister, account_option, queue_option = "flux jobs", "--setattr=system.bank=", "--queue="
    number_pattern = r"\S?[1-9A-HJ-NP-Za-km-z]+"

    def is_here(self) -> bool:
        """Many machines have the program and run no instance, and other programs share its name."""
        return super().is_here() and _owner(os.environ.get("FLUX_URI")) is not None

    def in_job(self) -> bool:
        """A job's instance belongs to this user, and the machine's own to another."""
        return super().in_job() and _owner(os.environ["FLUX_URI"]) == os.getuid()

    def allocation(self) -> Allocation | None:
        return self._resources(os.environ["FLUX_URI"]) if self.in_job() else None

    @functools.cache  # noqa: B019 (the one object lives as long as the process)
    def _resources(self, instance: str) -> Allocation:
        granted = json.loads(self.ask("flux", "kvs", "get", "resource.R"))["execution"]
        place = "Flux's list of hosts"
        hosts = gather_hosts(host_entries(",".join(granted["nodelist"]), place), place, self.name)
        cores = min(_count(node["children"]["core"]) for node in granted["R_lite"])
        return Allocation(hosts.hosts, cores, cores * threads_per_core(), scheduler=self.name)

    def submit_line(self, request: JobRequest) -> list[str]:
        """Flux schedules no memory. It expands {{ in the output's name, but not in the folder's."""
        line = ["flux", "batch", f"--job-name={request.title}", f"--nodes={request.nodes}"]
        line += ["--exclusive", f"--time-limit={request.minutes}m"]
        line += [f"--signal=TERM@{WARNING_SECONDS}"]
        line += [f"--cwd={request.stem.absolute().parent}", f"--output={request.stem.name}.out"]
        if request.constraint:
            line.append(f"--requires={request.constraint}")
        return [*line, *request.options, request.file("sh")]

    def send(self, request: JobRequest) -> str:
        """Flux starts a job's ID with a non-ASCII letter, and accepts a plain f in its place."""
        return f"f{super().send(request)[1:]}"

    def states(self, numbers: Collection[str], options: Sequence[str]) -> dict[str, JobState]:
        line = ("flux", "jobs", "--no-header", f"--format={_FIELDS}", *numbers)
        rows = (row.split("|", 4) for row in self.ask(*line, harmless="unknown").splitlines())
        return {row[0]: _state(*row[1:]) for row in rows if row[0] in numbers}

    def cancel(self, number: str, options: Sequence[str]) -> None:
        self.ask("flux", "cancel", number, harmless="inactive|unknown job")


@functools.cache
def _owner(instance: str | None) -> int | None:
    """The user ID of the current Flux instance. `instance` is only the cache's key."""
    found = re.fullmatch(r"\d+", Shell().ask("flux", "getattr", "security.owner").strip())
    return int(found[0]) if found else None


def _count(ids: str) -> int:
    """The size of a set such as "0-3,8"."""
    spans = (span.split("-") for span in ids.split(","))
    return sum(int(span[-1]) - int(span[0]) + 1 for span in spans)


def _state(state: str, status: str, urgency: str, note: str) -> JobState:
    if "unsatisfiable" in note:  # it has ended at once, and would do so again
        return JobState("blocked", note)
    if state == "INACTIVE":
        return JobState("ended", f"{status} {note}".strip())
    if state in ("RUN", "CLEANUP"):
        return JobState("running", state)
    return JobState("blocked", "held") if urgency == "0" else JobState("waiting", state)
