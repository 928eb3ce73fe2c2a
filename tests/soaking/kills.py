"""SIGKILL at random moments. The hosts mostly sleep, and print when each beat of work began."""

import random
import shutil
import signal
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from soaking.workspace import Command, Failure, Workspace, first_line_with, need

ALLOWED_LOSS_SECONDS = 2.0
# After the first beat. From two seconds on there must be a trace; the span covers a few flushes.
EARLIEST, LATEST = 2.5, 5.5
DOTNET_EVERY = 10
BEAT_SECONDS = 0.011


@dataclass
class Host:
    command: Command
    frame: str


@dataclass
class Kill:
    number: int
    host: Host
    delay: float
    chunk_duration: str


def run_and_kill(workspace: Workspace, kill: Kill, folder: Path) -> float:
    """Returns the time of the kill."""
    env = {**workspace.preload(folder), "SELFTRACE_SAMPLER_RATE": "1000",
           "SELFTRACE_STORAGE_CHUNK_DURATION": kill.chunk_duration}
    with workspace.running(kill.host.command, folder, env) as process:
        first_line_with("beat", process, folder)
        time.sleep(kill.delay)
        process.kill()
        killed_at = time.time()
        if process.wait() != -signal.SIGKILL:
            raise Failure(f"the host ended by itself, with status {process.returncode}")
    return killed_at


def named_samples(workspace: Workspace, folder: Path, frame: str) -> list[tuple[float, float]]:
    """The time and the weight of each, in seconds."""
    [process] = workspace.report(folder)["processes"]
    start = datetime.fromisoformat(process["start_time"].replace("Z", "+00:00")).timestamp()
    return [(start + event["time_us"] / 1e6, event["fields"]["CpuMicroseconds"] / 1e6)
            for event in workspace.report(folder, "events", "--list")["events"]
            if event["name"] == "cpu" and any(frame in name for name in event["stack"])]


def seconds_lost(workspace: Workspace, kill: Kill) -> float:
    """From the start of the first beat after the trace's last named sample, to the kill."""
    folder = workspace.folder(f"kill-{kill.number}")
    killed_at = run_and_kill(workspace, kill, folder)
    beats = [int(line.split()[1]) / 1e3
             for line in (folder / "stdout").read_text().split("\n")[:-1]]
    samples = named_samples(workspace, folder, kill.host.frame)
    if not samples:
        raise Failure(f"no sample names {kill.host.frame}")
    last = max(when for when, _ in samples)
    lost = killed_at - min((beat for beat in beats if beat > last), default=killed_at)
    if lost > ALLOWED_LOSS_SECONDS:
        raise Failure(f"the last {lost:.2f} s are missing")
    # On a busy machine a beat can fall between ticks, and the next sample then has its weight.
    worked = BEAT_SECONDS * sum(beat < last for beat in beats[1:])
    if (found := sum(weight for _, weight in samples)) < worked / 2:
        raise Failure(f"the trace has {found:.3f} s of the {worked:.3f} s before its last sample")
    shutil.rmtree(folder)
    return lost


def plan(workspace: Workspace, count: int, seed: int) -> list[Kill]:
    native = Host([workspace.copy("tests/heartbeat")], "heartbeat!beat")
    managed = Host([need("dotnet"), workspace.assembly("tests/programs/dotnet"), "Heartbeat"],
                   "Heartbeat.Beat")
    chance = random.Random(seed)
    return [Kill(number, native if number % DOTNET_EVERY else managed,
                 chance.uniform(EARLIEST, LATEST), chance.choice(["100ms", "2s", "10m"]))
            for number in range(count)]


def run(workspace: Workspace, count: int, seed: int, jobs: int) -> None:
    kills = plan(workspace, count, seed)
    losses = []
    pool = ThreadPoolExecutor(jobs)
    try:
        for kill, result in [(kill, pool.submit(seconds_lost, workspace, kill)) for kill in kills]:
            try:
                losses.append(result.result())
            except Failure as failure:
                print(f"kill-{kill.number}, after {kill.delay:.3f} s: {failure}", flush=True)
            if (kill.number + 1) % 100 == 0:
                print(f"{kill.number + 1} killed", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"{len(losses)} of {count} traces are readable, named and short of at most "
          f"{ALLOWED_LOSS_SECONDS:.0f} s (seed {seed}; one host in {DOTNET_EVERY} is .NET)")
    if losses:
        print(f"seconds lost: median {statistics.median(losses):.2f}, most {max(losses):.2f}")
    if len(losses) < count:
        raise Failure(f"{count - len(losses)} traces fell short")
