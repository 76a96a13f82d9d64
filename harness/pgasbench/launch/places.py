"""Warn when a launch's ranks ran elsewhere than was asked, or than other stacks' ranks did."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from more_itertools import flatten, map_reduce

from pgasbench.base.words import plural
from pgasbench.launch.launch import Launch
from pgasbench.results import machine
from pgasbench.results.records import BUSY_SHARE
from pgasbench.schedulers.hosts import Spelling, abridged, is_address, is_this_host
from pgasbench.stacks.job import Job

THREAD_WARNING = (
    "has threads of its own that kept the ranks from their CPUs: to spare the ranks that, "
    "leave a free CPU for each"
)


class SameCpus:
    """Compares each launch's CPUs with those of the first that had as many ranks on that host."""

    def __init__(self) -> None:
        self._first: dict[Hashable, tuple[str, list[str]]] = {}

    def warning(self, launch: Launch, header: Mapping[str, Any]) -> str:
        places = header.get("placement", ())
        name = launch.stack.name
        for node, cpus in map_reduce(places, itemgetter("node"), itemgetter("cpus")).items():
            host = header["hosts"][node]
            other, theirs = self._first.setdefault((host, len(cpus)), (name, cpus))
            if other != name and cpus != theirs:
                return (
                    f"on {host}, {name} ran on CPUs {abridged(cpus)} and {other} on "
                    f"{abridged(theirs)}, so their times differ in more than communication: "
                    "remove the binding from the launcher's arguments and variables"
                )
        return ""


def placement_warnings(launch: Launch, header: Mapping[str, Any]) -> list[str]:
    """How the places in the binary's "launch" record differ from what was asked."""
    if not header.get("placement") or not header.get("hosts"):
        return []
    job = launch.job()
    asked = job.hosts or launch.hosts
    found = [header["hosts"][rank["node"]] for rank in header["placement"]]
    warnings = [_wrong_nodes(job, asked, found)]
    if header.get("mixed_libraries"):
        warnings.append(
            "the ranks loaded different communication libraries: give all nodes the same modules"
        )
    warnings.append(_wrong_cpus(job, header, found))
    return [warning for warning in warnings if warning]


def _wrong_cpus(job: Job, header: Mapping[str, Any], found: Sequence[str]) -> str:
    if quota := header.get("cpu_quota"):
        return (
            f"a control group allows the ranks only {quota:g} CPUs, so the times are not the "
            "runtime's: raise its quota (Docker's --cpus), or use fewer ranks"
        )
    if header.get("oversubscribed"):
        if job.local and job.binding == "none":
            return ""  # the user knows this host's CPUs, and the samples' mark says enough
        return (
            "some ranks share a CPU, so the times are unreliable: "
            "lower --ppn, or ask the scheduler for more CPUs"
        )
    cpus = [rank["cpus"] for rank in header["placement"]]
    if job.binding in ("core", "cpu"):
        return _wrong_cores(job, found, cpus)
    if job.binding == "free" and job.ppn > 1 and all(map(str.isdigit, cpus)):
        return "the launcher bound the ranks despite --bind none: see its arguments"
    return ""


def busy_warning(header: Mapping[str, Any], busy_ranks: Sequence[Sequence[int]]) -> str:
    """Warn if ranks waited for their CPUs in many cases. `busy_ranks` lists them for each case."""
    busy_cases = sum(1 for ranks in busy_ranks if ranks)
    if not busy_cases or busy_cases < BUSY_SHARE * len(busy_ranks):
        return ""
    places = (header["placement"][rank] for rank in sorted(set(flatten(busy_ranks))))
    cpus = map_reduce(places, lambda place: header["hosts"][place["node"]], itemgetter("cpus"))
    named = [f"CPU {','.join(dict.fromkeys(own))} on {host}" for host, own in cpus.items()]
    return (
        f"shared its CPUs with other programs ({abridged(named)}): end those, "
        "ask the scheduler for whole nodes, or choose free CPUs with taskset"
    )


def _wrong_nodes(job: Job, asked: Sequence[str], found: Sequence[str]) -> str:
    fix = "check the stack's launcher and its arguments"
    ranks_on = Counter(found)
    hosts = list(ranks_on)
    if len(hosts) != job.nodes:
        nodes = f"{plural(len(hosts), 'node')} ({abridged(hosts)})"
        return f"ran on {nodes} in place of {job.nodes}: {fix}"
    if set(ranks_on.values()) != {job.ppn}:
        counts = abridged([f"{count} on {host}" for host, count in ranks_on.items()])
        return f"the ranks were {counts}, in place of {job.ppn} on each: {fix}"
    named = bool(asked) and not any(map(is_address, asked))
    # A host may call itself node01.site where the scheduler says node01.fabric.site.
    spelling = Spelling(asked if named else hosts)
    as_asked = {host: spelling.of(host) or spelling.of(host.partition(".")[0]) for host in hosts}
    if named and set(as_asked.values()) != set(asked):
        return f"ran on {abridged(hosts)} in place of {abridged(asked)}: {fix}"
    expected = (job if named else replace(job, hosts=tuple(hosts))).rank_hosts
    for rank, (host, wanted) in enumerate(zip(found, expected, strict=False)):
        if as_asked[host] != wanted:
            return f"rank {rank} ran on {host} in place of {wanted}: {fix}"
    return ""


def _wrong_cores(job: Job, found: Sequence[str], cpus: Sequence[str]) -> str:
    owners: dict[tuple[str, str], int] = {}
    here = set(filter(is_this_host, set(found)))
    for rank, (host, allowed) in enumerate(zip(found, cpus, strict=True)):
        if not allowed:
            continue  # the system does not tell
        if not allowed.isdigit():
            return f"rank {rank} was not bound, and could move among CPUs {allowed} of {host}"
        core = machine.core_of(int(allowed)) if host in here else allowed
        if (other := owners.setdefault((host, core), rank)) != rank:
            return (
                f"ranks {other} and {rank} share a core of {host}: "
                f"lower --ppn from {job.ppn}, or ask the scheduler for whole cores"
            )
    return ""
