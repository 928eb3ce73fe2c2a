"""A sample's reads may fault, and the host's own handlers of faults never notice."""

import shutil
import signal

import pytest

from hosts import TIMEOUT, assert_sampled, variables


def compare_wildly(box, case, status=0, is_dotnet=True):
    """Every sample faults. Returns how often reads were plain loads, and how often refused."""
    folder = box.mkdir("lib")
    loader = shutil.copy(box.library, folder)
    shutil.copy(box.program("libhost_wild_agent.so"), folder / "libselftrace-agent.so")
    mark = box.program("libhost_dotnet_mark.so") if is_dotnet else ""
    env = variables(box, REAL_AGENT=box.library.with_name("libselftrace-agent.so"))[0]
    untraced, traced = (
        box.run(box.native("host_fault_handlers", case), {**env, "LD_PRELOAD": preloads},
                status=status, timeout=TIMEOUT) for preloads in (mark, f"{loader} {mark}"))
    assert traced.stdout.splitlines() == untraced.stdout.splitlines()
    assert traced.stderr == untraced.stderr
    assert_sampled(box)
    return map(int, (box.path / "reads").read_text().split())


@pytest.mark.parametrize("case", ["real_faults", "chaining", "sent", "forked"])
def test_faults_of_reads_are_mended_ahead_of_the_hosts_handler(box, case):
    mended, _ = compare_wildly(box, case)
    assert mended >= 10


@pytest.mark.parametrize("case", ["past_the_hooks", "one_shot", "changing", "blocked"])
def test_reads_are_left_to_the_kernel_where_a_fault_would_reach_the_host(box, case):
    _, refused = compare_wildly(box, case)
    assert refused > 0 or case == "changing"


def test_a_stack_overflow_ends_the_host_as_untraced(box):
    mended, _ = compare_wildly(box, "overflow", status=-signal.SIGSEGV)
    assert mended >= 10


def test_a_native_host_keeps_its_own_handler_first(box):
    mended, refused = compare_wildly(box, "untouched", is_dotnet=False)
    assert mended == 0 < refused
