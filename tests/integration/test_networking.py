"""Concurrent requests to the program's own server are told apart by their activity ids."""

import pytest

COUNT = 4
PROVIDERS = ["System.Net.Http", "System.Net.NameResolution", "System.Net.Security",
             "System.Net.Sockets"]


@pytest.mark.parametrize("command", ["collect", "collect-linux"])
@pytest.mark.parametrize("flags", [("--profile", "net"), ("--providers", ",".join(PROVIDERS))],
                         ids=["profile", "providers"])
def test_activity_ids_pair_each_request_with_its_response(box, command, flags):
    box.selftrace(command, *flags, "-o", "net.nettrace", "--", *box.dotnet("Fetches", COUNT))
    events = box.report("events", "--list", trace="net.nettrace")["events"]
    assert {event["provider"] for event in events} >= set(PROVIDERS)

    requests = [event for event in events
                if event["provider"] == "System.Net.Http" and event["id"] in (1, 2)]
    assert [event["id"] for event in requests] == [1] * COUNT + [2] * COUNT
    paths = {event["activity_id"]: event["fields"]["pathAndQuery"] for event in requests[:COUNT]}
    statuses = {paths[event["activity_id"]]: event["fields"]["statusCode"]
                for event in requests[COUNT:]}
    assert statuses == {f"/{number}": 200 + number for number in range(COUNT)}
