"""Thread time puts every moment of every thread under the right stack, and harms no host."""

import re
import signal
import time

import pytest

from harness import DOTNET_MAJOR, LIBC, Stacks, wait_until
from hosts import assert_sampled, compare

PROFILE = {"SELFTRACE_PROFILES": "thread-time"}


def wall(box, trace=None, *flags):
    return box.folded(trace, "--view", "wall", "--idle", *flags)


def callers(stacks, module):
    return {tuple(frame.split("!")[1] for frame in stack if frame.startswith(f"{module}!"))
            for stack in stacks}


@pytest.fixture(scope="module")
def naps(module_box):
    """What the program measured itself, in microseconds."""
    return module_box.traced(module_box.dotnet("Naps", 3), env=PROFILE).json()


def assert_shares(stacks, naps, thread):
    truth = naps[thread]
    seen = {name: stacks.through(f"Naps.{thread}").through(f"Naps.{name}").total for name in truth}
    # An idle machine is within one point. A crowded one adds waits for a CPU, shared by estimate.
    assert seen["Sleep"] / sum(seen.values()) == pytest.approx(
        truth["Sleep"] / sum(truth.values()), abs=0.08)
    return sum(seen.values()) / sum(truth.values())


@pytest.mark.parametrize("thread", ["Brief", "Lengthy"])
def test_sleep_and_work_have_their_true_shares(module_box, naps, thread):
    assert assert_shares(wall(module_box), naps, thread) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("method, call", [("OnLock", "futex"), ("OnTask", "futex"),
                                          ("OnSocket", "recvmsg"), ("InLibc", "poll")])
def test_a_blocked_thread_has_its_whole_mixed_stack(module_box, naps, method, call):
    stacks = wall(module_box, None, "--physical").through(f"Naps.{method}").ending_in(f"{call}]")
    stack = max(stacks, key=stacks.get)
    assert stacks[stack] > 0.5 * sum(naps["Lengthy"].values())
    assert stack[0].startswith(LIBC)
    caller = stack[[method in frame for frame in stack].index(True) - 1]
    # Before .NET 10, StartCallback leaves by a tail call.
    assert ("libcoreclr.so!" if DOTNET_MAJOR < 10 else "Thread.StartCallback") in caller


def test_perfview_sees_blocked_and_cpu_time(module_box, naps):
    times = module_box.trace_event(module_box.decompress(module_box.chunks()[0]))["threadTime"]
    stacks = Stacks({tuple(stack.split(";")): 1000 * ms for stack, ms in times.items()})
    assert assert_shares(stacks, naps, "Lengthy") == pytest.approx(1, abs=0.1)
    assert stacks.through("Naps.Sleep").share("BLOCKED_TIME") > 0.9
    assert stacks.through("CPU_TIME").total == pytest.approx(module_box.folded().total, rel=0.4)


def test_dotnet_trace_sees_wall_time(module_box, naps):
    plain = module_box.decompress(module_box.chunks()[0])
    report = module_box.dotnet_trace("report", plain, "topN", "--inclusive", "-n", 500).stdout
    shares = {name: float(share)
              for name, share in re.findall(r"Naps\.(\w+)\(.*? ([\d.]+)%", report)}
    truth = {name: naps["Brief"][name] + naps["Lengthy"][name] for name in ("Sleep", "Work")}
    assert shares["Sleep"] / shares["Alternate"] == pytest.approx(
        truth["Sleep"] / sum(truth.values()), abs=0.1)
    assert shares["OnLock"] == pytest.approx(shares["Lengthy"], rel=0.3)
    assert "EventName" not in report.split("Naps.Alternate")[0]


def start_waiters(box, *args, ini=None):
    process = box.start(box.native("waiters", *args), box.preload(ini, PROFILE))
    assert process.read_line() == "ready"
    return process


def test_the_frame_pointer_is_found_among_stale_frames(box):
    process = start_waiters(box, 0)
    time.sleep(1)
    process.wait()
    waits = wall(box).where(lambda stack: stack[0].startswith(LIBC) and "waiters!main" not in stack)
    assert callers(waits.ending_in("in epoll_"), "waiters") == {("in_epoll",)}
    assert callers(waits.through("!poll"), "waiters") == {("in_poll", "with_stale_locals")}
    assert callers(waits.ending_in("[blocked in read]"), "waiters") == {("in_read", "with_alloca")}


def test_long_sleeps_are_in_each_chunk_and_survive_a_kill(box):
    process = start_waiters(box, 200, ini="[storage]\nchunk_duration = 1s\nflush_interval = 100ms")
    wait_until(lambda: len(box.chunks()) >= 2 and box.chunks(suffix=".part"), "three chunks")
    time.sleep(0.4)
    process.send(signal.SIGKILL)
    process.wait(-signal.SIGKILL)
    second = box.chunks()[1]
    alone = box.copy(second)
    one_thread = wall(box, alone).through("!in_epoll").total
    assert one_thread >= 1_000_000
    assert wall(box, alone).through("!sleeper").total == pytest.approx(200 * one_thread, rel=0.01)
    assert second.stat().st_size < 200 * 60

    closed = sum(wall(box, box.copy(chunk)).through("!in_epoll").total for chunk in box.chunks())
    assert wall(box).through("!in_epoll").total > closed or not box.chunks(suffix=".part")


def test_a_process_that_is_not_dumpable_says_why_it_has_no_stacks(box):
    process = start_waiters(box, 0, "undumpable")
    time.sleep(1)
    assert re.search("blocked threads have no stacks.*PR_SET_DUMPABLE", process.wait().stderr)
    assert wall(box).through("[unsampled]").total > 1_500_000


@pytest.mark.parametrize("name", ["blocking_waits", "signal_waits", "whole_transfers", "children",
                                  "main_thread_exit", "namespaces", "thread_churn"])
def test_a_host_is_unharmed_by_polls_and_perf_events(box, name):
    compare(box, box.native(f"host_{name}"), may_warn=True, **PROFILE,
            SELFTRACE_PERF_EVENTS="page-faults")
    assert_sampled(box)


def test_managed_timeouts_still_expire(box):
    compare(box, box.dotnet("ManagedHost", "socket_timeouts"), **PROFILE)


def test_a_thread_that_names_itself_after_it_was_first_seen_has_that_name(box):
    box.traced(box.native("renamed"), env={"SELFTRACE_PROFILES": "thread-time"})
    stacks = box.folded(None, "--view", "wall", "--split", "thread", "--idle")
    assert stacks.through("thread!second").total > 0
