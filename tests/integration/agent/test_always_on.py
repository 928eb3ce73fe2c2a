"""The default profile, always-on, bounds what exceptions and threads cost, and loses no total."""

import gzip
import re
import signal

import pytest

from builds import Build, command_of
from harness import ANY, DOTNET_MAJOR, wait_until

SHARES = {"System.FormatException": 60, "System.ArgumentException": 30,
          "System.Collections.Generic.KeyNotFoundException": 10}


def storm(box, *args, **more):
    """Returns how many the program has thrown."""
    return int(box.traced(box.dotnet("Storm", *args), **more).stdout.split()[1])


def exceptions(box, *flags):
    return box.report("exceptions", *flags)["processes"][0]


def events_of(box, name):
    return sum(event["count"] for event in box.report("events")["events"] if event["name"] == name)


def counts(report):
    return {row["type"]: row["count"] for row in report["types"]}


def test_a_burst_is_whole(box):
    storm(box, "count", 1000, 100)
    report = exceptions(box)
    assert counts(report) == {name: 10 * share for name, share in SHARES.items()}
    assert "estimated" not in report and not box.report("exceptions")["warnings"]


@pytest.mark.parametrize("depth", [1, 100])
def test_a_storm_is_sampled_and_scaled_to_its_exact_total(box, depth):
    thrown = storm(box, "for", 2, depth)
    report = exceptions(box)
    assert (report["count"], report["without_event"]) == (thrown, 0)
    assert report["estimated"] == thrown - events_of(box, "Exception/Start") > thrown / 2
    assert {row["type"]: row["percent"] for row in report["types"]} == pytest.approx(SHARES, abs=3)
    stacks = box.folded(box.output, "--view", "exceptions")
    assert stacks.ending_in("Storm.Catch").total == thrown


def test_every_output_says_what_is_estimated(box):
    thrown = storm(box, "for", 1, 1)
    for command in (["report", box.output],
                    ["report", box.output, "exceptions"], ["diff", box.output, box.output],
                    ["convert", box.output, "--format", "pprof", "-o", box.path / "a.pprof"],
                    ["convert", box.output, "--format", "html", "-o", box.path / "a.html"]):
        run = box.selftrace(*command)
        assert "are estimates" in run.stdout + run.stderr, command
    assert b"are estimates" in gzip.decompress(
        box.selftrace("convert", box.output, "--format", "pprof", "--view", "exceptions",
                      "-o", "-").raw_stdout)
    assert any("are estimates" in line for line in box.report("exceptions")["warnings"])
    halves = [exceptions(box, flag, "0.5s")["count"] for flag in ("--to", "--from")]
    assert sum(halves) == thrown


@pytest.mark.parametrize("ini", ["[trace]\nprofiles = always-on, exceptions\n",
                                 "[profile.always-on]\nprofiles = exceptions\n"])
def test_exceptions_that_are_named_are_all_recorded(box, ini):
    assert storm(box, "count", 20000, 1, ini=ini) == events_of(box, "Exception/Start")


def test_the_fatal_exception_in_a_storm_is_whole(box):
    box.traced(box.dotnet("Storm", "fatal", 1), status=-signal.SIGABRT)
    report = exceptions(box)
    assert report["estimated"] > 0
    assert [(row["type"], row["message"]) for row in report["messages"] if "straw" in row["message"]
            ] == [("System.InvalidOperationException", "the last straw: café")]
    stack = next(row["stack"] for row in report["stacks"] if "InvalidOperation" in row["type"])
    assert [frame.split("!")[1].split("(")[0] for frame in stack[:2]] == [
        "Scenarios.Storm.Doom", "Scenarios.Storm.Run"]


def test_a_burst_is_whole_again_after_a_storm(box):
    process = box.start(box.dotnet("Storm", "calm", box.path / "go"), box.preload())
    assert process.read_line() == "calm"
    wait_until(lambda: "recording all now" in box.selftrace("status", "-p", process.pid).stdout,
               "the end of the sampling")
    box.write("go", "")
    process.wait()
    assert counts(exceptions(box))["System.TimeoutException"] == 1000


def test_a_lull_does_not_stand_for_the_storm_before_it(box):
    thrown = dict(line.split() for line in
                  box.traced(box.dotnet("Aftermath", 4, 1300)).stdout.splitlines())
    report = exceptions(box)
    assert report["count"] == sum(map(int, thrown.values()))
    rare = "System.TimeoutException"
    assert counts(report).get(rare, 0) - int(thrown[rare]) < 0.01 * report["count"]


@pytest.mark.parametrize("moment", [0.3, 0.35, 0.4, 0.45])
def test_the_fatal_exception_stands_for_no_other_where_a_window_sees_it(box, moment):
    box.traced(box.dotnet("Storm", "fatal", moment), status=-signal.SIGABRT,
               ini="[trace]\nmax_overhead = 40%\n")
    # Until the runtime has printed it, the agent cannot know it.
    unaware = re.findall(r"([\d.]+) \d+/- Selftrace/Thrown Count=\d+ Skipped=[1-9]",
                         box.selftrace("report", box.output, "events", "--list").stdout)
    report = exceptions(box, *(["--from", f"{float(unaware[-1]) + 1e-5:.6f}s"] if unaware else []))
    # The window's event, if any, and the one made of what the runtime prints.
    assert counts(report).get("System.InvalidOperationException", 0) <= 2


def test_a_stopping_event_is_not_missed_in_a_storm(box):
    run = box.selftrace("collect", "-o", box.path / "a.nettrace",
                        "--stopping-event-provider-name", "Microsoft-Windows-DotNETRuntime",
                        "--stopping-event-event-name", "Exception/Start",
                        "--stopping-event-payload-filter", "ExceptionType:System.TimeoutException",
                        "--", *box.dotnet("Storm", "needle", 1))
    assert "System.TimeoutException" in box.selftrace("report", box.path / "a.nettrace",
                                                      "exceptions").stdout, run.stderr


def test_no_session_changes_while_that_would_walk_the_heap(box):
    thrown = storm(box, "count", 100000, 1,
                   ini="[trace]\nprofiles = always-on\nclrevents = gcheapcollect+threading\n")
    assert "estimated" not in exceptions(box)
    assert events_of(box, "Exception/Start") + exceptions(box)["without_event"] == thrown


def fired(box):
    return sorted(row["name"] for row in box.report("summary")["processes"][0]["triggers"])


def test_a_trigger_on_a_type_sees_one_exception_in_a_storm(box):
    storm(box, "needle", 1, ini="[trigger.needle]\nwhen = exception TimeoutException\n"
          "do = stacks\n")
    assert fired(box) == ["needle"]
    assert exceptions(box)["estimated"] > 0


def test_a_trigger_on_the_rate_counts_what_is_skipped(box):
    storm(box, "for", 3, 1, ini="[trace]\nmax_overhead = 0.1%\n"
          "[trigger.rate]\nwhen = exceptions > 2000/s\nfor = 2s\ndo = stacks\n")
    assert fired(box) == ["rate"]


@pytest.mark.parametrize("kind, count, most", [("ended", 3000, 300), ("live", 1000, 4096)])
def test_threads_cost_no_memory(box, kind, count, most):
    command = box.dotnet("ThreadMemory", kind, count)
    traced = int(box.traced(command).stdout)
    assert traced - int(box.run(command).stdout) <= most


@pytest.mark.parametrize("profiles", ["always-on", "always-on,gc-collect"])
def test_collections_have_their_details_only_where_they_are_named(box, profiles):
    box.traced(box.dotnet("ThreadMemory", "ended", 2), env={"SELFTRACE_PROFILES": profiles})
    assert events_of(box, "GC/Start") >= 2
    cannot_leave_out = DOTNET_MAJOR < 10
    assert bool(events_of(box, "GC/MarkWithType")) == ("gc-collect" in profiles or cannot_leave_out)


def test_a_starving_pool_is_seen_on_every_runtime(box):
    box.traced(["dotnet", box.stage.project("samples/faults"), "Starvation"])
    pool = box.report("threadpool")["processes"][0]
    assert pool["starvation_raises"] + pool["blocking_raises"] > 0


def test_a_storm_after_a_heap_snapshot_is_sampled(box):
    process = box.start(box.dotnet("Storm", "for", 1000, 1), box.preload())

    def estimated():
        status = box.selftrace("status", "-p", process.pid, status=ANY).stdout
        return int(found[1]) if (found := re.search(r"stacks of (\d+)", status)) else 0

    wait_until(estimated, "the sampling")
    box.selftrace("gcdump", "collect", "-p", process.pid, "-o", box.path / "heap.gcdump", "--pause")
    for _ in range(2):
        before = estimated()
        wait_until(lambda: estimated() > before, "more sampling")


def test_the_count_is_read_in_a_single_file_program(box):
    box.traced(command_of(box, Build(9, "single_file")))
    assert exceptions(box)["without_event"] == 0
