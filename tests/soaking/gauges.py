"""What a traced process holds, seen from outside, and whether that grows."""

import statistics
from collections.abc import Sequence
from pathlib import Path

MB = 1 << 20
Reading = dict[str, float]


def resident_mb(pid: int) -> float:
    """Without the pages of files, which the kernel takes back as it likes."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().split("\n")
                  if line)
    return sum(int(fields[name].split()[0]) for name in ("RssAnon", "RssShmem")) / 1024


def count_lines(path: Path, prefix: str = "") -> int:
    return sum(line.startswith(prefix) for line in path.read_text().splitlines())


def agent_descriptors(pid: int) -> int:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            if (thread / "comm").read_text() == "selftrace\n":
                return len(list((thread / "fd").iterdir()))
        except (FileNotFoundError, ProcessLookupError):
            continue
    return 0


def folder_mb(folder: Path) -> float:
    total = 0
    for file in folder.iterdir():
        try:
            total += file.stat().st_size
        except FileNotFoundError:
            continue
    return total / MB


def read(pid: int, untraced_pid: int, traces: Path) -> Reading:
    proc = Path(f"/proc/{pid}")
    memory, untraced = resident_mb(pid), resident_mb(untraced_pid)
    reading = {"memory_mb": memory, "untraced_mb": untraced, "added_mb": memory - untraced,
               "host_fds": len(list((proc / "fd").iterdir())), "agent_fds": agent_descriptors(pid),
               "threads": len(list((proc / "task").iterdir())),
               "mappings": count_lines(proc / "maps"), "folder_mb": folder_mb(traces)}
    if (proc / "timers").exists():  # needs CONFIG_CHECKPOINT_RESTORE
        reading["timers"] = count_lines(proc / "timers", "ID:")
    return reading


def early_and_late(readings: Sequence[Reading], name: str) -> tuple[float, float]:
    """The medians of the run's second and last quarters. The first is left to warming up."""
    values = [reading[name] for reading in readings]
    quarter = max(len(values) // 4, 1)
    return statistics.median(values[quarter:2 * quarter]), statistics.median(values[-quarter:])
