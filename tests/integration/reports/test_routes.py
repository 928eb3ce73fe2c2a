"""Routes, trace ids and async callers, over traces whose figures are known exactly."""

import pytest

from made_requests import (BLOCKED, COMPLETE, CORE, CUT, GONE, ORDER, POOL, RESUME, SEARCH, SERVER,
                           START, UNREAD, Service)
from nettrace_builder import MS

GET, LOAD, PRICE = "Shop!Orders.Get", "Shop!Orders.LoadAsync", "Shop!Orders.Price"
FIND, READ = "Shop!Catalog.FindAsync", "System.Net.Sockets!Socket.ReadAsync"
UNKNOWN_CALLERS, FROM_THE_POOL = "selftrace![unknown callers]", "selftrace![thread pool]"
TRACE = 0x0af7651916cd43dd8448eb211c80319c
SAMPLE_US = 10_000


def shop():
    return (Service().resumed(ORDER, GET, LOAD, times=5).resumed(ORDER, GET, trace=TRACE, times=2)
            .resumed(SEARCH, FIND, times=10, trace=TRACE + 1)
            .cpu(["Shop!Sweeper.Run"], times=20).cpu(["Shop!Lost.Work"], flags=UNREAD))


def written(box, service, name="shop.nettrace"):
    return box.write(name, service.whole())


def samples(box, trace, *flags):
    return {stack: weight // SAMPLE_US for stack, weight in box.folded(trace, *flags).items()}


def test_an_async_method_is_one_frame_whether_it_starts_is_resumed_or_awaits(box):
    starts = [*POOL, *RESUME, SERVER, GET, *START, GET, LOAD, *START, LOAD, PRICE]
    after_a_read = [*POOL, *RESUME, READ, *COMPLETE, *RESUME, LOAD, PRICE]
    trace = written(box, Service().cpu(starts, kept=len(starts) - len(POOL + RESUME))
                    .cpu(after_a_read, kept=2, callers=[SERVER, GET]))
    assert samples(box, trace) == {(SERVER, GET, LOAD, PRICE): 2}
    assert samples(box, trace, "--physical") == {tuple(starts): 1, tuple(after_a_read): 1}
    assert box.report("topN", "--callers", "Orders.LoadAsync", trace=trace) == box.report(
        "topN", "--callers", "Orders.LoadAsync", trace=written(
            box, Service().cpu([SERVER, GET, LOAD, PRICE], times=2), "plain.nettrace"))


@pytest.mark.parametrize("stack, context, expected", [
    ([*POOL, *RESUME, READ, *COMPLETE, *RESUME, LOAD], {}, [UNKNOWN_CALLERS, LOAD]),
    ([*POOL, *RESUME, LOAD], dict(flags=UNREAD), [UNKNOWN_CALLERS, LOAD]),
    ([*POOL, *RESUME, LOAD], dict(kept=1, callers=[GET], flags=CUT), [UNKNOWN_CALLERS, GET, LOAD]),
    ([*POOL, *RESUME, LOAD], dict(kept=99, callers=[GET]), [UNKNOWN_CALLERS, LOAD]),
    ([*POOL, RESUME[1], PRICE], {}, [FROM_THE_POOL, PRICE]),
    ([*POOL, CORE + "Runtime.CompilerServices.AsyncHelpers.RuntimeAsyncTask.DispatchContinuations",
      "System.Private.CoreLib!dynamicClass.IL_STUB_AsyncResume", LOAD], {},
     [UNKNOWN_CALLERS, LOAD]),
    ([*POOL, *RESUME, LOAD, *COMPLETE], dict(kept=3, callers=[GET]), [GET, LOAD, COMPLETE[1]]),
    ([GET, PRICE, PRICE, PRICE], {}, [GET, PRICE, PRICE, PRICE]),
    ([LOAD, *START, LOAD, LOAD, *START, LOAD], {}, [LOAD, LOAD]),
    ([POOL[0], CORE + "Threading.SpinWait.SpinOnce"], {},
     [POOL[0], CORE + "Threading.SpinWait.SpinOnce"]),
], ids=["untold", "unread", "cut", "more_kept_than_there_are", "work_item", "runtime_async",
        "plumbings_own_time", "recursion", "async_recursion", "idle_worker"])
def test_a_logical_stack_shows_only_true_callers(box, stack, context, expected):
    assert samples(box, written(box, Service().cpu(stack, **context))) == {tuple(expected): 1}


def test_a_context_holds_for_one_record(box):
    stack = [*POOL, *RESUME, LOAD]
    service = Service().cpu(stack, route=ORDER, kept=1, callers=[GET]).cpu(stack, step=0)
    assert samples(box, written(box, service), "--split", "route") == {
        (f"route!{ORDER}", GET, LOAD): 1, ("route!(no route)", UNKNOWN_CALLERS, LOAD): 1}


def test_the_stacks_of_format_1_stay_as_they_were(box):
    stack = (*POOL, *RESUME, READ, *COMPLETE, *RESUME, LOAD)
    assert samples(box, written(box, Service(version=1).cpu(stack))) == {stack: 1}


@pytest.mark.parametrize("flags, count", [
    (["--route", ORDER], 7), (["--route", "/API/orders/*"], 7), (["--route", "*"], 17),
    (["--route", "(no route)"], 20), (["--route", "(unknown)"], 1),
    (["--trace-id", f"{TRACE:032X}"], 2), (["--trace-id", f"00-{TRACE + 1:032x}-{1:016x}-01"], 10),
    (["--route", ORDER, "--trace-id", f"{TRACE:032x}"], 2)])
def test_a_route_or_a_trace_id_selects_in_sums_and_in_single_samples(box, flags, count):
    trace = written(box, shop())
    assert sum(samples(box, trace, *flags).values()) == count
    assert box.report("summary", *flags, trace=trace)["total_us"] == count * SAMPLE_US
    (listed,) = box.report("events", "--event", "Events/cpu", *flags, trace=trace)["events"]
    assert listed["count"] == count


@pytest.mark.parametrize("words, status, message", [
    (["--route", "/nothing"], 1, "selects nothing; the requests report lists them"),
    (["--trace-id", "1" * 32], 1, "selects nothing"),
    (["--trace-id", "0" * 32], 2, "is not 32 hex digits"),
    (["--trace-id", "1" * 33], 2, "is not 32 hex digits"),
    (["gc", "--route", ORDER], 1, "gc is about the whole process"),
    (["exceptions", "--route", ORDER], 1, "nothing in the exceptions view has a route"),
    (["topN", "--view", "exceptions", "--split", "route"], 1, "nothing in the exceptions view"),
])
def test_what_a_route_cannot_select_is_refused(box, words, status, message):
    trace = written(box, shop().exception([PRICE]))
    assert message in box.selftrace("report", trace, *words, status=status).stderr


def test_a_trace_without_routes_says_so(box):
    trace = written(box, Service().cpu([PRICE]))
    for words in (["requests"], ["--route", "*"], ["--split", "route"]):
        assert "no routes" in box.selftrace("report", trace, *words, status=1).stderr


def test_a_selection_tells_how_much_might_be_missing(box):
    (warning,) = box.report("topN", "--route", ORDER, trace=written(box, shop()))["warnings"]
    assert "leaves out 10.0 ms of the cpu view whose request is unknown" in warning


def test_every_view_has_routes_and_callers(box):
    told = dict(route=ORDER, kept=1, callers=[GET])
    stack = [*POOL, *RESUME, LOAD]
    trace = written(box, shop().exception(stack, **told).exception([PRICE])
                    .allocation(1000, stack, **told).allocation(50, [PRICE])
                    .state(BLOCKED, stack, **told).state(GONE, [], step=30 * MS))
    assert box.folded(trace, "--view", "exceptions", "--route", ORDER) == {(GET, LOAD): 1}
    assert box.folded(trace, "--view", "alloc", "--route", ORDER) == {(GET, LOAD): 1000}
    assert box.folded(trace, "--view", "wall", "--route", ORDER).through("[blocked") == {
        (GET, LOAD, "selftrace![blocked in futex]"): 30_000}
    assert box.report("alloc", "--route", ORDER, trace=trace)["processes"][0]["bytes"] == 1000


def test_requests_has_a_row_for_each_route_and_for_the_rest(box):
    trace = written(box, shop().allocation(1000, [GET], route=ORDER).allocation(50, [PRICE]))
    (process,) = box.report("requests", trace=trace)["processes"]
    assert [(row["route"], row["cpu_us"] // SAMPLE_US, row["allocated_bytes"])
            for row in process["routes"]] == [
        (SEARCH, 10, 0), (ORDER, 7, 1000), ("(no route)", 20, 50), ("(unknown)", 1, 0)]
    assert process["cpu_us"] == 38 * SAMPLE_US


def test_requests_does_not_call_allocations_without_contexts_zero(box):
    trace = written(box, shop().allocation(50, [PRICE]))
    rows = box.report("requests", trace=trace)["processes"][0]["routes"]
    assert {row["allocated_bytes"] for row in rows} == {None}


def test_a_route_opens_into_the_programs_own_stacks(box):
    trace = written(box, shop().resumed(ORDER, GET, "Microsoft.Data!Pool.Rent", LOAD, times=3))
    (process,) = box.report("requests", "--route", ORDER, trace=trace)["processes"]
    assert [(row["stack"], row["time_us"] // SAMPLE_US) for row in process["stacks"]] == [
        ([LOAD, GET], 8), ([GET], 2)]
