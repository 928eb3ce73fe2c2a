"""`report` of a dump and `stacks --async`, on a service with planted faults."""

import shlex
import signal

import pytest

from ailing import Ailing, line_of
from harness import ANY, DOTNET_MAJOR
from real_programs import need_ptrace

BANK = "Ailing!Ailing.Bank."
# What the healthy service waits for, by the comment at each await.
IDLE = {"signal": ("semaphore", 20), "nap": ("timer", 1), "tick": ("timer", 1),
        "accept": ("socket", 1), "consume": ("channel", 1), "share": ("task", 2),
        "pooled": ("task", 1), "takes inner": ("semaphore", 1)}


class Story:
    """One life of the service: healthy, then with every fault, and then dead."""

    def __init__(self, box):
        need_ptrace()
        self.box, self.crash = box, box.path / "it crashed.dmp"
        service = Ailing(box, {"DOTNET_DbgEnableMiniDump": 1, "DOTNET_DbgMiniDumpName": self.crash})
        service.get("/arrived")
        self.healthy, self.mini = service.dump("healthy.dmp"), service.dump("mini.dmp", "Mini")
        for path in ("/leak", "/deadlock", "/finalizer"):
            service.get(path)
        service.hang("/transfer/1", "/transfer/2", "/transfer/3", "/cross/0", "/cross/1",
                     *["/queue"] * 5, "/abandon")
        self.awaits = self.json("stacks", "--async", "-p", service.process.pid)
        self.text = box.selftrace("stacks", "--async", "-p", service.process.pid).stdout
        self.threads = box.selftrace("stacks", "-p", service.process.pid).stdout
        service.send("/crash")
        service.process.wait(ANY)
        self.findings = self.json("report", self.crash)["findings"]

    def json(self, *words):
        return self.box.selftrace(*words, "--format", "json").json()


@pytest.fixture(scope="module")
def story(module_box):
    return Story(module_box)


def group_at(awaits, comment):
    return next(group for group in awaits["groups"]
                if next((frame["line"] for frame in group["frames"] if frame["line"]), 0)
                == line_of(comment))


def test_a_healthy_service_has_many_awaits_and_no_findings(story):
    report = story.json("report", story.healthy)
    assert report["await_count"] > 25 and report["findings"] == report["warnings"] == []
    assert "No findings." in story.box.selftrace("report", story.healthy).stdout


def test_each_await_tells_what_it_waits_for(story):
    for awaits in (story.awaits, story.json("stacks", "--async", story.healthy)):
        groups = {comment: group_at(awaits, comment) for comment in IDLE}
        assert {name: (one["waits_for"], one["count"]) for name, one in groups.items()} == IDLE
        assert not any(one["deadlocked"] or one["route"] for one in groups.values())
        assert groups["takes inner"]["holder"] == "Ailing!Ailing.Idle.HoldInner"
        assert groups["pooled"]["frames"][1]["name"] == "Ailing!Ailing.Idle.Pool"
        assert awaits["await_count"] == sum(group["count"] for group in awaits["groups"])


def test_one_command_finds_a_semaphore_that_the_own_caller_holds(story):
    stuck, behind = (group_at(story.awaits, comment)
                     for comment in ("wants the gate again", "queues at the gate"))
    assert [(frame["name"], frame["line"], frame["holds"]) for frame in stuck["frames"][:2]] == [
        (BANK + "Balance", line_of("wants the gate again"), False),
        (BANK + "Transfer", line_of("holds the gate"), True)]
    for group, count in ((stuck, 1), (behind, 2)):
        assert group.items() >= {"count": count, "route": "GET /transfer/{id}", "deadlocked": True,
                                 "holder": BANK + "Transfer", "holder_inferred": False}.items()
    assert ("Deadlock: 1 await of GET /transfer/{id}, for a semaphore that its own caller holds\n"
            f"    {BANK}Balance Program.cs:{line_of('wants the gate again')}\n") in story.text
    assert f"`selftrace stacks --async -p {story.awaits['pid']}`" in story.threads


def test_several_slots_are_a_deadlock_only_where_each_has_a_stuck_holder(box):
    need_ptrace()
    host = box.start(box.dotnet("Slots"))
    assert host.read_line() == "ready"
    groups = box.selftrace("stacks", "--async", "-p", host.pid, "--format", "json").json()["groups"]
    assert {one["holder"].split(".")[-1]: (one["count"], one["deadlocked"]) for one in groups} == {
        "HoldShared": (2, False), "HoldBounded": (1, False), "HoldFull": (2, True)}


def test_each_planted_fault_is_found_at_its_line(story):
    assert sorted((one["id"], one["line"] or 0) for one in story.findings) == sorted(
        (name, comment and line_of(comment) or 0) for name, comment in [
            ("fatal-exception", "the cause"), ("deadlock", "crosses monitors"),
            *[("deadlock", "crosses locks")] * (DOTNET_MAJOR > 8),
            ("async-deadlock", "wants the gate again"), ("async-deadlock", "wants left"),
            ("async-deadlock", "wants right"), ("abandoned-await", "abandoned"),
            ("await-queue", "queues for ever"), ("stuck-finalizer", "blocks the finalizer"),
            ("retained-memory", None), ("duplicate-strings", None)])
    details = {one["id"]: {detail["label"]: detail["text"] for detail in one["details"]}
               for one in story.findings}
    assert details["retained-memory"] == {"Type": "System.Byte[]", "Holder": "Ailing.Faults"}
    assert details["duplicate-strings"]["Holder"] == "Ailing.Faults+Customer"
    assert details["duplicate-strings"]["Most"].startswith("100000 times")
    assert details["fatal-exception"]["Cause"].startswith("System.FormatException: no ")


def test_the_report_shows_no_secret_and_steers_no_terminal(story):
    text = story.box.selftrace("report", story.crash).stdout
    assert r"no \u001b[2Jprice" in text and "\x1b" not in text and "hunter2" not in text


def test_each_next_command_shows_more(story):
    expected = {"fatal-exception": "InvalidOperationException", "deadlock": "Faults.Cross",
                "stuck-finalizer": "Handle.Finalize", "retained-memory": "Ailing.Faults",
                "duplicate-strings": "Saint Vincent"}
    for command, name in {one["next"]: one["id"] for one in story.findings}.items():
        shown = story.box.selftrace(*shlex.split(command)[1:]).stdout
        assert expected.get(name, "its own caller holds") in shown, command


def test_what_a_dump_cannot_tell_is_said(story):
    run = story.box.selftrace("report", story.mini)
    assert "were not checked" in run.stderr and "--type Heap" in run.stderr
    assert "--type Heap" in story.box.selftrace("stacks", "--async", story.mini, status=1).stderr
    for words in (["topN"], ["--from", "1s"]):
        assert "is a dump" in story.box.selftrace("report", story.mini, *words, status=2).stderr


def without_il(dump, assembly):
    """A Heap dump has the IL that happens to share a page with the metadata."""
    image, data = assembly.read_bytes(), bytearray(dump.read_bytes())
    metadata = image.index(b"BSJB")
    end, size = data.index(image[metadata:metadata + 256]), metadata % 4096
    data[end - size:end] = bytes(size)
    return bytes(data)


def test_without_the_assembly_the_holder_is_inferred(story):
    assembly = story.box.stage.project("tests/programs/ailing")
    dump = story.box.write("no-il.dmp", without_il(story.crash, assembly))
    moved = assembly.rename(assembly.with_suffix(".moved"))
    try:
        awaits = story.json("stacks", "--async", dump)
    finally:
        moved.rename(assembly)
    stuck = awaits["groups"][0]
    assert stuck["frames"][0]["name"] == BANK + "Balance" and stuck["deadlocked"]
    if DOTNET_MAJOR == 10:  # the dumps of some others happen to have that page of the assembly
        assert stuck["holder_inferred"] and "IL cannot be read" in awaits["warnings"][0]


@pytest.mark.parametrize("path, name, comment", [("/crash", "InvalidOperation", "the cause"),
                                                 ("/overflow", "StackOverflow", "recurses")])
def test_the_dump_that_a_trigger_takes_tells_of_the_crash(box, path, name, comment):
    need_ptrace()
    service = Ailing(box, box.preload("[trigger.died]\nwhen = crash\ndo = dump\n"))
    service.send(path)
    service.process.wait(ANY)
    [dump] = box.output.glob("snapshots/*/core.dmp")
    [finding] = box.selftrace("report", dump, "--format", "json").json()["findings"]
    assert name in finding["text"] and finding["line"] == line_of(comment)
    assert "Ailing.Faults." in box.selftrace(*shlex.split(finding["next"])[1:]).stdout


def test_a_crash_without_an_exception_is_told_by_its_signal(box):
    need_ptrace()
    service = Ailing(box, {"DOTNET_DbgEnableMiniDump": 1, "DOTNET_DbgMiniDumpType": 1,
                           "DOTNET_DbgMiniDumpName": box.path / "mini.dmp"})
    service.send("/abort")
    service.process.wait(ANY)
    [finding] = box.selftrace("report", "mini.dmp", "--format", "json").json()["findings"]
    assert finding["id"] == "crash" and f"signal {signal.SIGABRT:d} " in finding["text"]
    assert finding["method"].lower() == "ailing!ailing.faults.abort"
