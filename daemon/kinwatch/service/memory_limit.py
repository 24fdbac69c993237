"""A service's limit of memory, where the kernel does not keep it.

systemd's `MemoryMax` needs the memory cgroup, which Raspberry Pi OS turns off. A resource limit would hold
there, but only makes allocations fail, and a process that is left so is half alive.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

CONTROLLERS = Path("/sys/fs/cgroup/cgroup.controllers")
VARIABLE = "KINWATCH_MEMORY_MAX_MB"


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
