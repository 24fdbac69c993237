"""The process's memory: how much it uses, how much it may, and giving back what it has freed.

systemd's `MemoryMax` needs the memory cgroup, which Raspberry Pi OS turns off. A resource limit would hold
there, but only makes allocations fail, which leaves a process running without working.
"""

import ctypes
import os
import re
from contextlib import suppress
from pathlib import Path

CONTROLLERS = Path("/sys/fs/cgroup/cgroup.controllers")
VARIABLE = "KINWATCH_MEMORY_MAX_MB"
_M_ARENA_MAX = -8  # of glibc's malloc.h
_LIBC = ctypes.CDLL(None)


def own_limit_mb() -> int | None:
    """None if the unit sets none, or `MemoryMax` holds."""
    with suppress(OSError):
        if "memory" in CONTROLLERS.read_text().split():
            return None
    limit_mb = os.environ.get(VARIABLE, "")
    return int(limit_mb) if limit_mb.isdecimal() else None


def used_mb() -> int:
    """With swap, into which a leak would go, and without mapped files, which the kernel can drop."""
    sizes_kb = re.findall(
        rb"^(?:RssAnon|VmSwap):\s*(\d+)", Path("/proc/self/status").read_bytes(), re.MULTILINE
    )
    return sum(map(int, sizes_kb)) // 1024


def use_one_heap() -> None:
    """Call this before any thread starts. A heap for each thread gains nothing under Python's lock."""
    _ask_glibc("mallopt", _M_ARENA_MAX, 1)


def release_freed() -> None:
    """Loading a model or fitting one takes several times its size for a moment, and glibc would keep that."""
    _ask_glibc("malloc_trim", 0)


def _ask_glibc(name: str, *arguments: int) -> None:
    """With another C library, this does nothing."""
    if function := getattr(_LIBC, name, None):
        function(*arguments)
