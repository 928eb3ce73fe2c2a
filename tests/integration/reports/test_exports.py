"""speedscope, chromium and pprof, each read back by its real consumer; and --redact."""

import gzip
import json
import re
from collections import Counter

import pytest

from browser import Browser, devtools_tracks, npm_package, pprof
from harness import wait_until
from made_traces import indiscreet, sampled
from nettrace_builder import (GUID, I32, STRING, U8, U64, Stream, definition, second_form, text,
                              u32, u64)

VIEWS = ["cpu", "wall", "alloc", "exceptions", "contention"]
TIMED = {"cpu", "wall", "contention"}
# Those that no name gives away, so that only --redact removes them.
SECRETS = ["message", "thread", "path", "sql", "user"]
AWKWARD = 'operator<<(a; "b" \\ é)'


@pytest.fixture(scope="module")
def trace(module_box):
    return indiscreet(module_box, "run.nettrace", 50, 40, "--format", "Speedscope")


@pytest.fixture(scope="module")
def speedscope():
    browser = Browser("--window-size=640,600", "--use-angle=swiftshader",
                      "--enable-unsafe-swiftshader")
    yield browser
    browser.close()


def convert(box, trace, format, *flags):
    box.selftrace("convert", trace, "--format", format, "-o", "out.file", *flags)
    return box.path / "out.file"


def exclusive(box, trace, view):
    """By function, in microseconds, bytes or a count."""
    weights = Counter()
    for stack, weight in box.folded(trace, "--view", view).items():
        weights[stack[-1]] += weight
    return weights


def assert_same_weights(found, expected):
    """Folded text rounds each stack to a microsecond."""
    assert expected
    for name in {*found, *expected}:
        assert found[name] == pytest.approx(expected[name], rel=1e-3, abs=1), name


def sandwich_rows(browser, path):
    """[total, self, name], as speedscope's own table shows them."""
    browser.open(npm_package("speedscope") / "dist/release/index.html")
    browser.find("input[type=file]").send_keys(str(path))
    wait_until(lambda: "Sandwich" in browser.text("body"), "speedscope to import the file", 20)
    browser.press("3")
    return wait_until(lambda: browser.rows("tr:has(td)"), "speedscope's table", 20)


@pytest.mark.parametrize("view", VIEWS)
def test_speedscope_shows_each_view(module_box, trace, speedscope, view):
    path = convert(module_box, trace, "speedscope", "--view", view)
    rows = sandwich_rows(speedscope, path.rename(path.with_name("x.speedscope.json")))
    expected = exclusive(module_box, trace, view)
    shares = Counter()
    for _, own, name in rows:
        shares[name.strip().removesuffix(" (inline)")] += float(re.search(r"([\d.]+)%", own)[1])
    assert sum(shares.values()) > 0
    for name, share in shares.items():
        assert share == pytest.approx(100 * expected[name] / expected.total(), abs=1), name


def test_speedscope_gets_a_profile_for_each_thread_in_the_order_of_time(box, speedscope):
    order = [("main", "b"), ("main", AWKWARD), ("main", "b"), ("main", "b")]
    box.selftrace("convert", box.write("a.nettrace", sampled(order)), "--format", "SpeedScope",
                  "--split", "thread")
    written = json.loads((box.path / "a.speedscope.json").read_text())
    (profile,) = written["profiles"]
    assert [written["shared"]["frames"][stack[-1]]["name"] for stack in profile["samples"]] == [
        f"app!{stack[-1]}" for stack in order]
    assert sandwich_rows(speedscope, box.path / "a.speedscope.json") == [
        ["30.00ms (75%)", "30.00ms (75%)", "app!b"],
        ["10.00ms (25%)", "10.00ms (25%)", f"app!{AWKWARD}"],
        ["40.00ms (100%)", "0.00ns (<0.01%)", "app!main"]]


@pytest.mark.parametrize("view", VIEWS)
def test_devtools_finds_each_views_weights(module_box, trace, view):
    tracks = devtools_tracks(convert(module_box, trace, "chromium", "--view", view))
    found = Counter()
    for event in (event for track in tracks.values() for event in track if event["cat"] == view):
        found[event["name"]] += (event["self"] if view in TIMED else
                                 event["args"]["bytes" if view == "alloc" else "count"])
    assert_same_weights(found, exclusive(module_box, trace, view))


def test_devtools_finds_the_gc_and_jit_spans(module_box, trace):
    tracks = devtools_tracks(convert(module_box, trace, "chromium"))
    (gc,) = module_box.report("gc", trace=trace)["processes"]
    pauses = tracks["GC pauses"]
    assert sum(pause["args"]["reason"] == "induced" for pause in pauses) == 4
    assert sum(pause["dur"] for pause in pauses) == pytest.approx(gc["pause_us"], abs=1)
    compiled = {span["name"]: span for name, track in tracks.items() if name.startswith("JIT on ")
                for span in track}
    allocate = compiled["Scenarios.Indiscreet.Allocate"]
    induced = [pause for pause in pauses if pause["args"]["reason"] == "induced"]
    assert compiled["Scenarios.Indiscreet.Throw"]["ts"] < allocate["ts"] < induced[-1]["ts"]
    assert allocate["dur"] > 0 and allocate["args"]["native_bytes"] > 0


@pytest.mark.parametrize("view", VIEWS)
def test_pprof_finds_each_views_weights(module_box, trace, view):
    unit = "us" if view in TIMED else "B" if view == "alloc" else "count"
    top = pprof(convert(module_box, trace, "pprof", "--view", view), "-top", f"-unit={unit}",
                "-nodefraction=0", "-nodecount=0")
    assert f"Type: {view}\n" in top
    rows = re.findall(r"^ *([\d.]+)\w* +\S+% +\S+% +\S+ +\S+%  (.*?)(?: \([a-z-]*inline\))?$", top,
                      re.MULTILINE)
    assert_same_weights(Counter({name: float(own) for own, name in rows}),
                        exclusive(module_box, trace, view))


def test_pprof_keeps_the_order_of_calls_and_whole_names(box):
    box.selftrace("convert", box.write("a.nettrace", sampled([("main", "vector<int>::at")] * 3)),
                  "--format", "pprof")
    traces = pprof(box.path / "a.pb.gz", "-traces")
    assert re.search(r"30ms +app!vector<int>::at\n +app!main\n", traces)


def test_collect_keeps_the_nettrace_and_adds_the_format(module_box, trace, box):
    written = json.loads((module_box.path / "run.speedscope.json").read_text())
    assert written["profiles"][0]["endValue"] / 1000 == pytest.approx(
        module_box.folded(trace, "--view", "wall").total, rel=1e-3)
    box.selftrace("collect", "--format", "Chromium", "-o", "spin.nettrace", "--",
                  *box.native("spin", 0.2, 7), status=7)
    (track,) = [track for track in devtools_tracks(box.path / "spin.chromium.json").values()
                if any(span["name"] == "spin!burn" for span in track)]
    assert sum(span["dur"] for span in track if span["name"] == "spin!burn") > 100_000


def secrets_in(data):
    return [secret for secret in SECRETS for encoding in ("utf-8", "utf-16-le")
            if f"hunter2-{secret}".encode(encoding) in data]


def test_redact_leaves_no_secret_in_any_format(module_box, trace):
    # The agent may miss the name of so short a thread.
    assert {"thread", *secrets_in(trace.read_bytes())} == set(SECRETS)
    for format in ("nettrace", "folded", "speedscope", "chromium", "pprof", "html"):
        split = () if format == "nettrace" else ("--split", "thread", "--view", "contention")
        data = convert(module_box, trace, format, "--redact", *split).read_bytes()
        data = gzip.decompress(data) if format == "pprof" else data
        assert secrets_in(data) == [], format
        for folder in (module_box.path, module_box.stage.path):
            assert folder.name.encode() not in data.replace(b"\0", b""), format


def test_a_redacted_trace_keeps_its_stacks_and_figures(module_box, trace):
    redacted = convert(module_box, trace, "nettrace", "--redact").rename(
        module_box.path / "shared.nettrace")
    for view in VIEWS:
        assert (module_box.folded(redacted, "--view", view) ==
                module_box.folded(trace, "--view", view))
    assert (module_box.report("events", trace=redacted)["events"] ==
            module_box.report("events", trace=trace)["events"])
    assert module_box.trace_event(redacted)["events"] == module_box.trace_event(trace)["events"]
    shown = module_box.selftrace("report", redacted, "exceptions").stdout
    assert "System.InvalidOperationException" in shown and "[redacted]" in shown


def test_redact_drops_thread_names(box):
    stream = Stream().chunk().agent(4, "ThreadName", u64(1) + text("hunter2-thread"),
                                    ThreadId=U64, Name=STRING).cpu(1000, [0x400000])
    named = box.write("a.nettrace", stream.whole())
    for flags, secrets in [((), ["thread"]), (("--redact",), [])]:
        assert secrets_in(convert(box, named, "chromium", *flags).read_bytes()) == secrets


def test_redact_drops_what_it_does_not_understand(box):
    secret = text("hunter2-user")
    fields = {"Name": STRING, "Count": I32, "Id": GUID, "Rows": [{"TypeName": STRING}], "Raw": [U8]}
    payload = secret + u32(7) + b"hunter2-user...." + b"\1\0" + secret + b"\x0c\0hunter2-user"
    described = definition("App", 1, "Described", second_form(fields))
    stream = Stream().event(described, payload).event(described, payload + secret, time=1)
    stream.event(described, secret[:-2], time=1)
    stream.event(definition("App", 2, "Bare"), secret, time=2)
    redacted = convert(box, box.write("a.nettrace", stream.whole()), "nettrace", "--redact")
    assert secrets_in(redacted.read_bytes()) == []
    events = box.report("events", "--list", trace=redacted)["events"]
    assert [event["fields"] for event in events] == [
        {"Name": "[redacted]", "Count": 7, "Id": "00000000-0000-0000-0000-000000000000",
         "Rows": [{"TypeName": "[redacted]"}], "Raw": [0] * 12}, {}, {}, {}]
