"""A sample's reads may fault, and the host's own handlers of faults never notice."""

import shutil
import signal

import pytest

from hosts import TIMEOUT, assert_sampled, variables


def compare_wildly(box, command, mark="", status=0, **extra):
    """Every sample faults. Returns how often reads were plain loads, and how often refused."""
    folder = box.mkdir("lib")
    loader = shutil.copy(box.library, folder)
    shutil.copy(box.program("libhost_wild_agent.so"), folder / "libselftrace-agent.so")
    env = variables(box, REAL_AGENT=box.library.with_name("libselftrace-agent.so"), **extra)[0]
    untraced, traced = (box.run(command, {**env, "LD_PRELOAD": preloads}, status, TIMEOUT)
                        for preloads in (mark, f"{loader} {mark}"))
    if not extra:  # the writer of dumps prints ids and times
        assert traced.stdout.splitlines() == untraced.stdout.splitlines()
        assert traced.stderr.splitlines()[:1] == untraced.stderr.splitlines()[:1]
    return [int(count) for count in (box.path / "reads").read_text().split()]


def compare_as_dotnet(box, case, status=0):
    counts = compare_wildly(box, box.native("host_fault_handlers", case),
                            box.program("libhost_dotnet_mark.so"), status)
    assert_sampled(box)
    return counts


@pytest.mark.parametrize("case", ["real_faults", "chaining", "sent", "forked"])
def test_faults_of_reads_are_mended_ahead_of_the_hosts_handler(box, case):
    mended, _ = compare_as_dotnet(box, case)
    assert mended >= 10


@pytest.mark.parametrize("case", ["past_the_hooks", "one_shot", "changing", "blocked"])
def test_reads_are_left_to_the_kernel_where_a_fault_would_reach_the_host(box, case):
    _, refused = compare_as_dotnet(box, case)
    assert refused > 0


def test_a_stack_overflow_ends_the_host_as_untraced(box):
    mended, _ = compare_as_dotnet(box, "overflow", -signal.SIGSEGV)
    assert mended >= 10


def test_a_native_host_keeps_its_own_handler_first(box):
    mended, refused = compare_wildly(box, box.native("host_fault_handlers", "untouched"))
    assert mended == 0 < refused


@pytest.mark.parametrize("scenario, how, status", [("ManagedHost", "null_references", 0),
                                                   ("ManagedEnding", "overflow", -signal.SIGABRT)])
def test_the_runtime_handles_its_own_faults_among_ours(box, scenario, how, status):
    mended, _ = compare_wildly(box, box.dotnet(scenario, how), status=status)
    assert mended >= 10


def test_the_runtime_dumps_a_native_fault_among_ours(box):
    mended, _ = compare_wildly(box, box.dotnet("ManagedEnding", "fault"), status=-signal.SIGSEGV,
                               DOTNET_DbgEnableMiniDump=1, DOTNET_DbgMiniDumpType=1,
                               DOTNET_DbgMiniDumpName=box.path / "%p.dmp")
    assert mended >= 10 and len(list(box.path.glob("*.dmp"))) == 2
