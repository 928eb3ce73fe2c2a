"""From .NET 10 on, exceptions and allocations have their request and their async callers."""

import pytest

from harness import DOTNET_MAJOR

TRACE_ID = ("--trace-id", "7" * 32)
pytestmark = pytest.mark.skipif(DOTNET_MAJOR < 10, reason="no event comes on its own thread")


def awaited(box, view, *flags):
    return box.folded(None, "--view", view, *flags).through("AsyncEvents.Outer")


@pytest.mark.parametrize("profiles", ["always-on", "exceptions", "always-on,exceptions"])
def test_each_exception_has_them_once(box, profiles):
    box.traced(box.dotnet("AsyncEvents", 1000), env={"SELFTRACE_PROFILES": profiles})
    assert box.folded(None, "--view", "exceptions").total == 1000
    assert awaited(box, "exceptions", *TRACE_ID).total >= 900
    assert not [frame for frame in box.folded(None, "--view", "exceptions", "--physical").frames
                if ".so" in frame or "[" in frame.split("!")[-1][:1]]


def test_allocations_have_them(box):
    box.traced(box.dotnet("AsyncEvents", 1000), env={"SELFTRACE_PROFILES": "always-on,alloc"})
    assert awaited(box, "alloc", *TRACE_ID).total == pytest.approx(50_000_000, rel=0.1)


def test_those_of_a_storm_are_unknown_and_not_absent(box):
    box.traced(box.dotnet("AsyncEvents", 2_000_000))
    by_route = box.folded(None, "--view", "exceptions", "--split", "route")
    assert by_route.total == 2_000_000
    assert by_route.through("(no route)").share("AsyncEvents.Outer") == 1
    assert by_route.through("(unknown)").total > 100_000
