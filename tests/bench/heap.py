"""A heap snapshot beside dotnet-gcdump's, of one process."""

import subprocess
import tempfile
import time
from pathlib import Path

from peers import BUILD, SELFTRACE, Peer
from table import Table
from turns import FULL, Effort

SCENARIOS = ["dotnet", str(BUILD / "bench/dotnet/Scenarios.dll")]
TOOLS = {"selftrace": [SELFTRACE, "gcdump"], "dotnet-gcdump": [str(BUILD / "bench/dotnet-gcdump")]}
PATIENCE_S = 30  # dotnet-gcdump can miss the end of its walk, and then waits this long


def collect(tool: list[str], pid: int, output: Path) -> tuple[float, float]:
    """Seconds, and the tool's peak of resident memory in MB."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *tool, "collect", "-p", str(pid), "-t",
                           "600", "-o", output], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def compare(table: Table, objects: int, turns: int) -> None:
    figures: dict[str, list[tuple[float, float]]] = {name: [] for name in TOOLS}
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            [*SCENARIOS, "Hoard"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            bufsize=1) as host:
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


def compare_pauses(table: Table, objects: int, megabytes: int) -> None:
    """As a thread of the process sees them, which wakes every millisecond."""
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            [*SCENARIOS, "Copied"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            bufsize=1) as host:
        def ask(line: str) -> str:
            assert host.stdin and host.stdout
            host.stdin.write(line)
            return host.stdout.readline()

        def pause_ms(*command: str) -> float:
            ask("gap 0\n")
            subprocess.run([*command, "-p", str(host.pid), "-t", str(PATIENCE_S), "-o",
                            f"{folder}/heap.gcdump"], capture_output=True, check=True)
            return float(ask("gap 0\n")) * 1000

        for line in "", f"buyers {objects}\n", f"megabytes {megabytes}\n", "beats 1\n":
            ask(line)
        gigabytes = int(Path(f"/proc/{host.pid}/statm").read_text().split()[1]) * 4096 / 1e9
        ours = sorted(pause_ms(*TOOLS["selftrace"], "collect", "--no-pause") for _ in range(3))[1]
        theirs = pause_ms(*TOOLS["dotnet-gcdump"], "collect")
    title = f"`gcdump collect` of {gigabytes:.1f} GB: pause"
    table.target(title, ours, "ms", at_most=round(30 + 30 * gigabytes))
    table.target(f"{title}, against dotnet-gcdump's", ours / theirs, "×", at_most=0.05,
                 basis=f"{ours:.0f} ms and {theirs:.0f} ms")


def snapshots(table: Table, _: list[Peer], effort: Effort) -> None:
    # dotnet-gcdump leaves out what is beyond ten million objects.
    for objects in (100_000, 8_000_000) if effort == FULL else (1_000_000,):
        compare(table, objects, turns=3)
    compare_pauses(table, 8_000_000, 750)
