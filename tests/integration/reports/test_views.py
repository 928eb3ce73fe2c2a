"""The runtime reports on built traces, where every figure is known."""

import pytest

from findings import assert_next_shows_the_blamed
from nettrace_builder import MS, RUNTIME, Stream, definition, text, u32, u64

START, STOP, RESTART, SIZES, SUSPEND, THROW = (definition(RUNTIME, n) for n in (1, 2, 3, 4, 9, 80))
JIT_START, JIT_END = definition(RUNTIME, 145), definition(RUNTIME, 143)
FOR_GC, FOR_BACKGROUND_GC, FOR_SAMPLER = 1, 6, 0
BLOCKING, BACKGROUND, FOREGROUND = range(3)


def sizes(gen2):
    return u64(0, 0, 0, 0, gen2, gen2, 0, 0, 0, 0) + u32(0, 0, 0) + bytes(2)


def collect(stream, number, at, pause, generation=0, kind=BLOCKING, alive=0):
    stream.event(SUSPEND, u32(FOR_GC), at * MS)
    stream.event(START, u32(number, generation, 0, kind), at * MS)
    if kind != BACKGROUND:
        stream.event(STOP, u32(number), (at + pause) * MS)
        stream.event(SIZES, sizes(alive), (at + pause) * MS)
    stream.event(RESTART, time=(at + pause) * MS)


def background_collection():
    """The background thread's events come first in the file, and last in time."""
    stream = Stream()
    stream.event(SUSPEND, u32(FOR_BACKGROUND_GC), 50 * MS, thread=2)
    stream.event(RESTART, time=54 * MS, thread=2)
    stream.event(STOP, u32(1), 60 * MS, thread=2).event(SIZES, sizes(700), 60 * MS, thread=2)
    stream.event(SUSPEND, u32(FOR_SAMPLER), 40 * MS, thread=3)
    stream.event(RESTART, time=45 * MS, thread=3)
    collect(stream, 1, at=10, pause=1, generation=2, kind=BACKGROUND)
    collect(stream, 2, at=20, pause=2, kind=FOREGROUND, alive=900)
    return stream


def report(box, stream, name, lasting=None):
    if lasting:
        stream.event(definition("Shop", 1, "End"), time=lasting * MS)
    return box.report(name, trace=box.write("a.nettrace", stream.whole()))


def severities(box, stream, lasting):
    findings = report(box, stream, "summary", lasting)["findings"]
    assert_next_shows_the_blamed(box, findings)
    return {each["id"]: each["severity"] for each in findings}


def test_a_background_collection_has_both_its_pauses_and_no_others(box):
    gc = report(box, background_collection(), "gc")["processes"][0]
    assert [(each["type"], each["pause_us"], each["duration_us"], each["after_bytes"])
            for each in gc["collections"]] == [("background", 5000, 50000, 700),
                                               ("foreground", 2000, 2000, 900)]
    assert (gc["pause_us"], gc["pause_p50_us"], gc["pause_max_us"]) == (7000, 2000, 4000)
    assert gc["mode"] is None and gc["fragmentation_percent"] is None


def test_a_method_compiled_inside_another_counts_once(box):
    stream = Stream()
    for method, time in ((1, 0), (2, 2)):
        stream.event(JIT_START, u64(method, 0) + u32(0, 10), time * MS)
    for method, time in ((2, 5), (1, 10)):
        names = text("Shop") + text(f"M{method}") + text("")
        stream.event(JIT_END, u64(method, 0, method << 12) + u32(16, 0, 8) + names, time * MS)
    jit = report(box, stream, "jit")["processes"][0]
    assert jit["time_us"] == 10000
    assert [(row["method"], row["time_us"]) for row in jit["methods"]] == [
        ("Shop.M1", 7000), ("Shop.M2", 3000)]


@pytest.mark.parametrize("pause, severity", [(49, None), (51, "warning"), (101, "severe")])
def test_time_in_gc_is_judged_at_5_and_10_percent(box, pause, severity):
    stream = Stream()
    for number in range(10):
        collect(stream, number, 1000 * number, pause)
    assert severities(box, stream, 10_000).get("gc_time") == severity


@pytest.mark.parametrize("count, severity", [(99, None), (101, "warning"), (1001, "severe")])
def test_exceptions_are_judged_at_10_and_100_a_second(box, count, severity):
    stream = Stream()
    for time in range(count):
        stream.event(THROW, text("Oops") + text("") + bytes(16), time * MS)
    assert severities(box, stream, 10_000).get("exception_rate") == severity


@pytest.mark.parametrize("megabytes, severity", [
    ([10, 20, 30, 40], "warning"), ([10, 90, 20, 90], None), ([900, 910, 920, 930], None)])
def test_only_a_steady_and_large_rise_is_heap_growth(box, megabytes, severity):
    stream = Stream()
    for number, alive in enumerate(megabytes):
        collect(stream, number, 100_000 * number, 1, generation=2, alive=alive * 10**6)
    assert severities(box, stream, 600_000) == ({"heap_growth": severity} if severity else {})


def test_a_message_cannot_steer_the_terminal(box):
    stream = Stream().event(THROW, text("Oops") + text("a\x1b[2J\nb") + bytes(16), MS)
    shown = box.selftrace("report", box.write("a.nettrace", stream.whole()), "exceptions").stdout
    assert "a\\u001b[2J\\nb" in shown
