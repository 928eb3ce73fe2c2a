"""What stacks weigh in each view, how a part is selected, and what frames are called."""

import functools
import http.server
import re
import struct
import subprocess
import threading

import pytest

from nettrace_builder import MS, RUNDOWN, RUNTIME, Stream, definition, text, u32, u64

CORELIB = "System.Private.CoreLib"
MAIN, WORK, LOOP, ENTER, PARK, WAIT, THROW = range(0x10000, 0x10700, 0x100)
FUTEX, CLR, JIT, OWN = 0x20000, 0x30000, 0x40000, 0x50000
GONE, RUNNING, READY, BLOCKED = range(4)


def add_method(stream, start, owner, name, module=1, signature="void  ()"):
    payload = u64(0, module, start) + u32(0x100, 0, 8) + text(owner) + text(name) + text(signature)
    return stream.event(definition(RUNDOWN, 144), payload + bytes(2))


def named(sequence=1, time=0):
    stream = Stream().chunk(sequence, time=time).module(1, "Shop.dll").module(2, f"{CORELIB}.dll")
    for start, name in ((MAIN, "Main"), (WORK, "Work")):
        add_method(stream, start, "Shop.Cart", name)
    for start, owner, name in (
            (LOOP, "Threading.PortableThreadPool+WorkerThread", "WorkerThreadStart"),
            (ENTER, "Threading.Monitor", "Enter"), (WAIT, "Threading.Monitor", "Wait"),
            (PARK, "Threading.LowLevelLifoSemaphore", "Wait"), (THROW, "Runtime.EH", "DispatchEx")):
        add_method(stream, start, f"System.{owner}", name, module=2)
    for start, path in ((FUTEX, "libc.so.6"), (CLR, "libcoreclr.so"), (JIT, "libclrjit.so"),
                        (OWN, "libshop.so")):
        stream.mapping(start, start + 0x1000, f"/lib/{path}")
    return stream


def state(stream, thread, ms, new, stack=(), call="futex"):
    return stream.event(definition("Selftrace", 7, "ThreadState"), u32(new) + text(call), ms * MS,
                        thread, stack)


def runtime(stream, event_id, payload, ms, stack=(), thread=1):
    return stream.event(definition(RUNTIME, event_id), payload, ms * MS, thread, stack)


def weights(box, stream, *flags):
    """By each stack's frames, with only the last part of their names."""
    stacks = box.folded(box.write("t.nettrace", stream.whole()), *flags)
    return {" ".join(re.split(r"[!.]", frame)[-1] for frame in stack): weight
            for stack, weight in stacks.items()}


def test_allocations_exceptions_and_lock_waits_end_in_the_users_frame(box):
    stream = named()
    runtime(stream, 10, u32(1, 0) + bytes(2) + u64(5 << 32), 1, [FUTEX, CLR, WORK, MAIN])
    for _ in range(3):
        runtime(stream, 80, text("Oops"), 2, [CLR, THROW, WORK, MAIN])
    runtime(stream, 81, bytes(3) + u64(1, 2, 3), 10, [CLR, ENTER, MAIN])
    runtime(stream, 81, bytes(3), 11, [ENTER, WORK], thread=2)
    runtime(stream, 91, bytes(3) + struct.pack("<d", 19.5 * MS), 30)
    runtime(stream, 91, bytes(3), 31, thread=2)
    assert weights(box, stream, "--view", "alloc") == {"Main Work": 5 << 32}
    assert weights(box, stream, "--view", "exceptions") == {"Main Work": 3}
    assert weights(box, stream, "--view", "contention") == {"Main": 19_500, "Work": 20_000}
    assert weights(box, stream, "--view", "contention", "--from", "25ms", "--thread", "2") == {
        "Work": 6000}
    assert box.report("topN", "--view", "alloc", trace="t.nettrace")["total_bytes"] == 5 << 32


def test_sampled_allocations_are_scaled_and_replace_ticks(box):
    stream = runtime(named(), 10, u32(999, 0), 1, [MAIN])
    for size, stack in ((24, [MAIN]), (10_000_000, [WORK])):
        runtime(stream, 303, bytes(14) + text("Thing") + u64(0, size, 0), 2, stack)
    assert weights(box, stream, "--view", "alloc") == {"Main": 102_412, "Work": 10_000_000}


def test_each_perf_event_has_its_own_view(box):
    stream = named()
    for name, count in (("page-faults", 8), ("page-faults", 8), ("cycles", 99), ("sched:wake", 1)):
        stream.event(definition("Selftrace", 8, "PerfSample"), text(name) + u64(count, 0),
                     stack=[FUTEX, MAIN])
    assert weights(box, stream, "--view", "page-faults") == {"Main 0x0": 16}
    assert weights(box, stream, "--view", "cycles") == {"Main 0x0": 99}
    assert weights(box, stream, "--view", "tracepoints") == {"Main 0x0 [sched:wake]": 1}
    refused = box.selftrace("report", "t.nettrace", "topN", "--view", "branches", status=1)
    assert "--perf-events branches" in refused.stderr


@pytest.mark.parametrize("stack, parked", [
    ([FUTEX, CLR, PARK, LOOP, CLR], True),
    ([FUTEX, CLR, FUTEX], True),
    ([FUTEX, CLR, ENTER, LOOP, CLR], False),
    ([FUTEX, CLR, WAIT, WORK, LOOP, CLR], False),
    ([FUTEX, PARK, WORK], False),
    ([FUTEX, CLR, JIT, CLR], False),
    ([FUTEX, OWN, FUTEX], False)])
def test_only_threads_that_wait_for_work_are_hidden(box, stack, parked):
    stream = state(state(named(), 1, 0, BLOCKED, stack), 1, 7, GONE)
    assert sum(weights(box, stream, "--view", "wall", "--idle").values()) == 7000
    wall = box.report("wall", trace="t.nettrace")
    assert (wall["idle_us"], wall["total_us"]) == ((7000, 0) if parked else (0, 7000))


def test_thread_time_adds_up_by_state_function_and_thread(box):
    stream = named().agent(4, "ThreadName", u64(2) + text("reader"))
    state(stream, 2, 0, BLOCKED, [FUTEX, WORK], "read")
    state(stream, 1, 0, RUNNING).cpu(10_000, [MAIN], 10 * MS)
    state(state(stream, 1, 10, READY, [MAIN]), 1, 15, BLOCKED, [FUTEX, MAIN])
    stream.agent(6, "Usage", u64(0, 0, 0), 40 * MS)
    stream.chunk(5, time=900 * MS)
    state(stream, 2, 900, BLOCKED, [FUTEX, WORK], "read").agent(6, "Usage", u64(0, 0, 0), 910 * MS)
    expected = {"Main": 10_000, "Main [waiting for a CPU]": 5000,
                "Main 0x0 [blocked in futex]": 25_000, "Work 0x0 [blocked in read]": 50_000}
    assert weights(box, stream, "--view", "wall") == expected
    part = ["--split", "thread", "--thread", "read*", "--from", "35ms", "--to", "902ms"]
    assert weights(box, stream, "--view", "wall", *part) == {
        "app (42) reader (2) Work 0x0 [blocked in read]": 7000}

    wall = box.report("wall", trace="t.nettrace")
    assert wall["functions"] == [
        {"name": "Shop!Shop.Cart.Work", "call": "read", "total_us": 50_000, "running_us": 0,
         "ready_us": 0, "blocked_us": 50_000},
        {"name": "Shop!Shop.Cart.Main", "call": "futex", "total_us": 40_000, "running_us": 10_000,
         "ready_us": 5000, "blocked_us": 25_000}]
    assert [(t["thread"], t["name"]) for t in wall["threads"]] == [(2, "reader"), (1, None)]
    assert "Shop.Cart.Work (read)" in box.selftrace("report", "t.nettrace", "wall").stdout


def test_a_real_programs_waits_are_shown_and_the_runtimes_are_not(box):
    box.traced(box.dotnet("Naps", 0.2), env={"SELFTRACE_PROFILES": "thread-time"})
    wall = box.report("wall", "-n", 100)
    blocked = {f["name"].split(".")[-1] for f in wall["functions"] if f["blocked_us"] > 50_000}
    assert {"OnLock", "OnTask", "OnSocket", "Sleep"} <= blocked
    shown, everything = (box.folded(None, "--view", "wall", "--split", "thread", *flags)
                         .ending_in("[blocked") for flags in ([], ["--idle"]))
    for thread in (".NET Finalizer", ".NET Sockets", ".NET Debugger"):
        assert shown.through(thread).total < everything.through(thread).total / 2, thread


def test_callers_callees_modules_and_kinds(box):
    stream = named().cpu(1000, [WORK, WORK, MAIN]).cpu(2000, [JIT, CLR, WORK, LOOP])
    runtime(stream, 1, u32(1, 0, 0, 0), 0).cpu(4000, [CLR + 8, CLR, MAIN])
    trace = box.write("t.nettrace", runtime(stream, 2, u32(1, 0), 0).cpu(8000, [CLR, MAIN]).whole())

    def top(flag, value, key, field):
        rows = box.report("topN", flag, value, trace=trace)[key]
        return [(re.split(r"[!.]", row["name"])[-1], row[field]) for row in rows]

    assert top("--callers", "Work", "callers", "weight_us") == [
        ("WorkerThreadStart", 2000), ("Main", 1000)]
    assert top("--callees", "cart.wo", "callees", "percent") == [("[JIT]", 66.67),
                                                                 ("[self]", 33.33)]
    assert top("--by", "kind", "kinds", "exclusive_us") == [
        ("native", 8000), ("gc", 4000), ("jit", 2000), ("user", 1000), ("framework", 0)]
    modules = box.report("topN", "--by", "module", "--inclusive", "-n", 2, trace=trace)["modules"]
    assert [(m["name"], m["inclusive_us"]) for m in modules] == [
        ("Shop", 15_000), ("libcoreclr.so", 12_000)]  # its call of the JIT is a part of [JIT]
    for flags, status, message in ((["--callers", "Cart"], 1, "fits 2 functions"),
                                   (["--callees", "Nope"], 1, "no function"),
                                   (["--by", "kind", "--callers", "x"], 2, "only one"),
                                   (["--from", "2", "--to", "1"], 2, "later than"),
                                   (["--from", "soon"], 2, "not a duration"),
                                   (["--from", "1h"], 1, "select nothing"),
                                   (["--thread", "77"], 1, "selects nothing"),
                                   (["--symbols", "missing"], 2, "not a folder"),
                                   (["--mine", "--callers", "x"], 2, "does not go"),
                                   (["--symbol-server", "server"], 2, "http://"),
                                   (["--debuginfod", "server"], 2, "http://")):
        assert message in box.selftrace("report", trace, "topN", *flags, status=status).stderr


def test_names_are_spelled_as_in_csharp(box):
    cases = {
        "A.Map<int, T>.Keys.Add(T0, ref M1)":
            ("A.Map`2+Keys[System.Int32,System.__Canon]", "Add", "(!0,!!1&)"),
        "A.Box<List<string>[]>..ctor(byte[], Span<char>, nint*)":
            ("A.Box`1[System.Collections.Generic.List`1[System.String][]]", ".ctor",
             "(unsigned int8[],value class System.Span`1<wchar>,int*)"),
        "A.B.Run.lambda#1(string)": ("A.B+<>c", "<Run>b__4_1", "(class System.String)"),
        "A.B<int>.Run.lambda#0()": ("A.B`1+<>c__DisplayClass2_0[System.Int32]", "<Run>b__0", "()"),
        "Program.Main.Local()": ("Program", "<<Main>$>g__Local|0_0", "()"),
        "A.B.GetAsync": ("A.B+<GetAsync>d__7`1[System.__Canon]", "MoveNext", "()"),
        "A.B.Run.lambda#2": ("A.B+<>c+<<Run>b__4_2>d", "MoveNext", "()"),
        "A.Box<P.Http.lambda#2, P.Get>.Run()":
            ("A.Box`2[P+<>c__DisplayClass12_1+<<Http>b__2>d,P+<Get>d__1]", "Run", "()"),
        "A.B.Items.Dispose()": ("A.B+<Items>d__1", "Dispose", "()"),
        "A`9[[.<x(odd": ("A`9[[", "<x", "(odd"),
    }
    stream = Stream().module(1, "M.dll")
    for index, (owner, name, parameters) in enumerate(cases.values(), 1):
        add_method(stream, index << 8, owner, name, signature=f"instance void  {parameters}")
        stream.cpu(1, [index << 8])
    trace = box.write("t.nettrace", stream.whole())
    assert box.folded(trace, "--verbose").frames == {f"M!{name}" for name in cases}
    assert box.folded(trace).frames == {f"M!{name.split('(')[0]}" for name in cases}


@pytest.fixture(scope="module")
def stripped(module_box):
    """A trace of a stripped program, its debug file in `kept`, and its build id."""
    box = module_box
    program = box.copy(box.program("spin"))
    debug = box.mkdir("kept") / "spin-1.sym"
    box.run(["objcopy", "--only-keep-debug", program, debug])
    box.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program])
    box.traced([program, 0.3])
    notes = subprocess.run(["readelf", "-n", program], capture_output=True, text=True, check=True)
    return box, debug, re.search(r"Build ID: (\w+)", notes.stdout)[1]


def test_stripped_code_is_named_later_from_a_folder(stripped):
    box, debug, build_id = stripped
    assert box.folded().share("spin!burn") == 0 < box.folded().share("spin!0x")
    assert box.folded(None, "--symbols", box.home).share("spin!burn") == 0

    for folder in ("ids", "ids/.build-id", f"ids/.build-id/{build_id[:2]}", "other"):
        box.mkdir(folder)
    box.copy(debug, f"ids/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    assert box.folded(None, "--symbols", "ids").share("spin!burn") > 0.5
    assert box.folded(None, "--symbols", f"{box.home}:{debug.parent}").share("spin!burn") > 0.5

    box.copy(box.program("short_threads"), "other/spin.debug")
    report = box.report("topN", "--inclusive", "-n", 99, "--symbols", "other")
    assert "another build" in report["warnings"][0]
    assert {f["name"][:7] for f in report["functions"] if f["module"] == "spin"} == {"spin!0x"}


def test_debuginfod_is_asked_only_at_the_server_that_the_user_names(stripped):
    box, debug, build_id = stripped
    for folder in ("served", "served/named", "served/named/buildid",
                   f"served/named/buildid/{build_id}"):
        box.mkdir(folder)
    box.copy(debug, f"served/named/buildid/{build_id}/debuginfo")
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=box.path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"

        def names(*flags):
            return box.selftrace("report", box.output, "topN", "--inclusive", "-n", 99, *flags,
                                 env={"DEBUGINFOD_URLS": f"{url}/environment"}).stdout

        assert "spin!burn" not in names() + names("--symbols", box.tmp) and asked == []
        assert "spin!burn" in names("--debuginfod", f"{url}/named")
        server.shutdown()
    assert asked and all(path.startswith("/named/buildid/") for path in asked)


def test_a_symbol_server_is_asked_once_for_each_file_and_only_the_right_build_is_kept(stripped):
    box, debug, build_id = stripped
    key = f"/_.debug/elf-buildid-sym-{build_id}/_.debug"
    files = {"/blob": debug.read_bytes(), f"/wrong{key}": b"<html>Please log in</html>"}
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status = (302 if self.path == f"/good{key}" else 500 if "/broken" in self.path
                      else 200 if self.path in files else 404)
            self.send_response(status)
            self.send_header("Location", "/blob")
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def ask(path):
            report = box.report("topN", "--inclusive", "-n", 99, "--symbol-server",
                                f"http://127.0.0.1:{server.server_port}{path}")
            return "spin!burn" in str(report["functions"]), " ".join(report["warnings"])

        assert ask("/empty") == (False, "")
        for path, cause in ("/wrong", "no ELF file of that build"), ("/broken", "status 500"):
            named, warnings = ask(path)
            assert not named and warnings.count(cause) == 1
        assert not list((box.home / ".cache/selftrace/symbols").iterdir())
        assert ask("/good/") == ask("/good") == (True, "")
        server.shutdown()
    assert asked.count(f"/good{key}") == 1


def test_a_spinning_worker_and_a_loop_in_an_unnamed_stub_wait_for_work(box):
    stream = Stream().module(1, "Shop.dll").module(2, f"{CORELIB}.dll")
    add_method(stream, 0x100, "Shop.Cart", "Add")
    add_method(stream, 0x200, "System.Threading.LowLevelLifoSemaphore", "Wait", 2)
    add_method(stream, 0x300, "System.Threading.LowLevelSpinWaiter", "Wait", 2)
    add_method(stream, 0x400, "System.Net.Sockets.SocketAsyncEngine", "EventLoop", 2)
    for time in (0, MS):
        for thread, stack in enumerate([[0x310, 0x110], [0x310, 0x210], [0x9000, 0x410]], 1):
            stream.thread_sample(time, stack, thread)
    trace = box.write("t.nettrace", stream.whole())
    assert [stack[0] for stack in box.folded(trace)] == ["Shop!Shop.Cart.Add"]
    warning = box.selftrace("report", trace, "topN", "--idle").stderr
    assert "does not name" in warning and "cleanly" not in warning
