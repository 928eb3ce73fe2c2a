"""The analysis of one dump, beside dotnet-dump's."""

import subprocess
import tempfile
from pathlib import Path

from peers import BUILD, SELFTRACE, Peer
from table import Table
from turns import FULL, Effort

HOST = ["dotnet", str(BUILD / "bench/dotnet/Scenarios.dll"), "Postmortem"]
OURS, THEIRS = [SELFTRACE, "dump"], [str(BUILD / "bench/dotnet-dump")]


def analyze(tool: list[str], dump: Path, command: str) -> tuple[float, int]:
    """Seconds of CPU time, and the peak of resident bytes."""
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *tool, "analyze", dump, "-c", command,
                           "-c", "exit"], capture_output=True, text=True, check=True)
    user, system, peak = done.stderr.split()[-3:]
    return float(user) + float(system), int(peak) * 1024


def analysis(table: Table, _: list[Peer], effort: Effort) -> None:
    objects = 10_000_000 if effort == FULL else 5_000_000
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "heap.dmp")
        with subprocess.Popen([*HOST, str(objects)], stdout=subprocess.PIPE) as host:
            assert host.stdout and host.stdout.readline() == b"ready\n"
            subprocess.run([*OURS, "collect", "-p", str(host.pid), "--type", "Heap", "-o", dump],
                           capture_output=True, check=True)
            host.kill()
        for command, factor in (("dumpheap -stat", 30), ("dumpheap -stat -live", 20)):
            seconds = min(analyze(OURS, dump, command) for _ in range(3))[0]
            theirs = analyze(THEIRS, dump, command)[0]
            table.target(f"`{command}` of {objects:,} objects: CPU time, against dotnet-dump's",
                         seconds / theirs, "×", at_most=1 / factor,
                         basis=f"{seconds:.2f} s and {theirs:.2f} s")
        # A walk touches as much of the file as any command, and keeps nothing for an object.
        mapped = analyze(OURS, dump, "dumpheap -stat")[1]
        node = subprocess.run([*OURS, "analyze", dump, "-c", "dumpheap -short -type +OnStack"],
                              input="", capture_output=True, text=True, check=True).stdout.strip()
        table.target("`gcroot`: memory for each object, beside the mapped dump",
                     (analyze(OURS, dump, f"gcroot {node}")[1] - mapped) / objects, "B", at_most=40)
