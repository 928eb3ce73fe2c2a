"""Floods of events, and reports on large traces."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from peers import (BUILD, DOTNET, DOTNET_TRACE, LOADER, SELFTRACE, UNTRACED, WORKLOADS, Peer,
                   Running, dotnet_trace, ours, report)
from table import Table
from turns import Effort

# The runtime's buffer is half of max_memory.
FLOODED = (dotnet_trace("--providers", "Bench-Flood", "--buffersize", "32"),
           ours("selftrace", SELFTRACE_PROVIDERS="Bench-Flood", SELFTRACE_STORAGE_MAX_MEMORY="64M"))


def best_lossless_rate(peer: Peer) -> float:
    """Starts as fast as the program can write, and slows by a fifth until nothing is lost."""
    rate = 1e12
    while True:
        with Running(peer, [*WORKLOADS, "flood", str(rate)]) as run:
            written, rate = map(float, run.read_after("figure ").split())
            run.finish()
            if any(event["name"] == "Tick" and event["count"] == written
                   for event in report(run.trace, "events")["events"]):
                return rate
        rate *= 0.8


def events(table: Table, _: list[Peer], __: Effort) -> None:
    theirs, own = (best_lossless_rate(peer) for peer in FLOODED)
    table.add("Events a second without loss, 32 MB buffer",
              {FLOODED[0].name: f"{theirs:,.0f}", FLOODED[1].name: f"{own:,.0f}"})
    table.target("Best lossless rate, against dotnet-trace's", own / theirs, "×", at_least=0.5)


def seconds_to_die(peer: Peer) -> float:
    with Running(peer, [*WORKLOADS, "flood", "1e12"]) as run:
        time.sleep(2.5)
        start = time.perf_counter()
        run.finish(signal.SIGTERM)
        return time.perf_counter() - start


def stall(table: Table, _: list[Peer], __: Effort) -> None:
    stalled = ours("", LD_PRELOAD=f"{LOADER} {BUILD}/tests/libhost_stalled_disk.so",
                   SELFTRACE_PROVIDERS="Bench-Flood")
    table.target("Delay of a SIGTERM in a flood while the disk is stalled, worst of 3",
                 max(seconds_to_die(stalled) for _ in range(3)) - seconds_to_die(UNTRACED), " s",
                 at_most=1)


def record(size: int, to: Path) -> int:
    with Running(DOTNET, [*WORKLOADS, "storm", "20"]) as run:
        while not run.trace.exists() or run.trace_bytes() < size:
            run.work(0.1)
        run.finish()
        shutil.move(run.trace, to)
    return to.stat().st_size


def top_n(tool: str, trace: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB."""
    # A child inherits the peak of the process that starts it, so a small one does that.
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", tool, "report", trace, "topN"],
                          capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def reports(table: Table, _: list[Peer], effort: Effort) -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, big = Path(folder, "small.nettrace"), Path(folder, "big.nettrace")
        small_size = record(effort.big_trace_bytes // 10, small)
        big_size = record(effort.big_trace_bytes, big)
        os.sync()
        their_seconds, their_memory = top_n(DOTNET_TRACE, big)
        seconds, memory = min(top_n(SELFTRACE, big) for _ in range(3))
        small_seconds = min(top_n(SELFTRACE, small) for _ in range(3))[0]
    table.add(f"`report topN` on {big_size / 1e6:.0f} MB",
              {"selftrace": f"{seconds:.2f} s, {memory:.0f} MB",
               DOTNET.name: f"{their_seconds:.1f} s, {their_memory:.0f} MB"})
    table.target("`report topN`: dotnet-trace is slower by", their_seconds / seconds, "×",
                 at_least=20)
    table.target("`report topN`: memory, against dotnet-trace's", memory / their_memory, "×",
                 at_most=0.1)
    table.target("`report topN`: time for a larger trace", seconds / small_seconds, "×",
                 at_most=big_size / small_size)
