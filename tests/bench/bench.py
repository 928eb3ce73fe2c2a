"""Runs the parts of the benchmark and prints their tables. tests/bench/run builds what it needs."""

import argparse
import sys
import time

import busy
import dumps
import heap
import large
import live
import native
import paired
import service
import start
import storms
import volume
from peers import all_peers
from table import Table
from turns import FULL, QUICK

PARTS = {"rates": busy.rates, "gaps": busy.gaps, "throughput": busy.throughput,
         "service": service.speed, "paired": paired.throughput,
         "agent": service.agent_cpu, "store": large.throughput, "attach": large.attach,
         "memory": service.memory, "disk": service.disk, "start": start.start,
         "events": volume.events, "stall": volume.stall, "reports": volume.reports,
         "storms": storms.storms, "threads": storms.threads,
         "malloc": native.loops, "native": native.service,
         "heap": heap.snapshots, "dumps": dumps.analysis, "live": live.cost}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter turns")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    peers = all_peers()
    table = Table([peer.name for peer in peers])
    try:
        for name in arguments.parts or PARTS:
            began = time.monotonic()
            PARTS[name](table, peers, QUICK if arguments.quick else FULL)
            print(f"{name}: {time.monotonic() - began:.0f} s", file=sys.stderr)
    finally:
        print(table)


if __name__ == "__main__":
    main()
