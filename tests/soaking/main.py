"""tests/soak [DURATION] runs the sample service under load, and fails if anything keeps growing.
tests/soak --kills N kills N traced programs, and fails if a trace lacks over two seconds.
tests/soak --heap-reads [DURATION] samples a service at the top rate under collections, unloading
and faults, half the time with each kind of GC, and fails if it is harmed or a sample is wrong.
tests/soak --copies N takes N heap snapshots from forked copies under collections, half with each
kind of GC, and fails if the program is harmed or a count is wrong.

All run a copy of the build in SELFTRACE_BUILD (by default `build`), which tests/run makes.
The service takes further settings from SELFTRACE_ variables.
"""

import argparse
import re
import signal
import sys
from pathlib import Path

from soaking import copies, heap_reads, kills, service
from soaking.workspace import Failure, Workspace

UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
SHORTEST_SECONDS = 10


def duration(text: str) -> int:
    match = re.fullmatch(r"([0-9]+)([smh]?)", text)
    if not match or (seconds := int(match[1]) * UNITS[match[2]]) < SHORTEST_SECONDS:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a time of at least {SHORTEST_SECONDS}s, such as 90s, 30m or 2h")
    return seconds


def count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/soak", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("duration", nargs="?", type=duration, default=1800, metavar="DURATION",
                      help="such as 90s, 30m (the default) or 2h")
    mode.add_argument("--kills", type=count, metavar="N")
    mode.add_argument("--copies", type=count, metavar="N")
    parser.add_argument("--heap-reads", action="store_true")
    parser.add_argument("--no-churn", action="store_true",
                        help="start no threads beside the service's own")
    parser.add_argument("--seed", type=int, default=1, help="chooses the moments of the kills")
    parser.add_argument("--jobs", type=count, default=16, help="programs to kill at a time")
    parser.add_argument("--built", type=Path, action="append", default=[], metavar="DLL",
                        help="a Service.dll, Scenarios.dll or Truth.dll that need not be built")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Workspace(arguments.built) as workspace:
            if arguments.kills:
                kills.run(workspace, arguments.kills, arguments.seed, arguments.jobs)
            elif arguments.copies:
                copies.run(workspace, arguments.copies)
            elif arguments.heap_reads:
                heap_reads.run(workspace, arguments.duration)
            else:
                service.run(workspace, arguments.duration, not arguments.no_churn)
    except Failure as failure:
        print(f"FAILED: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print("passed")
    return 0
