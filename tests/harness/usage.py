"""What a process costs, from /proc."""

import re
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Of all its threads, in user space and in the kernel."""
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def memory_kb(pid: int, field: str = "VmRSS") -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def descriptors(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))
