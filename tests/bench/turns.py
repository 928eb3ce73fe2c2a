"""Measures all peers in short turns, so that the machine's drift falls on each alike."""

import contextlib
import random
from dataclasses import dataclass
from typing import Callable, TypeVar

from peers import Peer, Running

Figure = TypeVar("Figure")


@dataclass(frozen=True)
class Effort:
    processes: int  # for each peer, since two starts of one program differ by a few percent
    turns: int  # of each process
    starts: int  # for each timing of start and exit
    steady_seconds: float
    big_trace_bytes: int


FULL = Effort(processes=2, turns=8, starts=40, steady_seconds=20, big_trace_bytes=100_000_000)
QUICK = Effort(processes=1, turns=4, starts=10, steady_seconds=3, big_trace_bytes=10_000_000)


def take_turns(peers: list[Peer], command: list[str], effort: Effort,
               warm_up: Callable[[Running], object],
               measure: Callable[[Running], Figure],
               freeze: bool = True) -> dict[str, list[Figure]]:
    """Without `freeze`, each peer must cost nothing while its program waits."""
    figures: dict[str, list[Figure]] = {peer.name: [] for peer in peers}
    order = random.Random(1)
    for _ in range(effort.processes):
        with contextlib.ExitStack() as stack:
            runs = []
            for peer in peers:
                runs.append(stack.enter_context(Running(peer, command)))
                warm_up(runs[-1])
                runs[-1].freeze(freeze)
            for _ in range(effort.turns):
                for run in order.sample(runs, len(runs)):
                    run.freeze(False)
                    figures[run.peer.name].append(measure(run))
                    run.freeze(freeze)
    return figures
