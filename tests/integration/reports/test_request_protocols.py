"""The profile `requests` on gRPC, HTTP/2 and WebSockets, in a service that calls itself."""

import pytest

from truth import PROJECT

ROUNDS = 5


@pytest.mark.parametrize("protocol", ["http1", "http2"])
def test_each_request_is_counted_and_a_websocket_is_no_stall(box, protocol):
    box.traced(["dotnet", box.stage.project(PROJECT), ROUNDS, protocol, "light", "sockets"],
               env={"SELFTRACE_PROFILES": "requests"})
    [report] = box.report("requests", "-n", 100)["processes"]
    counts = {row["route"].replace(":int", ""): row["count"] for row in report["routes"]}
    for route in "POST /truth.Oracle/GrpcAsk", "GET /await/{id}", "GET /api/orders/{id}":
        assert counts[route] == ROUNDS + 1
    assert (counts["GET /socket"], report["unfinished_count"]) == (1, 0)
    assert box.report("stalls")["processes"][0]["request_count"] == report["request_count"] - 1
