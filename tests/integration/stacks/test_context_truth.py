"""Under compacting collections no sample has a wrong route, trace id or chain, and few lack one."""

import pytest

import attaching
from harness import DOTNET_MAJOR
from truth import MARKED_TRACE, MAY_BE_UNKNOWN, NO_ROUTE, PROJECT, TRUTH, UNKNOWN_ROUTE, Verdicts

ROUNDS = 60
# In so short a run the first sight of each type counts, and on a busy machine so does work that
# runs before its caller has come to await it. `tests/soak --heap-reads` asks for 98%.
LEAST_SHARE = 0.9
RATE = {"SELFTRACE_SAMPLER_RATE": 1000}


def service(box, *options, runtime=DOTNET_MAJOR, rounds=ROUNDS):
    return [box.stage.dotnet_root(runtime) / "dotnet",
            box.stage.project(PROJECT, f"truth{runtime}", runtime), rounds, *options]


def assert_true_to_the_program(box, trace=None):
    verdicts = Verdicts().add(box.selftrace("convert", trace or box.output, "--format", "folded",
                                            "--split", "route", "-o", "-").stdout)
    assert not verdicts.wrong, str(verdicts)
    assert verdicts.share_right() >= LEAST_SHARE, str(verdicts)
    assert [hot for hot in TRUTH.keys() - MAY_BE_UNKNOWN if not verdicts.right[hot]] == []

    selected = box.folded(trace, "--trace-id", MARKED_TRACE)
    assert selected.through("Hot.Unmarked") == {}
    assert selected.through("Hot.Marked").total >= LEAST_SHARE * box.folded(trace).through(
        "Hot.Marked").total > 0


@pytest.mark.parametrize("protocol, server_gc", [("http1", 0), ("http2", 1)])
def test_a_preloaded_service(box, protocol, server_gc):
    box.traced(service(box, protocol), env={**RATE, "DOTNET_gcServer": server_gc})
    assert_true_to_the_program(box)


@pytest.mark.parametrize("runtime", [8, 11])
def test_a_service_on_another_runtime(box, runtime):
    box.traced(service(box, runtime=runtime), env={**RATE, "DOTNET_gcServer": 0})
    assert_true_to_the_program(box)


def test_a_debug_build(box):
    folder = box.stage.published(PROJECT, "truth-debug", "Configuration=Debug")
    box.traced(["dotnet", folder / "Truth.dll", ROUNDS], env=RATE)
    assert_true_to_the_program(box)


def test_an_attached_service(box):
    host = box.start(service(box))
    assert host.read_line() == "ready"
    collect = box.start([box.command, "collect", "-p", host.pid, "-o", "run.nettrace"], RATE)
    attaching.await_message(collect, "selftrace: tracing Truth")
    assert host.wait().stderr == ""
    collect.wait()
    assert_true_to_the_program(box, box.path / "run.nettrace")


def loose_work(box, *options):
    box.traced(service(box, "loose", *options, rounds=4), env=RATE)
    stacks = box.folded(None, "--split", "route")
    main = stacks.through("Loose.InMain")
    assert main.share(NO_ROUTE) > 0.7 and main.through(NO_ROUTE).through("[unknown callers]") == {}
    assert {stack[0] for stack in stacks.through("Loose.InEarly")} <= {
        f"route!{UNKNOWN_ROUTE}", "route!GET /early"}
    return stacks


def test_a_parallel_loop_has_its_requests_route_and_main_has_none(box):
    stacks = loose_work(box)
    for side, other in [("Left", "right"), ("Right", "left")]:
        helping = stacks.through(f"In{side}Loop").where(
            lambda stack: not any("ProcessRequests" in frame for frame in stack))
        assert helping.share(f"GET /{side.lower()}") > 0.5
        assert helping.through(f"GET /{other}") == {}


def test_without_an_activity_work_that_is_not_yet_awaited_is_unknown(box):
    assert loose_work(box, "bare").through("Loose.InEarly").share(UNKNOWN_ROUTE) == 1


def test_dotnet_trace_gives_no_time_to_contexts(box):
    box.traced(service(box, "light"), env=RATE)
    plain = box.decompress(*box.chunks())
    read = box.trace_event(plain)
    assert read["lost"] == 0 and read["events"]["Selftrace/Context"] > 0
    top = box.dotnet_trace("report", plain, "topN", "--number", 10000, "--verbose").stdout
    assert "Hot.Spin" in top and "Selftrace/" not in top
