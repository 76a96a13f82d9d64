"""This host's CPUs, memory and system settings."""

import os
import platform
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from pgasbench.base.cleanup import SHARED_MEMORY
from pgasbench.results.records import Machine

CGROUPS = Path("/sys/fs/cgroup")
OWN_GROUPS = "/proc/self/cgroup"
SETTINGS = {
    "huge_pages": "/sys/kernel/mm/transparent_hugepage/enabled",
    "shared_huge_pages": "/sys/kernel/mm/transparent_hugepage/shmem_enabled",
    "governor": "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
    "numa_balancing": "/proc/sys/kernel/numa_balancing",
    "ptrace_scope": "/proc/sys/kernel/yama/ptrace_scope",  # allows copies between processes
}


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


def threads_per_core() -> int:
    cores = psutil.cpu_count(logical=False)
    return max(1, (os.cpu_count() or 1) // cores) if cores else 1


def core_of(cpu: int) -> str:
    """A name that the hardware threads of one core share."""
    return _read(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") or str(cpu)


def memory_bytes() -> int:
    """The machine's, or the lowest limit of this process's control group and those above it."""
    return min(_installed_bytes(), _group_limit())


def _installed_bytes() -> int:
    """Not from /proc/meminfo, which a site may hide."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _group_limit() -> int:
    limits = [sys.maxsize]
    # Version 1 of control groups names the controller, and version 2 leaves that field empty.
    for controller, group in re.findall(r"^\d+:(memory|):/(.*)$", _read(OWN_GROUPS), re.MULTILINE):
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (group, *Path(group).parents):
            limit = _read(CGROUPS / controller / folder / name)
            if limit.isdigit():
                limits.append(int(limit))
    return min(limits)


def is_limited() -> bool:
    """Whether a control group allows this process less memory than is installed."""
    return _group_limit() < _installed_bytes()


def spare_bytes() -> int:
    """What small cases may safely take together: a quarter of the memory, or of /dev/shm."""
    room = memory_bytes()
    with suppress(OSError):
        room = min(room, shutil.disk_usage(SHARED_MEMORY).total)
    return room // 4


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)$", _read("/proc/cpuinfo"), re.MULTILINE)
    return model[1] if model else platform.machine()


def describe_machine() -> Machine:
    return Machine(
        cpu=processor(),
        cores=allowed_cpus(),
        memory_bytes=memory_bytes(),
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
        settings=_settings(),
    )


def _settings() -> str:
    """A file that lists the choices has the current one in brackets."""
    values = {name: re.sub(r".*\[|\].*", "", _read(path)) for name, path in SETTINGS.items()}
    return " ".join(f"{name}={value}" for name, value in values.items() if value)


def _read(path: str | Path) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""
