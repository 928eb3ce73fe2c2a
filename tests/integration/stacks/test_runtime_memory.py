"""lib/clr reads from a runtime's memory what its events say, and the agent needs nothing else."""

import shutil
import signal
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from builds import Build, command_of, label
from controlling import status_of
from harness import DOTNET_MAJOR
from managed_stacks import FASTEST, assert_share, is_right, sampled, short_name
from service import stand_in
from store import running_store
from tangle import await_tangle, id_of

RUNTIME = "Microsoft-Windows-DotNETRuntime"
Method = namedtuple("Method", "verdict module type name signature", defaults=[""] * 2)
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
reads_others = pytest.mark.skipif(YAMA.exists() and int(YAMA.read_text()) > 0,
                                  reason="Yama forbids reading another process's memory")


def announcing(box):
    return {"DOTNET_EnableEventPipe": 1, "DOTNET_EventPipeOutputStreaming": 1,
            "DOTNET_EventPipeOutputPath": box.path / "live.nettrace", "DOTNET_RichDebugInfo": 1,
            "DOTNET_EventPipeConfig": f"{RUNTIME}:0x2000000018:5"}


def thread_named(process, name):
    return next(task.name for task in Path(f"/proc/{process.pid}/task").iterdir()
                if (task / "comm").read_text() == f"{name}\n")


def checked_methods(box, process, runtime=DOTNET_MAJOR):
    """Each method that was announced as it came or in a rundown, as clr_check judges it."""
    box.dotnet_trace("collect", "-p", process.pid, "--providers", f"{RUNTIME}:0:4",
                     "--duration", "00:00:00:01", "-o", "rundown.nettrace")
    process.send(signal.SIGSTOP)
    maps = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
    image = next(line for name in ("/libcoreclr.so", "/Builds") for line in maps
                 if line.endswith(name) and line.split()[2] == "00000000")
    lines = box.run([*box.native("clr_check"), process.pid, image.partition("-")[0],
                     "live.nettrace", "rundown.nettrace"]).stdout.splitlines()
    owner = process.pid if runtime >= 11 else 1  # of a lock that says 1
    assert lines[0] == f"threads\t{thread_named(process, '.NET Finalizer')}\t{owner}"
    process.send(signal.SIGKILL)
    assert [line for line in lines if line.startswith("wrong")][:5] == []
    compiled, precompiled, inlined, with_call = map(int, lines[-1].split("\t")[1:])
    assert compiled > 100 and precompiled > 1000
    assert with_call > max(0.9 * inlined - 10, 0), lines[-1]
    return [Method(*line.split("\t")) for line in lines[1:-1]]


@reads_others
def test_every_method_of_a_large_service_is_read_as_its_events_have_it(box):
    with running_store(box, announcing(box)) as store:
        with store.loaded():
            pass
        methods = checked_methods(box, store.process)
    counts = Counter(method.verdict for method in set(methods))
    print(counts)
    assert counts["compiled"] > 5000 and counts["precompiled"] > 5000 and counts["freeable"] > 100


@reads_others
@pytest.mark.parametrize("build", [
    Build(8, "shared"), Build(9, "shared"), Build(10, "shared"), Build(11, "shared"),
    Build(9, "single_file"), Build(10, "all_in_one")], ids=label)
def test_code_of_every_kind_is_read_as_its_events_have_it(box, build):
    process = box.start([*command_of(box, build), "EveryKind"], announcing(box))
    assert [process.read_line().split()[0] for _ in range(2)] == [str(build.runtime), "1"]
    methods = checked_methods(box, process, build.runtime)
    found = {(method.verdict, method.name) for method in methods}
    assert found >= {("freeable", "Émis"), ("freeable", "Fleeting"), ("compiled", "Lasting"),
                     ("precompiled", "WriteLine")}
    if build.kind == "shared":
        assert found >= {("freeable", "FromFile"), ("compiled", "FromBytes"), ("compiled", "Pass")}


def test_a_deadlock_is_found_where_locks_hold_managed_ids(box):
    host = box.start([*command_of(box, Build(11, "shared")), "Tangle"], box.preload())
    assert [host.read_line().split()[0] for _ in range(2)] == ["11", "ready"]
    status_of(box, host)
    stacks = await_tangle(box, host, deadlocks=1, dozers=3)
    assert set(stacks["deadlocks"][0]) == {id_of(stacks, f"monitor-{side}") for side in "ab"}


def test_cpu_sampling_starts_no_session_in_the_runtime(box):
    assert box.traced(box.dotnet("Listened"), FASTEST).stdout == "False\n"
    assert box.folded().through("Scenarios!Scenarios.Spin.Burn")
    assert box.traced(box.dotnet("Listened")).stdout == "True\n"


@pytest.mark.parametrize("profile, warnings",
                         [("cpu-sampling", 0), ("exceptions, cpu-sampling", 1)])
def test_frames_are_named_with_diagnostics_off(box, profile, warnings):
    run = box.traced(box.dotnet("Shapes", 0.6), FASTEST.replace("cpu-sampling", profile),
                     {"DOTNET_EnableDiagnostics": 0})
    assert run.stderr.count("\n") == run.stderr.count("turns off the runtime's events") == warnings
    stacks = sampled(box)
    assert_share(stacks, is_right, 0.98)
    assert stacks.through("dynamicClass.Emitted")
    assert stacks.through("System.Text.Json!System.Text.Json.")


def test_a_method_that_is_freed_before_it_is_looked_up_never_gets_anothers_name(box):
    """The runtime's events arrive long after their methods have gone."""
    box.traced(box.dotnet("CodeChurn", 2, "throw"),
               "[trace]\nprofiles = cpu-sampling, exceptions\n[sampler]\nrate = 20")
    for stacks in (sampled(box), box.folded(None, "--view", "exceptions")):
        pairs = {(short_name(caller), short_name(callee))
                 for stack in stacks for caller, callee in zip(stack, stack[1:])}
        assert {caller for caller, _ in pairs} >= {"RunEven", "RunOdd"}
        assert not pairs & {("RunEven", "Odd"), ("RunOdd", "Even")}


def test_code_that_is_freed_is_named_rightly_or_not_at_all_with_diagnostics_off(box):
    box.traced(box.dotnet("CodeChurn", 1.5), FASTEST, {"DOTNET_EnableDiagnostics": 0})
    for name in ("Even", "Odd"):
        called = sampled(box).where(lambda stack: f"CodeChurn.Run{name}" in "".join(stack[-2:-1]))
        assert {short_name(stack[-1]) for stack in called} & {"Even", "Odd"} == {name}


@pytest.fixture
def failing_dotnet(box):
    """The `dotnet` of a runtime whose descriptor has a wrong offset."""
    if DOTNET_MAJOR < 9:
        pytest.skip("needs a runtime with a descriptor")
    root = box.mkdir("dotnet")
    shared = max((box.stage.sdk / "shared/Microsoft.NETCore.App").glob(f"{DOTNET_MAJOR}.*"))
    copy = root / "shared/Microsoft.NETCore.App" / shared.name
    shutil.copytree(shared, copy)
    shutil.copy(box.stage.sdk / "dotnet", root)
    (root / "host").symlink_to(box.stage.sdk / "host")
    runtime = (copy / "libcoreclr.so").read_bytes()
    assert b'"ChunkIndex":2' in runtime
    (copy / "libcoreclr.so").write_bytes(runtime.replace(b'"ChunkIndex":2', b'"ChunkIndex":6'))
    yield root / "dotnet"
    shutil.rmtree(root)


def test_a_runtime_that_fails_the_checks_is_named_from_events_after_one_line(box, failing_dotnet):
    run = box.traced([failing_dotnet, *box.dotnet("Shapes", 0.6)[1:]], FASTEST)
    assert run.stderr.count("\n") == 1 and "managed frames are named from events" in run.stderr
    stacks = sampled(box).through("Shapes.Repeat")
    assert_share(stacks, is_right, 0.98)
    assert stacks.total > sampled(box).total / 2


def attach_to_many_methods(box, dotnet, *flags, **memory):
    host = box.start([dotnet, *box.dotnet("ManyMethods")[1:]], stand_in(box))
    host.read_line()
    stand_in(box, **memory)
    trace = box.path / "many.nettrace"
    return trace, box.selftrace("collect", "-p", host.pid, "-o", trace, "--duration", "2", *flags)


def test_a_list_of_methods_larger_than_max_memory_comes_whole(box, failing_dotnet):
    trace, _ = attach_to_many_methods(box, failing_dotnet, "--max-memory", "4M")
    assert box.report("events", trace=trace)["lost"] == 0
    assert box.folded(trace).through("Scenarios!Scenarios.Spin.Burn")
    assert not box.folded(trace).through("[unknown")


def test_names_that_find_no_room_are_counted_and_modules_stay_named(box, failing_dotnet):
    trace, run = attach_to_many_methods(box, failing_dotnet, memory_max=500 << 20,
                                        memory_current=497 << 20, memory_stat="inactive_file 0")
    assert "too close to its memory limit" in run.stderr
    assert box.report("events", trace=trace)["lost"] > 10_000
    assert "names_buffer_full" in box.selftrace("report", trace).stdout
    assert not box.folded(trace).through("[unknown]!")
