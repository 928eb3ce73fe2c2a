"""What the program's collector and thread pool did, apart from what only looks like it."""

import pytest

from nettrace_builder import MS, RUNTIME, Stream, definition, u32
from triggering import Host, snapshots, trigger


def walk_heap(box, host):
    box.selftrace("gcdump", "collect", "-p", host.process.pid, "-o", "heap.gcdump", "--pause")


def finish(host):
    host.process.stdin.close()
    host.process.wait()


@pytest.mark.parametrize("env", [{}, {"DOTNET_gcServer": "1", "DOTNET_GCHeapCount": "2"}],
                         ids=["workstation", "server"])
def test_heap_walks_are_not_the_programs_collections(box, env):
    host = Host(box, trigger("exception *JamException", do="heap"),
                env={**env, "DOTNET_EnableDiagnostics_Profiler": 0})
    host.do("collect", "throw")
    host.await_log("t has its heap snapshot")
    for _ in range(2):
        walk_heap(box, host)
    host.do("collect-aggressively")
    finish(host)

    [gc] = box.report("gc")["processes"]
    assert [row["reason"] for row in gc["collections"]] == ["induced", "induced_aggressive"]
    assert (gc["count"], gc["generations"][2]["count"]) == (2, 2)
    assert gc["pause_us"] == pytest.approx(sum(row["pause_us"] for row in gc["collections"]), abs=2)
    assert len(gc["heap_walks"]) >= 3 and all(row["after_bytes"] for row in gc["heap_walks"])
    assert "gen2_rate" not in [finding["id"] for finding in box.report("summary")["findings"]]

    pauses = box.report("stalls", "-n", "1000")["processes"][0]["pauses"]
    causes = [pause["parts"][0]["cause"] for pause in pauses]
    assert causes.count("heap_walk") == sum(row["pause_us"] >= 1000 for row in gc["heap_walks"])
    assert causes.count("gc") <= 2


def test_a_heap_walk_sets_off_no_trigger_on_pauses(box):
    later = "[trigger.later]\nwhen = exception *JamException\n"
    host = Host(box, trigger("gc_pause > 1us") + later)
    walk_heap(box, host)
    host.do("throw")
    host.snapshot("later")
    assert len(snapshots(box)) == 1
    host.do("collect")
    host.snapshot("t")


def test_a_heap_walk_is_told_apart_in_dotnet_traces_file(box):
    host = Host(box, "[trace]\nenabled = false\n")
    tool = box.start([box.stage.dotnet_tool("dotnet-trace"), "collect", "-p", host.process.pid,
                      "--clrevents", "gc", "--clreventlevel", "4", "-o", "real.nettrace"])
    while "Output File" not in tool.read_line():
        pass
    host.do("collect")
    walk_heap(box, host)
    finish(host)
    tool.wait()
    [gc] = box.report("gc", trace="real.nettrace")["processes"]
    assert [row["reason"] for row in gc["collections"]] == ["induced"] and gc["heap_walks"]


def test_without_stacks_an_induced_collection_is_the_programs(box):
    stream = Stream().event(definition(RUNTIME, 35), u32(1) + bytes(2), MS)
    stream.event(definition(RUNTIME, 1), u32(1, 2, 1, 0) + bytes(10), 2 * MS)
    stream.event(definition(RUNTIME, 2), u32(1, 2) + bytes(2), 3 * MS)
    [gc] = box.report("gc", trace=box.write("bare.nettrace", stream.whole()))["processes"]
    assert (gc["count"], gc["heap_walks"]) == (1, [])


def test_a_pool_that_wakes_idle_threads_has_not_added_any(box):
    host = Host(box, "[trace]\nprofiles = threadpool\n")
    host.do("block-in-waves")
    finish(host)
    events = box.report("events", "--list", "--event", "Adjustment/Adjustment")["events"]
    [pool] = box.report("threadpool")["processes"]
    assert sum(event["fields"]["Reason"] == 8 for event in events) > 2 * pool["workers_started"]
    assert pool["blocking_raises"] <= min(2, pool["workers_started"])
    assert box.report("summary")["findings"] == []
