"""What tracing adds to the start and exit of short programs."""

import contextlib
import os
import socket
import statistics
import struct
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Iterator

from peers import BUILD, LOADER, OURS, UNTRACED, WORKLOADS, Peer, with_env
from table import Table, with_spread
from turns import Effort

RUNTIME = "Microsoft-Windows-DotNETRuntime"
COMMON = (0x100003801D, 4)
NAMES = (0x2000000018, 5)


def message(command: bytes, payload: bytes = b"") -> bytes:
    return b"DOTNET_IPC_V1\0" + struct.pack("<H", 20 + len(payload)) + command + bytes(2) + payload


def start_tracing(keywords: int, level: int, stacks: bool) -> bytes:
    name = (RUNTIME + "\0").encode("utf-16-le")
    return message(b"\x02\x04", struct.pack("<II??IQII", 32, 1, False, stacks, 1, keywords, level,
                                            len(name) // 2) + name + bytes(4))


def discard(connection: socket.socket) -> None:
    with connection, contextlib.suppress(OSError):
        while connection.recv(1 << 20):
            pass


@contextlib.contextmanager
def discarding_client(path: str) -> Iterator[None]:
    """Asks each runtime that connects for the streams that selftrace takes, and drops them."""
    commands = [start_tracing(*COMMON, True), start_tracing(*NAMES, False), message(b"\x04\x01")]
    given: dict[bytes, int] = {}

    def serve() -> None:
        with contextlib.suppress(OSError):
            while True:
                connection = listener.accept()[0]
                cookie = connection.recv(34, socket.MSG_WAITALL)
                step = given[cookie] = given.get(cookie, -1) + 1
                connection.sendall(b"".join(commands[step:step + 1]))
                threading.Thread(target=discard, args=(connection,), daemon=True).start()

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        threading.Thread(target=serve, daemon=True).start()
        yield


def time_in_turns(commands: dict[str, tuple[list[str], dict[str, str]]],
                  times: int) -> dict[str, list[float]]:
    milliseconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(times):
        for name, (command, env) in commands.items():
            start = time.perf_counter()
            subprocess.run(command, env={**os.environ, **env}, stdin=subprocess.DEVNULL,
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
            milliseconds[name].append(1000 * (time.perf_counter() - start))
    return milliseconds


def native(table: Table, folder: str, effort: Effort) -> None:
    program = [str(BUILD / "tests/bench_nothing")]
    traced = {"LD_PRELOAD": LOADER, "SELFTRACE_OUTPUT": folder}
    times = time_in_turns({"plain": (program, {}), "traced": (program, traced),
                           "left out": (program, {**traced, "SELFTRACE_PROCESSES": "other"})},
                          effort.starts * 10)
    median = {name: statistics.median(values) for name, values in times.items()}
    for name, limit in (("traced", 2), ("left out", 0.3)):
        table.target(f"Start and exit added to a native program that is {name}",
                     median[name] - median["plain"], " ms", at_most=limit)


def start(table: Table, peers: list[Peer], effort: Effort) -> None:
    with tempfile.TemporaryDirectory() as folder, discarding_client(f"{folder}/port"):
        native(table, folder, effort)
        prefixes = {peer.name: peer.prefix(Path(folder, f"{number}.nettrace"))
                    for number, peer in enumerate(peers)}
        prefixes[UNTRACED.name] = with_env()
        prefixes["discard"] = with_env(DOTNET_DiagnosticPorts=f"{folder}/port")
        prefixes["file"] = with_env(DOTNET_EnableEventPipe=1,
                                    DOTNET_EventPipeOutputPath=f"{folder}/file.nettrace",
                                    DOTNET_EventPipeConfig=f"{RUNTIME}:{COMMON[0]:x}:{COMMON[1]}")
        times = time_in_turns({name: ([*prefix, *WORKLOADS, "hello"], {})
                               for name, prefix in prefixes.items()}, effort.starts // 2)
    table.add('.NET "hello"',
              {name: with_spread(values, 0, " ms") for name, values in times.items()})
    median = {name: statistics.median(values) for name, values in times.items()}
    for title, other, limit in (("a client that discards the same streams", "discard", 5),
                                ("the runtime's own file tracing", "file", 0)):
        table.target(f'"hello", beyond {title}', median[OURS.name] - median[other], " ms",
                     at_most=limit, basis=f"{median[OURS.name]:.0f} ms against {median[other]:.0f}")
