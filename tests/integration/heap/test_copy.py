"""Heap snapshots and dumps from a forked copy, for which the process hardly stops."""

import os
import signal
import time
from pathlib import Path

import pytest

import system_call_filter
from builds import Build, command_of, published
from copied import FROM_A_COPY, Copied
from harness import ANY, IS_ROOT, wait_until
from hoard import Hoard, memory_limit
from service import child_group
from triggering import snapshots, trigger

MB = 1 << 20
APM = {"CORECLR_ENABLE_PROFILING": 1, "CORECLR_PROFILER": "{11111111-2222-3333-4444-555555555555}"}
AS_PID_1 = ["unshare", "--map-current-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
PRINT_PEAK_KB = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
                 "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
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


def test_the_command_holds_the_graph_and_not_the_heap(box):
    host = Hoard(box, invoices=1_000_000)
    peak = box.run(["/usr/bin/python3", "-c", PRINT_PEAK_KB, box.command, "gcdump", "collect", "-p",
                    host.pid, "-t", 100, "--no-pause"]).stdout
    assert int(peak) * 1024 < 160_000_000  # which the invoices take


def assert_unaware(host):
    wait_until(lambda: not host.children(), "the copy to be gone")
    assert [host.ask("signals"), host.ask("wait"), host.ask("spawn", 7)] == ["0", "-1", "7"]


def stop_while_reading(host):
    """The command, once there is a copy."""
    command = host.box.start([host.box.command, "gcdump", "collect", "-p", host.pid, "-o", "heap"])
    while FROM_A_COPY not in command.result().stderr:
        assert command.running
    os.killpg(command.pid, signal.SIGSTOP)
    return command


@pytest.mark.parametrize("prefix", [[], AS_PID_1], ids=["plain", "pid_1"])
def test_the_host_sees_no_child_and_no_signal_and_no_file_is_left(box, prefix):
    host = Copied(box, *prefix, holdings={"buyers": 1_000_000})
    if prefix:
        (host.pid,) = host.children()
    files = set(box.path.rglob("*"))
    command = stop_while_reading(host)
    (copy,) = host.children()
    assert host.ask("wait") == "-1"
    assert Path(f"/proc/{copy}/oom_score_adj").read_text() == "1000\n"
    assert not IS_ROOT or len(os.listdir(f"/proc/{copy}/fd")) <= 2
    assert str(copy) not in box.selftrace("ps").stdout.split()
    os.killpg(command.pid, signal.SIGCONT)
    command.wait()
    assert set(box.path.rglob("*")) - files == {box.path / "heap.gcdump"}
    assert_unaware(host)


def test_a_command_that_is_killed_or_stopped_leaves_no_copy_and_no_suspension(box):
    host = Copied(box, holdings={"buyers": 1_000_000})
    stop_while_reading(host)
    wait_until(lambda: not host.children(), "the copy's lease to end")
    for moment in range(30):
        command = box.start([box.command, "gcdump", "collect", "-p", host.pid, "-o", "heap"])
        time.sleep(moment / 1000)
        command.send(signal.SIGKILL)
        command.wait(ANY)
        assert host.ask("sellers", 1) == "ready"
    assert FROM_A_COPY in collect(host)
    assert_unaware(host)


def test_a_copy_ends_with_its_process(box):
    host = Copied(box, holdings={"buyers": 1_000_000})
    command = stop_while_reading(host)
    (copy,) = host.children()
    host.process.send(signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{copy}/ns/mnt").exists(), "the copy to end")
    os.killpg(command.pid, signal.SIGCONT)
    assert "its copy was lost" in command.wait(1).stderr
    assert not list(box.path.glob("*gcdump*"))


@pytest.mark.parametrize("server_gc", [0, 1])
def test_snapshots_beside_collections_are_whole(box, server_gc):
    host = Copied(box, env={"DOTNET_gcServer": server_gc}, holdings={**HELD, "churners": 2})
    for _ in range(8):
        assert own(host.counts("--no-pause")) == OWN
    assert_unaware(host)


def test_a_trigger_takes_its_snapshot_unseen(box):
    assert box.command.exists()  # beside the library
    ini = trigger("exception KeyNotFoundException", do="heap")
    host = Copied(box, env=box.preload(ini), holdings={"holders": 1, "throws": 1})
    (file,) = wait_until(lambda: list(box.output.glob("snapshots/*/heap.gcdump")), "the snapshot",
                         30)
    assert "Copied+OnStack" in box.selftrace("gcdump", "report", file).stdout
    assert_unaware(host)
    assert [folder.name for folder in snapshots(box)] == [file.parent.name]


@pytest.mark.parametrize("what", ["profiler", "system_service", "no_ptrace", "no_close_range"])
def test_what_does_not_stand_in_the_way(box, what):
    options = {
        "profiler": lambda: {"env": {**APM, "CORECLR_PROFILER_PATH": box.program("libapm.so")}},
        "system_service": lambda: {"preexec_fn": system_call_filter.system_service(box)},
        "no_ptrace": lambda: {"preexec_fn": system_call_filter.refusing("ptrace",
                                                                        "process_vm_readv")},
        "no_close_range": lambda: {"preexec_fn": system_call_filter.refusing("close_range")},
    }[what]()
    host = Copied(box, holdings=HELD, **options)
    assert FROM_A_COPY in collect(host, "--no-pause", preexec_fn=options.get("preexec_fn"))
    assert_unaware(host)


def test_a_single_file_program_is_read_with_an_installed_runtime(box):
    host = box.start([*command_of(box, Build(9, "single_file")), 600, "TinyLeaves"])
    host.read_line()
    flags = ["gcdump", "collect", "-p", host.pid, "-t", 100, "-o", "heap"]
    said = box.selftrace(*flags, env={"DOTNET_ROOT": None, "PATH": None}).stderr
    assert "no installed .NET runtime" in said and "pausing" in said
    (installed := box.path / "dotnet/shared/Microsoft.NETCore.App").mkdir(parents=True)
    (installed / "9").symlink_to(published(box, Build(9, "self_contained")))
    box.selftrace(*flags, "--no-pause", env={"DOTNET_ROOT": box.path / "dotnet"})


def test_without_a_copy_the_process_is_paused_and_the_reason_is_said(box):
    host = Copied(box, holdings={"megabytes": 100})
    tight = memory_limit(box, 200 * MB)
    said = collect(host, env=tight)
    assert "no snapshot from a copy: a copy may take" in said and "pausing" in said
    assert "pausing" not in collect(host, "--no-pause", env=tight, status=1)
    host = Copied(box, env={"DOTNET_EnableDiagnostics_Profiler": 0})
    assert "DOTNET_EnableDiagnostics_Profiler=0" in collect(host)
    no_fork = system_call_filter.make_filter(
        system_call_filter.ALLOW, system_call_filter.REFUSE | 1, ["clone"],
        (0, system_call_filter.EQUAL, 0))
    assert "it cannot fork a copy" in collect(Copied(box, preexec_fn=no_fork))


def joining(group):
    if not group:
        pytest.skip("cannot make a cgroup")
    members = open(group / "cgroup.procs", "wb", buffering=0)
    return {"preexec_fn": lambda: members.write(b"0")}


def test_a_process_near_its_limit_of_tasks_is_not_copied(box):
    with child_group("pids") as group:
        host = Copied(box, **joining(group))
        (group / "pids.max").write_text(str(int((group / "pids.current").read_text()) + 8))
        assert "pids.max" in collect(host, "--no-pause", status=1)


def test_the_copy_is_given_up_before_the_memory_limit(box):
    """The host alone ends up below the limit, and with its copy it would not."""
    with child_group("memory") as group:
        options = joining(group)
        is_unified = (group / "memory.max").exists()
        limit = group / ("memory.max" if is_unified else "memory.limit_in_bytes")
        limit.write_text(str(600 * MB))
        host = Copied(box, holdings={"megabytes": 200}, **options)
        host.tell("swell", 280)
        # Nobody reads the dump, so the copy stays.
        os.mkfifo(pipe := box.path / "pipe")
        pipe.chmod(0o666)
        with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)):
            said = box.selftrace("dump", "collect", "-p", host.pid, "--no-pause", "-o", pipe,
                                 status=1).stderr
        assert "the copy was given up, with" in said
        assert host.process.read_line() == "swollen"
        events = (group / ("memory.events" if is_unified else "memory.oom_control")).read_text()
        assert "oom_kill 0" in events
        assert_unaware(host)


@pytest.mark.parametrize("kind", ["Full", "Heap"])
def test_both_tools_open_a_dump_from_a_copy(box, kind):
    host = Copied(box, holdings=HELD)
    box.selftrace("dump", "collect", "-p", host.pid, "--no-pause", "--type", kind, "-o", "core")
    assert (box.path / "core").stat().st_mode & 0o077 == 0
    commands = ["core", "-c", "clrstack -all", "-c", "dumpheap -stat -live", "-c", "exit"]
    for shown in (box.selftrace("dump", "analyze", *commands).stdout,
                  box.dotnet_tool("dotnet-dump", "analyze", *commands).stdout):
        assert shown.count("Scenarios.Copied.Hold()") == 3
        assert ["700", "16,800", "Scenarios.Copied+Seller+Address"] in [
            line.split()[1:] for line in shown.splitlines()]
    assert "only the types Full and Heap" in box.selftrace(
        "dump", "collect", "-p", host.pid, "--no-pause", "--type", "Mini", status=2).stderr
