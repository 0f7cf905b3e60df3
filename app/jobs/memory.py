"""How much memory is left, and limits on what one process may take."""

import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
# By version of control groups: the file of the limit, and the lines of `memory.stat` that cannot be reclaimed.
_VERSION_1 = ("memory.limit_in_bytes", ("total_rss", "total_shmem"))
_VERSION_2 = ("memory.max", ("anon", "shmem", "slab_unreclaimable", "pagetables"))


class Memory(NamedTuple):
    free: int
    total: int


def tightest_memory() -> Memory:
    """That of the machine, or of a container around this process, whichever has the least free."""
    machine = psutil.virtual_memory()
    own = Memory(machine.available + psutil.swap_memory().free, machine.total)
    return min([own, *containers(_OWN_GROUPS, _GROUPS)])


def containers(own_groups: Path, groups: Path) -> Iterator[Memory]:
    """The memory of each control group with a limit, from this process's own up to the root."""
    for line in own_groups.read_text().splitlines() if own_groups.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        limit_file, held = _VERSION_1 if controllers else _VERSION_2
        own = Path(path.lstrip("/"))
        for folder in (groups / controllers / group for group in (own, *own.parents)):
            with suppress(OSError, ValueError):  # It is hidden from a container, or its limit is "max".
                limit = int((folder / limit_file).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield Memory(limit - sum(int(counts.get(name, 0)) for name in held), limit)


def kills_for_memory() -> int:
    """How many processes Linux has killed for want of memory."""
    with suppress(OSError, KeyError):
        return int(dict(map(str.split, Path("/proc/vmstat").read_text().splitlines()))["oom_kill"])
    return 0


@contextmanager
def growth_limited_to(allowance: int) -> Iterator[None]:
    """Past the allowance, Python raises `MemoryError` and a Rust library aborts the process. Only Linux enforces it."""
    if sys.platform != "linux":
        yield
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    most = psutil.Process().memory_info().data + allowance
    resource.setrlimit(resource.RLIMIT_DATA, (most if soft == resource.RLIM_INFINITY else min(most, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
