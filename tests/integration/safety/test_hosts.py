"""Each host behaves the same untraced and traced at the highest rate, and is sampled."""

import os
import platform
import signal
import socket

import pytest

from harness import REPO, TERMINATED, wait_until
from hosts import SAMPLED_MICROSECONDS, SETTINGS, TIMEOUT, assert_sampled, compare, variables


HOSTS = """
    alternate_stack blocked_sigurg blocking_waits busy_exit cancelled_threads children
    closed_stdout constructor_thread exec_self forked_workers hidden_threads large_thread_locals
    hidden_state loader_locks main_thread_exit namespaces own_malloc own_profiler own_sigurg
    own_symbols plain replaced_library reset_signals signal_waits stolen_descriptors thread_churn
    stale_signal_stack fault_probe large_handler c11_threads older_calls
    tiny_stacks vfork_child whole_transfers
""".split()

# These take away something that the agent needs, which it may say.
HOSTS_THAT_WARN = ["pid_namespace", "seccomp_filter", "tight_limits"]

MANAGED_HOSTS = """
    children collections counter_listener null_references socket_timeouts thread_churn
    unloading
""".split()


@pytest.mark.parametrize("name", HOSTS + HOSTS_THAT_WARN)
def test_a_native_host_is_unharmed_and_sampled(box, name):
    compare(box, box.native(f"host_{name}"), may_warn=name in HOSTS_THAT_WARN,
            has_own_malloc=name == "own_malloc")
    assert_sampled(box)


@pytest.mark.parametrize("hazard", MANAGED_HOSTS)
def test_a_managed_host_is_unharmed_and_sampled(box, hazard):
    compare(box, box.dotnet("ManagedHost", hazard))
    assert_sampled(box, "ManagedHost.MustBeSampled")


def test_managed_code_sees_two_variables_more(box):
    """The runtime copies its environment before it connects, and the loader cannot reach that."""
    untraced, traced = (set(box.run(box.dotnet("ManagedHost", "environment"), env).stdout.split())
                        for env in variables(box))
    assert traced == untraced | {"DOTNET_DiagnosticPorts=/dev/null/selftrace-port",
                                 "DOTNET_RichDebugInfo=5e1f7ace"}


def test_an_exec_of_a_missing_program_does_not_end_the_trace(box):
    box.traced(box.native("host_older_calls"))
    assert len(box.chunks()) == 1


def test_every_host_is_run_by_a_test():
    tests = "".join(path.read_text() for path in (REPO / "tests/integration").rglob("test_*.py"))
    names = {path.stem.removesuffix("_x86_64").removesuffix("_aarch64")
             for path in (REPO / "tests/hosts").glob("*.c*")}
    unlisted = names.difference(HOSTS, HOSTS_THAT_WARN)
    assert [name for name in unlisted if name[:3] != "lib" and f"host_{name}" not in tests] == []


def test_a_reused_address_keeps_no_stale_name_or_rule(box):
    compare(box, box.native("host_address_reuse"))
    stacks = assert_sampled(box)
    for colour in ("red", "blue"):
        work, caller = stacks.through(f"!{colour}_plugin_work"), stacks.through(f"!call_{colour}")
        assert work.through(f"!call_{colour}") == work
        assert work.total > 0.8 * caller.total > 0


def test_samples_on_a_coroutines_stack_are_counted_and_marked(box):
    compare(box, box.native("host_coroutines"))
    marked = assert_sampled(box).where(lambda stack: "[unknown stack]" in stack[0])
    assert marked.total == pytest.approx(300_000, rel=0.4)


def test_wild_registers_give_marked_stacks(box):
    compare(box, box.native(f"host_wild_registers_{platform.machine()}"))
    wild = assert_sampled(box).ending_in("!spin_with")
    assert wild.total > 0
    callers = {stack[-2].split("!")[1] for stack in wild if "![" not in stack[0]}
    assert callers <= {"main", "scenario", "host_main"}, wild


def test_a_relative_output_stays_put_when_the_host_changes_folder(box):
    compare(box, box.native("host_change_folder"), SELFTRACE_OUTPUT=box.output.name)
    assert_sampled(box)


def test_a_daemon_runs_on_and_its_parents_trace_is_kept(box):
    outputs = []
    for env in variables(box):
        process = box.start(box.native("host_daemonize"), env)
        outputs.append(list(iter(process.read_line, "done")))
        process.wait()
    assert outputs[0] == outputs[1]
    assert_sampled(box)


@pytest.mark.parametrize("inherited", ["closed descriptors", "blocked signals", "ignored signals"])
def test_a_host_keeps_the_state_that_it_inherits(box, inherited):
    prefix = {"closed descriptors": ["sh", "-c", 'exec "$0" <&- 2>&-'],
              "blocked signals": ["env", "--block-signal"],
              "ignored signals": ["env", "--ignore-signal"]}[inherited]
    compare(box, prefix + box.native("host_plain"))
    assert_sampled(box)


def test_logging_to_a_broken_pipe_raises_no_sigpipe(box):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as stderr:
        box.traced(box.native("host_plain"), SETTINGS, {"SELFTRACE_LOG": "debug"}, stderr=stderr)
    assert_sampled(box)


@pytest.mark.parametrize("order", ["{ours} {other}", "{other} {ours}"])
def test_another_preload_works_beside_ours(box, order):
    preloads = order.format(ours=box.library, other=box.program("libhost_wrapper.so"))
    run = box.traced(box.native("host_own_malloc"), SETTINGS, {"LD_PRELOAD": preloads})
    assert run.stdout.endswith("wrapper saw: pthread_create 1, sigaction 1\n")
    assert_sampled(box)


def test_the_clr_profiler_slot_stays_free(box):
    run = compare(box, box.dotnet("ManagedHost", "socket_timeouts"), CORECLR_ENABLE_PROFILING=1,
                  CORECLR_PROFILER="{11111111-2222-3333-4444-555555555555}",
                  CORECLR_PROFILER_PATH=box.program("libhost_apm.so"))
    assert "the profiler was asked for" in run.stdout
    assert_sampled(box, "ManagedHost.MustBeSampled")


def test_the_hosts_own_diagnostics_port_is_still_connected(box):
    path = box.path / "port"
    with socket.socket(socket.AF_UNIX) as port:
        port.bind(str(path))
        path.chmod(0o777)
        port.listen()
        port.settimeout(TIMEOUT)
        box.traced(box.dotnet("Spin"), SETTINGS, {"DOTNET_DiagnosticPorts": f"{path},nosuspend"})
        with port.accept()[0] as connection:
            assert connection.recv(8) == b"ADVR_V1\0"
    assert_sampled(box, "Spin.Burn")


def test_dotnet_trace_attaches_beside_us(box):
    host = box.start(box.dotnet("Spin", 100), box.preload(SETTINGS))
    assert host.read_line() == "ready"
    theirs = box.path / "theirs.nettrace"
    box.dotnet_trace("collect", "-p", host.pid, "--duration", "00:00:01", "-o", theirs)
    host.send(signal.SIGTERM)
    host.wait(TERMINATED)
    assert any("Spin.Burn" in frame for frame in box.trace_event(theirs)["frames"])
    assert_sampled(box, "Spin.Burn")


def test_a_host_with_diagnostics_off_starts_and_is_told_why_events_are_missing(box):
    run = compare(box, box.dotnet("Spin"), may_warn=True, DOTNET_EnableDiagnostics=0)
    [warning] = run.stderr.splitlines()
    assert "DOTNET_EnableDiagnostics" in warning
    assert box.folded().total >= SAMPLED_MICROSECONDS


def test_a_host_with_no_home_and_no_writable_tmpdir_is_traced(box):
    compare(box, box.dotnet("Spin"), may_warn=True, HOME=None, TMPDIR="/nonexistent")
    assert_sampled(box, "Spin.Burn")


def test_a_host_with_an_unwritable_output_runs_and_is_told_once(box):
    box.mkdir("locked").chmod(0o555)
    run = compare(box, box.native("host_plain"), may_warn=True, SELFTRACE_OUTPUT="locked/traces")
    [warning] = run.stderr.splitlines()
    assert "locked/traces" in warning


def test_sigterm_ends_a_flooding_host_whose_disk_is_stalled(box):
    preloads = f"{box.library} {box.program('libhost_stalled_disk.so')}"
    host = box.start(box.dotnet("ManagedEnding", "flood"), box.preload(
        SETTINGS, {"LD_PRELOAD": preloads, "SELFTRACE_PROVIDERS": "Scenarios-Ending"}))
    wait_until((box.path / "stalled").exists, "the agent to write")
    assert [host.read_line(), host.read_line()] == ["ready", "flooding"]
    host.send(signal.SIGTERM)
    host.wait(TERMINATED, timeout=20)
