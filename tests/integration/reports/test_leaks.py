"""Memory that grows: the finding that tells of it, and the report that it leads to."""

import signal
import time

import pytest

from findings import assert_next_shows_the_blamed
from harness import ANY, needs_dotnet_10
from made_incidents import Incident
from nettrace_builder import u32, u64
from service import MB, limited_group
from store import running_store

FULL, YOUNG = 2, 0


def growths(box, trace=None):
    findings = box.report("summary", trace=trace)["findings"]
    return [each for each in findings if each["id"] == "heap_growth"]


def built(box, incident):
    return growths(box, box.write("a.nettrace", incident.whole()))


def native_memory(level, seconds, limit=0):
    incident = Incident()
    for second in range(seconds + 1):
        used = int((50 + level(second)) * MB)
        incident.gauges(1000 * second, limit=limit, used=used, anonymous=used, managed=50 * MB)
    return incident


def collections(*each):
    """Of (second, generation, the megabytes that are left)."""
    incident = Incident()
    for number, (second, generation, left) in enumerate(each, 1):
        ms, sizes = 1000 * second, u64(0, 0, 0, 0, left * MB, left * MB * (generation == FULL))
        incident.runtime(ms, 9, u32(1, 0)).runtime(ms, 1, u32(number, generation, 0, 0))
        incident.runtime(ms + 1, 2, u32(number, 0))
        incident.runtime(ms + 1, 4, sizes + bytes(46)).runtime(ms + 1, 3)
    return incident


def test_says_how_fast_native_memory_grows_and_when_it_meets_the_limit(box):
    [found] = built(box, native_memory(lambda second: 100 + 5 * second, 30, limit=700 * MB))
    assert found["text"] == ("Native memory grows by 300 MB a minute, from 100 MB to 250 MB in "
                             "30 s. The memory limit of 700 MB is about 80 s away.")
    assert found["severity"] == "severe"
    assert "--profile native-memory" in box.selftrace("report", box.path / "a.nettrace").stdout


@pytest.mark.parametrize("level, seconds, limit, is_leak", [
    (lambda second: 100 + 5 * second, 30, 0, True),
    (lambda second: min(20 * second, 200) + second / 5, 600, 0, True),
    (lambda second: 100 + 5 * max(0, second - 560), 600, 0, True),
    (lambda second: min(100 + 10 * second, 345), 60, 400 * MB, True),
    (lambda second: min(100 + 10 * second, 345), 30, 0, False),
    (lambda second: 400 - 300 * 0.9**second, 30, 0, False),
    (lambda second: 100 + 10 * (second % 7), 60, 0, False),
    (lambda second: 100 + 200 * (second > 25), 30, 0, False),
], ids=["steady", "slow after a warm-up", "late", "held by the limit", "levels off",
        "ever slower", "sawtooth", "one step"])
def test_only_native_memory_that_goes_on_growing_is_a_leak(box, level, seconds, limit, is_leak):
    assert len(built(box, native_memory(level, seconds, limit))) == is_leak


FILLING = [(2, FULL, 10), (4, FULL, 20), (8, FULL, 40), (16, FULL, 80)]


@pytest.mark.parametrize("history, is_leak", [
    ([*FILLING, (20, YOUNG, 100), (24, YOUNG, 120)], True),
    ([*FILLING, (24, YOUNG, 120), (33, YOUNG, 165)], True),
    ([*[(at, FULL, 5 * at) for at in range(2, 40, 2)], (39, YOUNG, 205), (40, FULL, 200)], True),
    ([(1, YOUNG, 500), (50, YOUNG, 750), (60, FULL, 800), (65, YOUNG, 825)], True),
    ([*FILLING, (18, YOUNG, 90), (22, YOUNG, 90), (26, YOUNG, 90)], False),
    ([*FILLING, (30, YOUNG, 150), (32, FULL, 125)], False),
    ([*FILLING, (30, YOUNG, 150), (50, YOUNG, 250)], False),
    ([(1, YOUNG, 500), (50, YOUNG, 750), (60, FULL, 400), (90, YOUNG, 550)], False),
], ids=["leak", "just before the next look", "frequent looks",
        "one full collection", "cache is full", "cache begins to evict",
        "nobody has looked", "old garbage"])
def test_only_managed_memory_that_goes_on_growing_is_a_leak(box, history, is_leak):
    assert len(built(box, collections(*history))) == is_leak


@needs_dotnet_10
def test_the_keeper_is_blamed_and_not_the_dropper(box):
    box.traced(box.dotnet("Keeper", 100, "background"),
               env={"SELFTRACE_PROFILES": "alloc,live-heap", "SELFTRACE_CONTAINER_RECORD": "false"})
    [found] = growths(box)
    assert found["method"] == "Scenarios!Scenarios.Keeper.Keep" and " live" in found["next"]
    assert_next_shows_the_blamed(box, [found])
    live = box.report("live")["processes"][0]
    assert live["native"] is None
    assert live["managed"]["types"][0]["type"] == "System.Byte[]"
    assert live["managed"]["bytes"] == pytest.approx(100 * MB, rel=0.2)
    assert sum(age["bytes"] for age in live["managed"]["ages"]) == live["managed"]["bytes"]


@needs_dotnet_10
def test_the_keeper_is_blamed_for_the_full_collections_that_the_dropper_sets_off(box):
    box.traced(box.dotnet("Keeper", 100, "small"),
               env={"SELFTRACE_PROFILES": "alloc,live-heap", "DOTNET_GCgen0size": "200000",
                    "DOTNET_gcConcurrent": "0"})
    [found] = [each for each in box.report("summary")["findings"] if each["id"] == "gen2_rate"]
    assert found["method"] == "Scenarios!Scenarios.Keeper.Keep"


@needs_dotnet_10
def test_the_stores_leaks_are_named_after_a_kill_under_a_real_limit(box):
    env = box.preload("[trace]\nprofiles = always-on, live-heap, native-memory",
                      {"DOTNET_gcServer": "0", "DOTNET_GCgen0size": "200000"})
    with limited_group("memory", 600 * MB) as options, running_store(box, env, **options) as store:
        for count in range(1, 161):
            began = time.monotonic()
            for what in ("receipt", "archive"):
                store.get(f"/api/orders/{count}/{what}")
            time.sleep(max(0, began + 0.1 - time.monotonic()))
        store.process.send(signal.SIGKILL)
        store.process.wait(ANY)
    [found] = [each for each in growths(box) if each["memory"] == "native"]
    assert found["target"] == "libz.so.1!deflateInit2_"
    assert found["method"] == "Store!Store.Leaks.OpenArchive" and found["line"]
    assert found["route"] == "GET /api/orders/{id}/archive"
    assert "The memory limit of 600 MB is about" in found["text"]
    assert_next_shows_the_blamed(box, [found])
    kept = box.report("live", "--route", "*/receipt")["processes"][0]["managed"]
    assert kept["methods"][0]["method"] == "Store!Store.Leaks.ReceiptAsync"
