"""Each program in samples/faults gets its finding, and the reports agree with other counts."""

import functools
import re
from types import SimpleNamespace

import pytest

from findings import assert_next_shows_the_blamed
from harness import DOTNET_MAJOR

needs_wait_events = pytest.mark.skipif(DOTNET_MAJOR < 9, reason="needs WaitHandleWait, of .NET 9")
EVERYTHING = "dotnet-common,startup,alloc,contention,threadpool,net,database"
SMALL_GEN0 = {"DOTNET_GCgen0size": "400000"}
RECORDINGS = {
    "HotSpot": ("cpu-sampling", {}),
    "GcTime": ("alloc", SMALL_GEN0),
    "AllocationRate": ("alloc", SMALL_GEN0),
    "Gen0Rate": ("alloc", SMALL_GEN0),
    "Gen2Rate": ("gc-collect,exceptions", {}),
    "LargeObjects": ("alloc", {"DOTNET_gcServer": "1"}),
    "Leak": ("alloc", {}),
    "Exceptions": ("exceptions", {}),
    "Contention": ("contention", {}),
    "Starvation": ("threadpool", {}),
    "SlowStart": ("startup", {}),
    "Healthy": (EVERYTHING, {}),
}


@pytest.fixture(scope="module")
def recorded(module_box):
    """Runs a fault once, and gives its trace and the runtime's own counts."""
    box = module_box

    @functools.cache
    def record(fault):
        profiles, env = RECORDINGS[fault]
        trace = box.path / fault
        # The limits that the tests themselves run under must make no finding.
        env = {"SELFTRACE_CONTAINER_RECORD": "false", **env}
        run = box.traced(["dotnet", box.stage.project("samples/faults"), fault],
                         env={"SELFTRACE_PROFILES": profiles, "SELFTRACE_OUTPUT": trace, **env})
        counts = {name: int(value) for name, value in map(str.split, run.stdout.splitlines())}
        return SimpleNamespace(
            trace=trace, **counts,
            report=lambda name, *flags: box.report(name, *flags, trace=trace)["processes"][0])

    return record


def trace_event(box, trace):
    plain = trace if trace.is_file() else box.decompress(box.chunks(trace)[0])
    return box.run(["dotnet", box.stage.trace_check(), plain, "--runtime"]).json()


def assert_same_collections(ours, theirs):
    ours = {gc["number"]: gc for gc in ours["collections"]}
    assert len(theirs) >= max(3, len(ours) - 1)
    for gc in theirs:
        for key in ("generation", "after_bytes", "promoted_bytes"):
            assert ours[gc["number"]][key] == gc[key], gc
        # TraceEvent gives nobody the time between two collections that begin in one pause.
        if gc["type"] == "BackgroundGC":
            assert ours[gc["number"]]["pause_us"] >= gc["pause_us"] - 2, gc
        else:
            assert ours[gc["number"]]["pause_us"] == pytest.approx(gc["pause_us"], abs=2), gc


@pytest.mark.parametrize("fault, finding, method", [
    ("HotSpot", "cpu_hot_spot", "CountDuplicates"),
    ("GcTime", "gc_time", "RenewSessions"),
    ("AllocationRate", "allocation_rate", "ReadMessage"),
    ("Gen0Rate", "gen0_rate", "JoinWords"),
    ("Gen2Rate", "gen2_rate", "TidyUp"),
    ("LargeObjects", "large_object_churn", "ResizeImage"),
    ("Leak", "heap_growth", "RememberResponse"),
    ("Exceptions", "exception_rate", "ReadQuantity"),
    ("Contention", "lock_contention", "PostEntry"),
    pytest.param("Starvation", "threadpool_starvation", "GetPrice", marks=needs_wait_events),
    ("SlowStart", "slow_start", "TaxTables.Compute"),
])
def test_the_summary_names_the_planted_method(module_box, recorded, fault, finding, method):
    trace = recorded(fault).trace
    findings = module_box.report("summary", trace=trace)["findings"]
    found = {each["id"]: each for each in findings}[finding]
    assert found["method"] == f"Faults!Faults.{fault}.{method}"
    assert found["value"] > found["threshold"]
    severities = [each["severity"] for each in findings]
    assert severities == sorted(severities)
    assert found["method"] in module_box.selftrace("report", trace).stdout.split("Findings")[1]
    assert_next_shows_the_blamed(module_box, findings)


@pytest.mark.parametrize("flags", [["--my-code", "System.*", "--from", "1ms"],
                                   ["--my-code", "none"], ["--verbose", "--physical", "--lines"]])
@pytest.mark.parametrize("fault", ["HotSpot", "GcTime", "Gen2Rate"])
def test_the_next_command_selects_as_the_summary_did(module_box, recorded, fault, flags):
    findings = module_box.report("summary", *flags, trace=recorded(fault).trace)["findings"]
    assert any(each["method"] for each in findings)
    assert_next_shows_the_blamed(module_box, findings)


def test_a_healthy_service_gets_no_finding(module_box, recorded):
    summary = module_box.report("summary", trace=recorded("Healthy").trace)
    assert summary["not_checked"] == []
    # On an overloaded machine any start does take long, though with no more work.
    assert [each for each in summary["findings"]
            if (each["id"], each["unit"]) != ("slow_start", "seconds")] == []


@pytest.mark.parametrize("fault", ["GcTime", "LargeObjects"])
def test_collections_and_allocations_match_traceevent_and_the_runtime(module_box, recorded, fault):
    run = recorded(fault)
    theirs = trace_event(module_box, run.trace)
    gc = run.report("gc")
    assert_same_collections(gc, theirs["collections"])
    assert gc["count"] == pytest.approx(run.collections, abs=2)
    assert run.report("alloc")["bytes"] == theirs["allocated"]
    assert theirs["allocated"] == pytest.approx(run.allocated, rel=0.1)


def test_server_and_workstation_are_told_apart(module_box, recorded):
    assert recorded("GcTime").report("gc")["mode"] == "workstation"
    if int(module_box.run(["nproc"]).stdout) > 1:
        assert recorded("LargeObjects").report("gc")["mode"] == "server"


def test_large_objects_are_apart(recorded):
    alloc = recorded("LargeObjects").report("alloc")
    assert alloc["large_bytes"] == pytest.approx(600e6, rel=0.02)
    assert recorded("AllocationRate").report("alloc")["large_bytes"] < 1e6


def test_two_windows_share_out_the_collections(recorded):
    run = recorded("Gen2Rate")
    middle = f"{run.report('gc')['collections'][4]['start_us'] / 1e6 + 0.002:.6f}"
    assert run.report("gc", "--to", middle)["count"] == 5
    assert run.report("gc", "--from", middle)["count"] == run.collections - 5


def test_exceptions_are_counted_by_type_and_message(module_box, recorded):
    run = recorded("Exceptions")
    thrown = run.report("exceptions")
    assert thrown["count"] == trace_event(module_box, run.trace)["exceptions"] == 3000
    assert [row["type"] for row in thrown["types"]] == ["System.FormatException"]
    assert [(row["count"], "'none'" in row["message"]) for row in thrown["messages"]] == [
        (2000, False), (1000, True)]


def test_contention_names_the_lock_and_its_holders(recorded):
    run = recorded("Contention")
    waits = run.report("contention")
    assert waits["count"] == pytest.approx(run.contentions, abs=3)
    assert waits["locks"][0]["percent"] > 90
    # From .NET 11 on, the event tells of a Lock, and not of the object that has it.
    ledger = "System.Collections.Generic.List<decimal>" if DOTNET_MAJOR < 11 else None
    assert waits["locks"][0]["type"] == waits["stacks"][0]["type"] == ledger
    assert any(row["thread"] for row in waits["holders"])


@needs_wait_events
def test_a_starved_pool_shows_its_queue_and_its_growth(recorded):
    pool = recorded("Starvation").report("threadpool")
    assert pool["queue_max"] > 10
    assert pool["starvation_raises"] + pool["blocking_raises"] > 4
    assert any("GetPrice" in frame for frame in pool["stacks"][0]["stack"])


def test_the_jit_figures_match_traceevent(module_box, recorded):
    run = recorded("SlowStart")
    ours, theirs = run.report("jit"), trace_event(module_box, run.trace)["jit"]
    assert (ours["count"], ours["native_bytes"]) == (theirs["count"], theirs["native_bytes"])
    assert ours["time_us"] == pytest.approx(theirs["time_us"], rel=0.05)


def test_the_phases_of_a_start_add_up(recorded):
    run = recorded("SlowStart")
    start = run.report("startup")
    phases = {row["phase"]: row["time_us"] for row in start["phases"]}
    assert start["end"] == "server_ready"
    assert sum(phases.values()) == pytest.approx(start["total_us"], abs=8)
    assert phases["static_constructors"] > 1.5e6 and phases["dependency_injection"] > 0.3e6
    assert all(phases[name] > 0 for name in ("host", "runtime", "assembly_loads", "jit"))
    assert run.report("startup", "--event", "Runtime/Start")["total_us"] == phases["host"]


def test_requests_have_their_status_and_their_connection_times(recorded):
    net = recorded("Healthy").report("net", "--list")
    sent = sorted(net["requests_sent"], key=lambda request: request["start_us"])
    assert [request["status"] for request in sent] == [200, 200, 200, 200, 404] * 4
    assert all(0 < sent[0][step] < sent[0]["time_us"]
               for step in ("dns_us", "connect_us", "tls_us"))
    assert sent[1]["tls_us"] is None
    assert len(net["requests_served"]) == 20
    assert [row["target"] for row in net["sql_commands"]] == ["SELECT Id FROM Orders"] * 16
    assert all(row["time_us"] > 20_000 for row in net["sql_commands"])


@pytest.mark.parametrize("name, profile", [
    ("gc", "gc-collect"), ("alloc", "alloc"), ("contention", "contention"), ("jit", "startup"),
    ("threadpool", "threadpool"), ("net", "net")])
def test_a_report_without_its_events_names_the_profile(module_box, recorded, name, profile):
    refused = module_box.selftrace("report", recorded("Exceptions").trace, name, status=1)
    assert re.search(rf"--profile {profile}\b", refused.stderr)


def test_none_is_told_from_not_recorded(recorded):
    assert recorded("Gen2Rate").report("exceptions")["count"] == 0


def test_a_file_from_dotnet_trace_gets_findings_too(box):
    trace = box.path / "leak.nettrace"
    box.dotnet_trace("collect", "-o", trace, "--profile", "gc-verbose,dotnet-sampled-thread-time",
                     "--", "dotnet", box.stage.project("samples/faults"), "Leak")
    found = {each["id"]: each["method"] for each in box.report("summary", trace=trace)["findings"]}
    assert found["heap_growth"] == "Faults!Faults.Leak.RememberResponse"
    assert_same_collections(box.report("gc", trace=trace)["processes"][0],
                            trace_event(box, trace)["collections"])
