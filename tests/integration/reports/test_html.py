"""The HTML report and the differential flame graph, used in Chromium as a person would."""

import json
import random
import re
import time

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from browser import Browser
from made_incidents import BLOCKED, Incident
from made_traces import indiscreet, sampled
from nettrace_builder import MS, Stream, chunk_name, definition, lz4, varuints

ROW = 19
GUTTER = 150
HOSTILE = "</script><img src=x onerror=alert(1)><!--"
# Six seconds of parsing, half of it in a recursion, and then four of rendering.
PHASES = ([("main", "parse", "parse", "copy"), ("main", "parse")] * 300 +
          [("main", "render", "copy")] * 400)


@pytest.fixture(scope="module")
def chromium():
    browser = Browser("--disable-gpu")
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.errors() == []


def report_of(box, samples, **options):
    trace = box.write("a.nettrace", sampled(samples, **options))
    box.selftrace("convert", trace, "--format", "html")
    return box.path / "a.html"


@pytest.fixture(scope="module")
def phases(module_box):
    return report_of(module_box, PHASES)


def data_of(box, trace):
    page = box.selftrace("convert", trace, "--format", "html", "-o", "-").stdout
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])


def status(browser):
    return browser.text("#flame-status").split("  ·  ")


def table(browser):
    return [(row[2], row[0], row[1]) for row in browser.rows("#table-body tr")]


def test_the_table_counts_recursion_once_and_sorts(browser, phases):
    browser.open(phases)
    browser.click("Functions")
    assert table(browser)[:2] == [("copy", "7.00 s70.0%", "7.00 s70.0%"),
                                  ("parse", "3.00 s30.0%", "6.00 s60.0%")]
    for column, order in [("Inclusive", "main copy parse render"),
                          ("Inclusive", "render parse copy main"),
                          ("Function", "copy main parse render")]:
        browser.click(column)
        assert [row[0] for row in table(browser)] == order.split()


def test_a_click_zooms_the_flame_graph(browser, phases):
    browser.open(phases)
    browser.drag("#flame", (1000, 2.5 * ROW), (1000, 2.5 * ROW))
    assert status(browser)[::2] == ["render", "4.00 s, 40.0%"]
    browser.drag("#flame", (20, 3.5 * ROW), (20, 3.5 * ROW))
    assert status(browser)[::2] == ["copy", "4.00 s, 40.0%"]
    browser.click("Zoom out")
    assert status(browser) == ["all cpu", "10.0 s, 100.0%"]


def test_the_keyboard_walks_reverses_and_searches(browser, phases):
    browser.open(phases)
    browser.press("f", Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert status(browser)[0] == "render"
    browser.press("r", Keys.DOWN)
    assert status(browser)[::2] == ["copy", "7.00 s, 70.0%"]
    browser.press(Keys.ENTER, Keys.DOWN, Keys.RIGHT)
    assert status(browser)[::2] == ["parse", "3.00 s, 30.0%"]
    plain = browser.pixel("#flame-canvas", 1100, 2.5 * ROW)
    browser.press("/", "PARS")
    assert browser.text("#matched") == "60.0% matched"
    assert browser.pixel("#flame-canvas", 1100, 2.5 * ROW) != plain
    browser.press(Keys.ENTER, "2")
    assert [row[0] for row in table(browser)] == ["parse"]


def test_dragging_on_the_timeline_selects_what_from_and_to_select(browser, module_box, phases):
    browser.open(phases)
    width = browser.find("#timeline").rect["width"] - GUTTER
    browser.drag("#timeline", (GUTTER + 0.8 * width, 30), (GUTTER + 0.5 * width, 30))
    start, end = re.findall(r"[\d.]+", browser.text("#range"))
    assert (float(start), float(end)) == pytest.approx((5, 8), abs=0.1)
    expected = module_box.folded("a.nettrace", "--from", start, "--to", end)
    browser.press("/", "render")
    assert browser.text("#matched") == f"{100 * expected.share('render'):.1f}% matched"
    assert status(browser)[1] == f"{expected.total / 1e6:.2f} s, 100.0%"
    browser.press(Keys.ESCAPE, Keys.ESCAPE)
    assert status(browser)[1] == "10.0 s, 100.0%"
    browser.press("s", Keys.RIGHT, Keys.RIGHT)
    assert browser.text("#range").startswith("0.5 s to 1 s")


def test_the_theme_follows_the_system_and_a_key(browser, phases):
    def brightness():
        return sum(browser.pixel("#flame-canvas", 600, 1.5 * ROW))

    browser.open(phases, "dark")
    dark = brightness()
    browser.press("t")
    light = brightness()
    browser.open(phases, "light")
    assert dark < 400 < light == brightness()


def test_hostile_names_stay_text(browser, box):
    browser.open(report_of(box, [("main", HOSTILE), ("main", "a\u2028\\\"\x1b")] * 200))
    browser.press("2")
    assert {row[0] for row in table(browser)} == {"main", HOSTILE, "a\u2028\\\"\x1b"}
    assert browser.script("return document.images.length") == 0


def test_a_real_trace_has_findings_views_and_reports_and_loads_nothing(browser, box):
    trace = indiscreet(box, "run.nettrace", 3000)
    box.selftrace("convert", trace, "--format", "html")
    browser.open(box.path / "run.html")
    assert browser.rows("#views") == [["cpu", "wall", "alloc", "exceptions", "contention"]]
    browser.click("Scenarios.Indiscreet.Throw")
    assert status(browser) == ["all exceptions", "3,000, 100.0%"]
    assert browser.text("#matched") == "100.0% matched"
    for report in ("gc", "alloc", "contention", "jit", "net", "exceptions"):
        browser.driver.find_element("xpath", f"//nav/button[.='{report}']").click()
        browser.settle()
        assert browser.text("#report") == box.selftrace("report", trace, report, "-n", 25).stdout
    assert HOSTILE in browser.text("#report")
    assert browser.script("return [document.images.length, "
                          "performance.getEntriesByType('resource').length]") == [0, 0]


def test_a_finding_ends_in_its_line(browser, box):
    box.traced(box.native("inlined_calls", 1.2))
    (finding,) = box.report("summary")["findings"]
    box.selftrace("convert", box.output, "--format", "html", "-o", "run.html")
    browser.open(box.path / "run.html")
    assert f"inlined_calls.c:{finding['line']}" in browser.text("#findings")


def test_the_differential_flame_graph_colours_change_and_not_noise(browser, box):
    def run(grows, wavers, shrinks):
        return sampled([("main", "grows")] * grows + [("main", "wavers")] * wavers +
                       [("main", "shrinks")] * shrinks)

    box.selftrace("diff", box.write("a.nettrace", run(400, 300, 300)),
                  box.write("b.nettrace", run(800, 310, 100)), "--format", "html",
                  "--fail-on", "cpu>10%", status=3)
    browser.open(box.path / "b.diff.html")
    assert "app!grows" in browser.text("#findings")
    grew, wavered, shrank = (browser.pixel("#flame-canvas", x, 2.5 * ROW) for x in (500, 900, 1180))
    assert grew[0] > grew[2] + 50 and shrank[2] > shrank[0] + 50
    assert max(wavered) < min(wavered) + 30
    browser.press("f", Keys.DOWN, Keys.DOWN)
    (grows,) = box.selftrace("diff", "a.nettrace", "b.nettrace", "--format", "json").json()["grew"]
    assert status(browser)[2:] == ["4.00 s → 8.00 s",
                                   f"+4.00 s ± {grows['noise_us'] / 1000:.0f} ms: grew"]
    browser.press("2")
    assert [(row[4], row[0]) for row in browser.rows("#table-body tr")] == [
        ("grows", "+4.00 sgrew"), ("wavers", "+100 msnoise"), ("main", "0 µssame"),
        ("shrinks", "−2.00 sshrank")]


def test_a_million_samples(browser, box):
    """With -s, it prints the times that docs/exports.md gives."""
    chance = random.Random(1)
    stacks = [tuple(f"step{depth}" for depth in range(20))]
    while len(stacks) < 100_000:
        stacks.append(chance.choice(stacks)[:39] + (f"function{chance.randrange(5000)}",))
    samples = chance.choices(stacks, k=1_000_000)
    began = time.monotonic()
    page = report_of(box, samples, period_ms=1)
    print(f"\nmade and converted in {time.monotonic() - began:.1f} s, {page.stat().st_size} bytes")
    browser.open(page)
    print(f"drawn after {browser.script('return performance.now()'):.0f} ms")
    assert status(browser) == ["all cpu", "1000 s, 100.0%"]
    for keys in ("r", "r", "s" + Keys.RIGHT, Keys.RIGHT, Keys.ESCAPE, "2", "/function7"):
        began = time.monotonic()
        browser.press(keys)
        print(f"{keys!a}: {1000 * (time.monotonic() - began):.0f} ms")
    through = {stack for stack in stacks if any("function7" in name for name in stack)}
    percent = sum(map(through.__contains__, samples)) / 1e4
    assert browser.text("#matched") == f"{percent:.1f}% matched"


def test_lumps_of_cpu_time_are_spread_back_and_blamed_on_nobody(box):
    stream = Stream().chunk().mapping(0x1000, 0x1100, "selftrace")
    stream.symbol(0x1040, "[unsampled]").symbol(0x1070, "[agent]")
    for second in (2, 4, 6):
        for stack in ([0x1040], [0x1070, 0x1040]):
            stream.event(definition("Universal.Events", 1, "cpu"), varuints(1, 1_000_000, 0),
                         second * 1000 * MS, thread=0, stack=stack)
    trace = box.write("a.nettrace", stream.whole())
    data = data_of(box, trace)
    assert data["views"][0]["weights"] == [data["slice_us"] // 2] * 1200
    summary = box.report("summary", trace=trace)
    assert (summary["findings"], summary["processes"][0]["samples"]) == ([], 0)


def test_a_findings_command_names_its_process_among_several(box):
    box.mkdir("traces")
    for pid in (7, 8):
        box.write(f"traces/{chunk_name(pid=pid)}", lz4(sampled(PHASES)))
    findings = data_of(box, box.output)["findings"]
    assert findings and all(re.search(r" --process \d+$", each["command"]) for each in findings)


def test_the_container_triggers_and_marks_are_on_the_timeline(browser, box):
    incident = Incident().run(0, 100, "Pay").state(100, 900, BLOCKED, "Pay").mark(2000, HOSTILE)
    for second in range(11):
        incident.gauges(1000 * second, limit=1000, used=100 * second, threads=7)
    incident.trigger(5000, "full", "memory > 40%", 50, "percent").end(10_000)
    box.selftrace("convert", box.write("a.nettrace", incident.whole()), "--format", "html")
    browser.open(box.path / "a.html")
    assert "full fired at 5.0 s: memory > 40%, at 50%" in browser.text("#findings")
    width, height = (browser.find("#timeline").rect[side] for side in ("width", "height"))

    def told_at(share):
        offset = int(GUTTER + share * (width - GUTTER) - width / 2)
        ActionChains(browser.driver, duration=0).move_to_element_with_offset(
            browser.find("#timeline"), offset, 0).perform()
        return browser.text(".tooltip")

    assert "container memory: 800 B" in told_at(0.75) and "threads: 7" not in told_at(0.75)
    assert f"mark: {HOSTILE}" in told_at(0.2) and "trigger: full" in told_at(0.5)
    browser.click("Choose lanes (2)")
    browser.click("threads")
    assert browser.find("#timeline").rect["height"] > height and "threads: 7" in told_at(0.75)
    browser.click("container")
    assert "100.0% of its limit" in browser.text("#report")
    assert "wall" in browser.rows("#tabs")[0]
