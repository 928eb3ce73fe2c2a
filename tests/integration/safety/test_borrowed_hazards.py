"""Hosts for the kinds of harm that users of other profilers have met, and their near relatives."""

import resource
import signal

import pytest

from hosts import assert_sampled, compare
from real_programs import EVERY_PROCESS


@pytest.mark.parametrize("host", [
    "host_slow_fork", "host_unblocking_handler", "host_wandering_handler"])
def test_a_host_is_unharmed_and_sampled(box, host):
    compare(box, box.native(host))
    assert_sampled(box)


def test_a_host_whose_malloc_has_no_locks_is_left_alone_and_told(box):
    run = compare(box, box.native("host_lockless_malloc"), may_warn=True, leaves_trace=False)
    [warning] = run.stderr.splitlines()
    assert "not traced" in warning and "malloc" in warning
    assert not box.output.exists()


@pytest.mark.parametrize("how, status", [("abort", -signal.SIGABRT), ("_exit", 3)])
def test_a_host_that_ends_inside_malloc_does_end(box, how, status):
    box.traced(box.native("host_dying_in_malloc", how), EVERY_PROCESS, status=status, timeout=30,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
