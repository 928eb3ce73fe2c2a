"""The large service, traced as a new user would: under load, with default settings."""

import os

import pytest

from attaching import await_message, interrupt
from harness import wait_until
from service import stand_in
from store import HOT_METHOD, running_store

UNKNOWN_CODE = "selftrace![unknown code]"
UNKNOWN_CALLERS = "selftrace![unknown callers]"


@pytest.fixture(scope="module")
def store(module_box):
    """Untraced so far, and under load."""
    with running_store(module_box, stand_in(module_box), f"Store{os.getpid()}") as running:
        with running.loaded(warm_up=1000):
            yield running


def attach(store, *flags, cpu_seconds=1):
    trace = store.box.path / "store.nettrace"
    trace.unlink(missing_ok=True)
    collect = store.box.start([store.box.command, "collect", "-n", store.name, "-o", trace, *flags])
    await_message(collect, "selftrace: tracing")
    store.await_work(cpu_seconds)
    return trace, interrupt(collect)


def assert_all_is_named(box, trace):
    stacks = box.folded(trace)
    frames = box.folded(trace, "--physical").frames | stacks.frames - {UNKNOWN_CALLERS}
    assert {frame for frame in frames if "[unknown" in frame} <= {UNKNOWN_CODE}
    # A dynamic method's first sample has no name where the finalizer ran twice before the agent.
    assert stacks.share(UNKNOWN_CODE) < 0.01
    assert stacks.through("dynamicClass.lambda_method")
    assert stacks.through(f"Store!{HOT_METHOD}").through("Store!Store.CatalogService.SearchAsync")


def test_an_attach_names_every_frame_and_blames_the_planted_method(store):
    trace, _ = attach(store, cpu_seconds=4)
    assert_all_is_named(store.box, trace)
    assert store.box.report("events", trace=trace)["lost"] == 0
    summary = store.box.selftrace("report", trace).stdout
    rows = store.box.report("requests", trace=trace)["processes"][0]["routes"]
    assert rows[0]["route"] == "GET /api/products/search"
    search = store.box.folded(trace, "--route", "*/search").through(HOT_METHOD)
    assert search.share("Store!Store.ProductsController.Search") == 1
    assert not search.through("ThreadPoolWorkQueue.Dispatch")
    assert f"Blame  Store!{HOT_METHOD} Spelling.cs:" in summary.partition("\nFindings\n")[2]


def test_an_attach_needs_no_room_for_a_list_of_methods(store):
    stand_in(store.box, memory_max=500 << 20, memory_current=497 << 20,
             memory_stat="inactive_file 0")
    try:
        trace, _ = attach(store, "--max-memory", "4M", "--profile", "cpu-sampling")
    finally:
        stand_in(store.box, memory_max="max")
    assert store.box.report("events", trace=trace)["lost"] == 0
    assert_all_is_named(store.box, trace)


def test_a_preload_names_every_frame_even_in_the_newest_chunk_alone(box):
    with running_store(box, box.preload("[storage]\nchunk_duration = 2s")) as store:
        with store.loaded():
            assert "mirror" in store.get("/api/products/search?q=miror")[0]["name"]
            before = len(box.chunks())
            wait_until(lambda: len(box.chunks()) >= before + 2, "a whole chunk under load")
            newest = box.chunks()[-1]
        store.stop()
    assert_all_is_named(box, box.output)
    assert_all_is_named(box, newest)
