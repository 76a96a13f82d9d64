"""PBS Pro and OpenPBS. Torque's jobs list their hosts alike, but its qsub takes other options."""

import math
import os
import re
import shutil
from collections.abc import Collection, Sequence

from pgasbench.base.units import BINARY
from pgasbench.schedulers import Scheduler
from pgasbench.schedulers.host_files import granted_in
from pgasbench.schedulers.hosts import Allocation
from pgasbench.schedulers.queue import JobRequest, JobState, Queue

_STATES = {
    "Q": JobState("waiting", "queued"),
    "W": JobState("waiting", "waiting"),
    "T": JobState("waiting", "in transit"),
    "M": JobState("waiting", "moved"),
    "H": JobState("blocked", "held"),
    "R": JobState("running", "running"),
    "E": JobState("running", "exiting"),
    "F": JobState("ended", "finished"),
}
_GONE = "Unknown Job Id|Job has finished"


class Pbs(Scheduler, Queue):
    name, submitter, job_variable, launchers = "PBS", "qsub", "PBS_JOBID", ("aprun",)
    order = 2
    lister, account_option, queue_option, number_pattern = "qstat", "-A", "-q", r"\d+(?:\.\S+)?"

    def is_here(self) -> bool:
        """Grid Engine has a qsub too."""
        return super().is_here() and bool(shutil.which("pbsnodes"))

    def allocation(self) -> Allocation | None:
        return granted_in("PBS_NODEFILE", self.name) if os.environ.get("PBS_NODEFILE") else None

    def submit_line(self, request: JobRequest) -> list[str]:
        chunk = [str(request.nodes), f"ncpus={request.ppn}", f"mpiprocs={request.ppn}"]
        if request.memory_bytes:
            chunk.append(f"mem={math.ceil(request.memory_bytes / 2**20)}mb")
        if request.constraint:
            chunk.append(request.constraint)
        resources = {
            "select": ":".join(chunk),
            "place": "scatter:exclhost",
            "walltime": f"{request.minutes // 60}:{request.minutes % 60:02}:00",
        }
        given = re.findall(r"(?:^-l|,)(\w+)=", "\n".join(request.options), re.MULTILINE)
        return [
            *("qsub", "-N", request.title, "-j", "oe", "-o", request.file("out")),
            *(f"-l{name}={value}" for name, value in resources.items() if name not in given),
            *request.options,
            request.file("sh"),
        ]

    def states(self, numbers: Collection[str], options: Sequence[str]) -> dict[str, JobState]:
        """Read qstat's text, since its JSON is invalid if a job's variable has an odd character."""
        wanted = {number.partition(".")[0]: number for number in numbers}
        answer = self.ask("qstat", "-f", "-w", *numbers, harmless=_GONE)
        _, *parts = re.split(r"^Job Id: (\d+).*$", answer, flags=re.MULTILINE)
        jobs = zip(parts[::2], parts[1::2], strict=True)
        return {wanted[number]: _state(text) for number, text in jobs if number in wanted}

    def cancel(self, number: str, options: Sequence[str]) -> None:
        self.ask("qdel", number, harmless=_GONE)

    def node_bytes(self, options: Sequence[str]) -> int | None:
        """The largest host's. One that is split into virtual nodes is listed with their sum."""
        answer = self.ask("pbsnodes", "-a")
        sizes = re.findall(r"resources_available\.mem = (\d+)([kmgt])b", answer)
        return max((int(n) * BINARY[f"{unit.upper()}i"] for n, unit in sizes), default=0) or None


def _state(text: str) -> JobState:
    attributes = dict(re.findall(r"^ +(job_state|comment) = (.*)$", text, re.MULTILINE))
    letter, comment = attributes.get("job_state", ""), attributes.get("comment", "")
    stage, words = _STATES.get(letter, JobState("running", letter))
    if stage == "running" or not comment:  # a running job's comment lists its nodes
        return JobState(stage, words)
    is_hopeless = stage == "waiting" and comment.startswith("Can Never Run")
    return JobState("blocked" if is_hopeless else stage, f"{words}: {comment}")
