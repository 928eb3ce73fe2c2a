"""The profile live-heap, against a program that knows what it keeps."""

import pytest

from harness import needs_dotnet_10

PROFILE = {"SELFTRACE_PROFILES": "live-heap"}
SERVER = {"DOTNET_gcServer": "1", "DOTNET_GCDynamicAdaptationMode": "0"}


@needs_dotnet_10
@pytest.mark.parametrize("args, env", [
    (["small"], {}), (["background"], SERVER), (["large", "compact"], {}), (["pinned"], SERVER)],
    ids=["small", "background-server", "large-compacted", "pinned-server"])
def test_tells_the_keeper_from_the_dropper(box, args, env):
    truth = int(box.traced(box.dotnet("Keeper", 200, *args), env=PROFILE | env).stdout)
    stacks = box.folded(None, "--view", "live")
    assert stacks.through("Keeper.Keep").total == pytest.approx(truth, rel=0.1)
    assert stacks.through("Keeper.Drop").total < truth * 0.02
    events = box.selftrace("report", box.output, "events").stdout
    assert "Range" not in events and "AllocationSampled" not in events


def test_an_older_runtime_gets_a_reason_and_no_number(box):
    program = box.stage.project("tests/programs/dotnet", "older", 8)
    run = box.traced([box.stage.dotnet_root(8) / "dotnet", program, "Keeper", 10, "small"],
                     env=PROFILE)
    assert "live-heap is off: this needs .NET 10 or later" in run.stderr
    box.selftrace("report", box.output, "topN", "--view", "live", status=1)


@needs_dotnet_10
def test_another_collector_gets_a_reason(box):
    run = box.traced(box.dotnet("Keeper", 20, "background"),
                     env=PROFILE | {"DOTNET_GCName": "libclrgc.so"})
    assert "live-heap is off: a collection could not be followed" in run.stderr


@needs_dotnet_10
def test_each_attach_counts_what_is_allocated_during_it(box):
    host = box.start(box.dotnet("Hoard"))
    assert host.read_line() == "ready"
    for name in ("first.nettrace", "second.nettrace"):
        box.selftrace("collect", "-p", host.pid, "--profile", "live-heap", "--duration", "0.5",
                      "-o", name)
        assert box.report("live", trace=name)["processes"][0]["managed"]["bytes"] < 1_000_000
