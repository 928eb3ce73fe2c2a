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


@pytest.mark.parametrize("profile", ["net", "net,dotnet-common"])
@pytest.mark.parametrize("rounds, at_once", [(100, 1), (1, 40)])
def test_requests_that_share_an_activity_id_are_all_counted(box, profile, rounds, at_once):
    box.selftrace("collect", "--profile", profile, "--providers", "Fetches", "-o", "net.nettrace",
                  "--", *box.dotnet("Fetches", at_once, rounds))
    events = box.report("events", "--list", trace="net.nettrace")["events"]
    ids = {event["activity_id"] for event in events
           if event["provider"] == "System.Net.Http" and event["id"] == 1}
    if len(ids) == rounds * at_once:
        pytest.skip("this runtime gives every request an id of its own")
    [net] = box.report("net", "--list", trace="net.nettrace")["processes"]
    [sent] = [kind for kind in net["kinds"] if kind["kind"] == "http_client"]
    assert sent["count"] == rounds * at_once and sent["time_us"] > 0
    assert net["statuses"] == [{"status": 200 + n, "count": rounds} for n in range(at_once)]
    assert all(row["target"].endswith("/{id}") for row in net["targets"] if row["status"])
    for row in net["requests_sent"]:
        if row["status"] is not None:
            assert row["target"].endswith(f"/{row['status'] - 200}")
    assert (sent["p50_us"] is None) == (len(net["requests_sent"]) < sent["count"])
    if at_once == 1:
        assert len(net["requests_sent"]) == rounds
