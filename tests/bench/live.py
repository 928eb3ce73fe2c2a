"""What the profile live-heap adds: CPU time on the large service, and pauses."""

import contextlib
import random
import signal
import statistics
import subprocess
from pathlib import Path

from large import large_service
from paired import TURN_SECONDS, Service, one_turn, requests_sent
from peers import BUILD, OURS, Peer, Running, ours, report
from table import Table
from turns import Effort

LIVE = ours("live-heap", SELFTRACE_PROFILES="always-on,live-heap")
KEEPER = ["dotnet", str(BUILD / "bench/dotnet/Scenarios.dll"), "Keeper", "200", "small"]


def cpu_ticks(run: Running) -> int:
    fields = Path(f"/proc/{run.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:13]))


def one_set(service: Service, turns: int, order: random.Random) -> tuple[float, float]:
    """The percent that it adds to a request's CPU time, and to a pause."""
    with contextlib.ExitStack() as stack:
        clients = {}
        for peer in order.sample([OURS, LIVE], 2):
            run = stack.enter_context(Running(peer, service.command))
            client = stack.enter_context(subprocess.Popen(service.client(run, 3600),
                                                          stdout=subprocess.DEVNULL))
            stack.callback(client.kill)
            clients[run] = client.pid
            one_turn(run, client.pid, service.warm_up_seconds)
        before = {run: (cpu_ticks(run), requests_sent(client)) for run, client in clients.items()}
        for _ in range(turns):
            for run in order.sample(list(clients), 2):
                one_turn(run, clients[run], TURN_SECONDS)
        cost, pause = {}, {}
        for run, (ticks, requests) in before.items():
            cost[run.peer] = (cpu_ticks(run) - ticks) / (requests_sent(clients[run]) - requests)
            run.freeze(False)
            run.process.send_signal(signal.SIGTERM)
            run.process.wait()
            pause[run.peer] = statistics.median(each["pause_us"] for each in collections(run))
    return 100 * (cost[LIVE] / cost[OURS] - 1), 100 * (pause[LIVE] / pause[OURS] - 1)


def collections(run: Running) -> list[dict[str, int]]:
    return [each for each in report(run.trace, "gc")["processes"][0]["collections"]
            if each["pause_us"]]


def keepers_pauses(peer: Peer) -> int:
    with Running(peer, KEEPER) as run:
        run.finish()
        return sum(each["pause_us"] for each in collections(run))


def cost(table: Table, _: list[Peer], effort: Effort) -> None:
    order = random.Random(1)
    with large_service() as service:
        cpu, pauses = zip(*(one_set(service, 20 * effort.turns, order)
                            for _ in range(2 * effort.processes)))
    plain, live = (min(keepers_pauses(peer) for _ in range(3)) for peer in (OURS, LIVE))
    table.target("live-heap adds to the large service's CPU time", statistics.mean(cpu), "%",
                 at_most=3,
                 basis=f"±{statistics.stdev(cpu) / len(cpu) ** 0.5:.1f}; its median pause grows by "
                       f"{statistics.mean(pauses):.0f}%, and the pauses of a program that keeps "
                       f"200 MB by {100 * (live / plain - 1):.0f}%")
