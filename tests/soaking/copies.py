"""Heap snapshots from forked copies of a program that collects and compacts all the time."""

import json
import os
import time
from pathlib import Path

from soaking import gauges
from soaking.workspace import (AS_NOBODY, TIMEOUT, Failure, Workspace, first_line_with, need,
                               output_of)

ALLOWED_GROWTH_MB = 16
HELD = {"Buyer+Address": 300, "Seller+Address": 700, "OnStack": 3, "OfThread": 3}
SETUP = b"buyers 300\nsellers 700\nholders 3\nchurners 2\nspawn 42\n"


def own_counts(workspace: Workspace, pid: int) -> dict[str, int]:
    report = json.loads(output_of([*(AS_NOBODY if os.geteuid() == 0 else []), workspace.command,
                                   "gcdump", "report", "-p", str(pid), "--no-pause", "--format",
                                   "json"]))
    if report["warnings"]:
        raise Failure(f"a snapshot has warnings: {report['warnings']}")
    counts = {row["name"]: row["count"] for row in report["types"]}
    return {name: counts.get(f"Scenarios.Copied+{name}", 0) for name in HELD}


def run_one(workspace: Workspace, count: int, server_gc: bool) -> None:
    folder = workspace.folder("server-gc" if server_gc else "workstation-gc")
    command = [need("dotnet"), str(workspace.assembly("tests/programs/dotnet")), "Copied"]
    readings = []
    with workspace.running(command, folder, {"DOTNET_gcServer": str(int(server_gc))},
                           with_input=True) as process:
        assert process.stdin
        process.stdin.write(SETUP)
        process.stdin.flush()
        first_line_with("42", process, folder)
        for number in range(count):
            if (counts := own_counts(workspace, process.pid)) != HELD:
                raise Failure(f"{folder.name}: snapshot {number} counts {counts}")
            readings.append({"memory_mb": gauges.resident_mb(process.pid),
                             "descriptors": len(os.listdir(f"/proc/{process.pid}/fd")),
                             "threads": len(os.listdir(f"/proc/{process.pid}/task"))})
        time.sleep(0.5)
        children = [pid for pid in os.listdir("/proc")
                    if pid.isdigit() and is_child(pid, process.pid)]
        process.stdin.write(b"signals 0\nwait 0\n")
        process.stdin.close()
        status = process.wait(TIMEOUT)
    growth = {name: late - early for name in readings[0]
              for early, late in [gauges.early_and_late(readings, name)]}
    print(f"{folder.name}: {count} snapshots, growth {growth}")
    checks = {f"it ended with status {status}": status == 0,
              "it saw a signal or a child": (folder / "stdout").read_text().endswith("42\n1\n-1\n"),
              "a copy is left": not children,
              "it grew": growth.pop("memory_mb") <= ALLOWED_GROWTH_MB and max(growth.values()) < 3}
    if faults := [fault for fault, holds in checks.items() if not holds]:
        raise Failure(f"{folder.name}: {'; '.join(faults)}")


def is_child(pid: str, parent: int) -> bool:
    try:
        return f"\nPPid:\t{parent}\n" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def run(workspace: Workspace, count: int) -> None:
    for server_gc in False, True:
        run_one(workspace, max(count // 2, 4), server_gc)
