"""A real file of `dotnet-trace collect-linux`, against what the scenario Chores is known to do.

tests/kernel/record made it.
"""

import shutil

import pytest

from harness import REPO

SECOND = 1_000_000
CHORES = "Scenarios!Scenarios.Chores."


@pytest.fixture
def trace(box):
    return shutil.copy(REPO / "tests/data/collect-linux/chores.nettrace.lz4", box.path)


def during(box, trace, chore):
    """The flags that select one chore, with the rest that follows it."""
    events = box.report("events", "--list", "--event", "Chores/Began", trace=trace)["events"]
    [at] = [i for i, event in enumerate(events) if event["fields"]["chore"] == chore]
    return "--from", f"{events[at]['time_us']}us", "--to", f"{events[at + 1]['time_us']}us"


def test_cpu_time_goes_to_the_methods_that_used_it(box, trace):
    stacks = box.folded(trace)
    # Each works for half a second, after the emulated JIT has compiled it.
    for method in "Whirl", "Sort":
        assert 0.47 * SECOND < stacks.through(CHORES + method).total < 0.65 * SECOND


def test_a_wait_lies_where_it_happened(box, trace):
    def napped(chore):
        stacks = box.folded(trace, "--view", "wall", *during(box, trace, chore))
        return stacks.through(CHORES + "Nap").total

    assert napped("sleep") == pytest.approx(2 * SECOND, rel=0.02)
    assert napped("sort") == napped("collect") == 0


def test_the_kernels_sleeping_threads_are_idle(box, trace):
    def in_kernel_threads(*flags):
        return box.folded(trace, "--view", "wall", *flags).through("vmlinux!kthread").total

    assert in_kernel_threads() < SECOND / 10 and in_kernel_threads("--idle") > 5 * SECOND


def test_the_summary_lists_the_busiest_processes_first_and_no_idle_one(box, trace):
    lines = box.selftrace("report", trace).stdout.split("\nFindings\n")[0].splitlines()
    assert lines[0].startswith("Process   dotnet, PID") and len(lines) <= 9
    assert not any(" 0 samples" in line for line in lines)
    assert len(box.report("summary", trace=trace)["processes"]) > 20


def test_collections_have_their_reasons_and_sizes(box, trace):
    [gc] = box.report("gc", trace=trace)["processes"]
    assert [row["reason"] for row in gc["collections"]] == ["induced", "induced_aggressive"]
    for row in gc["collections"]:
        assert 5e6 < row["after_bytes"] <= row["before_bytes"] < 7e6


def test_exceptions_and_locks_blame_their_methods(box, trace):
    [thrown] = box.report("exceptions", trace=trace)["processes"]
    assert [(row["method"], row["count"]) for row in thrown["methods"]] == [(CHORES + "Drop", 5)]
    [stalls] = box.report("stalls", trace=trace)["processes"]
    [part] = stalls["pauses"][0]["parts"]
    assert (part["cause"], part["method"]) == ("lock", CHORES + "Knock")
    assert part["time_us"] == pytest.approx(SECOND, rel=0.05)


def test_a_converted_file_keeps_its_waits_and_its_clock(box, trace):
    box.selftrace("convert", trace, "--format", "nettrace", "-p", "dotnet", "-o", "again")
    flags = ("-p", "dotnet", "--view", "wall", *during(box, trace, "sleep"))
    assert box.folded("again.nettrace", *flags) == box.folded(trace, *flags)


def test_precompiled_code_is_managed_and_its_lack_of_names_is_explained(box, trace):
    sorting = during(box, trace, "sort")
    report = box.report("topN", "--by", "kind", "-p", "dotnet", *sorting, trace=trace)
    heaviest = report["kinds"][0]
    assert heaviest["name"] == "framework" and heaviest["exclusive_percent"] > 70
    assert "precompiled (ReadyToRun) methods" in report["warnings"][-1]
    assert box.folded(trace, *sorting).share("System.Private.CoreLib!0x") > 0.7
