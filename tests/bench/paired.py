"""The service's throughput to about a percent: many short turns, in several sets of processes."""

import contextlib
import random
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from peers import OURS, RECORDER, UNTRACED, Peer, Running
from service import COMMAND, WARM_UP_SECONDS, wrk
from table import Table
from turns import Effort

TURN_SECONDS = 0.1


@dataclass(frozen=True)
class Service:
    title: str
    command: list[str]
    client: Callable[[Running, float], list[str]]  # wrk's command line, for so many seconds
    warm_up_seconds: float


def requests_sent(client: int) -> int:
    """wrk makes one write for each."""
    return int(Path(f"/proc/{client}/io").read_text().split("syscw:")[1].split()[0])


def one_turn(run: Running, client: int, seconds: float) -> float:
    """From the thaw, so that the work that the agent has put off meanwhile counts."""
    before, start = requests_sent(client), time.monotonic()
    run.freeze(False)
    time.sleep(seconds)
    run.freeze(True)
    return (requests_sent(client) - before) / (time.monotonic() - start)


def one_set(service: Service, peers: list[Peer], turns: int,
            order: random.Random) -> dict[Peer, float]:
    with contextlib.ExitStack() as stack:
        clients = {}
        for peer in order.sample(peers, len(peers)):
            run = stack.enter_context(Running(peer, service.command))
            client = stack.enter_context(subprocess.Popen(service.client(run, 3600),
                                                          stdout=subprocess.DEVNULL))
            stack.callback(client.kill)
            clients[run] = client.pid
            one_turn(run, client.pid, service.warm_up_seconds)
        totals = dict.fromkeys(peers, 0.0)
        for _ in range(turns):
            for run in order.sample(list(clients), len(clients)):
                totals[run.peer] += one_turn(run, clients[run], TURN_SECONDS)
    return {peer: 100 * total / totals[UNTRACED] for peer, total in totals.items()}


def compare(table: Table, service: Service, peers: list[Peer], effort: Effort,
            at_least: float = 99) -> None:
    order = random.Random(1)
    sets = [one_set(service, [UNTRACED, *peers], 10 * effort.turns, order)
            for _ in range(4 * effort.processes)]
    for peer in peers:
        shares = [figures[peer] for figures in sets]
        table.target(f"{service.title}'s throughput, of untraced: {peer.name}",
                     statistics.mean(shares), "%", at_least=at_least,
                     basis=f"±{statistics.stdev(shares) / len(shares) ** 0.5:.1f}, "
                           f"{len(shares)} sets of processes")


def throughput(table: Table, _: list[Peer], effort: Effort) -> None:
    compare(table, Service("Service", COMMAND, wrk, WARM_UP_SECONDS), [OURS, RECORDER], effort)
