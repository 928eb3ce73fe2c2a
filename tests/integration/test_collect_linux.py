"""The command lines of `dotnet-trace collect-linux`."""

import re
import socket

import pytest

from harness import needs_dotnet_10, wait_until

RUNTIME = "Microsoft-Windows-DotNETRuntime"
HEADER = "pid,processName,supportsCollectLinux"


def settings_given(box, *flags):
    run = box.selftrace("collect-linux", *flags, "--", "sh", "-c", 'cat "$SELFTRACE_CONFIG"')
    return dict(re.findall(r"^(\w+) = ?(.*)$", run.stdout, re.MULTILINE))


@needs_dotnet_10
def test_the_default_is_cpu_samples_and_common_events_with_mixed_stacks(box):
    run = box.selftrace("collect-linux", "--", *box.dotnet("Sandwich", 3, 2))
    (trace,) = box.path.glob("Scenarios_????????_??????.nettrace")
    assert "wall time" not in run.stderr
    thrown = [event["stack"] for event in box.report("events", "--list", trace=trace)["events"]
              if (event["provider"], event["id"]) == (RUNTIME, 80)]
    assert [" ".join(stack).count("trampoline_bounce") for stack in thrown] == [3, 3]
    assert box.folded(trace).total > 0


@pytest.mark.parametrize("flags, expected", [
    ("", {"profiles": "cpu-sampling", "providers": f"{RUNTIME}:0x100003801D:4"}),
    ("--profile thread-time", {"profiles": "thread-time", "providers": ""}),
    ("--providers A:1:5", {"profiles": "", "providers": "A:0x1:5"}),
    ("--clrevents gc+jit --clreventlevel verbose", {"providers": f"{RUNTIME}:0x11:5"}),
    ("--perf-events sched:sched_switch",
     {"profiles": "", "providers": "", "perf_events": "sched:sched_switch"}),
    ("--duration 00:00:05:00", {"duration": "5m"}),
    ("--event-stacks managed", {"event_stacks": "managed"}),
    ("--profile cpu-sampling,gc-collect --providers A --clrevents exception --perf-events faults "
     "--duration 00:01:00 --output all.nettrace",
     {"profiles": "cpu-sampling", "perf_events": "page-faults", "duration": "1m",
      "providers": f"{RUNTIME}:0x8001:4, {RUNTIME}Private:0x1:4, A:0x0:4"}),
])
def test_flags_work_alone_and_combined(box, flags, expected):
    assert settings_given(box, *flags.split()).items() >= {"event_stacks": "mixed",
                                                           **expected}.items()


@pytest.mark.parametrize("flags, message", [
    ("", "tracing every running process is not available in this version"),
    ("-p 1", "-p is not available in this version"),
    ("--name Api", "--name is not available in this version"),
    ("--probe -- true", "takes no program"),
    ("--perf-events sched: -- true", "'sched:' is not a tracepoint"),
])
def test_a_refusal_names_its_cause(box, flags, message):
    assert message in box.selftrace("collect-linux", *flags.split(), status=2).stderr


@needs_dotnet_10
def test_probe_lists_the_runtimes_that_have_a_socket(box):
    assert box.selftrace("collect-linux", "--probe").stdout == "No .NET process was found.\n"
    dotnet = box.start(box.dotnet("Sandwich", "wait"))
    dotnet.read_line()
    mute = box.start(["sleep", "600"])
    with open(f"/proc/{mute.pid}/stat") as stat:
        started = stat.read().split()[21]
    for key in (started, "1"):  # the second is left from an earlier process with that id
        with socket.socket(socket.AF_UNIX) as unanswered:
            unanswered.bind(f"{box.tmp}/dotnet-diagnostic-{mute.pid}-{key}-socket")

    table = [HEADER, f"{dotnet.pid},dotnet,true", f"{mute.pid},sleep,unknown"]
    wait_until(lambda: box.selftrace("collect-linux", "--probe", "-o",
                                     "stdout").stdout.splitlines() == table, table, timeout=30)
    box.selftrace("collect-linux", "--probe", "-o", "probe.csv")
    assert (box.path / "probe.csv").read_text().splitlines() == table
    assert f"\n{dotnet.pid} dotnet .NET 10." in box.selftrace("collect-linux", "--probe").stdout
