"""The awaits that tests/programs/truth lacks, and a thread that blocks in an async method."""

import pytest

from harness import DOTNET_MAJOR

# The digit of its trace id, the method that works, and the one that awaits it.
KINDS = [(2, "LoopInner", "LoopOuter"), (3, "Work", "StreamOuter"), (4, "Work", "PostedOuter"),
         (5, "Work", "TimeoutOuter"), (7, "Work", "LocalsOuter"), (8, "Work", "LocalsOuter"),
         (9, "Work", "ParallelOuter")]


@pytest.mark.parametrize("runtime, tiered", [(DOTNET_MAJOR, 1), (11, 0)])
def test_each_kind_of_await_has_its_caller_and_trace_id(box, runtime, tiered):
    program = box.stage.project("tests/programs/dotnet", f"awaiters{runtime}", runtime)
    box.traced([box.stage.dotnet_root(runtime) / "dotnet", program, "Awaiters"],
               env={"SELFTRACE_PROFILES": "cpu-sampling,thread-time", "SELFTRACE_SAMPLER_RATE": 250,
                    "DOTNET_TieredCompilation": tiered})
    for digit, inner, outer in KINDS:
        worked = box.folded(None, "--trace-id", str(digit) * 32).through(f"Awaiters.{inner}")
        assert worked.total > 40_000, outer
        assert worked.through(f"Awaiters.{outer}").total > 0.7 * worked.total, outer

    slept = box.folded(None, "--view", "wall", "--trace-id", "6" * 32).through("Thread.Sleep")
    assert slept.through("Awaiters.SleepOuter").total == slept.total > 250_000
