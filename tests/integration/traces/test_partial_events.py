"""What the runtime's events leave out without saying so."""

import pytest

from harness import DOTNET_MAJOR
from nettrace_builder import Stream


def test_a_rethrow_counts_although_it_may_have_no_event(box):
    box.traced(box.dotnet("Unfinished", "rethrow"))
    [process] = box.report("exceptions")["processes"]
    assert process["count"] + process["without_event"] == 50


def test_a_deep_stack_is_whole_or_marked_where_the_runtime_cut_it(box):
    box.traced(box.dotnet("Unfinished", "deep"))
    [stack] = box.folded(None, "--view", "exceptions")
    if DOTNET_MAJOR >= 10:  # the agent walks the stack of a tapped event itself
        assert stack[0] == "Scenarios!Scenarios.Program.Main"
        assert sum("Descend" in frame for frame in stack) == 151
    else:
        assert stack[0] == "selftrace![truncated]" and "Descend" in stack[1]


@pytest.mark.parametrize("depth", [99, 100])
def test_it_is_marked_in_another_tools_trace(box, depth):
    stream = Stream().thread_sample(0, [1] * depth).thread_sample(10**6, [1] * depth)
    [stack] = box.folded(box.write("deep.nettrace", stream.whole()))
    assert (stack[0] == "selftrace![truncated]") == (depth == 100)


@pytest.mark.skipif(DOTNET_MAJOR < 9, reason="needs System.Threading.Lock")
@pytest.mark.parametrize("scenario, pauses", [("timeout", 0), ("deadlock", 1)])
def test_a_wait_without_a_stop_lasts_to_the_end_unless_it_had_a_timeout(box, scenario, pauses):
    box.traced(box.dotnet("Unfinished", scenario), env={"SELFTRACE_PROFILES": "contention"})
    [process] = box.report("stalls")["processes"]
    assert [pause["kind"] for pause in process["pauses"]].count("lock") == pauses
    assert process["untimed_wait_count"] == 1 - pauses
