"""What this machine has to offer."""

import os
import platform
import re
from pathlib import Path

import psutil

from pgasbench.results.records import Machine

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def allowed_cpus() -> int:
    """The hardware threads that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def bindable_cores() -> int:
    """The cores that a launcher may bind to: none under a CPU mask, which launchers overstep."""
    if allowed_cpus() != os.cpu_count():
        return 0
    return psutil.cpu_count(logical=False) or 0


def core_of(cpu: int) -> str:
    """A name that the hardware threads of one core share."""
    return _read(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") or str(cpu)


def memory_bytes() -> int:
    limits = [int(text) for text in map(_read, CONTAINER_LIMITS) if text.isdigit()]
    return min([psutil.virtual_memory().total, *limits])


def describe_machine() -> Machine:
    model = re.search(r"^model name\s*: (.*)$", _read("/proc/cpuinfo"), re.MULTILINE)
    return Machine(
        cpu=model[1] if model else platform.machine(),
        cores=allowed_cpus(),
        memory_bytes=memory_bytes(),
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
    )


def _read(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""
