"""What a process costs."""

import ctypes
import re
import time
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Of all its threads, even those that have ended, in user space and in the kernel."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def memory_kb(pid: int, field: str = "VmRSS") -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def descriptors(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))
