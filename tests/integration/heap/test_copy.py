"""Heap snapshots and dumps from a forked copy, for which the process hardly stops."""

import pytest

from copied import FROM_A_COPY, Copied

HELD = {"buyers": 300, "sellers": 700, "holders": 3}
OWN = {"Scenarios.Copied+Buyer+Address": 300, "Scenarios.Copied+Seller+Address": 700,
       "Scenarios.Copied+OnStack": 3, "Scenarios.Copied+OfThread": 3}


def collect(host, *flags, **options):
    return host.box.selftrace("gcdump", "collect", "-p", host.pid, "-t", 100, "-o", "heap", *flags,
                              **options).stderr


def own(counts):
    return {name: counts[name] for name in OWN}


@pytest.mark.parametrize("server_gc, preloaded", [(0, False), (1, True)])
def test_an_idle_heap_is_counted_as_by_the_pausing_walk(box, server_gc, preloaded):
    env = {"DOTNET_gcServer": server_gc, "DOTNET_TieredCompilation": 0}
    host = Copied(box, env=box.preload(env=env) if preloaded else env, holdings=HELD)
    # The first sessions leave objects of their own.
    for _ in range(3):
        collect(host, "--pause", "-o", "walk")
    assert FROM_A_COPY in collect(host)
    result = box.selftrace("diff", "walk.gcdump", "heap.gcdump", "--format", "json").json()
    assert result["a"]["count"] == result["b"]["count"] > 1000
    assert [row for row in result["grew"] + result["shrank"]
            if row["a_count"] != row["b_count"]] == []
    assert own(host.counts()) == OWN
