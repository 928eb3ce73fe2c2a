"""Our reading of real traces, against Microsoft's tools and their baselines."""

import re
import zipfile
from collections import Counter

import pytest

from harness import REPO
from nettrace_builder import RUNTIME

SHARED = REPO.parent / "shared" / "traces"
# The baselines come from TraceLog, which consumes these and does not list them.
CONSUMED = {"Method/DCStopVerbose", "Method/ILToNativeMapDCStop", "Method/ILToNativeMap"}
BASELINE_NAMES = {"GC/IncreaseMemoryPressure": "GC", "GC/DecreaseMemoryPressure": "GC",
                  "TestEvent3": "TestEvent3/24"}
GC_DYNAMIC = 39  # TraceEvent gives these ids of its own, counting down from 65535


def shared_trace(box, name):
    archive = SHARED / f"{name}.nettrace.zip"
    if not archive.exists():
        pytest.skip(f"needs {archive}, a sample trace that is not part of this repository")
    with zipfile.ZipFile(archive) as opened:
        [member] = [member for member in opened.namelist() if member.endswith(".nettrace")]
        return box.write("shared.nettrace", opened.read(member))


def baseline_of(name):
    """Each event's count, and the attributes of the first one."""
    baseline = {}
    for line in (SHARED / f"{name}.nettrace.baseline.txt").read_text("utf-8-sig").splitlines():
        event, count, first = line.split(", ", 2)
        pairs = re.findall(r'(\w+)= *"([^"]*)"', first.split(">")[0])
        baseline[event] = int(count), dict(pairs)
    return baseline


def key_of(event):
    return f"{event['provider']}/{BASELINE_NAMES.get(event['name'], event['name'])}"


def agrees(ours, theirs):
    """None where TraceEvent prints a word for a number."""
    if isinstance(ours, list):
        return theirs in (str(ours).replace(" ", ""), "".join(map(str, ours)))
    if isinstance(ours, str) and not ours.startswith("0x"):
        return ours == theirs.replace("&amp;", "&")
    if not re.fullmatch(r"0x[0-9A-F]+|-?[\d,.]+(E-\d+)?", theirs):
        return None
    number = int(theirs, 16) if theirs.startswith("0x") else float(theirs.replace(",", ""))
    return number == (int(ours, 16) if isinstance(ours, str) else pytest.approx(ours, rel=1e-12))


@pytest.mark.parametrize("name, least_fields", [
    ("eventpipe-dotnetcore3.0-win-x64-objver4", 130),
    ("eventpipe-dotnetcore5.0-win-x64-arraytypes", 45)])
def test_counts_and_fields_match_the_baseline(box, name, least_fields):
    trace = shared_trace(box, name)
    baseline = baseline_of(name)
    report = box.report("events", trace=trace)
    assert (report["lost"], report["warnings"]) == (0, [])
    counts = Counter()
    for event in report["events"]:
        counts[key_of(event)] += 0 if event["name"] in CONSUMED else event["count"]
    assert +counts == {key: item[0] for key, item in baseline.items()}

    firsts = {}
    for event in box.report("events", "--list", trace=trace)["events"]:
        assert "_bytes" not in event["fields"]
        firsts.setdefault(key_of(event), event)
    verdicts = {}
    for key, (_, theirs) in baseline.items():
        ours = firsts[key]
        assert ours["time_us"] == pytest.approx(float(theirs["MSec"]) * 1000, abs=1.1)
        assert (ours["pid"], ours["thread"]) == (int(theirs["PID"]), int(theirs["TID"]))
        for field in ours["fields"].keys() & theirs.keys():
            value = ours["fields"][field]
            verdicts[key, field, str(value), theirs[field]] = agrees(value, theirs[field])
    assert [case for case, verdict in verdicts.items() if verdict is False] == []
    assert Counter(verdicts.values())[True] >= least_fields


def assert_top_agrees(box, trace, names, count, points=0.02):
    """Compares the first `count` functions of dotnet-trace's that match the pattern `names`."""
    shown = box.dotnet_trace("report", trace, "topN", "-n", "1000").stdout
    theirs = re.findall(rf"^\d+\. +({names})\(.*?([\d.]+)% +([\d.]+)%", shown, re.M)[:count]
    ours = box.report("topN", "-n", "1000", "--inclusive", trace=trace)
    assert len(theirs) == count and ours["view"] == "wall"
    for name, inclusive, exclusive in theirs:
        same = [(f["inclusive_percent"], f["exclusive_percent"]) for f in ours["functions"]
                if f["name"].endswith(name)]
        assert pytest.approx((float(inclusive), float(exclusive)), abs=points) in same, name


def test_top_functions_match_dotnet_trace_on_the_shared_trace(box):
    assert_top_agrees(box, shared_trace(box, "mixed_managed_external_samples"), r"\S+?", 3)


def record(box, providers, *scenario):
    box.dotnet_trace("collect", "--providers", providers, "-o", "real.nettrace", "--",
                     *box.dotnet(*scenario))
    return box.path / "real.nettrace"


def test_top_functions_match_dotnet_trace_on_its_own_recording(box):
    trace = record(box, "Microsoft-DotNETCore-SampleProfiler", "Spin", 0.5)
    # dotnet-trace stretches a thread's last sample up to the thread's next event.
    times = {e["name"]: e["time_us"] for e in box.report("events", "--list", trace=trace)["events"]}
    stretch = abs(times["ProcessInfo"] - times["Thread/Sample"]) + 1000
    # Which of the framework's functions get a sample is chance, and the tools spell some apart.
    assert_top_agrees(box, trace, r"Spin\.Burn|ThreadClock\.Seconds", 2,
                      0.02 + 100 * stretch / box.folded(trace).total)
    assert box.folded(trace).through("Scenarios!Scenarios.Spin.Burn").total > 250_000


def test_every_event_of_the_real_runtime_is_named_counted_and_decoded(box):
    all_but_heap_dumps = 0xFFFFFFFFFFF & ~0x2300000
    trace = record(box, f"{RUNTIME}:{all_but_heap_dumps:#x}:5", "SelfCounted")
    theirs = box.trace_event(trace)
    report = box.report("events", trace=trace)
    assert {f"{e['provider']}/{e['id']}": e["count"] for e in report["events"]
            if e["id"] != GC_DYNAMIC} == {
        key: count for key, count in theirs["ids"].items() if int(key.split("/")[1]) < 65000}
    assert report["lost"] == theirs["lost"]
    assert len(report["events"]) > 50
    assert [e for e in report["events"] if e["name"].startswith("EventID")] == []

    events = box.report("events", "--list", trace=trace)["events"]
    partly_described = {"GC/LOHCompact", "JitInstrumentationDataVerbose/InstrumentationData"}
    assert {e["name"] for e in events if "_bytes" in e["fields"]} <= partly_described
    thrown = [e for e in events if e["name"] == "Exception/Start"]
    assert [e["fields"]["ExceptionMessage"] for e in thrown] == [f"number {n}" for n in range(1234)]
    assert all("Scenarios!Scenarios.SelfCounted.Run" in e["stack"] for e in thrown)


def test_joined_chunks_open_in_microsofts_tools(box):
    box.traced(box.dotnet("Spin", 3), "[storage]\nchunk_duration = 1s\nflush_interval = 200ms")
    chunks = box.chunks()
    assert len(chunks) >= 2
    chunks[-1].write_bytes(chunks[-1].read_bytes()[:-3])
    box.selftrace("convert", box.output, "--format", "nettrace", "-o", "joined")
    assert box.folded("joined.nettrace") == box.folded()

    theirs = box.trace_event("joined.nettrace")
    assert theirs["lost"] == 0
    added = theirs["events"]["Selftrace/Line"] + theirs["events"]["Selftrace/SourceFile"]
    assert sum(theirs["ids"].values()) == added + sum(
        e["count"] for e in box.report("events")["events"])
    assert "libcoreclr.so!coreclr_execute_assembly" in theirs["frames"]
    assert "Spin.Burn" in box.dotnet_trace("report", "joined.nettrace", "topN").stdout
