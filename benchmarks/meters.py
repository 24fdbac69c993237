"""What other processes have used."""

import re
import resource
from pathlib import Path


def children_cpu_s():
    """Of those that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def memory_mb(pid, key):
    return megabytes(Path(f"/proc/{pid}/status").read_text(), key)


def megabytes(status, key):
    return int(re.search(rf"{key}:\s+(\d+)", status)[1]) * 1024 / 1e6
