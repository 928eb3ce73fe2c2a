"""Heap snapshots of real processes, beside the real dotnet-gcdump. test_copy.py has more."""

import contextlib
import os
import re
import socket
import struct
from collections import Counter

import pytest

from harness import DOTNET_MAJOR, REPO
from hoard import Hoard, memory_limit
from nettrace_builder import text, u32

PERFVIEWS = REPO.parent / "shared" / "traces" / "test1.gcdump"
MANY = int(os.environ.get("SELFTRACE_TEST_OBJECTS", 1_000_000))
HELD = {"invoices": 3000, "links": 2000, "shared": 700, "stickers": 500, "visitors": 10}


def report(box, *args):
    return box.selftrace("gcdump", "report", *args, "--format", "json").json()


def by_name(result):
    return {row["name"]: row for row in result["types"]}


def counts(result):
    summed = Counter()
    for row in result["types"]:
        summed[row["name"].replace("<>", "[]")] += row["count"]
    return summed


def their_report(box, file):
    """Bytes, nodes, and the count of each type, whatever its size."""
    lines = box.dotnet_tool("dotnet-gcdump", "report", file).stdout.replace("\r", "").splitlines()
    summed = Counter()
    for line in lines[4:]:
        count, name = re.fullmatch(r" *[\d,]+ +([\d,]+)  (.*?)(?:  \[[^]]*\])?", line).groups()
        name = re.sub(r" \(Bytes > \w+\)", "", name).replace("<>", "[]")
        summed[name] += int(count.replace(",", ""))
    return *(int(line.split()[0].replace(",", "")) for line in lines[:2]), summed


def steps(path):
    return [step["name"] for step in path["steps"]]


@pytest.fixture(scope="module")
def taken(module_box):
    """before.gcdump and theirs.gcdump hold HELD, and after.gcdump more."""
    host = Hoard(module_box, **HELD)
    run = module_box.selftrace("gcdump", "collect", "--process-id", host.pid, "--output",
                               "before.gcdump", "--timeout", "60", "--pause")
    assert "pausing Scenarios" in run.stderr and run.stdout == ""
    module_box.dotnet_tool("dotnet-gcdump", "collect", "-p", host.pid, "-t", 100, "-o", "theirs")
    host.add(invoices=5000, visitors=3000)
    module_box.selftrace("gcdump", "collect", "-p", host.pid, "-t", 100, "-o", "after")
    return module_box


@pytest.mark.parametrize("file", ["before.gcdump", "theirs.gcdump"])
def test_both_tools_read_both_files_alike(taken, file):
    ours = report(taken, file)
    assert (ours["bytes"], ours["node_count"], counts(ours)) == their_report(taken, file)
    assert [counts(ours)[name] for name in ("Invoice", "Link", "Shared", "Sticker", "Visitor")] \
        == list(HELD.values())
    assert by_name(ours)["Invoice"]["module"] == "Scenarios"
    assert ours["warnings"] == []


def test_perfviews_file_is_read_as_dotnet_gcdump_reads_it(box):
    if not PERFVIEWS.exists():
        pytest.skip(f"needs {PERFVIEWS.name}, from PerfView's tests")
    ours = report(box, file := box.copy(PERFVIEWS))
    assert (ours["bytes"], ours["node_count"]) == their_report(box, file)[:2] == (1009270, 6482)


@pytest.mark.parametrize("file", ["before.gcdump", "theirs.gcdump"])
def test_retained_sizes_are_what_would_be_freed(taken, file):
    types = by_name(report(taken, file))
    assert types["Invoice"]["bytes"] == 3000 * 32
    assert types["Invoice"]["retained_bytes"] == 3000 * (32 + 128)
    assert types["Link"]["retained_bytes"] == 2000 * 24  # and not once for each link before it
    # Two lists hold each, so neither retains any.
    assert types["Shared[]"]["retained_bytes"] == types["Shared[]"]["bytes"]


def test_the_path_from_the_root_is_shown(taken):
    result = report(taken, "before.gcdump", "--type", "invoice")
    assert list(by_name(result)) == ["Invoice"]
    assert [(path["count"], steps(path)) for path in result["paths"]] == [(3000, [
        "[static var UnpaidInvoices]", "System.Collections.Generic.List<Scenarios.Hoard+Invoice>",
        "Invoice[]", "Invoice"])]
    assert steps(report(taken, "before.gcdump", "--type", "Link")["paths"][0]) == [
        "[static var s_chain]", "Link"]
    # The key of a ConditionalWeakTable is what keeps its value alive.
    assert steps(report(taken, "before.gcdump", "--type", "Sticker")["paths"][0])[0] == \
        "[static var Parcels]"


def test_the_text_report_and_its_flags(taken):
    def shown(*flags):
        return taken.selftrace("gcdump", "report", "before.gcdump", *flags)

    strings = shown("--type", "System.String", "-t", "HeapStat").stdout
    assert re.search(r"\d+  System.String +System.Private.CoreLib", strings)
    assert re.search(r"What keeps .* of System.String alive\n +root  \[", strings)
    assert "Invoice[]" in shown("--type", "Invoic", "--paths", 0).stdout
    top = shown("--sort", "count", "--number", 2, "--paths", 0).stdout.splitlines()
    assert [line.split()[-2] for line in top[4:]] == ["System.Byte[]", "Invoice"]
    assert "no object's type has 'Absent'" in shown("--type", "Absent").stderr


def test_diff_names_the_leaks_and_their_holders(taken):
    """after.gcdump is from a copy, and has fuller names."""
    for before in "before.gcdump", "theirs.gcdump":
        result = taken.selftrace("diff", before, "after.gcdump", "--format", "json").json()
        assert [(leak["name"], leak["holder"], leak["a_count"], leak["b_count"])
                for leak in result["leaks"]] == [
            ("Invoice", "[static var UnpaidInvoices]", 3000, 8000),
            ("Visitor", "[static var s_ticked]", 10, 3010)]
        assert result["leaks"][0]["change_bytes"] == 5000 * (32 + 128)
    assert "No leak" in taken.selftrace("diff", "after.gcdump", "after.gcdump").stdout
    assert "Types that shrank" in taken.selftrace("diff", "after.gcdump", "before.gcdump").stdout


def test_a_cache_is_blamed_and_not_a_worker_that_only_refers_to_it(box):
    host = box.start(["dotnet", box.stage.project("tests/programs/cache")])
    for name, entries in ("a", 36400), ("b", 8400):
        host.stdin.write(b"%d\n" % entries)
        host.stdin.flush()
        assert host.read_line() == "ready"
        box.selftrace("gcdump", "collect", "-p", host.pid, "-t", 100, "-o", name, "--pause")
    result = box.selftrace("diff", "a.gcdump", "b.gcdump", "--format", "json").json()
    cache = "Microsoft.Extensions.Caching.Memory.MemoryCache"
    (leak,) = result["leaks"]
    assert (leak["name"], leak["holder"], leak["a_count"], leak["b_count"]) == (
        "Product", cache, 36400, 44800)
    assert 8400 * 2000 < leak["change_bytes"] <= result["b"]["bytes"] - result["a"]["bytes"]
    for path in leak, report(box, "b.gcdump", "--type", "Product")["paths"][0]:
        retains = {step["name"]: step["retains"] for step in path["steps"]}
        assert retains[cache] and not retains["Janitor"]


@pytest.mark.parametrize("rule, status, said", [
    ("heap>10%", 3, "the most growth is in Invoice, held by [static var UnpaidInvoices]"),
    ("heap>20MB", 0, "pass"), ("objects>10000", 3, "FAIL"), ("objects>1000%", 0, "pass"),
    ("type:Invoice>4999", 3, "3000 to 8000"), ("type:Invoice>5000", 0, "pass"),
    ("type:Invoice>159kB", 3, "FAIL"), ("type:Link>0", 0, "pass"),
    ("type:Invoyce>1", 1, "neither snapshot has"), ("cpu>10%", 2, "measure of a heap"),
    ("heap>5ms", 2, "a limit on heap is like"), ("heap", 2, "a rule is like 'heap>10%'")])
def test_diff_fails_on_a_rule(taken, rule, status, said):
    run = taken.selftrace("diff", "before.gcdump", "after.gcdump", "--fail-on", rule, status=status)
    assert said in run.stdout + run.stderr


@pytest.mark.parametrize("args, said", [
    (["gcdump", "collect"], "choose a process"),
    (["gcdump", "collect", "--dsrouter", "ios"], "--dsrouter is for iOS"),
    (["gcdump", "report", "before.gcdump", "-p", 1], "name one snapshot"),
    (["gcdump", "convert", "before.gcdump"], "a .gcdump already"),
    (["diff", "before.gcdump", "after.gcdump", "--per-second"], "--per-second is for traces"),
    (["diff", "before.gcdump", "after.gcdump", "--format", "html"], "as text or json"),
    (["diff", "before.gcdump", "after.gcdump", "-o", "before.gcdump"], "name another output")])
def test_bad_usage_is_refused(taken, args, said):
    assert said in taken.selftrace(*args, status=2).stderr


def test_a_file_cut_short_is_incomplete(taken):
    whole = (taken.path / "before.gcdump").read_bytes()
    for size in 200, len(whole) // 3, len(whole) - 1000:
        cut = taken.write("cut.gcdump", whole[:size])
        assert "incomplete" in taken.selftrace("gcdump", "report", cut, status=1).stderr


@pytest.mark.parametrize("server_gc, way", [(0, "--pause"), (1, "--pause"), (1, "--no-pause")])
def test_a_large_heap_is_counted_exactly(box, server_gc, way):
    host = Hoard(box, env={"DOTNET_gcServer": server_gc}, links=MANY // 2, invoices=MANY // 4)
    box.selftrace("gcdump", "collect", "-p", host.pid, "--timeout", 100, way)
    (file,) = box.path.glob(f"????????_??????_{host.pid}.gcdump")
    types = {name.split("+")[-1]: row for name, row in by_name(report(box, file)).items()}
    assert (types["Link"]["count"], types["Invoice"]["count"]) == (MANY // 2, MANY // 4)
    assert types["Link"]["retained_bytes"] == MANY // 2 * 24


def test_a_buffer_that_overflows_gives_no_snapshot(box):
    host = Hoard(box, links=3_000_000)
    run = box.selftrace("gcdump", "collect", "-p", host.pid, "-t", 100, "--pause",
                        "--buffersize", 1, status=1)
    assert "incomplete: the runtime's buffer was full" in run.stderr
    assert not list(box.path.glob("*gcdump*"))
    host.check_alive()


def test_what_would_not_fit_in_memory_is_refused_beforehand(box):
    host = Hoard(box, megabytes=100)
    tight = memory_limit(box, 50_000_000)
    said = box.selftrace("gcdump", "collect", "-p", host.pid, env=tight, status=1).stderr
    assert "pausing" not in said and "only 40.0 MB can be spared" in said
    assert 100 < int(re.search(r"buffer needs about (\d+) MB", said)[1]) < 200
    assert "--buffersize 64 is refused" in box.selftrace(
        "gcdump", "collect", "-p", host.pid, "--buffersize", 64, env=tight, status=1).stderr
    assert "pausing" not in box.selftrace(
        "gcdump", "collect", "-p", host.pid, "-o", "absent/heap", status=1).stderr

    advice = re.search(r"try (--buffersize \d+)", said)[1].split()
    box.selftrace("gcdump", "collect", "-p", host.pid, "-t", 100, *advice, env=tight)


def test_a_traced_process_is_reported_on_directly(box):
    host = Hoard(box, env=box.preload(env={"DOTNET_GCgen0size": "4000000"}), invoices=123)
    (port,) = box.tmp.glob(f"dotnet-diagnostic-{host.pid}-*")
    for target in ["-p", host.pid], ["--dport", f"{port},connect"]:
        result = report(box, *target, "--timeout", 100, "--pause")
        assert (counts(result)["Invoice"], result["warnings"]) == (123, [])
    assert re.search(rf"^ *{host.pid}\b", box.selftrace("gcdump", "ps").stdout, re.M)
    host.process.wait()
    # Its own trace went on, and saw one collection for each snapshot, or two before .NET 10.
    assert [event["count"] for event in box.report("events")["events"]
            if event["name"] == "GC/Start"] == [2 if DOTNET_MAJOR >= 10 else 4]


def test_a_trace_with_a_heap_walk_is_a_snapshot(box):
    host = Hoard(box, invoices=4000)
    box.dotnet_trace("collect", "-p", host.pid, "-o", "walk.nettrace", "--duration", "00:00:01",
                     "--providers", "Microsoft-Windows-DotNETRuntime:0x1980001:5")
    box.selftrace("gcdump", "convert", "walk.nettrace", "--verbose")
    box.dotnet_tool("dotnet-gcdump", "convert", "walk.nettrace", "-o", "theirs.gcdump")
    direct = report(box, "walk.nettrace")
    assert counts(direct)["Invoice"] == 4000
    for file in "walk.gcdump", "theirs.gcdump":
        assert (counts(report(box, file)), report(box, file)["bytes"]) == (
            counts(direct), direct["bytes"])


@pytest.mark.parametrize("version, keywords", [("10.0.0", 0x800001), ("8.0.0", 0x1980001)])
def test_a_walk_that_takes_too_long_times_out(box, version, keywords):
    """In place of a runtime, a socket that answers all but the command that starts the walk."""
    texts = b"".join(u32(len(word) + 1) + text(word) for word in [*"abcd", version])
    answer = struct.pack("<HHHQ16x", 44 + len(texts), 0xFF, 0, 1) + texts
    with socket.socket(socket.AF_UNIX) as port:
        port.bind(str(path := box.path / "port"))
        path.chmod(0o666)
        port.listen()
        port.settimeout(100)
        run = box.start([box.command, "gcdump", "collect", "--dport", f"{path},connect", "-t", 1])
        with contextlib.ExitStack() as peers:
            while not (command := (peer := peers.enter_context(port.accept()[0])).recv(4096)) \
                    or struct.pack("<Q", keywords) not in command:
                if command:
                    peer.sendall(b"DOTNET_IPC_V1\0" + answer)
            assert "incomplete: it took longer than --timeout 1" in run.wait(status=1).stderr
