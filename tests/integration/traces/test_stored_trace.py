"""A trace that version 0.1.0 wrote. EVERY LATER RELEASE MUST PASS THIS FILE.

Never record it again or change a number here: users keep their traces. A new version of the format
gets a folder and a test of its own, beside these.

It is the snapshot, in two chunks, that a trigger took of a program called Shop on .NET 10. Shop
works under two labels, in C# and then in C, counts 7 orders, allocates 5 MB, waits 250 ms for a
lock, makes one HTTP request and throws 25 exceptions. By its own count it had 4 collections and 2
contentions. Its limits came from a stand-in folder.
"""

import pytest

from harness import REPO

STORED = REPO / "tests/data/format-1-shop"
CPU_US, PRICE_US, TAX_US = 1209023, 313288, 182943


def of_shop(**fields):
    return {"processes": [{"program": "Shop", "pid": 1, "duration_us": 3952339, **fields}]}


# A report may have more fields than these, and a list more rows.
REPORTS = {
    "summary": of_shop(
        start_time="2026-12-25T19:36:37.288Z", files=2, whole=True, samples=113, rate_hz=99,
        profile_cpu_us=CPU_US, process_cpu_us=1270741, agent_cpu_us=130446, end={"how": "snapshot"},
        notes=[{"topic": "user_events"}], marks=[{"time_us": 666064, "text": "priced"}],
        triggers=[{"name": "coupon", "time_us": 2952189, "when": "exception FormatException",
                   "detail": "System.FormatException: bad coupon"}]),
    "topN": {"total_us": CPU_US, "functions": [
        {"name": "Shop!Shop.Cart.Price", "exclusive_us": PRICE_US},
        {"name": "libtax.so!compute_tax", "exclusive_us": TAX_US}]},
    "events": {"events": [{"id": 145, "name": "Method/JittingStarted", "count": 806}]},
    "wall": {"running_us": 1084101, "ready_us": 111608, "blocked_us": 3485300,
             "functions": [{"name": "Shop!Shop.Cart.Main", "call": "futex", "blocked_us": 3227251}],
             "threads": [{"thread": 1, "name": "dotnet", "total_us": 3943613}]},
    "gc": of_shop(count=4, pause_us=3833, heap_last_bytes=399400, collections=[
        {"generation": 0, "reason": "alloc_small", "method": "Shop!Shop.Cart.Render"},
        {"generation": 1, "reason": "induced"}]),
    "alloc": of_shop(bytes=6734536, types=[{"type": "System.Byte[]", "bytes": 5132216}],
                     methods=[{"method": "Shop!Shop.Cart.Render", "bytes": 5025872}]),
    "exceptions": of_shop(count=25, messages=[{"message": "bad coupon", "count": 25}], stacks=[
        {"stack": ["Shop!Shop.Cart.Validate", "Shop!Shop.Cart.Main"], "count": 25}]),
    "contention": of_shop(count=2, time_us=250130, holders=[{"thread": 1}],
                          methods=[{"method": "Shop!Shop.Cart.Reserve", "time_us": 249743}]),
    "threadpool": of_shop(workers_started=2, timeline=[{"time_us": 961138, "workers": 1}]),
    "jit": of_shop(count=806, native_bytes=228821, time_us=400319),
    "startup": of_shop(main_us=128128, phases=[{"phase": "host", "time_us": 18730}]),
    "net": of_shop(requests_sent=[
        {"target": "http://127.0.0.1:8080/stock", "status": 204, "time_us": 91955}]),
    "container": of_shop(cpu_limit_cores=2, memory_limit_bytes=512 << 20, managed_bytes=5050368,
                         peak_memory_bytes=128 << 20, peak_threads=20, peak_descriptors=67),
    "stalls": of_shop(pauses=[{"kind": "lock", "time_us": 249732,
                               "lock_holder_method": "Shop!Shop.Cart.Main"}]),
    "labels": of_shop(labels=[{"key": "tenant", "value": "acme", "cpu_us": PRICE_US},
                              {"key": "tenant", "value": "globex", "cpu_us": TAX_US}]),
    "counters": of_shop(counters=[{"name": "shop.level", "unit": "%", "readings": 3, "last": 42.5},
                                  {"name": "shop.orders", "total": 7}]),
}


def cut_to(shape, value):
    """Of `value`, the fields and the first rows that `shape` has."""
    if isinstance(shape, dict):
        return {name: cut_to(shape[name], value[name]) for name in shape}
    if isinstance(shape, list):
        return list(map(cut_to, shape, value))
    return value


@pytest.fixture(scope="module")
def box(module_box):
    module_box.mkdir("traces")
    for chunk in STORED.iterdir():
        module_box.copy(chunk, f"traces/{chunk.name}")
    return module_box


@pytest.mark.parametrize("name", REPORTS)
def test_each_report_reads_it_whole_and_gives_the_same_numbers(box, name):
    expected = {**REPORTS[name], "lost": 0}
    report = box.report(name, *["--physical"] * (name == "topN"))  # or [JIT] comes first
    assert (cut_to(expected, report), report["warnings"]) == (expected, [])
    run = box.selftrace("report", box.output, name)
    assert run.stdout and run.stderr == ""


def test_every_event_is_read(box):
    assert sum(row["count"] for row in box.report("events")["events"]) == 5443


def test_a_stack_has_its_native_and_managed_names(box):
    assert box.folded().total == CPU_US
    stacks = box.folded(None, "--physical")
    [(stack, weight)] = stacks.through("compute_tax").items()
    assert (stacks.total, weight) == (CPU_US, TAX_US)
    assert stack[1] == "libc.so.6!__libc_start_main"
    assert stack[-3:] == ("Shop!Shop.Cart.Main", "Shop!Shop.Cart.Tax", "libtax.so!compute_tax")


@pytest.mark.parametrize("form", ["html", "speedscope", "chromium", "pprof", "nettrace"])
def test_it_converts(box, form):
    box.selftrace("convert", box.output, "--format", form, "-o", f"shop.{form}")
    assert (box.path / f"shop.{form}").stat().st_size > 1000
    if form == "nettrace":
        assert box.folded(box.path / "shop.nettrace") == box.folded()
