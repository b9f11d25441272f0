"""The cores and memory that this process may use, inside a container or outside."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The number of cores that this process may run on, or fewer under a CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        *_cgroup_numbers("cpu", "cpu.max"),
        *_cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([cores or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory() -> int:
    """The least, in bytes, of the machine's memory, the container's limit and the process's."""
    container = [
        *_cgroup_numbers("memory", "memory.max"),
        *_cgroup_numbers("memory", "memory.limit_in_bytes"),
    ]
    return min([*_system_memory_limits(), *(limit for (limit,) in container)])


def _cgroup_numbers(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in the named files, for each enclosing control group that sets a limit."""
    try:
        memberships = _MEMBERSHIPS.read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        # Version 1 mounts each controller apart; version 2 names none.
        mount = _CGROUP_ROOT / controller if controllers else _CGROUP_ROOT
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError):
                words = [w for name in names for w in (mount / folder / name).read_text().split()]
                if words and all(word.isdigit() for word in words):  # Not "max" or -1.
                    yield [int(word) for word in words]


if sys.platform == "win32":

    def _system_memory_limits() -> list[int]:
        import ctypes

        # MEMORYSTATUSEX: its own size in bytes comes first, and physical memory second.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return [status[1]]

else:

    def _system_memory_limits() -> list[int]:
        import resource

        limits = [resource.getrlimit(r)[0] for r in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
        physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return [physical, *(limit for limit in limits if limit != resource.RLIM_INFINITY)]
