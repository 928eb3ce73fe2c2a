"""The sample service, traced and untraced side by side, under load and with threads churning."""

import os
import re
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from soaking import gauges
from soaking.gauges import Reading
from soaking.workspace import TIMEOUT, Failure, Workspace, first_line_with, need

READINGS = 60
MAX_DISK_MB = 2
SETTINGS = {"SELFTRACE_STORAGE_CHUNK_DURATION": "2s",
            "SELFTRACE_STORAGE_MAX_DISK": f"{MAX_DISK_MB}M",
            **{name: value for name, value in os.environ.items() if name.startswith("SELFTRACE_")}}
# A small young generation, so that the managed heap has its final size within seconds.
RUNTIME = {"DOTNET_gcServer": "0", "DOTNET_GCgen0size": "400000"}
ALLOWED_GROWTH = {"added_mb": 4, "host_fds": 4, "agent_fds": 2, "threads": 8, "timers": 8,
                  "mappings": 64}
# Until then the runtime is still compiling, at its own pace in each of the two services.
SETTLED_SECONDS = 600
UNSETTLED_FACTOR = {"added_mb": 6, "mappings": 4, "host_fds": 4}
LOAD = """
local paths, sent = {"/json", "/linq", "/alloc", "/exception"}, 0
function request() sent = sent + 1 return wrk.format("GET", paths[sent % #paths + 1]) end
function delay() return 80 end
"""


@dataclass
class Service:
    folder: Path
    process: "subprocess.Popen[bytes]"
    url: str


def start_service(stack: ExitStack, workspace: Workspace, traced: bool, churn: bool) -> Service:
    folder = workspace.folder("traced" if traced else "untraced")
    env = {**RUNTIME, **({**SETTINGS, **workspace.preload(folder)} if traced else {})}
    if churn:
        env["DOTNET_STARTUP_HOOKS"] = str(workspace.assembly("tests/programs/dotnet"))
    process = stack.enter_context(workspace.running(
        [need("dotnet"), workspace.assembly("samples/service"), "--urls", "http://127.0.0.1:0"],
        folder, env))
    return Service(folder, process, first_line_with("Now listening", process, folder).split()[-1])


def start_load(stack: ExitStack, workspace: Workspace, service: Service, seconds: int) -> Service:
    folder = workspace.folder(f"{service.folder.name}-load")
    (folder / "load.lua").write_text(LOAD)
    command = [need("wrk"), "--threads=1", "--connections=2", f"--duration={seconds}s",
               "--timeout=60s", "--script=load.lua", service.url]
    return Service(folder, stack.enter_context(workspace.running(command, folder, {})), service.url)


def watch(traced: Service, untraced: Service, seconds: int) -> list[Reading]:
    readings: list[Reading] = []
    start = time.monotonic()
    for number in range(1, READINGS + 1):
        time.sleep(max(start + seconds * number / (READINGS + 1) - time.monotonic(), 0))
        for service in (traced, untraced):
            if service.process.poll() is not None:
                raise Failure(f"the {service.folder.name} service has ended")
        reading = gauges.read(traced.process.pid, untraced.process.pid, traced.folder / "traces")
        if not readings:
            print("seconds", *(f"{name:>11}" for name in reading))
        print(f"{time.monotonic() - start:7.0f}",
              *(f"{value:11.{1 if name.endswith('_mb') else 0}f}"
                for name, value in reading.items()), flush=True)
        readings.append(reading)
    return readings


def growth_faults(readings: list[Reading], seconds: int) -> list[str]:
    faults = []
    for name in filter(readings[0].__contains__, ALLOWED_GROWTH):
        factor = UNSETTLED_FACTOR.get(name, 1) if seconds < SETTLED_SECONDS else 1
        allowed = ALLOWED_GROWTH[name] * factor
        early, late = gauges.early_and_late(readings, name)
        print(f"{name}: {early:.1f} in the second quarter, {late:.1f} in the last")
        if late - early > allowed:
            faults.append(f"{name} grew by {late - early:.1f}, and {allowed} is allowed")
    # The cap is applied after a write, so the folder can be over it for a moment.
    if (fullest := max(reading["folder_mb"] for reading in readings)) > 1.5 * MAX_DISK_MB:
        faults.append(f"the folder reached {fullest:.1f} MB with a cap of {MAX_DISK_MB}")
    if readings[-1]["agent_fds"] == 0:
        faults.append("the agent's thread is gone")
    return faults


def load_faults(load: Service) -> list[str]:
    load.process.wait(TIMEOUT)
    text = (load.folder / "stdout").read_text()
    served = re.search(r"([1-9][0-9]*) requests in", text)
    if not served or "Non-2xx" in text or "Socket errors" in text:
        return [f"requests failed: {text}"]
    print(f"{load.folder.name}: {served[1]} requests")
    return []


def trace_faults(workspace: Workspace, traced: Service, churn: bool) -> list[str]:
    traced.process.terminate()
    status = traced.process.wait(TIMEOUT)
    churned = (traced.folder / "stdout").read_text().splitlines()[-1] if churn else "no churn"
    report = workspace.report(traced.folder, "topN", "--number", "1000000", "--inclusive")
    names = " ".join(function["name"] for function in report["functions"])
    [process] = workspace.report(traced.folder)["processes"]
    chunks = process["first_chunk"] + process["files"] - 1
    print(f"{churned}; {chunks} chunks written, {process['files']} kept")
    checks = {f"the service ended with status {status}": status == 0,
              "the trace was not rotated": chunks > 2,
              "the last chunks do not name the service's methods": "Service.Shop." in names}
    if churn:
        checks["no threads were churned"] = bool(re.fullmatch(r"[1-9]\d* threads churned", churned))
        checks["the churned threads were not sampled"] = "StartupHook." in names
    if said := (traced.folder / "stderr").read_text():
        checks[f"the service said: {said}"] = False
    return [fault for fault, holds in checks.items() if not holds]


def run(workspace: Workspace, seconds: int, churn: bool) -> None:
    with ExitStack() as stack:
        traced, untraced = (start_service(stack, workspace, traced, churn)
                            for traced in (True, False))
        loads = [start_load(stack, workspace, service, seconds) for service in (traced, untraced)]
        faults = growth_faults(watch(traced, untraced, seconds), seconds)
        faults += [fault for load in loads for fault in load_faults(load)]
        faults += trace_faults(workspace, traced, churn)
    if faults:
        raise Failure("; ".join(faults))
