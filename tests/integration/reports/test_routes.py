"""Routes, trace ids and async callers, over traces whose figures are known exactly."""

import resource

import pytest

from made_requests import (BLOCKED, COMPLETE, CORE, CUT, GONE, ORDER, POOL, RESUME, SEARCH, SERVER,
                           START, UNREAD, Service, many_requests)
from nettrace_builder import MS, RUNTIME, chunk_name, definition, lz4, text, u32, u64

GET, LOAD, PRICE = "Shop!Orders.Get", "Shop!Orders.LoadAsync", "Shop!Orders.Price"
FIND, READ = "Shop!Catalog.FindAsync", "System.Net.Sockets!Socket.ReadAsync"
UNKNOWN_CALLERS, FROM_THE_POOL = "selftrace![unknown callers]", "selftrace![thread pool]"
TRACE = 0x0af7651916cd43dd8448eb211c80319c
SPAN = 0xb7ad6b7169203331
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
    assert box.report("topN", "--route", ORDER, trace=written(box, shop()))["warnings"] == []
    trace = written(box, shop().cpu([PRICE], flags=UNREAD, times=12))
    (warning,) = box.report("topN", "--route", ORDER, trace=trace)["warnings"]
    assert "the route of 26% of the cpu view is unknown" in warning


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


def busy(orders, searches, version=2):
    service = Service(version)
    if version == 1:
        return (service.cpu([*POOL, *RESUME, LOAD], times=orders)
                .cpu([*POOL, *RESUME, FIND], times=searches))
    return service.resumed(ORDER, GET, LOAD, times=orders).resumed(SEARCH, FIND, times=searches)


def compared(box, before, after, *flags, status=0):
    return box.selftrace("diff", written(box, before, "a.nettrace"),
                         written(box, after, "b.nettrace"), "--format", "json", *flags,
                         status=status)


def test_diff_compares_and_gates_by_route(box):
    result = compared(box, busy(200, 600), busy(500, 300), "--fail-on", "route:/api/orders/*>50%",
                      "--fail-on", f"route:{SEARCH}>1%", "--fail-on", "cpu>1%", status=3).json()
    assert [(row["name"], row["change_us"]) for row in result["routes_grew"]] == [(ORDER, 3e6)]
    assert [row["name"] for row in result["routes_shrank"]] == [SEARCH]
    assert [rule["failed"] for rule in result["rules"]] == [True, False, False]
    assert not result["physical"]


def test_the_total_of_a_route_is_as_noisy_as_its_samples(box):
    gate = ["--route", ORDER, "--fail-on", "cpu>5%"]
    assert compared(box, busy(100, 700), busy(115, 685), *gate).json()["totals"][0][
        "verdict"] == "noise"
    compared(box, busy(0, 800), busy(100, 700), *gate, status=3)


@pytest.mark.parametrize("before, flags, message", [
    (busy(9, 9), ["--fail-on", "route:/nothing>1%"], "no route of either trace"),
    (busy(9, 9), ["--route", "/nothing"], "selects nothing in either trace"),
    (busy(9, 9), ["--route", ORDER, "--fail-on", "gc-pause>1%"], "has no routes to select by"),
    (busy(9, 9).exception([PRICE]), ["--route", ORDER, "--fail-on", "exceptions>1"],
     "has no routes to select by"),
    (busy(9, 9, version=1), ["--fail-on", "route:*>1%"], "has no routes"),
    (busy(9, 9, version=1), ["--route", "*"], "holds no routes"),
])
def test_a_gate_by_route_never_passes_for_want_of_data(box, before, flags, message):
    assert message in compared(box, before, busy(9, 9), *flags, status=1).stderr


@pytest.mark.parametrize("version", [1, 2], ids=["format_1", "callers_unread"])
def test_traces_are_compared_at_the_detail_that_both_have(box, version):
    plain = (Service(version).cpu([*POOL, *RESUME, LOAD], times=400)
             .cpu([*POOL, *RESUME, FIND], times=400))
    result = compared(box, plain, busy(400, 400), "--inclusive").json()
    assert result["physical"]
    assert result["grew"] == result["shrank"] == result["within_noise"] == []


def test_redaction_leaves_no_route_or_id_and_still_selects(box):
    trace = written(box, shop().resumed(ORDER, GET, trace=TRACE, span=SPAN))
    assert samples(box, trace, "--redact", "--route", SEARCH, "--split", "route") == {
        ("route![redacted]", SERVER, FIND): 10}
    safe = box.path / "safe.nettrace"
    box.selftrace("convert", trace, "--format", "nettrace", "--redact", "-o", safe)
    for secret in (text(ORDER), u64(TRACE >> 64), u64(TRACE % (1 << 64)), u64(SPAN)):
        assert secret in trace.read_bytes() and secret not in safe.read_bytes()
    assert samples(box, safe) == samples(box, trace)
    for words in (["convert", trace, "--format", "html"], ["diff", trace, trace]):
        assert "/api/" not in box.selftrace(*words, "--redact", "-o", "-").stdout


def test_a_merged_file_keeps_each_processs_contexts(box):
    folder = box.mkdir("runs")
    for pid, service in ((42, shop()), (43, Service(pid=43).resumed(ORDER, FIND, times=30))):
        box.write(f"runs/{chunk_name(pid=pid)}", lz4(service.whole()))
    box.selftrace("convert", folder, "--format", "nettrace", "-o", "merged.nettrace")
    merged = samples(box, box.path / "merged.nettrace", "--split", "route")
    assert merged == samples(box, folder, "--split", "route")
    assert merged[f"route!{ORDER}", SERVER, FIND] == 30


def test_a_blocked_worker_is_known_although_the_pools_loop_is_left_out(box):
    wait = CORE + "Threading.Tasks.Task.InternalWait"
    told = dict(kept=2, callers=[GET])
    service = (Service().state(BLOCKED, [*POOL, *RESUME, LOAD, wait], **told)
               .state(BLOCKED, ["Shop!Own.Thread", *RESUME, LOAD, wait], step=70 * MS, **told)
               .state(GONE, [], step=500 * MS))
    service.stream.event(definition(RUNTIME, 50), u32(1, 0) + bytes(2))
    (process,) = box.report("threadpool", trace=written(box, service))["processes"]
    assert [(row["method"], row["time_us"]) for row in process["methods"]] == [
        (LOAD, 70_000)]


def test_memory_does_not_grow_with_the_trace_ids(box):
    """They and their spans' ids alone are 7 MB."""
    trace = box.write("many.nettrace", many_requests(300_000))
    summary, requests = (box.selftrace(
        "report", trace, name, "--route", ORDER, "--format", "json",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (6 << 20,) * 2)).json()
        for name in ("summary", "requests"))
    assert summary["total_us"] == requests["processes"][0]["cpu_us"] == 300_000 * SAMPLE_US


def test_a_runtime_async_method_and_its_thunk_are_one_frame(box):
    thunk, body, plain = 0x10000, 0x20000, 0x30000
    service = Service()
    service.stream.module(1, "/srv/Shop.dll").method(plain, "Sum", signature="int32  ()")
    service.stream.method(thunk, "Add", signature="class System.Threading.Tasks.Task  (int32)")
    service.stream.method(body, "Add", signature="void  (int32)")
    service.stream.cpu(SAMPLE_US, [plain, plain, body, thunk, body, thunk])
    assert samples(box, written(box, service)) == {
        ("Shop!Shop.Cart.Add",) * 2 + ("Shop!Shop.Cart.Sum",) * 2: 1}


def test_inlined_methods_on_one_side_only_are_no_change_and_leave_the_callers(box):
    inlined = Service().resumed(ORDER, GET, LOAD).cpu([PRICE])
    place = inlined.addresses["place"] = inlined.addresses[LOAD] + 4
    inlined.stream.agent(16, "Place", u64(place) + u32(4, 0) + bytes(1) + u32(1)
                         + u64(inlined.addresses[PRICE]) + u32(0))
    inlined.resumed(ORDER, GET, "place", times=400)
    assert samples(box, written(box, inlined))[SERVER, GET, LOAD, PRICE] == 400
    result = compared(box, Service().resumed(ORDER, GET, LOAD, times=401).cpu([PRICE]), inlined,
                      "--inclusive", "--fail-on", "method:Orders.Get>1%").json()
    assert not result["physical"] and result["rules"][0]["b_us"] == 401 * SAMPLE_US
    assert result["grew"] == result["shrank"] == result["within_noise"] == []


def test_a_packages_middleware_is_not_blamed_for_what_it_awaits(box):
    logs, mvc = "Serilog.AspNetCore!Middleware.Invoke", "Microsoft.AspNetCore.Mvc!Invoker.Next"
    writes = "System.Text.Json!Writer.Write"
    trace = written(box, Service().resumed(ORDER, logs, mvc, writes, times=3)
                    .resumed(ORDER, logs, writes).resumed(ORDER, GET))
    (process,) = box.report("requests", "--route", ORDER, trace=trace)["processes"]
    assert {tuple(row["stack"]): row["time_us"] // SAMPLE_US for row in process["stacks"]} == {
        (writes,): 3, (writes, logs): 1, (GET,): 1}
    assert "ASP.NET Core 60.0%, Serilog.AspNetCore 20.0%" in box.selftrace("report", trace).stdout


def test_the_programs_own_middleware_is_not_blamed_for_the_request_that_it_hands_on(box):
    guard, writes = "Shop!Shop.Guard.InvokeAsync", "System.Text.Json!Writer.Write"
    mvc = "Microsoft.AspNetCore.Mvc.Core!Microsoft.AspNetCore.Mvc.ResourceInvoker.InvokeAsync"
    answers = "Microsoft.AspNetCore.Http!Microsoft.AspNetCore.Http.Response.WriteAsync"
    trace = written(box, Service().resumed(ORDER, guard, mvc, writes, times=200)
                    .resumed(ORDER, guard, answers, writes, times=9)
                    .resumed(ORDER, guard, writes, times=3)
                    .resumed(ORDER, guard, mvc, GET, answers, times=2))
    summary = box.report("summary", trace=trace)
    assert [(row["name"], row["charged_us"] // SAMPLE_US) for row in summary["own_methods"]] == [
        (guard, 3), (GET, 2)]
    assert [finding["method"] for finding in summary["findings"]] == [writes]
    first = box.report("topN", "--mine", "--inclusive", trace=trace)["functions"][0]
    assert (first["name"], first["inclusive_percent"]) == (guard, 100)
