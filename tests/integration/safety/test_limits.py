"""What runs untraced under a limit runs traced."""

import os
import re
import resource
from pathlib import Path

import pytest

from controlling import start_host
from harness import ANY, IS_ROOT, wait_until
from service import limited_group, own_group

MB = 1 << 20
CURRENT, FUTURE, ON_FAULT = 1, 2, 4


def under(which, limit):
    return {"preexec_fn": lambda: resource.setrlimit(which, (limit, limit))}


def leave_memory(host, spare):
    """Lowers the limit of the host's `limited_group` to this much more than it cannot give up."""
    name = re.search(r"selftrace-test-\w+", Path(f"/proc/{host.pid}/cgroup").read_text())[0]
    parent = own_group("memory") / name
    inner = parent if (parent / "memory.max").exists() else parent / "inner"
    stat = dict(line.split() for line in (inner / "memory.stat").read_text().splitlines())
    used, limit = ("current", "max") if inner == parent else ("usage_in_bytes", "limit_in_bytes")
    files = int(stat["active_file"]) + int(stat["inactive_file"])
    (parent / f"memory.{limit}").write_text(
        str(int((parent / f"memory.{used}").read_text()) - files + spare))


def take_all(box, what, count, *more, **options):
    """Checks that a traced program gets `count` of something. Returns the lines of its stderr."""
    run = box.traced(box.native("at_limits", what, count, *more), **options)
    assert run.stdout == f"{count}\n"
    return run.stderr.splitlines()


def assert_sampled(box, frame="!work_at_the_limit"):
    assert box.folded().through(frame).total >= 50_000


@pytest.mark.parametrize("which", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_a_thousand_threads_fit_a_limit_on_address_space(box, which):
    [line] = take_all(box, "threads", 1000, 400, **under(which, 500_000 * 1024))
    assert "some threads are not sampled" in line and "ulimit -v" in line
    assert_sampled(box)


def test_the_agent_steps_aside_where_it_has_no_address_space(box):
    [line] = take_all(box, "threads", 100, **under(resource.RLIMIT_AS, 40 * MB))
    assert "ulimit -v" in line and "runs untraced" in line


@pytest.mark.parametrize("flags", [CURRENT, FUTURE, CURRENT | FUTURE, CURRENT | FUTURE | ON_FAULT])
def test_mlockall_locks_the_hosts_memory_alone(box, flags):
    command = box.native("at_limits", "lock", flags)
    options = under(resource.RLIMIT_MEMLOCK, 8 * MB)
    traced = box.traced(command, **options)
    (result, locked, later), (_, hosts, hosts_later) = (
        map(int, run.stdout.split()) for run in (traced, box.run(command, **options)))
    assert (result, traced.stderr) == (0, "")
    assert -256 < locked - hosts < 1024  # in KB: the libraries that the agent needs
    assert later - locked == hosts_later - hosts
    assert_sampled(box)


def test_mlockall_still_fails_where_the_host_does_not_fit(box):
    run = box.traced(box.native("at_limits", "lock", CURRENT), **under(resource.RLIMIT_MEMLOCK, MB))
    assert (run.stdout, run.stderr) == ("-1 0 0\n", "")


def as_own_user(box, which, limit):
    """For a limit that all processes of a user share."""
    if not IS_ROOT:
        pytest.skip("only root can run a program as a user that has no others")
    box.path.chmod(0o777)
    return {"user": 2_000_000 + os.getpid(), **under(which, limit)}


def test_the_host_keeps_most_of_its_pending_signals(box):
    [line] = take_all(box, "timers", 70, **as_own_user(box, resource.RLIMIT_SIGPENDING, 100))
    assert "ulimit -i" in line


@pytest.mark.parametrize("what", ["threads", "c11", "fork", "vfork", "spawn"])
def test_the_agent_gives_way_to_a_host_that_reaches_pids_max(box, what):
    with limited_group("pids", 20) as options:
        [line] = take_all(box, what, 19, **options)
    assert "tracing has stopped" in line and "pids.max" in line
    assert len(box.chunks()) == 1
    assert_sampled(box, "!main")


def test_a_vfork_beyond_the_limit_still_fails(box):
    with limited_group("pids", 20) as options:
        assert box.traced(box.native("at_limits", "vfork", 30), **options).stdout == "19\n"


def test_the_agent_steps_aside_under_a_tight_pids_max(box):
    with limited_group("pids", 4) as options:
        [line] = take_all(box, "threads", 3, **options)
    assert "pids.max" in line and "runs untraced" in line


@pytest.mark.parametrize("limit, outcome", [(4, "runs untraced"), (20, "tracing has stopped")])
def test_the_same_holds_for_the_users_limit_on_processes(box, limit, outcome):
    [line] = take_all(box, "threads", limit - 1, **as_own_user(box, resource.RLIMIT_NPROC, limit))
    assert "ulimit -u" in line and outcome in line


def test_the_agent_steps_aside_where_memory_is_short(box):
    with limited_group("memory", 4 * MB) as options:
        [line] = take_all(box, "threads", 3, **options)
    assert "memory limit" in line and "runs untraced" in line


def test_a_dotnet_host_keeps_the_last_of_its_descriptors(box):
    command = box.dotnet("Spin", 0)
    least = next(n for n in range(24, 256, 2)
                 if box.run(command, status=ANY, **under(resource.RLIMIT_NOFILE, n)).status == 0)
    [line] = box.traced(command, **under(resource.RLIMIT_NOFILE, least)).stderr.splitlines()
    assert "ulimit -n" in line and "runs untraced" in line
    assert box.traced(box.dotnet("Spin", 0.3), **under(resource.RLIMIT_NOFILE, 256)).stderr == ""
    assert_sampled(box, "Spin.Burn")


def start(box, what, attached, options):
    """The host, once it is traced, and the command that has attached to it."""
    if not attached:
        return start_host(box, box.dotnet("AtLimits", what), **options), None
    host = box.start(box.dotnet("AtLimits", what), **options)
    assert host.read_line() == "ready"
    collect = box.start([box.command, "collect", "-p", host.pid, "-o", "attached.nettrace"])
    wait_until(lambda: not collect.running or any(
        session["events"] for session in sessions_of(box, host)), "the session")
    return host, collect


def sessions_of(box, host):
    run = box.selftrace("status", "-p", host.pid, "--format", "json", status=ANY)
    return run.json()["sessions"] if run.status == 0 else []


@pytest.mark.parametrize("attached", [False, True])
def test_a_storm_of_large_exceptions_fits_a_small_group(box, attached):
    with limited_group("memory", 48 * MB) as options:
        host, collect = start(box, "storm", attached, options)
        assert host.wait().stdout.split() == ["ready", "40000"]
    trace = collect.wait() and "attached.nettrace" if attached else box.output
    events = box.report("events", trace=trace)["events"]
    assert "Exception/Start" in [event["name"] for event in events]


@pytest.mark.parametrize("what, attached",
                         [("threads", False), ("threads", True), ("children", False)])
def test_a_dotnet_host_gets_all_of_its_threads(box, what, attached):
    with limited_group("pids", 60) as options:
        untraced = box.run(box.dotnet("AtLimits", what), **options)
    with limited_group("pids", 60) as options:
        traced = start(box, what, attached, options)[0].wait()
    assert "tracing has stopped" in traced.stderr
    # Tracing takes six. The runtime's own come and go, and it keeps one after an attach.
    assert int(traced.stdout.split()[1]) >= int(untraced.stdout.split()[1]) - 3


def test_a_usual_container_is_traced_without_a_word(box):
    with limited_group("memory", 256 * MB) as memory, limited_group("pids", 1024) as pids:
        run = box.traced(box.dotnet("Spin", 0.3),
                         preexec_fn=lambda: (memory["preexec_fn"](), pids["preexec_fn"]()))
    assert run.stderr == ""
    assert_sampled(box, "Spin.Burn")


@pytest.mark.parametrize("spare_mb, status, words", [
    (6, 1, "close to its memory limit"), (20, 0, "EventPipe alone"), (38, 0, "selftrace: wrote")])
def test_an_attach_does_not_take_the_last_of_the_memory(box, spare_mb, status, words):
    """A list of this host's methods would need more than any of these."""
    with limited_group("memory", 1024 * MB) as options:
        host = box.start(box.dotnet("ManyMethods"), **options)
        host.read_line()
        leave_memory(host, spare_mb * MB)
        run = box.selftrace("collect", "-p", host.pid, "--duration", 1, status=status)
        assert host.running and words in run.stderr
