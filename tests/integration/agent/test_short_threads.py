"""Threads that end before the kernel's next tick, or before the runtime's next write."""

import time

import pytest

from attaching import attach, interrupt


def start(box, env=None):
    host = box.start(box.dotnet("ShortThreads"), env)
    host.read_line()
    return host


def start_streaming(box, env):
    """On .NET 8, whose exceptions go through the runtime's own buffers."""
    program = box.stage.project("tests/programs/dotnet", "older", 8)
    host = box.start([box.stage.dotnet_root(8) / "dotnet", program, "ShortThreads"],
                     box.preload(env=env))
    host.read_line()
    return host


def order(host, line):
    host.stdin.write(f"{line}\n".encode())
    host.stdin.flush()
    return int(host.read_line())


@pytest.mark.parametrize("count, microseconds, at_once, rate", [
    (20_000, 100, 1, 99), (4000, 500, 40, 99), (700, 3000, 2, 99), (300, 7000, 1, 99),
    (4000, 500, 2, 1000)])
def test_short_threads_get_their_share_beside_a_long_one(box, count, microseconds, at_once, rate):
    own = box.traced(box.native("short_threads", count, microseconds, at_once),
                     env={"SELFTRACE_SAMPLER_RATE": rate}).json()
    stacks = box.folded()
    brief = own["early_half"] + own["late_half"]
    assert stacks.total == pytest.approx(own["process"], rel=0.03)
    assert stacks.share("brief_work") == pytest.approx(brief / own["process"], abs=0.05)
    assert stacks.through("steady_work").total == pytest.approx(own["steady_work"], rel=0.2)
    # On a busy machine, threads tend to start at a tick, which favours one half.
    assert stacks.through("brief_work").share("late_half") == pytest.approx(0.5, abs=0.3)
    assert 40 < box.report("summary")["processes"][0]["achieved_rate_hz"] < 1.4 * rate


@pytest.mark.parametrize("attached", [False, True], ids=["preloaded", "attached"])
def test_short_managed_threads_get_their_share(box, attached):
    host = start(box, {} if attached else box.preload())
    collect = attached and attach(box, "-p", host.pid, "--profile", "cpu-sampling")
    own = order(host, "work 2000 1500")
    if attached:
        interrupt(collect)
    host.wait()
    stacks = box.folded(box.path / "run.nettrace" if attached else None)
    assert stacks.share("ShortThreads.Brief") == pytest.approx(own / stacks.total, abs=0.08)
    assert not stacks.through("ShortThreads.Brief").through("libselftrace")


def thrown(box, trace=None):
    [process] = box.report("exceptions", trace=trace)["processes"]
    return process["count"], process["without_event"]


@pytest.mark.parametrize("attached", [False, True], ids=["preloaded", "attached"])
def test_short_threads_that_throw_lose_nothing(box, attached):
    host = start(box, {} if attached else box.preload())
    if attached:
        order(host, "throw 40")
        collect = attach(box, "-p", host.pid)
    else:
        time.sleep(5)  # until the runtime's writes are as far apart as they get
    order(host, "throw 10000")
    if attached:
        interrupt(collect)
    host.wait()
    count, without_event = thrown(box, box.path / "run.nettrace" if attached else None)
    assert count + without_event == 10_000
    # The runtime's writer can still be kept from a CPU on a busy machine.
    assert without_event < 500


def test_exceptions_of_threads_that_got_no_buffer_are_counted(box):
    host = start_streaming(box, {"SELFTRACE_STORAGE_MAX_MEMORY": "4M"})
    order(host, "crowd 400")
    host.wait()
    count, without_event = thrown(box)
    assert count + without_event == 400 and without_event > 0
    assert f"and {without_event} more that have no event" in box.selftrace(
        "report", box.output, "exceptions").stdout


def test_exceptions_whose_events_are_too_large_are_counted_by_default(box):
    host = start(box, box.preload())
    order(host, "throw 4")
    order(host, "hide 30")
    host.wait()
    assert thrown(box) == (4, 30)


def test_the_runtimes_losses_never_read_as_exact(box):
    """A loss shows as a gap before the thread's next event, which these profiles bring."""
    host = start_streaming(box, {"SELFTRACE_PROFILES": "dotnet-common, cpu-sampling"})
    order(host, "throw 4")
    order(host, "hide 30")
    host.wait()
    assert thrown(box) == (4, 30)
    [loss] = box.report("events")["losses"]
    assert loss["exact"] is False
    run = box.selftrace("report", box.output, "events")
    assert f"at least {loss['count']} lost" in run.stdout
    assert f"lost at least {loss['count']} events" in run.stderr
    assert "or over 64 KB each" in run.stderr
