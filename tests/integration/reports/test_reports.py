"""`report` and `convert`, on traces whose every figure is known."""

import os
import pty
import re
import struct
import termios

import pytest

from nettrace_builder import (BOOL, CHAR, DECIMAL, DOUBLE, FLOAT, GUID, I8, I16, I32, I64, MS,
                              RUNTIME, STRING, TIME, U8, U16, U64, Stream, chunk_name, definition,
                              describe, lz4, second_form, text, u32, u64)

MAIN, WORK, LEAF, UNNAMED, UNSAMPLED = 0x5000, 0x5010, 0x5020, 0x5230, 0x1040
LOAD, UNLOAD = (RUNTIME, 143), (RUNTIME, 144)
EXTERNAL_TEXT = "a\x1b[2J\n\x9b\u202e;</script>\"\\"


def agent_chunk(sequence=1, pid=42, program="app", flags=0):
    stream = Stream(pid).chunk(sequence, program, flags)
    stream.mapping(0x1000, 0x1100, "selftrace").symbol(0x1000, "(idle)")
    stream.symbol(UNSAMPLED, "[unsampled]").mapping(0x5000, 0x6000, "/opt/app", 0x400000)
    stream.symbol(MAIN, "main").symbol(WORK, "work").symbol(LEAF, "leaf")
    stream.cpu(30_000, [LEAF, WORK, WORK, MAIN], 10 * MS).cpu(10_000, [WORK, MAIN], 20 * MS)
    return stream


def save(box, stream, **name):
    if not box.output.exists():
        box.mkdir("traces")
    return box.write(f"traces/{chunk_name(**name)}", lz4(stream.whole()))


def plain(box, stream):
    return box.write("plain.nettrace", stream.whole())


def test_the_summary_has_the_runs_figures(box):
    stream = agent_chunk().cpu(20_000, [UNNAMED, MAIN], 30 * MS).cpu(4_000, [UNSAMPLED], 40 * MS)
    for _ in range(2):
        stream.agent(3, "Note", text("user_events") + text("not granted"))
        stream.agent(6, "Usage", u64(33_000, 500, 0))
    save(box, stream.agent(5, "End", text("signal") + u32(15), 2000 * MS))

    summary = box.report("summary")
    assert summary["processes"] == [{
        "pid": 42, "program": "app", "command_line": None, "run_id": "run",
        "start_time": "2026-01-02T03:04:05.000Z", "duration_us": 2_000_000, "files": 1,
        "first_chunk": 1, "whole": True, "samples": 3, "rate_hz": 100, "achieved_rate_hz": 50,
        "profile_cpu_us": 64_000, "process_cpu_us": 66_000, "agent_cpu_us": 1000,
        "end": {"how": "signal", "code": 15},
        "notes": [{"topic": "user_events", "text": "not granted"}],
        "container": None, "cut_short": None, "triggers": [], "marks": []}]
    assert (summary["view"], summary["total_us"], summary["warnings"]) == ("cpu", 64_000, [])
    assert [f["name"] for f in summary["functions"]] == [
        "app!leaf", "app!0x400230", "app!work", "selftrace![unsampled]"]

    shown = box.selftrace("report", box.output)
    for words in ("app, PID 42", "2.00 s", "64.0 ms", "66.0 ms", "at 50 per second", "signal 15",
                  "user_events: not granted", "View cpu"):
        assert words in shown.stdout
    assert shown.stderr == ""


def test_samples_count_once_and_recursion_counts_once(box):
    save(box, agent_chunk())
    assert box.folded() == {("app!main", "app!work", "app!work", "app!leaf"): 30_000,
                            ("app!main", "app!work"): 10_000}
    assert box.report("TOPN", "--inclusive", "-n", "1")["functions"] == [{
        "module": "app", "kind": "native",
        "name": "app!work", "inclusive_us": 40_000, "exclusive_us": 10_000,
        "inclusive_percent": 100, "exclusive_percent": 25}]
    assert re.search(r"^1\. app!leaf +75\.00% +75\.00%$",
                     box.selftrace("report", box.output, "topN").stdout, re.M)


@pytest.mark.parametrize("command", [
    ["report"], ["report", "topN"], ["report", "events"], ["report", "events", "--list"],
    ["convert", "--format", "folded"]])
def test_every_result_warns_of_a_loss_and_counts_it_once(box, command):
    stream = agent_chunk().lose(7).agent(2, "Loss", text("buffer_full") + text("samples") + u64(7))
    save(box, stream)
    assert "lost 7 samples (buffer_full)" in box.selftrace(
        command[0], box.output, *command[1:]).stderr
    assert box.report("events")["lost"] == 7


def test_a_gap_in_another_writers_trace_is_a_loss(box):
    trace = plain(box, Stream().thread_sample(0, [1]).lose(5).thread_sample(MS, [1]))
    assert box.report("events", trace=trace)["losses"] == [
        {"pid": 42, "cause": "sequence_gap", "unit": "events", "count": 5, "exact": False}]


@pytest.mark.parametrize("pointer_size", [4, 8])
def test_the_runtimes_samples_weigh_the_time_to_the_threads_next(box, pointer_size):
    stream = Stream(pointer_size=pointer_size)
    for time, address, thread, managed in [(0, 0x110, 1, True), (1, 0x210, 2, False),
                                           (3, 0x310, 1, True), (7, 0x110, 1, True),
                                           (11, 0x210, 2, False)]:
        stream.thread_sample(time * MS, [address], thread, managed)
    stream.method(0x100, "Add", signature="void  (int32)").method(0x300, "Add")
    trace = plain(box, stream.method(0x200, "Wait").module(1, "C:\\app\\Shop.dll"))
    assert box.report("summary", trace=trace)["view"] == "wall"
    assert box.folded(trace) == {("Shop!Shop.Cart.Add",): 7000, ("Shop!Shop.Cart.Wait",): 10_000}
    assert box.folded(trace, "--view", "cpu", "--verbose") == {
        ("Shop!Shop.Cart.Add(int)",): 3000, ("Shop!Shop.Cart.Add()",): 4000}


def test_a_reused_address_is_named_by_time_whatever_the_files_order(box):
    stream = Stream().module(1, "/app/Shop.dll")
    for time in (2, 3, 6, 9):
        stream.thread_sample(time * MS, [0x150])
    stream.method(0x140, "Second", 5 * MS, LOAD).method(0x140, "Second", 20 * MS)
    stream.method(0x100, "First", 1 * MS, LOAD).method(0x100, "First", 4 * MS, UNLOAD)
    assert box.folded(plain(box, stream)) == {("Shop!Shop.Cart.First",): 4000,
                                              ("Shop!Shop.Cart.Second",): 3000}


def test_a_method_keeps_its_module_when_the_modules_id_is_reused(box):
    stream = Stream().module(1, "Old.dll").method(0x100, "A", event=LOAD)
    stream.module(1, "New.dll").method(0x200, "B", event=LOAD)
    for time, address in enumerate([0x100, 0x200, 0x200]):
        stream.thread_sample(time * MS, [address])
    assert box.folded(plain(box, stream)).frames == {"Old!Shop.Cart.A", "New!Shop.Cart.B"}


def test_a_trace_without_names_says_why(box):
    trace = plain(box, Stream().thread_sample(0, [0x150]).thread_sample(MS, [0x150]))
    shown = box.selftrace("report", trace, "topN")
    assert "[unknown]!0x150" in shown.stdout and "does not name" in shown.stderr


def named(box, symbol, *flags):
    save(box, Stream().chunk().mapping(0x5000, 0x6000, "/m").symbol(MAIN, symbol).cpu(1, [MAIN]))
    return box.report("topN", *flags)["functions"][0]["name"].removeprefix("m!")


def test_cpp_and_rust_symbols_are_demangled(box):
    assert named(box, "_ZNK4shop4Cart3addEi") == "shop::Cart::add"
    assert named(box, "_ZNK4shop4Cart3addEi", "-v") == "shop::Cart::add(int) const"
    assert named(box, "_ZN4shop4cart3add17h0123456789abcdefE") == "shop::cart::add"
    assert named(box, "_RNvNtCs1234_4shop4cart3add") == "shop::cart::add"
    assert named(box, "_Znonsense") == "_Znonsense"


def test_a_symbol_that_would_demangle_to_gigabytes_stays_mangled(box):
    doubling = "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
    assert named(box, "_Z1f1aIiE" + doubling[:30], "-v").startswith("f(a<int>, a<a<int>, a<int> >")
    assert named(box, "_Z1f1aIiE" + doubling, "-v") == "_Z1f1aIiE" + doubling


def listed(box, fields, payload):
    trace = plain(box, Stream().event(definition("Shop", 3, "Sold", fields), payload))
    [event] = box.report("events", "--list", trace=trace)["events"]
    return event["fields"]


def test_every_kind_of_field_is_decoded(box):
    cases = {
        "bool": (BOOL, u32(1), True), "char": (CHAR, "é".encode("utf-16-le"), "é"),
        "i8": (I8, b"\xff", -1), "u8": (U8, b"\xff", 255), "i16": (I16, b"\xfe\xff", -2),
        "u16": (U16, b"\xfe\xff", 65534), "i32": (I32, u32(2**32 - 3), -3),
        "i64": (I64, u64(2**63), -2**63), "u64": (U64, u64(2**64 - 1), str(2**64 - 1)),
        "float": (FLOAT, struct.pack("<f", 1.5), 1.5),
        "nan": (DOUBLE, struct.pack("<d", float("nan")), "nan"),
        "decimal": (DECIMAL, u32(0x80020000, 0) + u64(1999), -19.99),
        "time": (TIME, u64(116444736000000001), "1970-01-01T00:00:00.0000001Z"),
        "guid": (GUID, bytes(range(16)), "03020100-0504-0706-0809-0a0b0c0d0e0f"),
        "string": (STRING, text("\U0001f600\ud800"), "\U0001f600\ufffd"),
        "object": ({"x": U8}, b"\x07", {"x": 7}),
        "array": ([{"k": STRING, "v": [U8]}], b"\x01\0" + text("a") + b"\x02\0\x08\x09",
                  [{"k": "a", "v": [8, 9]}]),
    }
    assert listed(box, second_form({name: case[0] for name, case in cases.items()}),
                  b"".join(case[1] for case in cases.values())) == {
        name: case[2] for name, case in cases.items()}


def test_bytes_that_do_not_fit_their_description_are_shown_as_bytes(box):
    fields = describe({"a": U8, "b": I32})
    assert listed(box, fields, b"\x01") == {"_bytes": "01"}
    assert listed(box, fields, b"\x01\x02") == {"_bytes": "0102"}
    assert listed(box, fields, b"\x01" + u32(2) + b"\xee") == {"_bytes": "0102000000ee"}
    assert listed(box, describe({"a": 99}), b"\x01") == {"_bytes": "01"}


def test_the_list_is_in_time_order_with_stacks_leaf_first(box):
    stream = Stream(start=2 * MS)
    for time in (5, 1, 3):
        stream.event(definition(RUNTIME, 2), u32(time, 0) + bytes(2), time * MS, 9, [0x110, 0x210])
    trace = plain(box, stream.module(1, "S.dll").method(0x100, "Leaf").method(0x200, "Root"))
    events = box.report("events", "--list", "--event", "gc/stop", trace=trace)["events"]
    assert [event["time_us"] for event in events] == [-1000, 1000, 3000]
    assert events[0] == {
        "activity_id": None, "related_activity_id": None,
        "time_us": -1000, "pid": 42, "thread": 9, "provider": RUNTIME, "id": 2, "name": "GC/Stop",
        "fields": {"Count": 1, "Depth": 0, "ClrInstanceID": 0},
        "stack": ["S!Shop.Cart.Leaf", "S!Shop.Cart.Root"], "frame_kinds": ["physical"] * 2}


def test_traced_text_stays_text(box):
    stream = Stream().chunk(program=EXTERNAL_TEXT).mapping(0x5000, 0x6000, "m")
    stream.symbol(MAIN, EXTERNAL_TEXT.encode() + b"\xff").cpu(5, [MAIN])
    stream.agent(3, "Note", text(EXTERNAL_TEXT) * 2).agent(5, "End", text(EXTERNAL_TEXT) + u32(0))
    stream.agent(2, "Loss", text(EXTERNAL_TEXT) * 2 + u64(1))
    stream.event(definition(EXTERNAL_TEXT, 1, EXTERNAL_TEXT, describe({EXTERNAL_TEXT: STRING})),
                 text(EXTERNAL_TEXT), stack=[MAIN])
    save(box, stream)
    for view in (["summary"], ["topN"], ["events"], ["events", "--list"]):
        for form in ("text", "json"):
            shown = box.selftrace("report", box.output, *view, "--format", form)
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]",
                                 shown.raw_stdout.decode() + shown.stderr)
    assert box.report("topN")["functions"][0]["name"] == f"m!{EXTERNAL_TEXT}\ufffd"
    assert box.folded() == {("m!a\\u001b[2J\\n\\u009b\\u202e:</script>\"\\\ufffd",): 5}


def test_long_names_are_cut_to_fit_a_terminal_only(box):
    name = "begin" + "é" * 200 + "end"
    assert named(box, name) == name
    assert name in box.selftrace("report", box.output, "topN").stdout
    master, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    box.selftrace("report", box.output, "topN", preexec_fn=lambda: os.dup2(terminal, 1))
    lines = os.read(master, 4096).decode().splitlines()
    os.close(master)
    os.close(terminal)
    assert max(map(len, lines)) == 80 and re.match(r"1\. beginé+\.\.\.é+end ", lines[1])


def test_a_folders_runs_are_summed_or_chosen(box):
    save(box, agent_chunk())
    save(box, agent_chunk(2), sequence=2)
    save(box, agent_chunk(pid=7, program="job"), pid=7, program="job", time="20260102T030406Z")
    box.write("traces/notes.txt", "not a chunk")
    assert box.folded().total == 120_000
    assert box.folded(None, "--process", "42").total == 80_000
    assert box.folded(None, "--process", "job").total == 40_000
    assert "no run of" in box.selftrace("report", box.output, "-p", "9", status=1).stderr

    newest = box.selftrace("report", "--format", "json", env={"SELFTRACE_OUTPUT": box.output})
    assert [process["pid"] for process in newest.json()["processes"]] == [7]
    assert "newest run" in newest.stderr


def test_each_run_becomes_a_nettrace_file_and_the_dotnet_one_gets_the_name(box):
    save(box, agent_chunk(flags=1))
    save(box, agent_chunk(2, flags=1).lose(3).cpu(5, [MAIN]), sequence=2)
    save(box, agent_chunk(pid=7, flags=3), pid=7, time="20260102T030406Z")
    box.selftrace("convert", box.output, "--format", "NetTrace", "-o", "out", "--split", "process")
    joined = box.path / "out.nettrace"
    assert box.folded(joined) == box.folded(None, "-p", "42")
    assert box.report("events", trace=joined) == box.report("events", "-p", "42")
    assert joined.stat().st_mode & 0o777 == 0o600
    [beside] = box.path.glob("out.app_*_7_*.nettrace")
    assert box.folded(beside).total == 40_000
    assert "--process" in box.selftrace("convert", box.output, "--format", "nettrace", "-o", "-",
                                        "--split", "process", status=1).stderr


def test_convert_writes_beside_its_input_and_never_over_it(box):
    trace = plain(box, agent_chunk())
    assert "plain.folded" in box.selftrace("convert", trace, "--format", "folded").stderr
    assert "app!main;app!work 10000\n" in (box.path / "plain.folded").read_text()
    box.selftrace("convert", trace, "--format", "nettrace")
    assert (box.path / "plain.converted.nettrace").read_bytes() == trace.read_bytes()
    assert "the trace itself" in box.selftrace("convert", trace, "--format", "folded", "-o", trace,
                                               status=2).stderr


def test_a_trace_can_come_through_a_pipe(box):
    chunk = save(box, agent_chunk())
    piped = f"lz4 -dc {chunk} | {box.command} report /dev/stdin"
    assert "app!leaf" in box.run(["sh", "-c", piped]).stdout
    assert "not a pipe" in box.run(["sh", "-c", piped + " events --list"], status=1).stderr


@pytest.mark.parametrize("words, status, message", [
    ("report missing.nettrace", 1, "cannot open missing.nettrace: No such file"),
    ("report home", 1, "holds no chunks"),
    ("report", 1, "record a trace first"),
    ("report traces topM", 2, "topN"),
    ("report traces stalls", 1, "no requests, pauses or waits"),
    ("report traces topN --list", 2, "events, not with topN"),
    ("report traces events -n 3", 2, "--number goes with summary"),
    ("report traces topN -n 0", 2, "-n"),
    ("report traces --view wall", 1, "--profile thread-time"),
    ("convert traces", 2, "--format"),
    ("convert traces --format Speedscop", 2, "speedscope"),
    ("convert traces --format nettrace --view cpu", 2, "--view goes with the other formats"),
    ("convert traces --format folded -o missing/out", 1, "cannot write missing/out.folded"),
    ("convert traces --format nettrace -o /dev/full", 1, "No space left"),
])
def test_a_mistake_is_named(box, words, status, message):
    save(box, agent_chunk())
    refused = box.selftrace(*words.split(), status=status)
    assert message in refused.stderr and refused.stdout == ""


def test_a_refused_perf_event_is_explained_by_its_note(box):
    save(box, agent_chunk().agent(3, "Note", text("perf_cache_misses") + text("no counter\x1b")))
    for view, words in [("cache-misses", "; no counter\\u001b"),
                        ("cycles", "--perf-events cycles")]:
        assert words in box.selftrace("report", box.output, "topN", "--view", view, status=1).stderr


def test_start_up_ends_where_the_runtime_shuts_down(box):
    stream = agent_chunk().symbol(0x5100, "coreclr_shutdown_2")
    stream.event(definition(RUNTIME, 187), time=MS).cpu(7_000, [MAIN], 50 * MS)
    stream.cpu(10_000, [0x5100, MAIN], 100 * MS)
    save(box, stream.cpu(10_000, [MAIN], 200 * MS))
    [start] = box.report("startup")["processes"]
    assert (start["total_us"], start["cpu_us"]) == (100_000, 7_000)
