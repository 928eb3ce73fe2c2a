"""event_stacks = mixed: the runtime's events with native frames, and no help from the kernel."""

import os

import pytest

from harness import needs_dotnet_10, wait_until

RUNTIME = "Microsoft-Windows-DotNETRuntime"
SERVED, EXCEPTION = ("Deli", 1), (RUNTIME, 80)
ALLOCATION, CONTENTION = (RUNTIME, 10), (RUNTIME, 81)
DEPTH, COUNT = 150, 40
EVENTS = "profiles = exceptions, alloc, contention, cpu-sampling\nproviders = Deli"

pytestmark = needs_dotnet_10


def trace(box, stacks, *args, events=EVENTS, more=""):
    output = box.path / stacks
    run = box.traced(box.dotnet("Sandwich", *args),
                     ini=f"[trace]\noutput = {output}\nevent_stacks = {stacks}\n{events}\n{more}")
    return output, run


def listed(box, output):
    return [event for event in box.report("events", "--list", "--physical",
                                          trace=output)["events"]
            if event["provider"] in (RUNTIME, "Deli")]


def of_kind(events, kind):
    return [event for event in events if (event["provider"], event["id"]) == kind]


def counts(box, output):
    report = box.report("events", trace=output)
    return {(row["provider"], row["id"]): row["count"] for row in report["events"]}, report["lost"]


@pytest.fixture(scope="module")
def mixed(module_box):
    output, run = trace(module_box, "mixed", DEPTH, COUNT, more="[sampler]\nrate = 1000")
    assert run.stderr == ""
    return output, listed(module_box, output)


@pytest.mark.parametrize("kind", [SERVED, EXCEPTION, ALLOCATION, CONTENTION], ids=str)
def test_an_event_shows_managed_native_and_managed_frames(mixed, kind):
    stacks = [event["stack"] for event in of_kind(mixed[1], kind)
              if any("Sandwich.Filling" in frame for frame in event["stack"])]
    assert len(stacks) >= (COUNT if kind in (SERVED, EXCEPTION) else 1)
    for stack in stacks:
        native = [at for at, frame in enumerate(stack) if "trampoline_bounce" in frame]
        assert len(native) == DEPTH
        assert any("Sandwich.Filling" in frame for frame in stack[:native[0]])
        assert any("Program.Main" in frame for frame in stack[native[-1]:])
        assert not stack[-1].endswith("]"), stack[-1]


def test_no_stack_starts_in_the_agent_or_in_the_runtimes_plumbing(mixed):
    modules = {event["stack"][0].split("!")[0] for event in mixed[1] if event["stack"]}
    assert "Scenarios" in modules
    assert not [name for name in modules if "selftrace" in name or "coreclr" in name]


def test_the_events_are_those_of_the_eventpipe_stream(module_box, mixed):
    managed = listed(module_box, trace(module_box, "managed", DEPTH, COUNT)[0])
    assert [event["fields"]["number"] for event in of_kind(mixed[1], SERVED)] == [*range(COUNT)]
    for kind in (SERVED, EXCEPTION, (RUNTIME, 250), (RUNTIME, 251), (RUNTIME, 256)):
        ours, theirs = of_kind(mixed[1], kind), of_kind(managed, kind)
        assert len(ours) == len(theirs) == COUNT
        assert ours[0]["fields"].keys() == theirs[0]["fields"].keys()
    assert all(" ".join(event["stack"]).count("trampoline_bounce") < DEPTH for event in managed)


def test_traceevent_reads_the_mixed_stacks(module_box, mixed):
    read = module_box.trace_event(module_box.decompress(module_box.chunks(mixed[0])[0]))
    stacks = read["stacks"][f"{RUNTIME}/Exception/Start"]
    assert read["lost"] == 0 and sum(stacks.values()) == COUNT
    assert all(stack.count("trampoline_bounce") == DEPTH for stack in stacks)


def test_max_depth_cuts_the_root_end(box):
    output, _ = trace(box, "mixed", DEPTH, 1, events="providers = Deli",
                      more="[sampler]\nmax_depth = 20")
    (event,) = of_kind(listed(box, output), SERVED)
    assert len(event["stack"]) == 21 and "[truncated]" in event["stack"][-1]


@pytest.mark.parametrize("memory", ["4M", "1G"])
def test_every_event_of_a_flood_is_kept_or_counted(box, memory):
    output, _ = trace(box, "mixed", "flood", 4, 50_000,
                      events="profiles = cpu-sampling\nproviders = Deli",
                      more=f"[sampler]\nrate = 1000\n[storage]\nmax_memory = {memory}")
    found, lost = counts(box, output)
    assert found[SERVED] + lost == 200_000
    assert lost == 0 or memory == "4M"


def test_the_host_ends_well_while_its_threads_raise_events(box):
    for _ in range(3):
        trace(box, "mixed", "flood", 8, 0, events="providers = Deli")


def test_a_session_that_stops_leaves_the_host_no_descriptor(box):
    host = box.start(box.dotnet("Sandwich", "wait"),
                     box.preload("[trace]\nevent_stacks = mixed\nduration = 2s"))

    def has_memfd():
        links = [os.path.realpath(entry) for entry in os.scandir(f"/proc/{host.pid}/fd")]
        return any("selftrace-events" in link for link in links)

    wait_until(lambda: has_memfd() or box.chunks(), "the session's start")
    wait_until(lambda: box.chunks() and not has_memfd(), "the session's end")
    assert host.wait().stderr == ""


def test_where_mixed_stacks_cannot_be_had_the_events_still_come(box):
    output, run = trace(box, "mixed", 1, 3, events="providers = Deli, *")
    assert "managed frames only: the provider *" in run.stderr
    assert "managed frames only" in " ".join(box.selftrace("report", output).stdout.split())
    assert counts(box, output)[0][SERVED] == 3
