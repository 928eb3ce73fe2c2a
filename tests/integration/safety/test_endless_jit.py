"""The runtime loses memory for each method whose inlining it describes, so the agent ends that."""

import pytest

from harness import DOTNET_MAJOR, wait_until


@pytest.mark.parametrize("runtime", sorted({8, DOTNET_MAJOR, 11}))
def test_a_host_that_compiles_for_ever_stops_growing(box, runtime):
    program = box.stage.project("tests/programs/dotnet", f"endless{runtime}", runtime)
    host = box.start([box.stage.dotnet_root(runtime) / "dotnet", program, "EndlessJit"],
                     box.preload(env={"SELFTRACE_LOG": "info"}))
    wait_until(lambda: "shows no inlined methods" in host.result().stderr, "the agent to notice")
    assert int(host.wait().stdout) < 2000  # of 4,000 bytes or more that would be lost
