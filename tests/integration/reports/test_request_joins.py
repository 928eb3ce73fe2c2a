"""Requests and their calls, in traces whose events of the profile `requests` are known exactly."""

import itertools
import struct

import pytest

from findings import assert_next_shows_the_blamed
from made_requests import BLOCKED, RUNNING, Service
from nettrace_builder import MS, RUNTIME, STRING, U64, definition, second_form, text, u64

SOURCE = "Microsoft-Diagnostics-DiagnosticSource"
ARGUMENTS = [{"Key": STRING, "Value": STRING}]
SERVED = "Microsoft.AspNetCore.Hosting.HttpRequestIn"
EF = "Microsoft.EntityFrameworkCore"


class Server(Service):
    """Times are in milliseconds. A request or a call gives its Activity's id."""

    def __init__(self):
        super().__init__()
        self.spans = itertools.count(1)

    def forward(self, time, source, name, event="Event", stack=(), **arguments):
        second = "EventName" if event == "Event" else "ActivityName"
        kind = definition(SOURCE, 2, event, second_form(
            {"SourceName": STRING, second: STRING, "Arguments": ARGUMENTS}))
        payload = text(source) + text(name) + struct.pack("<H", len(arguments))
        payload += b"".join(text(key) + text(str(value)) for key, value in arguments.items())
        self.stream.event(kind, payload, int(time * MS), 7, self._frames(stack))

    def activity(self, parent=None):
        span = next(self.spans)
        return f"00-{parent[3:35] if parent else f'{span:032x}'}-{span:016x}-00"

    def request(self, start, stop, path="/orders/1", values="[id, 1]", status=200, parent=None,
                upgrades=False):
        key = self.activity(parent)
        if stop is not None:  # from another thread, whose buffer may come first
            self.forward(stop, "Microsoft.AspNetCore", SERVED + ".Stop", K=key, S=status)
        self.forward(start, "Microsoft.AspNetCore", SERVED + ".Start", K=key, M="GET", U=path,
                     W=upgrades)
        if values is not None:
            self.forward(start, "Microsoft.AspNetCore",
                         "Microsoft.AspNetCore.Routing.EndpointMatched", K=key, U=path, V=values)
        return key

    def call(self, start, stop, parent, path="/rates", status="OK", stack=("Shop!Shop.Bank.Ask",)):
        key, name = self.activity(parent), "System.Net.Http.HttpRequestOut"
        self.forward(start, "HttpHandlerDiagnosticListener", name + ".Start", K=key, P=parent,
                     C="https", H="bank", U=path, stack=stack)
        self.forward(stop, "HttpHandlerDiagnosticListener", name + ".Stop", K=key, S=status)

    def ef_query(self, start, stop, within, sql="SELECT 1"):
        key, name = next(self.spans), EF + ".Database.Command.Command"
        self.forward(start, EF, name + "Executing", K=key, A=within, Q=sql,
                     stack=["Shop!Shop.Cart.Load"])
        self.forward(stop, EF, name + "Executed", K=key)

    def npgsql_query(self, start, stop, parent, sql="SELECT 1"):
        key = self.activity(parent)
        self.forward(start, "Npgsql", "shop", "ActivityStart", K=key, P=parent,
                     stack=["Shop!Shop.Cart.Load"])
        self.forward(stop, "Npgsql", "shop", "ActivityStop", K=key, P=parent, S="Unset",
                     G=f"[db.system, postgresql],[db.statement, {sql}],[net.peer.name, db]")

    def window(self, start, stop, goes_on=False, begun=0):
        self.stream.agent(21, "RequestWindow", u64((stop - start) * MS, goes_on, begun), stop * MS,
                          OpenNanoseconds=U64, State=U64, Begun=U64)

    def report(self, box, *arguments):
        trace = box.write("made.nettrace", self.whole())
        return box.report(*arguments, trace=trace)["processes"][0]

    def findings(self, box):
        summary = box.report("summary", trace=box.write("made.nettrace", self.whole()))
        assert_next_shows_the_blamed(box, summary["findings"])
        return {finding["id"]: finding for finding in summary["findings"]}

    def routes(self, box, *flags):
        return {row["route"]: row for row in self.report(box, "requests", *flags)["routes"]}


def test_a_route_has_its_count_statuses_and_percentiles(box):
    server = Server()
    for n in range(1, 101):
        server.request(200 * n, 200 * n + n, f"/orders/{n}", f"[id, {n}]",
                       {1: 404, 2: 500, 3: 503}.get(n, 200))
    server.request(1, 2, "/wp-admin/x", None, 404)
    routes = server.routes(box)
    assert set(routes) == {"GET /orders/{id}", "GET (not found)"}
    assert [routes["GET /orders/{id}"][key] for key in (
        "count", "client_errors", "server_errors", "p50_us", "p99_us")] == [100, 1, 2, 50000, 99000]


def test_a_route_is_named_as_its_samples_name_it(box):
    server = Server()
    server.request(1, 2)
    server.cpu(["Shop!Shop.Cart.Load"], route="GET /orders/{id:int}")
    [row] = server.routes(box).values()
    assert (row["route"], row["count"], row["cpu_us"]) == ("GET /orders/{id:int}", 1, 10000)


def test_calls_at_once_are_waited_for_once_and_a_query_told_twice_counts_once(box):
    server = Server()
    request = server.request(0, 100)
    server.call(10, 40, request)
    server.call(20, 50, request, status="ServiceUnavailable")
    server.ef_query(60, 70, request)
    server.npgsql_query(61, 71, request)
    server.npgsql_query(80, 85, request, "SELECT 2")
    report = server.report(box, "requests")
    assert report["routes"][0]["queries_per_request"] == 2
    assert [(row["dependency"], row["time_us"], row["calls"]) for row in report["dependencies"]] \
        == [("bank", 40000, 2), ("database", 15000, 2)]
    [stall] = server.report(box, "stalls")["requests"]
    assert [(part["cause"], part["time_us"], part["method"], part["target"])
            for part in stall["parts"]] == [
        ("unexplained", 45000, None, None),
        ("http_call", 40000, "Shop!Shop.Bank.Ask", "https://bank/rates"),
        ("query", 15000, "Shop!Shop.Cart.Load", "SELECT ?")]
    assert server.report(box, "net")["statuses"] == [{"status": 200, "count": 1},
                                                     {"status": 503, "count": 1}]


def test_a_query_that_tells_only_of_its_end_has_its_time(box):
    server = Server()
    request = server.request(0, 100)
    server.forward(70, "Npgsql", "shop", "ActivityStop", K=server.activity(request), P=request,
                   S="Unset", G="[db.statement, SELECT 1]", D=250_000)
    [call] = server.report(box, "requests", "--route", "*")["calls"]
    assert (call["target"], call["calls"], call["time_us"]) == ("SELECT ?", 1, 25000)


def test_requests_of_one_trace_keep_their_own_calls(box):
    server = Server()
    outer = server.request(0, 100, "/outer", "")
    inner = server.request(20, 40, "/inner", "", parent=outer)
    server.ef_query(25, 26, inner)
    server.ef_query(27, 28, server.activity(outer))  # either's: its parent is not told
    server.ef_query(50, 51, server.activity(outer))
    server.ef_query(52, 53, outer)
    other = server.request(0, 100, "/outer", "")
    queries = {name: row["queries_per_request"]
               for name, row in server.routes(box, "--trace-id", outer[3:35]).items()}
    assert queries == {"GET /outer": 2, "GET /inner": 1}
    assert server.report(box, "net", "--trace-id", other[3:35])["count"] == 1
    assert server.report(box, "net", "--route", "/inner")["count"] == 2
    assert server.report(box, "stalls", "--route", "/inner")["request_count"] == 1
    failed = box.selftrace("report", "made.nettrace", "net", "--route", "/none", status=1)
    assert "no request" in failed.stderr


def test_a_redacted_trace_keeps_counts_and_times_and_no_text_or_id(box):
    server = Server()
    server.spans = itertools.count(0xabcdef)
    request = server.request(0, 100, "/orders/hunter2", "[id, hunter2]", 503)
    server.call(10, 40, request, "/hunter2")
    for at in range(50, 90, 2):
        server.ef_query(at, at + 1, request, "SELECT hunter2")
        server.npgsql_query(at + 0.5, at + 1, request, "SELECT hunter2")
    server.request(1, 2)
    server.cpu(["Shop!Shop.Cart.Load"], route="GET /orders/{id}")
    box.write("plain.nettrace", server.whole())
    box.selftrace("convert", "plain.nettrace", "--redact", "--format=nettrace", "-o", "r.nettrace")
    for word in "hunter2", "orders", "bank", "abcdef":
        assert word.encode("utf-16-le") not in (box.path / "r.nettrace").read_bytes()
    report = box.report("requests", trace="r.nettrace")["processes"][0]
    [row] = report["routes"]
    assert [row[key] for key in ("route", "cpu_us", "count", "server_errors", "p99_us",
                                 "queries_per_request")] == ["[redacted]", 10000, 2, 1, 100000, 10]
    assert [(row["dependency"], row["time_us"]) for row in report["dependencies"]] == [
        ("[redacted]", 15000), ("database", 5000)]
    stalls = box.report("stalls", trace="r.nettrace")["processes"][0]["requests"]
    assert stalls[0]["trace_id"] is None


def test_urls_that_differ_by_a_name_share_a_row(box):
    server = Server()
    request = server.request(0, 100)
    for n, name in enumerate("abcdefghijklmnopqrst"):
        server.call(n, n + 1, request, f"/users/{name}/photo")
    assert {row["target"] for row in server.report(box, "net")["targets"]} == {
        "GET /orders/{id}", "https://bank/users/{id}/photo"}


def test_windows_of_time_give_fair_estimates_of_quick_and_slow_requests(box):
    server = Server()
    windows = [(4000 * n, 4000 * n + (1000 if n % 4 == 3 else 250)) for n in range(16)]
    for start, stop in windows:
        server.window(start, stop)
        for at in range(start + 5, stop, 10):
            for path, length in ("/quick", 1), ("/slow", 400):
                request = server.request(at, at + length if at + length <= stop else None, path, "")
            server.npgsql_query(at, at + 1, request)
    server.window(64000, 64000)
    report = server.report(box, "requests")
    assert report["estimated"] and report["unfinished_count"] == 0
    routes = {row["route"]: row for row in report["routes"]}
    assert routes["GET /quick"]["count"] == pytest.approx(6400, rel=0.02)
    assert routes["GET /slow"]["count"] == pytest.approx(6400, rel=0.02)
    assert routes["GET /slow"]["queries_per_request"] == 1
    assert not server.report(box, "requests", "--from", "12.1", "--to", "12.9")["estimated"]


def test_the_servers_own_count_makes_up_for_windows_that_slow_it(box):
    server, begun = Server(), 1
    for start in range(0, 20000, 2000):  # 100 a second in a window, and 200 outside
        server.window(start, start, True, begun)
        for n in range(20):
            server.request(start + 10 * n + 1, start + 10 * n + 2, "/a" if n % 4 else "/b", "")
        server.window(start, start + 200, False, begun + 20)
        begun += 20 + 360
    server.window(20000, 20000, 2, begun)  # the session's end, which a trace outlasts
    server.forward(21000, "Other", "Late")
    report = server.report(box, "requests")
    assert report["request_count"] == pytest.approx(3800, rel=0.01)
    assert report["pace_in_windows_percent"] == pytest.approx(50, abs=2)
    assert server.routes(box)["GET /b"]["count"] == pytest.approx(950, rel=0.05)
    assert server.report(box, "requests", "--from", "3", "--to", "9")["request_count"] \
        == pytest.approx(1140, rel=0.01)


def test_entity_frameworks_silent_first_second_lowers_no_average(box):
    server = Server()
    server.request(100, 200)
    server.ef_query(1510, 1520, server.request(1500, 1600))
    server.window(0, 2000, goes_on=True)
    [row] = server.routes(box).values()
    assert (row["count"], row["queries_per_request"]) == (2, 1)


@pytest.mark.parametrize("upgrades, lost, found", [(False, 0, True), (True, 0, False),
                                                   (False, 3, False)])
def test_websockets_and_lost_events_are_no_requests_that_never_end(box, upgrades, lost, found):
    server = Server()
    for start in range(3):
        server.request(start, None, upgrades=upgrades)
    server.stream.agent(2, "Loss", text("runtime_buffer_full") + text("events") + u64(lost))
    server.request(9000, 9001)
    assert ("stuck_requests" in server.findings(box)) == found


def test_a_few_slow_calls_and_a_few_repeats_are_no_findings(box):
    server = Server()
    for n in range(10):
        request = server.request(1000 * n, 1000 * n + (900 if n < 4 else 20))
        server.call(1000 * n, 1000 * n + (890 if n < 4 else 10), request)
        for repeat in range(10):
            server.npgsql_query(1000 * n + repeat, 1000 * n + repeat + 1, request)
    assert not server.findings(box)


@pytest.mark.parametrize("seconds, found", [(6, {"hot_route", "lasting_jit"}), (2, {"hot_route"})])
def test_jit_work_is_a_finding_only_where_it_lasts(box, seconds, found):
    server = Server()
    server.stream.mapping(0x900000, 0xa00000, "/dotnet/libclrjit.so")
    server.addresses["jit"] = 0x900010
    for _ in range(seconds):
        server.cpu(["Shop!Shop.Coupons.Check", "jit"], 70, route="GET /coupons")
        for route in "GET /a", "GET /b":
            server.cpu(["Shop!Shop.Cart.Load"], 15, route=route)
    findings = server.findings(box)
    assert findings.keys() - {"cpu_hot_spot"} == found
    assert {(findings[name]["route"], findings[name]["method"]) for name in found} == {
        ("GET /coupons", "Shop!Shop.Coupons.Check")}


def parts(stall):
    return {part["cause"]: part["time_us"] / 1000 for part in stall["parts"]}


def test_a_request_is_not_charged_with_what_its_thread_does_for_another(box):
    server = Server()
    server.request(0, 100)
    pay, audit = (["Microsoft.AspNetCore!Host.Run", f"Shop!Shop.Cart.{name}"]
                  for name in ("Pay", "Audit"))
    server.cpu(pay, trace=1, span=1).cpu(audit, times=2, trace=9, span=9)
    server.state(BLOCKED, audit, trace=9, span=9).state(RUNNING, audit)
    server.cpu(pay, trace=1, span=2)  # under an Activity of the program's own
    [request] = server.report(box, "stalls")["requests"]
    assert parts(request) == {"running": 20, "unexplained": 80}


def test_a_wait_for_a_lock_after_an_await_is_the_requests(box):
    server = Server()
    server.request(0, 100)
    server.request(5, 6)  # the thread goes on to other work
    pay = ["Shop!Shop.Cart.Pay"]
    server.stream.event(definition(RUNTIME, 81), bytes(3) + u64(1, 2, 3), 19 * MS, 7)
    server.state(BLOCKED, pay, trace=1, span=1, step=20 * MS).state(RUNNING, pay, step=30 * MS)
    server.stream.event(definition(RUNTIME, 91), bytes(3), 51 * MS, 7)
    request = server.report(box, "stalls")["requests"][0]
    assert (parts(request), request["lock_holder"]) == ({"lock": 32, "unexplained": 68}, 3)


def test_a_call_is_made_by_a_method_though_its_longest_run_has_none(box):
    server = Server()
    server.call(10, 90, server.request(0, 100), stack=())
    server.call(110, 120, server.request(100, 200))
    server.call(210, 220, server.request(200, 300, "/other", ""), stack=["Shop!Shop.Other.Ask"])
    [call] = server.report(box, "requests", "--route", "/orders/*")["calls"]
    assert call["method"] == "Shop!Shop.Bank.Ask"
