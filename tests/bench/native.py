"""What the profile native-memory costs, beside heaptrack."""

import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

import paired
from peers import BUILD, UNTRACED, Peer, ours
from service import COMMAND, WARM_UP_SECONDS, wrk
from table import Table
from turns import Effort

NATIVE = ours("native-memory", SELFTRACE_PROCESSES="*", SELFTRACE_PROFILES="native-memory")
HEAPTRACK = Peer("heaptrack", lambda trace: ["heaptrack", "-o", str(trace)])
PROGRAM = str(BUILD / "tests/native_memory")


def cpu_seconds(peer: Peer, *arguments: str) -> float:
    """Of the program and all of the peer's processes."""
    with tempfile.TemporaryDirectory() as folder:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*peer.prefix(Path(folder, "trace")), PROGRAM, *arguments],
                       capture_output=True, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def loops(table: Table, _: list[Peer], effort: Effort) -> None:
    def pair_ns(peer: Peer, pairs: int) -> float:
        return 1e9 / pairs * statistics.median(cpu_seconds(peer, "pairs", str(pairs))
                                               for _ in range(effort.turns))

    plain, sampled = pair_ns(UNTRACED, 10**8), pair_ns(NATIVE, 10**8)
    theirs = pair_ns(HEAPTRACK, 2 * 10**6)
    table.target("`malloc` and `free` of 32 bytes with native-memory: CPU time", sampled / plain,
                 "×", at_most=1.3, basis=f"{sampled:.1f} ns against {plain:.1f}")
    table.target("What that adds, of what heaptrack adds", (sampled - plain) / (theirs - plain),
                 "×", at_most=0.1, basis=f"heaptrack takes {theirs:.0f} ns")
    plain, sampled, theirs = (statistics.median(cpu_seconds(peer, "known")
                                                for _ in range(effort.turns))
                              for peer in (UNTRACED, NATIVE, HEAPTRACK))
    table.target("The same for 4 GB in blocks of 1 to 16 KB", (sampled - plain) / (theirs - plain),
                 "×", at_most=0.1, basis=f"{plain:.3f} s, {sampled:.3f} s and {theirs:.3f} s")


def service(table: Table, _: list[Peer], effort: Effort) -> None:
    paired.compare(table, paired.Service("Service", COMMAND, wrk, WARM_UP_SECONDS), [NATIVE],
                   effort, at_least=98)
