"""The service that knows the truth, sampled at the top rate beside all that can upset a read."""

import re
import signal
import time
from pathlib import Path

from integration.support.truth import PROJECT, Verdicts
from soaking import gauges
from soaking.workspace import TIMEOUT, Failure, Workspace, first_line_with, need, output_of

READINGS = 20
ALLOWED_GROWTH_MB = 16
SETTINGS = {"SELFTRACE_SAMPLER_RATE": "1000", "SELFTRACE_STORAGE_CHUNK_DURATION": "10s",
            "DOTNET_DbgEnableMiniDump": "1", "DOTNET_DbgMiniDumpType": "1",
            "DOTNET_DbgMiniDumpName": "core.dmp"}


def judge_closed_chunks(workspace: Workspace, folder: Path, verdicts: Verdicts) -> None:
    """Each alone, as it must stand."""
    for chunk in sorted((folder / "traces").glob("*.nettrace.lz4")):
        verdicts.add(output_of([workspace.command, "convert", chunk, "--format", "folded",
                                "--split", "route", "-o", "-"]))
        chunk.unlink()


def run_one(workspace: Workspace, seconds: int, server_gc: bool) -> list[str]:
    folder = workspace.folder("server-gc" if server_gc else "workstation-gc")
    env = {**SETTINGS, **workspace.preload(folder), "DOTNET_gcServer": str(int(server_gc)),
           "LD_LIBRARY_PATH": str(workspace.copy("tests/libown_faults.so").parent)}
    command = [need("dotnet"), str(workspace.assembly(PROJECT)), "0", "light", "hazards",
               "http2" if server_gc else "http1"]
    verdicts, readings = Verdicts(), []
    with workspace.running(command, folder, env, with_input=True) as process:
        assert process.stdin
        first_line_with("ready", process, folder)
        process.stdin.write(b"\n")
        process.stdin.flush()
        for chunk in (folder / "traces").glob("*.nettrace.lz4"):
            chunk.unlink()  # of a slow start, which has no request
        start = time.monotonic()
        for number in range(1, READINGS + 1):
            time.sleep(max(start + seconds * number / READINGS - time.monotonic(), 0))
            if process.poll() is not None:
                raise Failure(f"{folder.name}: the service ended with status {process.returncode}")
            readings.append({"memory_mb": gauges.resident_mb(process.pid)})
            judge_closed_chunks(workspace, folder, verdicts)
        process.stdin.close()
        status = process.wait(TIMEOUT)
    judge_closed_chunks(workspace, folder, verdicts)
    said = (folder / "stdout").read_text()
    early, late = gauges.early_and_late(readings, "memory_mb")
    print(f"{folder.name}:", *re.findall(r"^(?:done|hazards): (.*)", said, re.M), sep="\n  ")
    print(f"  {early:.1f} MB in the second quarter, {late:.1f} in the last\n  {verdicts}")
    checks = {f"it ended with status {status}": status == -signal.SIGSEGV and "hazards:" in said,
              "its crash left no dump": "Dump successfully written" in said,
              "the agent warned": "selftrace" not in (folder / "stderr").read_text(),
              "its memory grew": late - early <= ALLOWED_GROWTH_MB,
              "samples are wrong": not verdicts.wrong,
              "too few samples have their route and chain": verdicts.share_right() >= 0.98}
    return [f"{folder.name}: {fault}" for fault, holds in checks.items() if not holds]


def run(workspace: Workspace, seconds: int) -> None:
    if faults := [fault for server_gc in (False, True)
                  for fault in run_one(workspace, seconds // 2, server_gc)]:
        raise Failure("; ".join(faults))
