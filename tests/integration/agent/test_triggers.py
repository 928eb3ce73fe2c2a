"""The recorder and each kind of trigger and of action, in real hosts."""

import re
import signal
import time
import urllib.request

import pytest

from builds import Build, command_of
from harness import REPO, wait_until
from triggering import Host, snapshots, trigger

RECORDER = "[storage]\nflush_interval = 100ms\n[recorder]\nwindow = 10m\n"
# Low enough for a host that gets little of a busy machine, and above an idle one.
BUSY = "cpu > 3%"


def listed(box, trace, name):
    return box.report("events", "--list", "--event", f"Selftrace/{name}", trace=trace)["events"]


def own_events(box, trace, name):
    return [event["fields"] for event in listed(box, trace, name)]


def firing(box, trace):
    [fields] = own_events(box, trace, "Trigger")
    return fields


def cgroup(box, **files):
    folder = box.path / "cgroup"
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        box.write("cgroup/new", text).rename(folder / name.replace("_", ".", 1))
    return {"SELFTRACE_CONTAINER_CGROUP": folder}


def memory_use(box, used, limit=1 << 30):
    return cgroup(box, memory_max=f"{limit}\n", memory_current=f"{used}\n",
                  memory_stat="anon 0\nfile 0\ninactive_file 0\n")


def test_a_recorder_in_memory_writes_nothing_unasked(box):
    box.traced(box.native("spin", 0.3), ini=RECORDER + trigger("crash"))
    assert not box.chunks() and not box.chunks(suffix=".part") and not snapshots(box)


def test_a_recorder_on_disk_drops_the_old_and_survives_a_kill(box):
    ini = "[storage]\nflush_interval = 50ms\n[recorder]\nwindow = 1s\nkeep_in = disk\n"
    host = Host(box, ini, box.native("spin", 600))

    def sequences():
        return [int(re.search(r"_(\d+)\.", chunk.name)[1]) for chunk in box.chunks()]
    wait_until(lambda: min(sequences(), default=0) > 3, "the first chunks to go")
    host.process.send(signal.SIGKILL)
    host.process.wait(-signal.SIGKILL)
    assert len(sequences()) <= 12
    assert box.folded().share("spin!burn") > 0.5


def test_a_snapshot_holds_the_time_before_and_after_with_names_for_dotnet_trace(box):
    ini = RECORDER + trigger("event Troubles-Till[Jammed]", after="1s")
    host = Host(box, ini + "[storage]\nchunk_duration = 300ms\n")
    host.do("warm-up", "pay", "jam")
    saved = host.snapshot()
    assert not list(box.output.glob("*.lz4*"))
    assert firing(box, saved) == {
        "Name": "t", "When": "event Troubles-Till[Jammed]", "Value": 0, "Unit": "",
        "Detail": "Jammed", "HeldNanoseconds": 0, "Actions": "snapshot"}
    assert [end["How"] for end in own_events(box, saved, "End")] == ["snapshot"]
    times = [listed(box, saved, name)[0]["time_us"] for name in ("Trigger", "End")]
    assert times[1] - times[0] >= 999_999
    summary = box.selftrace("report", saved)
    assert "t fired" in summary.stdout and summary.stderr == ""
    assert box.folded(saved).through("Troubles.WarmUp")
    box.selftrace("convert", saved, "--format", "nettrace", "-o", "saved.nettrace")
    top = box.dotnet_trace("report", "saved.nettrace", "topN", "-n", "500", "--inclusive").stdout
    assert "Troubles.WarmUp" in top


def test_a_stalled_disk_holds_up_a_snapshot_and_nothing_else(box):
    gate = box.write("gate", "")
    ini = RECORDER + trigger("event Troubles-Till[Paid]") + trigger("exception *Jam*", "next")
    host = Host(box, ini, env={"LD_PRELOAD": f"{box.library} {box.program('libdisk_gate.so')}"})
    host.do("pay")
    wait_until(lambda: box.chunks(suffix=".part"), "the writer to reach the gate")
    host.do("warm-up", "throw")
    host.folder("next")
    assert not host.says("saved the snapshot")
    gate.unlink()
    assert box.folded(host.snapshot("next")).through("Troubles.WarmUp")


def test_cpu_fires_after_its_time_and_no_more_often_than_max(box):
    ini = RECORDER + trigger(BUSY, for_="1s", cooldown="1s", max=2, do="snapshot, stacks")
    host = Host(box, ini + trigger(BUSY, "later", for_="5s"), box.native("spin", 600))
    first = host.snapshot()
    host.snapshot("later")
    host.await_log(r"(?s)t has its stacks.*t has its stacks")
    assert [folder.suffix for folder in snapshots(box)].count(".t") == 2
    fired = own_events(box, first, "Trigger")[0]
    assert fired["Unit"] == "percent" and 3 < fired["Value"] < 150
    assert fired["HeldNanoseconds"] >= 1e9
    assert box.folded(first).share("spin!burn") > 0.5
    assert "spin" in (first / "stacks.txt").read_text()


def test_memory_and_throttling_follow_the_container(box):
    memory_use(box, 100 << 20)
    env = cgroup(box, cpu_max="50000 100000\n", cpu_stat="nr_periods 0\nnr_throttled 0\n")
    ini = (RECORDER + trigger("memory > 90%", "full") + trigger("memory > 64M", "large")
           + trigger("throttling > 25%", "slow"))
    host = Host(box, ini, box.native("spin", 600), env)
    assert firing(box, host.snapshot("large"))["Value"] == 100 << 20
    assert not host.says("trigger (full|slow) fired")
    memory_use(box, 960 << 20)
    cgroup(box, cpu_stat="nr_periods 10\nnr_throttled 4\n")
    for name, value in (("full", 93.75), ("slow", 40)):
        fired = own_events(box, host.snapshot(name), "Trigger")
        assert [fields["Value"] for fields in fired if fields["Name"] == name] == [value]


@pytest.mark.parametrize("when, commands, unit, least, detail", [
    ("gc_pause > 1us", ["collect"], "seconds", 1e-6, ""),
    ("exception *JamException", ["throw-other", "throw"], "", 0, "JamException: the till is stuck"),
    ("exceptions *JamException > 3/s", ["keep-throwing"], "per_second", 4, ""),
    ("starvation", ["keep-blocking"], "", 2, "threads in the pool"),
    ("counter Troubles.Shop[orders.queued] > 500", ["queue"], "", 700, ""),
    ("event Microsoft-Windows-DotNETRuntime[GC/Start]", ["collect"], "", 0, ""),
])
def test_a_trigger_turns_on_its_own_events(box, when, commands, unit, least, detail):
    held_s = int(when.split()[0] in ("exceptions", "starvation", "counter"))
    host = Host(box, "[trace]\nprofiles = cpu-sampling\n" + RECORDER + trigger(when, for_=held_s))
    host.do(*commands)
    fired = firing(box, host.snapshot())
    assert (fired["When"], fired["Unit"]) == (when, unit)
    assert fired["Value"] >= least and detail in fired["Detail"]
    assert fired["HeldNanoseconds"] >= held_s * 1e9


def test_a_slow_request_is_named(box):
    service = ["dotnet", box.stage.project("samples/service"), "--urls", "http://127.0.0.1:0"]
    host = Host(box, RECORDER + trigger("request /sync* > 90ms"), service)
    line = host.first_line
    while "Now listening on" not in line:
        line = host.process.read_line()
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for endpoint in ("linq", "sync-over-async"):
        client.open(f"{line.split()[-1]}/{endpoint}", timeout=60).close()
    fired = firing(box, host.snapshot())
    assert fired["Detail"].startswith("GET /sync-over-async") and fired["Value"] > 0.09


def test_a_crash_saves_the_window_and_the_stacks(box):
    host = Host(box, RECORDER + trigger("crash", do="snapshot, stacks"))
    host.do("warm-up")
    host.send("crash")
    host.process.wait(-signal.SIGABRT)
    [saved] = snapshots(box)
    fired = firing(box, saved)
    assert fired["Value"] == signal.SIGABRT and fired["Detail"].startswith("SIGABRT")
    assert own_events(box, saved, "End") == [{"How": "signal", "Code": signal.SIGABRT}]
    assert box.folded(saved).through("Troubles.WarmUp")
    stacks = (saved / "stacks.txt").read_text()
    [crashed] = [each for each in stacks.split("\n\n") if f": {host.process.pid} " in each]
    assert "abort" in crashed and "Troubles.Run" in crashed, stacks
    assert f"signal came to thread {host.process.pid}." in stacks


@pytest.mark.parametrize("number, count", [(signal.SIGSEGV, 1), (signal.SIGTERM, 0)])
def test_only_a_fault_is_a_crash(box, number, count):
    host = Host(box, RECORDER + trigger("crash", do="snapshot, stacks"), box.native("spin", 600))
    host.process.send(number)
    host.process.wait(-number)
    assert len(snapshots(box)) == count


def test_a_crash_waits_for_a_slow_disk_to_take_its_snapshot(box):
    gate = box.write("gate", "")
    host = Host(box, RECORDER + trigger("crash"), box.native("spin", 600),
                {"LD_PRELOAD": f"{box.library} {box.program('libdisk_gate.so')}"})
    host.process.send(signal.SIGSEGV)
    folder = host.folder()
    time.sleep(1)  # longer than a crash without triggers waits
    gate.unlink()
    host.process.wait(-signal.SIGSEGV)
    assert own_events(box, folder, "End") == [{"How": "signal", "Code": signal.SIGSEGV}]


def test_a_heavier_profile_is_a_trace_of_its_own_that_ends(box):
    ini = trigger("event Troubles-Till[Jammed]", do="profile", after="2s",
                  profiles="thread-time")
    host = Host(box, RECORDER + ini)
    host.do("jam")
    folder = host.folder()
    wait_until(lambda: box.chunks(folder / "profiles"), "the profile to end")
    assert sorted(path.name for path in folder.iterdir()) == ["profiles"]
    assert firing(box, folder / "profiles")["Actions"] == "profile"
    assert box.folded(folder / "profiles", "--view", "wall").through("Troubles.Run")
    assert own_events(box, folder / "profiles", "End")[0]["How"] == "stopped"


@pytest.mark.parametrize("may_copy, name", [(1, "heap.gcdump"), (0, "heap")])
def test_each_heap_snapshot_is_whole_and_names_its_types(box, may_copy, name):
    assert box.command.exists()  # beside the library
    ini = trigger("exception *JamException", do="heap", max=2, cooldown="1s")
    host = Host(box, RECORDER + ini, env={"DOTNET_EnableDiagnostics_Profiler": may_copy})
    host.do("keep-throwing")
    host.await_log("(?s)t has its heap snapshot.*t has its heap snapshot")
    assert len(snapshots(box)) == 2
    for folder in snapshots(box):
        assert [path.name for path in folder.glob("heap*")] == [name]
        report = box.selftrace("gcdump", "report", folder / "heap", "--format", "json")
        assert report.json()["warnings"] == [] and "System.String" in report.stdout


def test_an_unhandled_out_of_memory_exception_leaves_a_dump(box):
    ini = RECORDER + trigger("exception OutOfMemoryException", do="snapshot, dump")
    host = Host(box, ini, env={"DOTNET_GCHeapHardLimit": "0x1000000"})
    host.send("exhaust")
    result = host.process.wait(-signal.SIGABRT)
    [saved] = snapshots(box)
    assert "t has its dump" in result.stderr
    assert firing(box, saved)["Detail"].startswith("System.OutOfMemoryException")
    assert (saved / "core.dmp").stat().st_mode & 0o077 == 0
    shown = box.dotnet_tool("dotnet-dump", "analyze", saved / "core.dmp", "-c", "clrthreads",
                            "-c", "exit")
    assert "System.OutOfMemoryException" in shown.stdout


def test_a_caught_out_of_memory_exception_leaves_a_dump_and_the_host_goes_on(box):
    host = Host(box, trigger("exception OutOfMemoryException", do="dump", dump_type="mini"),
                env={"DOTNET_GCHeapHardLimit": "0x1000000"})
    host.do("exhaust-and-catch")
    host.await_log("t has its dump")
    assert (host.folder() / "core.dmp").read_bytes().startswith(b"\x7fELF")
    host.send("pay")
    assert host.process.wait().stdout == "ready\n" * 3
    assert all(chunk.name.startswith("Scenarios") for chunk in box.chunks())


def test_a_single_file_program_gives_a_full_dump_for_the_default_type(box):
    when = "event Microsoft-Windows-DotNETRuntime[Method/JittingStarted]"
    ini = trigger(when, do="dump") + trigger(when, "small", do="dump", dump_type="mini")
    host = Host(box, ini, [*command_of(box, Build(9, "single_file")), 600, "TinyLeaves"])
    host.await_log("small took no dump: .*dump_type = full")
    host.await_log("t has its dump")
    assert (host.folder() / "core.dmp").stat().st_size > 1 << 20


def test_a_dump_that_fails_gives_the_reason_in_the_log_alone(box):
    host = Host(box, trigger("event Troubles-Till[Jammed]", do="dump", dump_type="mini"),
                box.native("refusing", "ptrace", *box.dotnet("Troubles")))
    host.do("jam")
    host.await_log("t took no dump: createdump failed: .*ptrace")
    result = host.process.wait()
    assert result.stdout == "ready\n" * 2 and "[createdump]" not in result.stderr
    assert not snapshots(box)


@pytest.mark.parametrize("used, cap, refusals", [
    ((1 << 30) - (1 << 20), "1G", ["profile: .*memory limit", "dump: .*memory limit",
                                   "heap snapshot: .*memory limit"]),
    (0, "1M", ["dump: .*raise max_snapshots", "heap snapshot: .*raise max_snapshots"]),
])
def test_what_would_not_fit_is_refused_beforehand(box, used, cap, refusals):
    ini = trigger("event Troubles-Till[Jammed]", do="profile, dump, heap", after="100ms")
    host = Host(box, f"[recorder]\nmax_snapshots = {cap}\n{ini}", env=memory_use(box, used))
    host.do("jam")
    for refusal in refusals:
        host.await_log(f"the trigger t took no {refusal}")
    host.process.wait()
    assert not list(box.output.glob("snapshots/*/core.dmp")) + list(box.output.glob("*/*/heap"))
    assert "trigger_dump" in [note["Topic"] for note in own_events(box, box.output, "Note")]


def test_the_sample_file_loads_and_its_normal_form_does_too(box):
    normal = box.selftrace("config", box.copy(REPO / "samples/recorder.ini")).stdout
    assert normal.count("[trigger.") == 5
    assert box.selftrace("config", box.write("normal.ini", normal)).stdout == normal
