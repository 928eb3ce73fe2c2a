"""The profile `requests` on the large service, whose Faults.cs has an endpoint for each finding."""

import re
import shlex
import socket
import time
from contextlib import ExitStack, contextmanager

import pytest

from attaching import await_message, interrupt
from store import HEALTHY, HOT_METHOD, SEARCH, running_store

OF_ROUTES = {"query_loop", "slow_dependency", "stuck_requests", "hot_route", "lasting_jit"}
LOOP, SLOW = "/api/customers/3/suggestions", "/api/orders/3/tracking"


@pytest.fixture(scope="module")
def store(module_box):
    with running_store(module_box) as running:
        with running.loaded([*HEALTHY, SEARCH, LOOP]):
            running.get(SLOW)
        yield running


@contextmanager
def attached(store, name, profile="requests"):
    box = store.box
    collect = box.start([box.command, "collect", "-p", store.process.pid, "--profile", profile,
                         "-o", box.path / f"{name}.nettrace"])
    await_message(collect, "selftrace: tracing")
    yield box.path / f"{name}.nettrace"
    interrupt(collect)


def report(store, trace, *arguments):
    return store.box.report(*arguments, trace=trace)["processes"][0]


def routes(store, trace):
    return {row["route"]: row for row in report(store, trace, "requests")["routes"]}


def findings(store, trace):
    found = store.box.report("summary", trace=trace)["findings"]
    return {finding["id"]: finding for finding in found if finding["id"] in OF_ROUTES}


@pytest.fixture(scope="module")
def faults(store):
    with ExitStack() as connections, attached(store, "faults") as trace:
        host, port = store.url.removeprefix("http://").split(":")
        for order in 1, 2, 3:
            connection = connections.enter_context(socket.create_connection((host, int(port))))
            connection.sendall(b"GET /api/orders/%d/export HTTP/1.1\r\nHost: a\r\n\r\n" % order)
        for _ in range(7):
            store.get(LOOP)
            store.get(SLOW)
            for code in range(70):
                store.get(f"/api/coupons/AB-{code}")
            time.sleep(0.5)
    return trace


@pytest.mark.parametrize("name, route, method", [
    ("query_loop", "GET /api/customers/{id:int}/suggestions", "SuggestAsync"),
    ("slow_dependency", "GET /api/orders/{id}/tracking", "TrackAsync"),
    ("stuck_requests", "GET /api/orders/{id}/export", "ExportAsync"),
    ("lasting_jit", "GET /api/coupons/{code}", "IsCoupon")])
def test_a_planted_fault_is_found_with_its_route_and_method(store, faults, name, route, method):
    finding = findings(store, faults)[name]
    # Only a sample tells a parameter's constraint.
    assert finding["route"] in (route, route.replace(":int", ""))
    assert finding["method"] == f"Store!Store.Faults.{method}"
    assert method in store.box.selftrace(*shlex.split(finding["next"])[1:]).stdout


def test_requests_are_counted_with_their_calls(store, faults):
    rows = routes(store, faults)
    [loop] = [row for route, row in rows.items() if route.endswith("/suggestions")]
    assert (loop["count"], loop["queries_per_request"], loop["server_errors"]) == (7, 40, 0)
    assert rows["GET /api/coupons/{code}"]["count"] == 490
    assert rows["GET /api/orders/{id}/export"]["unfinished"] == 3
    assert rows["GET /api/orders/{id}/tracking"]["p50_us"] >= 400_000


def test_stalls_names_the_call_that_a_request_awaited(store, faults):
    stalls = report(store, faults, "stalls", "--route", "*/tracking")["requests"]
    assert len(stalls) == 5
    for stall in stalls:
        call = stall["parts"][0]
        assert (call["cause"], call["method"]) == ("http_call", "Store!Store.Faults.TrackAsync")
        assert call["target"] == store.url + "/carrier/parcels/{id}"
    both = report(store, faults, "net", "--trace-id", stalls[0]["trace_id"])["kinds"]
    assert {kind["kind"]: kind["count"] for kind in both} == {
        "http_server": 2, "http_client": 1, "sql": 1}


def test_a_healthy_run_has_none_of_these_findings(store):
    with store.loaded(HEALTHY, warm_up=50), attached(store, "healthy") as trace:
        store.await_work(2.5)
    assert routes(store, trace)["GET /api/orders/{id}"]["count"] > 0
    assert not findings(store, trace)


def test_default_settings_find_the_route_that_takes_the_cpu_and_suggest_the_profile(store):
    searching = [*HEALTHY, SEARCH, SEARCH]
    with store.loaded(searching, warm_up=50), attached(store, "hot", "always-on") as trace:
        store.await_work(3)
    finding = findings(store, trace)["hot_route"]
    assert (finding["route"], finding["method"]) == ("GET /api/products/search",
                                                     f"Store!{HOT_METHOD}")
    assert "--profile requests" in store.box.selftrace("report", trace).stdout


def test_a_session_that_ends_leaves_another_its_requests(store):
    with attached(store, "outer") as outer:
        with attached(store, "inner") as inner:
            store.get(LOOP)
        store.get(LOOP)
    for trace, count in (inner, 1), (outer, 2):
        assert report(store, trace, "requests")["request_count"] == count


def test_a_flood_is_recorded_in_windows_and_its_count_is_an_estimate(store):
    with attached(store, "flood") as trace:
        served = 0
        while served < 50_000:
            summary = store.box.run(["wrk", "-t1", "-c4", "-d1s", store.url + "/health"]).stdout
            served += int(re.search(r"(\d+) requests in", summary)[1])
    flood = report(store, trace, "requests")
    assert flood["estimated"] and flood["recorded_count"] < served / 2
    assert flood["request_count"] == pytest.approx(served, rel=0.05)


def test_each_query_of_a_flood_counts_once_and_entity_framework_is_not_asked(store):
    with attached(store, "queries") as trace:
        served = 0
        while served < 600:
            summary = store.box.run(["wrk", "-t1", "-c4", "-d1s", store.url + LOOP]).stdout
            served += int(re.search(r"(\d+) requests in", summary)[1])
    [row] = [row for row in routes(store, trace).values() if row["count"]]
    assert row["queries_per_request"] == pytest.approx(40)
    listed = store.box.selftrace("report", trace, "events", "--list").stdout
    assert "Npgsql" in listed and "CommandExecuting" not in listed
