"""What reports make of readings, triggers, marks and labels, on traces with known figures."""

import os

import pytest

from findings import assert_next_shows_the_blamed
from made_incidents import BLOCKED, Incident
from nettrace_builder import END_MARKER, chunk_name, lz4
from service import MB

HOSTILE = "\x1b[2J</script><b>"


def save(box, incident):
    return box.write("t.nettrace", incident.whole())


def summary_of(box, incident, *flags):
    summary = box.report("summary", *flags, trace=save(box, incident))
    assert_next_shows_the_blamed(box, summary["findings"])
    return summary["processes"][0], {each["id"]: each for each in summary["findings"]}


def said(box, *words, trace="t.nettrace"):
    return " ".join(box.selftrace("report", trace, *words).stdout.split())


def test_a_spell_of_throttling_is_found_in_a_long_quiet_trace(box):
    incident = Incident()
    for second in range(101):
        throttled = 8 * min(max(second - 90, 0), 5)
        incident.gauges(1000 * second, millicores=500, period=100_000, cpu=100_000 * second,
                        periods=10 * second, throttled=throttled, throttled_us=40_000 * throttled,
                        memory_pressure=20_000 * second, descriptors=900, descriptor_limit=1000)
    process, findings = summary_of(box, incident.end(100_000))
    assert {"cpu_limit_cores": 0.5, "cpu_cores": 0.1, "throttled_percent": 4, "periods": 1000,
            "throttled_us": 1_600_000, "memory_pressure_percent": 2, "io_pressure_percent": None,
            "memory_limit_bytes": None}.items() <= process["container"].items()
    assert process["cut_short"] is None
    assert findings["cpu_throttling"]["value"] == 80
    assert "from 90.0 s to 95.0 s" in findings["cpu_throttling"]["text"]
    assert findings["descriptors_near_limit"]["value"] == 90
    assert "cpu_throttling" not in summary_of(box, incident, "--to", "80s")[1]


@pytest.mark.parametrize("version, hard_limit, hits, cause", [
    (2, 500 * MB, 9, "The limit memory.high, of 200 MB,"),
    (2, 200 * MB, 9, "The limit memory.max, of 200 MB,"),
    (2, 500 * MB, 0, "A lack of memory"),
    (1, 200 * MB, 0, None)])
def test_a_memory_stall_is_named_in_place_of_a_hot_spot(box, version, hard_limit, hits, cause):
    incident = Incident().run(0, 6000, "Pay")
    for second in range(11):
        incident.gauges(1000 * second, version=version, limit=200 * MB, used=100 * MB,
                        memory_pressure=920_000 * second, max=hard_limit, hits=hits * second)
    findings = summary_of(box, incident.end(10_000))[1]
    assert list(findings) == ["memory_stall" if cause else "cpu_hot_spot"]
    if cause:
        assert findings["memory_stall"]["text"] == (
            f"{cause} stalled the cgroup for 92% of the time from 0.0 s to 10.0 s.")


def test_totals_that_start_again_in_another_group_are_not_counted(box):
    incident = Incident()
    for second, periods in enumerate((5000, 5010, 10, 20)):
        incident.gauges(1000 * second, millicores=500, periods=periods, throttled=periods // 2)
    container = summary_of(box, incident.end(3000))[0]["container"]
    assert (container["periods"], container["throttled_percent"]) == (20, 50)


@pytest.mark.parametrize("managed, native, blamed", [(9, -1, "Shop!Shop.Cart.Pay"), (0, 8, None)])
def test_after_a_kill_the_summary_says_what_grew_and_what_was_allocated_last(
        box, managed, native, blamed):
    incident = Incident().allocate(1000, 900 * MB, "Early", "Pay")
    for second in range(101):
        heap = (10 + managed * second) * MB
        anonymous = heap + (100 + native * second) * MB
        incident.gauges(1000 * second, limit=1000 * MB, used=anonymous + 50 * MB, managed=heap,
                        anonymous=anonymous)
    incident.allocate(95_000, 30 * MB, "Session", "Audit").allocate(99_000, MB, "Small", "Price")
    box.mkdir("traces")
    box.write(f"traces/{chunk_name(suffix='.part')}", lz4(incident.whole()[:-len(END_MARKER)]))
    summary = box.report("summary")
    ending = summary["processes"][0]["cut_short"]
    assert {"memory_percent": 96, "managed_growth_bytes": 60 * managed * MB,
            "native_growth_bytes": 60 * native * MB, "growth_over_us": 60_000_000,
            "allocated_bytes": 31 * MB}.items() <= ending.items()
    assert [each["type"] for each in ending["types"]] == ["Session", "Small"]
    assert ending["stacks"][0]["stack"] == ["Shop!Shop.Cart.Audit"]
    [near] = [each for each in summary["findings"] if each["id"] == "memory_near_limit"]
    assert (near["severity"], near["method"]) == ("severe", blamed)
    text = said(box, trace="traces")
    assert "did not end cleanly" in text and "96.0% of the memory limit" in text


def test_a_kill_between_two_chunks_is_told_from_one_chunk_that_is_read_alone(box):
    box.mkdir("traces")
    incident = Incident().gauges(1000, limit=1000 * MB, used=950 * MB)
    chunk = box.write(f"traces/{chunk_name()}", lz4(incident.whole()))
    assert box.report("summary")["processes"][0]["cut_short"]["memory_percent"] == 95
    assert "did not end cleanly" in said(box, trace="traces")
    assert "last chunk is not here" in said(box, trace=chunk)


@pytest.mark.parametrize("split_at, ending, blamed", [
    (58_000, ": 800 MB managed, 50.0 MB native, 2.0 s earlier.", "Shop!Shop.Cart.Pay"),
    (1000, "limit.", None)])
def test_a_fullest_reading_without_the_split_takes_a_recent_one(box, split_at, ending, blamed):
    incident = Incident().allocate(500, 800 * MB, "Session", "Pay")
    incident.gauges(split_at, limit=1000 * MB, used=850 * MB, managed=800 * MB, anonymous=850 * MB)
    incident.gauges(60_000, limit=1000 * MB, used=950 * MB, anonymous=950 * MB)
    summary = box.report("summary", trace=box.write("t.nettrace", incident.end(60_001).whole()))
    [near] = [each for each in summary["findings"] if each["id"] == "memory_near_limit"]
    assert near["text"].endswith(ending) and near["method"] == blamed


def test_the_summary_tells_the_trigger_its_value_and_what_ran_before_it(box):
    incident = Incident().run(0, 5000, "Audit").run(8000, 9900, "Price").run(9900, 10_000, "Pay")
    incident.trigger(10_000, "hot", "cpu > 80%", 97, "percent", held_ms=2000).mark(500, HOSTILE)
    incident.trigger(30_000, "died", "crash", 0, "", HOSTILE).end(31_000, "snapshot")
    process, _ = summary_of(box, incident)
    assert process["triggers"][0] == {
        "name": "hot", "time_us": 10_000_000, "when": "cpu > 80%", "value": 97, "unit": "percent",
        "detail": None, "held_us": 2_000_000, "actions": "snapshot", "cpu_us": 2_000_000,
        "method": "Shop!Shop.Cart.Price", "method_cpu_us": 1_900_000}
    assert process["triggers"][1]["value"] is None and process["cut_short"] is None
    assert process["marks"] == [{"time_us": 500_000, "thread": 1, "text": HOSTILE}]
    text = said(box)
    assert "hot fired at 10.0 s: cpu > 80% for 2.00 s, at 97%" in text
    assert "95% of it in Shop!Shop.Cart.Price" in text and "\x1b" not in text
    assert summary_of(box, incident, "--from", "20s")[0]["marks"] == []


def test_a_folder_of_nothing_but_snapshots_gives_the_newest(box):
    for seconds, reason in ((2, "new"), (1, "old")):
        folder = box.output / f"snapshots/app_20260102T030405Z_42_0000abc{seconds}.{reason}"
        folder.mkdir(parents=True)
        (folder / chunk_name()).write_bytes(lz4(Incident().mark(1, reason).whole()))
        os.utime(folder / chunk_name(), (seconds, seconds))
    run = box.selftrace("report", box.output)
    assert "s: new" in run.stdout and ".new, the newest snapshot" in run.stderr


@pytest.fixture
def labelled(box):
    """Labels end with their chunk."""
    first = Incident().run(0, 10, "Audit").labels(20, "route=/a?[x]\ntenant=acme").run(0, 20, "Pay")
    first.run(0, 40, "Audit", thread=2).allocate(50, 1, "Order", "Pay")
    first.state(60, 100, BLOCKED, "Pay").labels(160, "tenant=beta").run(80, 160, "Price")
    box.mkdir("traces")
    for sequence, chunk in enumerate((first, Incident(2, 200).run(200, 360, "Audit")), 1):
        box.write(f"traces/{chunk_name(sequence)}", lz4(chunk.whole()))
    return box


def roots(box, *flags):
    sums = {}
    for frames, weight in box.folded(None, *flags).items():
        sums[frames[0]] = sums.get(frames[0], 0) + weight // 1000
    return sums


def test_samples_are_chosen_and_grouped_by_label(labelled):
    assert roots(labelled, "--label", "tenant=acme") == {"Shop!Shop.Cart.Pay": 20}
    assert roots(labelled, "--label", "tenant=acme", "--view", "wall") == {"Shop!Shop.Cart.Pay": 60}
    assert roots(labelled, "--label", "route=*?[x]") == {"Shop!Shop.Cart.Pay": 20}
    assert roots(labelled, "--split", "label:tenant") == {
        "label!tenant=acme": 20, "label!tenant=beta": 80, "label!tenant=(none)": 210}
    assert roots(labelled, "--split", "label", "--label", "tenant=*") == {
        "label!route=/a?[x], tenant=acme": 20, "label!tenant=beta": 80}
    [process] = labelled.report("labels")["processes"]
    assert sorted((row["key"], row["value"], row["cpu_us"]) for row in process["labels"]) == [
        ("route", "/a?[x]", 20_000), ("tenant", "acme", 20_000), ("tenant", "beta", 80_000)]
    assert labelled.report("summary", "--label", "tenant=beta")["total_us"] == 80_000


@pytest.mark.parametrize("words, status, message", [
    ("--label tenant", 2, "not KEY=VALUE"), ("--split labels", 2, "--split"),
    ("--label tenant=nobody", 1, "selects nothing"), ("gc --label a=b", 1, "labels are on samples"),
    ("topN --view alloc --split label", 1, "labels are on samples"),
    ("stalls --thread 1", 1, "takes no --thread")])
def test_what_labels_cannot_answer_is_refused(labelled, words, status, message):
    assert message in labelled.selftrace("report", "traces", *words.split(), status=status).stderr


def test_diff_chooses_and_groups_by_label(box):
    for name, ms in (("a", 1000), ("b", 3000)):
        incident = Incident().labels(0, "tenant=acme").labels(0, "tenant=beta", thread=2)
        for start in range(0, 3000, 10):
            if start < ms:
                incident.run(start, start + 10, "Pay")
            incident.run(start, start + 10, "Pay", thread=2)
        box.write(name, incident.end(3000).whole())
    box.selftrace("diff", "a", "b", "--label", "tenant=beta", "--fail-on", "cpu>10%")
    box.selftrace("diff", "a", "b", "--label", "tenant=acme", "--fail-on", "cpu>10%", status=3)
    box.selftrace("diff", "a", "b", "--split", "label:tenant", "--format", "html", "-o", "d.html")
    assert "label!tenant=acme" in (box.path / "d.html").read_text()
