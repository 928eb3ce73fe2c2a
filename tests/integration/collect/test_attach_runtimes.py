"""Attaching to other runtimes and kinds of build, which test_runtimes.py makes too."""

import pytest

from attaching import await_message, interrupt
from builds import Build, command_of, label
from harness import ANY, wait_until
from tangle import await_tangle, group_of, id_of


def trace_for_a_while(box, build, profiles, is_enough):
    host = box.start([*command_of(box, build), 600, "TinyLeaves"])
    host.read_line()
    collect = box.start([box.command, "collect", "-p", host.pid, "--profile", profiles, "-o",
                         f"{box.output}/"])
    await_message(collect, "tracing Builds")
    wait_until(is_enough, "the first of the trace")
    said = interrupt(collect).stderr
    assert host.running and host.result().stderr == ""
    return said


@pytest.mark.parametrize("build", [Build(8, "shared"), Build(9, "single_file"),
                                   Build(11, "shared")], ids=label)
def test_the_agent_loads_and_names_earlier_methods(box, build):
    def has_samples():
        return box.chunks(suffix=".part") and "Shapes.Repeat" in box.selftrace(
            "convert", box.output, "--format", "folded", "-o", "-", status=ANY).stdout

    assert "warning" not in trace_for_a_while(box, build, "cpu-sampling", has_samples)
    stacks = box.folded(None, "--physical").through("Shapes.Repeat")
    assert stacks.share("Program.Main") > 0.8 and stacks.share("__libc_start_main") > 0.8


def test_a_heap_snapshot_walks_an_older_runtimes_heap_once(box):
    host = box.start([*command_of(box, Build(8, "shared")), 600, "TinyLeaves"])
    host.read_line()
    for _ in range(2):
        heap = box.selftrace("gcdump", "report", "-p", host.pid, "--timeout", 100, "--pause",
                             "--format", "json").json()
        assert heap["warnings"] == []
        assert "System.String" in [row["name"] for row in heap["types"]]


@pytest.mark.parametrize("runtime", [8, 9, 11])
def test_a_deadlock_on_another_runtimes_monitors_is_named(box, runtime):
    host = box.start([*command_of(box, Build(runtime, "shared")), "Tangle"])
    host.read_line()
    stacks = await_tangle(box, host, deadlocks=1, dozers=3)
    assert group_of(stacks, "monitor-a")["lock_holder"] == id_of(stacks, "monitor-b")
    assert group_of(stacks, "dozer")["lock_holder"] is None


def test_native_aot_takes_no_library_and_is_traced_by_eventpipe(box):
    said = trace_for_a_while(box, Build(10, "native_aot"), "dotnet-common", lambda: True)
    assert "by EventPipe alone" in said
    assert "ProcessInfo" in str(box.report("events")["events"])
