"""`selftrace stacks`."""

import re

import pytest

from controlling import ask, start_host, status_of
from harness import DOTNET_MAJOR, wait_until
from tangle import await_tangle, group_of, id_of


def frames_of(stacks, name):
    return [frame["name"] for frame in group_of(stacks, name)["frames"]]


@pytest.mark.parametrize("ini", ["", "[trace]\nenabled = false\n"], ids=["tracing", "idle"])
def test_native_threads_are_grouped_and_a_deadlock_is_named(box, ini):
    host = start_host(box, box.native("tangle", "busy"), ini)
    status_of(box, host)
    stacks = await_tangle(box, host, deadlocks=1, dozers=5)
    east, west = id_of(stacks, "east"), id_of(stacks, "west")
    assert stacks["thread_count"] == 9 and sorted(stacks["deadlocks"][0]) == sorted([east, west])
    assert group_of(stacks, "east")["lock_holder"] == west
    assert "tangle!left_then_right" in frames_of(stacks, "east")
    assert "tangle!doze" in frames_of(stacks, "dozer")
    assert group_of(stacks, "dozer")["call"] in ("poll", "ppoll")
    assert group_of(stacks, "dozer")["lock_holder"] is None

    def sees_the_running_thread():
        now = ask(box, "stacks", "-p", host.pid)
        return any(group["state"] == "running" and {"name": "tangle!toil", "kind": "native"}
                   in group["frames"] for group in now["groups"])
    wait_until(sees_the_running_thread, "a sample of the running thread")

    text = box.selftrace("stacks", "-p", host.pid).stdout
    assert (f'{east} "east" waits for a lock that {west} "west?[31m" holds\n'
            "    at tangle!left_then_right\n") in text
    assert "5 threads blocked in" in text and "\x1b" not in text
    assert host.wait().stdout.endswith("0 interruptions\n")


@pytest.mark.skipif(DOTNET_MAJOR < 9, reason="needs System.Threading.Lock, of .NET 9")
@pytest.mark.parametrize("preloaded", [True, False], ids=["preloaded", "unprepared"])
def test_managed_deadlocks_on_monitors_and_on_locks_are_named(box, preloaded):
    host = box.start(box.dotnet("Tangle"), box.preload() if preloaded else None)
    assert host.read_line() == "ready"
    status_of(box, host)
    stacks = await_tangle(box, host, deadlocks=2, dozers=3)
    assert {frozenset(cycle) for cycle in stacks["deadlocks"]} == {
        frozenset(id_of(stacks, f"{kind}-{side}") for side in "ab") for kind in ("monitor", "lock")}
    frames = frames_of(stacks, "monitor-a")
    assert "Scenarios!Scenarios.Tangle.CrossMonitors" in frames and frames[0].startswith("libc")
    assert "Scenarios!Scenarios.Tangle.CrossLocks" in frames_of(stacks, "lock-b")
    assert group_of(stacks, "dozer")["lock_holder"] is None
    text = box.selftrace("stacks", "-p", host.pid).stdout
    assert re.search(r"libcoreclr.so!\[\d+ frames without names]\n", text)
    assert not re.search(r"(    libcoreclr.so!0x.*\n){2}", text)
    assert status_of(box, host)["state"] == ("tracing" if preloaded else "idle")
    assert host.wait().stderr == ""
