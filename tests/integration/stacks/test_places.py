"""A frame knows its place: the methods that were inlined there, and their lines."""

from itertools import dropwhile

import pytest

from attaching import attach
from builds import Build, command_of, label
from harness import REPO, Stacks
from line_programs import line_of
from managed_stacks import FASTEST

RUNTIMES = [Build(each, "shared") for each in (8, 9, 10, 11)]
RICH = "DOTNET_RichDebugInfo"
EVENTS = ("[trace]\nprofiles = thread-time, exceptions, contention, gc-verbose\n"
          "[storage]\nflush_interval = 100ms\nchunk_duration = 400ms")


def at(method, comment):
    return f"{method} Places.cs:{line_of(comment, REPO / 'tests/programs/dotnet/Places.cs')}"


def loops_of(way):
    """The frames of each loop that the program times."""
    to_store = at(way, f"{way} calls Store")
    return [(at(way, f"{way} calls Parse"), at("Parse", "// loop 0")),
            (to_store, at("Store", "calls Hash"), at("Hash", "// loop 1")),
            (to_store, at("Store", "// loop 2")),
            (at(way, f"{way}'s loop 3"),), (at(way, f"{way}'s loop 4"),)]


def below(stacks, method):
    """The program's own frames, from `method` on."""
    found = Stacks()
    for stack, weight in stacks.items():
        names = (frame.partition("Scenarios.Places.")[2] for frame in stack)
        if key := tuple(filter(None, dropwhile(lambda name: name.split(" ")[0] != method, names))):
            found[key] = found.get(key, 0) + weight
    return found


def assert_loops_are_timed(box, run, way):
    seconds = [float(word) for word in run.stdout.splitlines()[-1].split()]
    # The first rounds, which get the method optimised, are mostly calls of Lap.
    stacks = below(box.folded(None, "--lines"), way).where(lambda stack: "Lap" not in stack[-1])
    for frames, truth in zip(loops_of(way), seconds):
        assert stacks.get(frames, 0) / stacks.total == pytest.approx(truth / sum(seconds),
                                                                     abs=0.03), stacks
    assert box.folded(None, "--physical").share("Places.Hash") < 0.02


@pytest.mark.parametrize("way", ["Tiered", "Replaced"])
@pytest.mark.parametrize("build", RUNTIMES, ids=label)
def test_inlined_methods_and_lines_have_the_time_that_the_program_measured(box, build, way):
    run = box.traced([*command_of(box, build), "Places", way], FASTEST)
    assert_loops_are_timed(box, run, way)
    in_first_tier = box.folded(None, "--lines").through(f"Places.{way}")
    assert in_first_tier.share(at("Run", "// the call")) > 0.9


def test_an_assembly_that_can_be_unloaded_has_them_too(box):
    assert_loops_are_timed(box, box.traced(box.dotnet("Places", "Collectible"), FASTEST), "Tiered")


def assert_calls_are_in_place(stacks):
    waits = below(stacks, "Events")
    assert {(at("Events", "calls Enter"), at("Enter", "waits for the lock")),
            (at("Events", "calls Nap"), at("Nap", "// sleeps"))} <= set(waits)
    in_catch = at("Events", "in a funclet")
    assert set(waits.ending_in(in_catch)) == {(in_catch,)}  # and not above what threw
    assert {stack[:-1] for stack in waits.ending_in("Query")} == {
        (at("Events", "calls Doze"), at("Doze", "void Doze")),
        (at("Events", "calls Fetch"), at("Fetch", "calls Query"))}


@pytest.mark.parametrize("build", RUNTIMES, ids=label)
def test_waits_and_events_have_the_inlined_method_that_made_the_call(box, build):
    box.traced([*command_of(box, build), "Places", "Events"], EVENTS)

    def places(view):
        return {stack[-1] for stack in below(box.folded(None, "--lines", "--view", view), "Events")}

    assert places("exceptions") == {at("Refuse", "// throws")}
    assert places("contention") >= {at("Enter", "waits for the lock")}
    assert places("alloc") >= {at("Allocate", "// allocates")}
    assert_calls_are_in_place(box.folded(None, "--lines", "--view", "wall"))


def test_places_are_in_each_chunk_and_survive_merging(box):
    box.traced(box.dotnet("Places", "Events"), EVENTS)
    later = [box.folded(chunk, "--lines", "--view", "wall") for chunk in box.chunks()[1:]]
    naps = [below(stacks, "Events").through("Nap") for stacks in later]
    assert {stack[-1] for stacks in naps for stack in stacks} == {at("Nap", "// sleeps")}
    for flags in ([], ["--redact"]):
        box.selftrace("convert", box.output, "--format", "nettrace", "-o", "all.nettrace", *flags)
        assert_calls_are_in_place(box.folded("all.nettrace", "--lines", "--view", "wall"))
    names = box.dotnet_trace("report", "all.nettrace", "topN", "--inclusive", "-n", 99).stdout
    assert "Places.Events" in names and "Places.Nap" not in names


def test_reports_mark_an_inlined_frame(box):
    box.traced(box.dotnet("Places", "Events"), EVENTS)
    (row,) = box.report("exceptions")["processes"][0]["stacks"]
    (event,) = box.report("events", "--list", "--event", "Exception/Start")["events"][:1]
    for each in (row, event):
        kinds = dict(zip(each["stack"], each["frame_kinds"]))
        assert [kinds[f"Scenarios!Scenarios.Places.{name}"] for name in ("Refuse", "Events")] == [
            "inlined", "physical"]
    for report in (["exceptions"], ["events", "--list"]):
        text = box.selftrace("report", box.output, *report).stdout
        assert "Places.Refuse (inline)\n" in text and "Places.Events\n" in text


@pytest.mark.parametrize("env", [{"SELFTRACE_SAMPLER_INLINED": "false"}, {RICH: 0},
                                 {"COMPlus_RichDebugInfo": 0}], ids=lambda env: next(iter(env)))
def test_without_the_runtimes_data_an_inlined_method_is_the_line_that_calls_it(box, env):
    box.traced(box.dotnet("Places", "Events"), EVENTS, env)
    stacks = below(box.folded(None, "--lines", "--view", "exceptions"), "Events")
    assert set(stacks) == {(at("Events", "calls Refuse"),)}


@pytest.mark.parametrize("own", [None, "1"])
def test_a_child_has_the_variable_only_as_the_user_set_it(box, own):
    lines = box.traced(box.dotnet("Launcher", "/usr/bin/env"), env={RICH: own}).stdout.split()
    assert [line for line in lines if RICH in line] == ([f"{RICH}={own}"] if own else [])


def test_precompiled_code_has_lines(box):
    box.traced([*command_of(box, Build(10, "ready_to_run")), "Places", "Tiered"],
               "[trace]\nprofiles = thread-time, dotnet-common", {"DOTNET_TC_CallCounting": 0})
    assert "Places.Run" not in box.selftrace("report", box.output, "jit", "--list").stdout
    callers = below(box.folded(None, "--lines", "--view", "wall"), "Run").through("Tiered")
    assert callers.share(at("Run", "// the call")) > 0.9
    assert callers.through(at("Tiered", "Tiered's loop 3"))


@pytest.mark.parametrize("rich", [None, 1])
def test_an_attach_has_lines_and_with_the_variable_inlined_methods(box, rich):
    host = box.start(box.dotnet("Places", "Events", "later"), {RICH: rich})
    host.read_line()
    collect = attach(box, "-p", host.pid)
    host.wait()
    collect.wait()
    stacks = below(box.folded("run.nettrace", "--lines", "--view", "exceptions"), "Events")
    frames = (at("Events", "calls Refuse"), at("Refuse", "// throws"))
    assert set(stacks) == {frames if rich else frames[:1]}
