"""Refuse a launch whose shared memory cannot fit, before its ranks die of a bus error."""

import os
import resource
import shutil

from rich.filesize import decimal

from pgasbench.base.cleanup import SHARED_MEMORY
from pgasbench.base.errors import Refused
from pgasbench.launch.launch import Launch
from pgasbench.schedulers.hosts import is_this_host
from pgasbench.stacks.runtimes import library_of
from pgasbench.study.memory_limits import RUNTIME_BYTES


def require_shared_files(subject: str) -> None:
    if not os.access(SHARED_MEMORY, os.W_OK):
        raise Refused(
            f"{subject} needs {SHARED_MEMORY}, which this user may not write. Ask the site for "
            "that, or mount a tmpfs there."
        )


def require_shared_memory(launch: Launch) -> None:
    """Only this host can be asked. If it is one of the launch's, it stands for all."""
    stack = launch.stack
    if stack.simulated or (launch.hosts and not any(map(is_this_host, launch.hosts))):
        return
    ppn = launch.cases[0].layout.ppn
    in_files = stack.shared_memory and ppn > 1 and library_of(stack).shares_files
    if in_files and SHARED_MEMORY.is_dir():
        _require_file_space(launch, ppn)
    # A rank maps the windows or heaps of all that share its node.
    _require_address_space(launch, mapped_peers=ppn - 1 if in_files else 0)


def _require_file_space(launch: Launch, ppn: int) -> None:
    largest = max(launch.cases, key=lambda case: case.shared_bytes)
    subject = f"{largest.case} on {launch.stack.name}, with {ppn} ranks on a node,"
    require_shared_files(subject)
    needed, free = ppn * largest.shared_bytes, shutil.disk_usage(SHARED_MEMORY).free
    if needed > free:
        raise Refused(
            f"{subject} needs {decimal(needed)} in {SHARED_MEMORY}, which has {decimal(free)} "
            "free. Choose a smaller size or fewer ranks, remove your old files from it, or "
            "give a container more: --shm-size=4g."
        )


def _require_address_space(launch: Launch, mapped_peers: int) -> None:
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return
    for case in launch.cases:
        needed = RUNTIME_BYTES + case.memory_bytes + mapped_peers * case.shared_bytes
        if needed > limit:
            raise Refused(
                f"{case.case} on {launch.stack.name} needs {decimal(needed)} of address space in "
                f"each rank, and `ulimit -v` allows {decimal(limit)}. Raise that limit, or choose "
                "a smaller size or fewer ranks."
            )
