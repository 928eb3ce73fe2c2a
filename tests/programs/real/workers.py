"""Threads, forked workers, subprocesses, an event loop and signal handlers."""

import asyncio
import hashlib
import lzma
import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def work(number: int) -> str:
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        sum(range(10_000))
    return hashlib.sha256(lzma.compress(bytes(number))).hexdigest()


async def run_child() -> bytes:
    child = await asyncio.create_subprocess_exec("echo", "child", stdout=subprocess.PIPE)
    return (await child.communicate())[0]


def main() -> int:
    print([signal.getsignal(number) for number in sorted(signal.valid_signals())])
    with multiprocessing.get_context("fork").Pool(2) as workers:
        print(workers.map(work, range(2)))
    signal.signal(signal.SIGURG, lambda number, frame: print("urgent"))
    signal.raise_signal(signal.SIGURG)
    with ThreadPoolExecutor(3) as threads:
        print(list(threads.map(work, range(3))))
    print(asyncio.run(run_child()), subprocess.run(["sh", "-c", "exit 4"]).returncode)
    print(signal.pthread_sigmask(signal.SIG_BLOCK, []), signal.sigpending())
    return 3


if __name__ == "__main__":
    sys.exit(main())
