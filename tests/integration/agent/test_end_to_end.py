"""A preloaded program leaves a trace that is true, and that Microsoft's tools read."""

import json
import signal
import time
import urllib.request
from collections import Counter

import pytest

from harness import wait_until

FAST = "[sampler]\nrate = 1000\n"
RUNTIME = "Microsoft-Windows-DotNETRuntime"
GC_START, EXCEPTION_THROWN, JITTING_STARTED, RUNTIME_START = 1, 80, 145, 187


def has_in_order(stack, *texts):
    frames = iter(stack)
    return all(any(text in frame for frame in frames) for text in texts)


def speedscope_seconds(box, nettrace):
    """Inclusive time by frame, as the real dotnet-trace converts it."""
    box.dotnet_trace("convert", nettrace, "--format", "Speedscope", "-o", box.path / "converted")
    document = json.loads((box.path / "converted.speedscope.json").read_text())
    seconds = Counter()
    for profile in document["profiles"]:
        for event in profile["events"]:
            name = document["shared"]["frames"][event["frame"]]["name"]
            seconds[name] += float(event["at"]) / (1000 if event["type"] == "C" else -1000)
    return seconds


@pytest.fixture(scope="module")
def phases(module_box):
    """What SelfTimed measured, with its trace left in module_box."""
    return module_box.traced(module_box.dotnet("SelfTimed"), FAST).json()


def test_any_one_chunk_opens_in_microsofts_tools_with_names(box):
    box.traced(box.dotnet("Spin", 4), "[storage]\nchunk_duration = 1s\nflush_interval = 250ms")
    chunks = box.chunks()
    assert len(chunks) >= 3 and not box.chunks(suffix=".part")
    named = 0
    for chunk in chunks:
        plain = box.decompress(chunk)
        seen = box.trace_event(plain)
        assert seen["lost"] == 0
        if box.folded(chunk).through("Spin.Burn"):
            assert any("Spin.Burn" in frame for frame in seen["frames"])
            assert any("coreclr_execute_assembly" in frame for frame in seen["frames"])
            named += 1
    assert named >= 3

    # Burn was compiled long before this chunk began.
    late = [chunk for chunk in chunks if box.folded(chunk).through("Spin.Burn")][-1]
    plain = box.decompress(late)
    top = box.dotnet_trace("report", plain, "topN", "-n", "100", "--inclusive", "--verbose").stdout
    converted = "\n".join(speedscope_seconds(box, plain))
    for name in ("Spin.Burn", "coreclr_execute_assembly"):
        assert name in top and name in converted


def test_each_phase_gets_its_share_within_three_points(module_box, phases):
    stacks = module_box.folded()
    sampled = {name: stacks.through(f"SelfTimed.{name}").total / 1e6 for name in phases}
    cpu = sum(times["cpu"] for times in phases.values())
    for name, times in phases.items():
        assert sampled[name] / sum(sampled.values()) == pytest.approx(times["cpu"] / cpu, abs=0.03)
    assert sum(sampled.values()) == pytest.approx(cpu, rel=0.05)


def test_each_phase_ends_in_the_code_that_did_the_work(module_box, phases):
    stacks = module_box.folded()
    leaf = stacks.ending_in("SelfTimed.Divide")
    assert leaf.total > 0.1 * stacks.through("SelfTimed.TinyLeafCalls").total
    assert all("SelfTimed.TinyLeafCalls" in stack[-2] for stack in leaf)

    native = stacks.through("SelfTimed.NativeCode")
    whole = native.where(lambda stack: has_in_order(stack, "!self_timed_outer", "!burn"))
    assert whole.total > 0.9 * native.total

    copying = stacks.through("SelfTimed.Copying")
    assert copying.ending_in("libc").total > 0.9 * copying.total


def test_a_sleep_is_charged_to_nobody(module_box, phases):
    assert module_box.folded().through("SelfTimed.Sleeping").total < 30_000

    # Microsoft's tools weigh a sample by the time to the next, which here spans the sleep.
    [chunk] = module_box.chunks()
    seconds = speedscope_seconds(module_box, module_box.decompress(chunk))
    charged = {name: sum(time for frame, time in seconds.items() if f"SelfTimed.{name}" in frame)
               for name in phases}
    assert charged["Sleeping"] < 0.3
    assert 0.2 < charged["NativeCode"] < phases["NativeCode"]["wall"] + 0.3


def test_stacks_are_whole_through_qsort_and_600_calls(box):
    box.traced(box.dotnet("WholeStacks"), FAST)
    burning = box.folded(None, "--physical").through("Spin.Burn")
    sorting, deep = burning.through("WholeStacks.Compare"), burning.through("WholeStacks.Descend")
    assert sorting.total > 200_000 and deep.total > 200_000
    assert sorting.total + deep.total == burning.total
    for stack in sorting:
        assert has_in_order(stack, "__libc_start_main", "Program.Main", "WholeStacks.Sort",
                            "!qsort", "WholeStacks.Compare", "Spin.Burn")
    for stack in deep:
        assert has_in_order(stack, "__libc_start_main", "Program.Main", "WholeStacks.Descend")
        assert sum("WholeStacks.Descend" in frame for frame in stack) == 600


def runtime_event_counts(box):
    report = box.report("events")
    assert report["lost"] == 0
    counts = Counter()
    for event in report["events"]:
        if event["provider"] == RUNTIME:
            counts[event["id"]] += event["count"]
    return counts


def test_exceptions_and_collections_equal_the_programs_own_counts(box):
    own = box.traced(box.dotnet("SelfCounted")).json()
    counts = runtime_event_counts(box)
    assert counts[EXCEPTION_THROWN] == own["exceptions"] == 1234
    assert counts[GC_START] == own["collections"] >= 13

    [chunk] = box.chunks()
    seen = box.trace_event(box.decompress(chunk))["ids"]
    assert seen[f"{RUNTIME}/{EXCEPTION_THROWN}"] == own["exceptions"]
    assert seen[f"{RUNTIME}/{GC_START}"] == own["collections"]


def test_events_begin_with_the_runtimes_start_and_the_first_compiled_method(box):
    own = box.traced(box.dotnet("SelfCounted"), f"[trace]\nproviders = {RUNTIME}:0x10:5").json()
    counts = runtime_event_counts(box)
    assert counts[RUNTIME_START] >= 1
    assert counts[JITTING_STARTED] >= own["compiled"] > 0
    listed = box.selftrace("report", box.output, "events", "--list").stdout
    assert "Scenarios.Program" in listed


def test_a_killed_process_leaves_a_trace_with_names(box):
    process = box.start(box.dotnet("Spin", 100), box.preload())
    assert process.read_line() == "ready"
    wait_until(lambda: box.chunks(suffix=".part"), "the open chunk")
    time.sleep(3)
    process.send(signal.SIGKILL)
    process.wait(-signal.SIGKILL)
    assert not box.chunks()
    assert "Spin.Burn" in box.selftrace("report", box.output, "topN").stdout
    assert any(has_in_order(stack, "coreclr_execute_assembly", "Program.Main", "Spin.Burn")
               for stack in box.folded(None, "--physical"))


@pytest.mark.parametrize("options", ["", "shell", "orphan", "unpreloaded", "unpreloaded shell",
                                     "unpreloaded orphan"])
def test_no_child_or_grandchild_waits_for_a_port(box, options):
    process = box.start(box.dotnet("Generations", 3, *options.split()), box.preload())
    assert [process.read_line() for _ in range(3)] == [f"generation {n}" for n in (3, 2, 1)]
    traced = 1 if "unpreloaded" in options else 3
    wait_until(lambda: len(box.chunks()) >= traced, "each traced process to close its chunk")
    assert process.wait().stderr == ""
    assert len(box.chunks()) == traced
    for chunk in box.chunks():
        assert box.folded(chunk).through("Spin.Burn")


def test_a_c_program_is_traced_with_no_runtime(box):
    run = box.traced(box.native("spin", 1))
    assert (run.stdout, run.stderr) == ("ready\ndone\n", "")
    stacks = box.folded()
    whole = stacks.where(lambda stack: has_in_order(stack, "spin!_start", "spin!main", "spin!burn"))
    assert whole.total == pytest.approx(1e6, rel=0.1)


def test_a_cpp_program_has_demangled_names_on_every_thread(box):
    box.traced(box.native("cpp_workers"), FAST)
    stacks = box.folded()
    assert stacks.share("shop::Basket<int>::weigh") == pytest.approx(0.75, abs=0.05)
    assert stacks.share("shop::Basket<float>::weigh") == pytest.approx(0.25, abs=0.05)


def test_the_native_sample_counts_primes_and_shows_its_slowest_way(box):
    run = box.traced([box.stage.built("samples/primes"), 3_000_000])
    assert run.stdout.count(" 216816 primes") == 3
    stacks = box.folded()
    assert stacks.share("count_by_division") > stacks.share("count_by_sieve")


def test_the_service_sample_shows_each_endpoint(box):
    command = ["dotnet", box.stage.project("samples/service"), "--urls", "http://127.0.0.1:0"]
    service = box.start(command, box.preload(FAST))
    while "Now listening on" not in (line := service.read_line()):
        pass
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for endpoint in ("json", "linq", "alloc", "exception"):
        for _ in range(3000 if endpoint == "alloc" else 1200):
            with client.open(f"{line.split()[-1]}/{endpoint}", timeout=60) as response:
                assert response.read()
    service.send(signal.SIGTERM)
    service.wait()
    stacks = box.folded()
    for method in ("CopyRecentOrders", "BestCustomers", "PrintInvoice", "CountRejectedOrders"):
        assert stacks.through(f"Shop.{method}")
    assert box.report("exceptions")["processes"][0]["count"] >= 1200 * 10
