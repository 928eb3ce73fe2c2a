"""Each incident of docs/incidents, planted in samples/service: a trigger saves the time before it,
and the report names the cause. Thresholds are low, so that a busy machine reaches them too."""

import itertools
import re
import socket
from pathlib import Path

import pytest

from findings import assert_next_shows_the_blamed
from harness import REPO, wait_until
from service import MB, Service, child_group, limit_cpu, stand_in

PLANTED = "Service!Service.Incidents."
FOR_STALLS = "dotnet-common, thread-time, net, contention, threadpool"


def recorder(profiles, when, held="0", keep_in="memory"):
    return (f"[trace]\nlog = info\nprofiles = {profiles}\n[storage]\nflush_interval = 100ms\n"
            f"[recorder]\nwindow = 10m\nwindow_size = 8M\nkeep_in = {keep_in}\n"
            f"[trigger.planted]\nwhen = {when}\nfor = {held}\ncooldown = 1s\nmax = 1000\n")


def start(box, ini, **options):
    """What /linq does stands for the ordinary time before the incident."""
    service = Service(box, ini, **options)
    service.get("/linq")
    return service


def newest_snapshot(service):
    saved = re.findall(r"saved the snapshot (\S+)", service.process.result().stderr)
    return saved and saved[-1]


def snapshot_in_which(service, shows, path, crowds=itertools.repeat(1)):
    """Keeps the incident going, with so many requests at once, until a snapshot shows it."""
    def found():
        service.get(path, next(crowds))
        snapshot = newest_snapshot(service)
        return snapshot and shows(snapshot) and snapshot

    snapshot = wait_until(found, "a snapshot of the incident")
    service.kill()
    assert_holds_the_time_before(service.box, snapshot)
    return snapshot


def trigger_of(box, trace):
    return box.report("summary", trace=trace)["processes"][0]["triggers"][-1]


def assert_holds_the_time_before(box, trace):
    trigger = trigger_of(box, trace)
    before = box.report("net", "--to", f"{trigger['time_us'] // 1000}ms", trace=trace)
    assert trigger["name"] == "planted"
    assert "GET /linq" in [row["target"] for row in before["processes"][0]["targets"]]


def finding(box, trace, name):
    found = [each for each in box.report("summary", trace=trace)["findings"] if each["id"] == name]
    assert_next_shows_the_blamed(box, found)
    return found[0] if found else {}


def stalled_by(box, trace, target, cause):
    """The slow requests in which the cause took at least a twentieth of a second."""
    requests = box.report("stalls", "-n", "100", trace=trace)["processes"][0]["requests"]
    for request in requests:
        assert sum(part["time_us"] for part in request["parts"]) <= request["time_us"]
    return [{**request, "method": part["method"]} for request in requests
            for part in request["parts"]
            if request["target"] == target and part["cause"] == cause and part["time_us"] > 50_000]


def test_a_cpu_spike(box):
    service = start(box, recorder("cpu-sampling, net", "cpu > 3%", held="1s"))
    snapshot = snapshot_in_which(
        service, lambda trace: trigger_of(box, trace)["method"] == PLANTED + "RepriceCatalog",
        "/spike?rounds=50")
    trigger = trigger_of(box, snapshot)
    assert (trigger["when"], trigger["unit"]) == ("cpu > 3%", "percent") and trigger["value"] > 3
    assert "planted fired at" in box.selftrace("report", box.output).stdout


def test_a_leak_that_ends_in_sigkill(box):
    """The test plays the kernel: it reports the process's memory to a stand-in, and kills it."""
    limit = 300 * MB
    env = stand_in(box, memory_max=limit, memory_current=0)
    service = start(box, recorder("alloc, net", "memory > 70%", keep_in="disk"), env=env)

    def used():
        status = Path(f"/proc/{service.process.pid}/status").read_text()
        return 1024 * int(re.search(r"RssAnon:\s*(\d+)", status)[1])

    wait_until(lambda: any(each["managed_bytes"] for each in service.readings()), "a reading")
    service.repeat_until("/leak", lambda: used() > 0.9 * limit, "memory to fill")
    stand_in(box, memory_current=used())

    def is_on_disk():
        last = service.readings()[-1]
        return last["memory_bytes"] > 0 and last["managed_bytes"] and newest_snapshot(service)

    # It leaks on, so that its last seconds hold the leak however long this takes.
    service.repeat_until("/leak?megabytes=1", is_on_disk, "the last reading")
    service.kill()

    assert_holds_the_time_before(box, newest_snapshot(service))
    assert trigger_of(box, box.output)["value"] > 70
    ending = box.report("summary")["processes"][0]["cut_short"]
    assert ending["memory_percent"] > 90
    assert ending["managed_growth_bytes"] > 150 * MB > 2 * ending["native_growth_bytes"]
    assert "did not end cleanly" in box.selftrace("report", box.output).stdout
    assert ending["types"][0]["type"] == "Service.SessionEntry[]"
    assert PLANTED + "RememberSessions" in ending["stacks"][0]["stack"]


def test_a_lock_convoy(box):
    service = start(box, recorder(FOR_STALLS, "request /convoy > 300ms"))

    def names_the_holder(trace):
        return any(each["lock_holder_method"] == PLANTED + "WriteAuditLog" and
                   each["method"] == PLANTED + "PostPayment"
                   for each in stalled_by(box, trace, "GET /convoy", "lock"))

    snapshot = snapshot_in_which(service, names_the_holder, "/convoy", itertools.repeat(4))
    assert trigger_of(box, snapshot)["value"] > 0.3


def test_sync_over_async(box):
    service = start(box, recorder(FOR_STALLS, "starvation"), env={"DOTNET_PROCESSOR_COUNT": "2"})

    def blames_the_caller(trace):
        return any(each["method"] == PLANTED + "QuoteShipping"
                   for each in stalled_by(box, trace, "GET /sync-over-async", "starved_pool"))

    # A pool that has grown is starved only by a larger crowd.
    snapshot = snapshot_in_which(service, blames_the_caller, "/sync-over-async",
                                 itertools.count(40, 20))
    pauses = box.report("stalls", "-n", "1000", trace=snapshot)["processes"][0]["pauses"]
    assert "starved_pool" in [pause["kind"] for pause in pauses]


def is_throttled(box, trace):
    return (finding(box, trace, "cpu_throttling") and
            stalled_by(box, trace, "GET /spike", "throttled") and
            trigger_of(box, trace)["method"] == PLANTED + "RepriceCatalog")


def test_throttling_in_a_real_cgroup(box):
    with child_group("cpu") as group:
        if not group:
            pytest.skip("this process cannot make a cgroup with a CPU limit")
        service = start(box, recorder("thread-time, net", "throttling > 25%"), group=group)
        service.get("/spike?rounds=1")
        limit_cpu(group, 10_000)
        snapshot = snapshot_in_which(service, lambda trace: is_throttled(box, trace),
                                     "/spike?rounds=20")
    container = box.report("summary", trace=snapshot)["processes"][0]["container"]
    assert container["cpu_limit_cores"] == 0.1 and container["throttled_us"] > 0


def test_throttling_in_a_stand_in(box):
    def tell(periods):
        return stand_in(box, cpu_max="50000 100000", cpu_stat=f"nr_periods {periods}\n"
                        f"nr_throttled {periods * 3 // 4}\nthrottled_usec {periods * 40_000}")

    service = start(box, recorder("cpu-sampling, net", "throttling > 25%"), env=tell(0))
    periods = itertools.count(8, 8)

    def shows(trace):
        return (finding(box, trace, "cpu_throttling") and
                trigger_of(box, trace)["method"] == PLANTED + "RepriceCatalog")

    def found():
        tell(next(periods))
        return (snapshot := newest_snapshot(service)) and shows(snapshot) and snapshot

    snapshot = service.repeat_until("/spike?rounds=20", found, "a snapshot of the incident")
    assert_holds_the_time_before(box, snapshot)
    assert finding(box, snapshot, "cpu_throttling")["value"] == 75
    assert trigger_of(box, snapshot)["value"] == 75


def test_an_async_hang_is_saved_by_the_trigger_of_its_page(box):
    assert box.command.exists()  # beside the library
    page = (REPO / "docs/incidents/async-hang.md").read_text()
    ini = re.search(r"```ini\n(.*?)```", page, re.S)[1].replace("> 5s", "> 100ms")
    service = Service(box, "[trace]\nlog = info\n" + ini)
    with socket.create_connection(("127.0.0.1", int(service.url.split(":")[-1]))) as client:
        client.sendall(b"GET /async-hang HTTP/1.1\r\nHost: test\r\n\r\n")
        wait_until(lambda: "list of awaits" in service.process.result().stderr, "the trigger")
    [saved] = box.output.glob("snapshots/*/async.txt")
    deadlock = re.search(r"^Deadlock: .* own caller holds\n.*\n.*\n", page, re.M)[0]
    assert re.sub(r":\d+", "", deadlock) in re.sub(r":\d+", "", saved.read_text())
    assert saved.stat().st_mode & 0o777 == 0o600
    assert service.get("/") and "took no" not in service.kill().stderr


@pytest.mark.parametrize("page", ["cpu-spike", "leak", "lock-convoy", "sync-over-async",
                                  "throttling", "async-hang"])
def test_the_settings_on_each_page_are_valid(box, page):
    [ini] = re.findall(r"```ini\n(.*?)```", (REPO / f"docs/incidents/{page}.md").read_text(), re.S)
    run = box.selftrace("config", box.write("page.ini", ini))
    saves_the_window = "keep_in = disk" if page == "leak" else "[trigger."
    assert saves_the_window in run.stdout and run.stderr == ""
