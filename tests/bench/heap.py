"""A heap snapshot beside dotnet-gcdump's, of one process."""

import subprocess
import tempfile
import time
from pathlib import Path

from peers import BUILD, SELFTRACE, Peer
from table import Table
from turns import FULL, Effort

HOARD = ["dotnet", str(BUILD / "bench/dotnet/Scenarios.dll"), "Hoard"]
TOOLS = {"selftrace": [SELFTRACE, "gcdump"], "dotnet-gcdump": [str(BUILD / "bench/dotnet-gcdump")]}


def collect(tool: list[str], pid: int, output: Path) -> tuple[float, float]:
    """Seconds, and the tool's peak of resident memory in MB."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *tool, "collect", "-p", str(pid), "-t",
                           "600", "-o", output], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def compare(table: Table, objects: int, turns: int) -> None:
    figures: dict[str, list[tuple[float, float]]] = {name: [] for name in TOOLS}
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            HOARD, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as host:
        assert host.stdin and host.stdout
        host.stdin.write(f"invoices {objects // 2}\n")
        assert host.stdout.readline() == host.stdout.readline() == "ready\n"
        for _ in range(turns):
            for name, tool in TOOLS.items():
                figures[name].append(collect(tool, host.pid, Path(folder, "heap.gcdump")))
    (seconds, memory), (their_seconds, their_memory) = (
        sorted(figures[name])[turns // 2] for name in TOOLS)
    title = f"`gcdump collect` of {objects:,} objects"
    table.target(f"{title}: time, against dotnet-gcdump's", seconds / their_seconds, "×",
                 at_most=0.5, basis=f"{seconds:.2f} s and {their_seconds:.2f} s")
    table.target(f"{title}: memory, against dotnet-gcdump's", memory / their_memory, "×",
                 at_most=0.25, basis=f"{memory:.0f} MB and {their_memory:.0f} MB")


def snapshots(table: Table, _: list[Peer], effort: Effort) -> None:
    # dotnet-gcdump leaves out what is beyond ten million objects.
    for objects in (100_000, 8_000_000) if effort == FULL else (1_000_000,):
        compare(table, objects, turns=3)
