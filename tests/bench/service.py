"""The sample ASP.NET Core service under wrk: its speed, and what the agent uses beside it."""

import re
import signal
import subprocess
import time
from pathlib import Path

from busy import relative
from peers import (DOTNET, OFF, OURS, RECORDER, SELFTRACE, SERVICE, UNTRACED, Peer, Running,
                   dotnet_trace, ours, report)
from table import Table, with_spread
from turns import Effort, take_turns

COMMAND = [*SERVICE, "--urls", "http://127.0.0.1:0"]
WARM_UP_SECONDS = 6
MILLISECONDS = {"us": 0.001, "ms": 1.0, "s": 1000.0}
urls: dict[Running, str] = {}


def url_of(run: Running) -> str:
    if run not in urls:
        urls[run] = run.read_after("Now listening on: ")
    return urls[run]


def wrk(run: Running, seconds: float) -> list[str]:
    return ["wrk", "-t1", "-c16", f"-d{seconds:.0f}s", "--latency", url_of(run) + "/json"]


def load(run: Running, seconds: float) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of their time in milliseconds."""
    text = subprocess.run(wrk(run, seconds), capture_output=True, text=True, check=True).stdout
    rate = re.search(r"Requests/sec: *([\d.]+)", text)
    p99 = re.search(r"99% +([\d.]+)(\w+)", text)
    assert rate and p99 and "Non-2xx" not in text, text
    return float(rate[1]), float(p99[1]) * MILLISECONDS[p99[2]]


def speed(table: Table, peers: list[Peer], effort: Effort) -> None:
    figures = take_turns(peers, COMMAND, effort, lambda run: load(run, WARM_UP_SECONDS),
                         lambda run: load(run, 1))
    rates = relative({name: [rate for rate, _ in turns] for name, turns in figures.items()})
    table.add("Service, throughput",
              {name: with_spread(values, 1, "%") for name, values in rates.items()})
    table.add("Service, p99", {name: with_spread([p99 for _, p99 in turns], 1, " ms")
                               for name, turns in figures.items()})


def agent_seconds(run: Running) -> float:
    total = 0
    for task in Path(f"/proc/{run.process.pid}/task").iterdir():
        try:
            if (task / "comm").read_text().startswith("selftrace"):
                total += int((task / "schedstat").read_text().split()[0])
        except OSError:
            pass  # a thread of the pool has just ended
    return total / 1e9


def agent_percent(run: Running, seconds: float, busy: bool) -> float:
    before, start = agent_seconds(run), time.monotonic()
    if busy:
        load(run, seconds)
    else:
        time.sleep(seconds)
    return 100 * (agent_seconds(run) - before) / (time.monotonic() - start)


def agent_cpu(table: Table, _: list[Peer], effort: Effort) -> None:
    sampling = ours("cpu-sampling", SELFTRACE_PROFILES="cpu-sampling")
    for title, peer, limit in (("with cpu-sampling", sampling, 0.5), ("by default", OURS, 1.0),
                               ("with the recorder", RECORDER, 1.0), ("turned off", OFF, 0.1)):
        with Running(peer, COMMAND) as run:
            load(run, 2 * WARM_UP_SECONDS)
            table.target(f"Agent's threads on the busy service, {title}",
                         agent_percent(run, effort.steady_seconds, True), "% of a core",
                         at_most=limit)
            if peer not in (sampling, OFF):
                time.sleep(2)
                table.target(f"Agent's threads on the idle service, {title}",
                             agent_percent(run, effort.steady_seconds / 2, False), "% of a core",
                             at_most=0.1)


def private_megabytes(run: Running) -> float:
    text = Path(f"/proc/{run.process.pid}/smaps_rollup").read_text()
    return sum(map(int, re.findall(r"^(?:Anonymous|Pss_Shmem): +(\d+)", text, re.M))) / 1024


def memory(table: Table, _: list[Peer], effort: Effort) -> None:
    """The managed heap is held small, so that its size does not hide the difference."""
    command = ["env", "DOTNET_GCgen0size=400000", "DOTNET_gcServer=0", "DOTNET_gcConcurrent=0",
               *COMMAND]
    sizes = {}
    for peer in (UNTRACED, OURS, RECORDER):
        with Running(peer, command) as run:
            load(run, WARM_UP_SECONDS + effort.steady_seconds)
            sizes[peer] = private_megabytes(run)
            threads = len(list(Path(f"/proc/{run.process.pid}/task").iterdir()))
        if peer != UNTRACED:
            table.target(f"Memory added to the service, with the runtime's buffers: {peer.name}",
                         sizes[peer] - sizes[UNTRACED], " MB", at_most=12 + threads / 16,
                         basis=f"{sizes[peer]:.1f} MB against {sizes[UNTRACED]:.1f}, "
                               f"{threads} threads")


def event_count(trace: Path) -> int:
    return sum(event["count"] for event in report(trace, "events")["events"])


def share_of(lines: list[tuple[str, int]], *marks: str) -> float:
    return 100 * sum(weight for stack, weight in lines
                     if any(mark in stack for mark in marks)) / sum(weight for _, weight in lines)


def truth(table: Table, trace: Path) -> None:
    folded = subprocess.run([SELFTRACE, "convert", trace, "--format", "folded", "-o", "-",
                             "--physical"], capture_output=True, text=True, check=True).stdout
    lines = [(stack, int(weight))
             for stack, _, weight in (line.rpartition(" ") for line in folded.splitlines())]
    sampled = [line for line in lines if "[unsampled]" not in line[0]]
    cut = ("[broken]", "[truncated]", "[unknown stack]")
    table.target("Service's CPU time that no sample saw", share_of(lines, "[unsampled]"), "%",
                 at_most=2)
    table.target("Service's stacks that reach the root", 100 - share_of(sampled, *cut), "%",
                 at_least=99.9)
    table.target("Service's stacks with every frame known",
                 100 - share_of(sampled, "[unknown code]", *cut), "%", at_least=99.5)


def recorded(table: Table, peer: Peer, effort: Effort) -> tuple[int, float]:
    """The bytes on disk, and the compressed bytes for each event."""
    with Running(peer, COMMAND) as run:
        load(run, WARM_UP_SECONDS + effort.steady_seconds)
        run.finish(signal.SIGTERM)
        packed = run.trace_bytes() if run.trace.is_dir() else len(
            subprocess.run(["lz4", "-c", run.trace], capture_output=True, check=True).stdout)
        if peer == OURS:
            truth(table, run.trace)
        return run.trace_bytes(), packed / event_count(run.trace)


def disk(table: Table, _: list[Peer], effort: Effort) -> None:
    for title, peers in (("by default", (OURS, DOTNET)),
                         ("with the same events", (ours("", SELFTRACE_PROFILES="dotnet-common"),
                                                   dotnet_trace("--profile", "dotnet-common")))):
        (size, each), (their_size, their_each) = (recorded(table, peer, effort) for peer in peers)
        if peers[0] == OURS:
            table.add("Service, trace on disk", {OURS.name: f"{size / 1e6:.2f} MB",
                                                 DOTNET.name: f"{their_size / 1e6:.2f} MB"})
            table.target("Disk, against dotnet-trace's file", size / their_size, "×", at_most=0.2)
        table.target(f"Bytes for each event, against that file through lz4, {title}",
                     each / their_each, "×", at_most=1,
                     basis=f"{each:.1f} against {their_each:.1f}")
