"""How much memory this process may still take, under a container's or a scheduler's cap."""

import ctypes
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUPS, _MEMBERSHIPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_WORTH_RELEASING = 50e6


def free_memory() -> float:
    """Return the bytes that the tightest cap leaves. Other programs' use is not counted."""
    process = psutil.Process()
    used = process.memory_info()
    left = [min([psutil.virtual_memory().total, *_cgroup_caps()]) - used.rss]
    if sys.platform == "linux":
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            cap = process.rlimit(kind)[0]
            left.append(math.inf if cap == psutil.RLIM_INFINITY else cap - taken)
    return max(0, min(left))


def _cgroup_caps() -> Iterator[int]:
    """Yield the caps on our control group and its parents, where SLURM puts a job's."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controller, place = line.split(":", 2)
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            group = Path(place.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # there is no file, or it says "max"
                    yield int((_CGROUPS / controller / folder / name).read_text())


def release_memory(freed: float) -> None:
    """Hand a job's ``freed`` bytes back. glibc would keep them for that job's threads alone."""
    if freed > _WORTH_RELEASING and sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).malloc_trim(0)
