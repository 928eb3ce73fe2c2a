"""--lines, `report lines`, and lines in findings, exports and written traces."""

import http.server
import json
import re
import shutil
import threading

import pytest

import line_programs
from browser import pprof
from harness import REPO
from line_programs import SOURCE, line_of
from pyroscope import Pyroscope

WORK = "Lines!Lines.Program.Work"
NATIVE_SOURCE = REPO / "tests/programs/native/inlined_calls.c"
QUARTER, REST = line_of("// a quarter"), line_of("// three quarters")


def at(name, comment):
    return f"Lines!Lines.Program.{name} Program.cs:{line_of(comment)}"


@pytest.fixture(scope="module")
def recorded(module_box):
    """Its `output` has the agent's chunks, and run.nettrace is of `convert`. The PDB has since
    moved to the folder `symbols`."""
    box = module_box
    app = box.mkdir("app")
    shutil.copytree(line_programs.beside(box).parent, app, dirs_exist_ok=True)
    box.traced(["dotnet", app / "Lines.dll", 1.6],
               env={"SELFTRACE_PROFILES": "cpu-sampling,alloc,exceptions"})
    box.selftrace("convert", box.output, "--format", "nettrace", "-o", "run.nettrace")
    box.selftrace("convert", box.output, "--format", "pprof", "--redact", "-o", "redacted.pb.gz")
    shutil.move(app / "Lines.pdb", box.mkdir("symbols"))
    return box


def lines(box, method, *flags, trace="run.nettrace"):
    (file,) = box.report("lines", "--method", method, *flags, trace=trace)["files"]
    return file, {row["line"]: row for row in file["lines"]}


def assert_quarters(box, *flags, **options):
    _, rows = lines(box, "Program.Work", *flags, **options)
    assert rows[QUARTER]["percent"] == pytest.approx(25, abs=6)
    assert rows[REST]["percent"] == pytest.approx(75, abs=6)


def test_a_lambda_an_async_method_and_an_await_have_their_lines(recorded):
    stacks = recorded.folded("run.nettrace", "--lines").through(at("Work", "// three quarters"))
    heaviest = max(stacks, key=stacks.get)
    assert [frame for frame in heaviest if frame.startswith("Lines!")][-5:] == [
        at("Main", "// the second await"), at("Resume", "// after the await"),
        at("Main.lambda#0", "// in the lambda"), at("Work", "// three quarters"),
        at("Spin", "// the loop")]


def test_without_the_flag_stacks_that_differ_in_lines_are_one(recorded):
    plain, lined = recorded.folded("run.nettrace"), recorded.folded("run.nettrace", "--lines")
    assert not any(".cs:" in frame for frame in plain.frames)
    assert plain.through(WORK).total == pytest.approx(lined.through(WORK).total, rel=1e-3)
    assert len(plain.through(WORK)) < len(lined.through(WORK))


def test_callers_are_told_apart_by_their_lines(recorded):
    callers = recorded.report("topN", "--callers", "Program.Spin", "--lines", trace="run.nettrace")
    assert [row["name"] for row in callers["callers"]] == [at("Work", "// three quarters"),
                                                           at("Work", "// a quarter")]


@pytest.mark.parametrize("view, method, comment", [("alloc", "Allocate", "// allocates"),
                                                   ("exceptions", "Fail", "// throws")])
def test_each_view_has_lines(recorded, view, method, comment):
    _, rows = lines(recorded, f"Program.{method}", "--view", view)
    assert rows[line_of(comment)]["percent"] == 100


def test_lines_come_from_the_trace_or_from_symbols_and_else_the_error_says_how(recorded):
    assert_quarters(recorded)
    assert_quarters(recorded, "--symbols", "symbols", trace=recorded.output)
    assert "--symbols" in recorded.selftrace("report", recorded.output, "lines", "--method", WORK,
                                             status=1).stderr
    recorded.selftrace("convert", recorded.output, "--format", "nettrace", "--symbols", "symbols",
                       "-o", "later.nettrace")
    assert_quarters(recorded, trace="later.nettrace")


def test_a_second_conversion_adds_nothing(recorded):
    recorded.selftrace("convert", "run.nettrace", "--format", "nettrace", "--symbols", "symbols",
                       "-o", "again.nettrace")
    assert (recorded.path / "again.nettrace").read_bytes() == (
        recorded.path / "run.nettrace").read_bytes()


def test_trace_event_reads_a_file_with_lines(recorded):
    read = recorded.trace_event(recorded.path / "run.nettrace")
    assert read["lost"] == 0 and read["events"]["Selftrace/Line"] > 0
    assert any("Program.Work" in frame for frame in read["frames"])


def test_the_source_is_shown_only_with_its_checksum(recorded, box):
    trace = recorded.path / "run.nettrace"
    file, rows = lines(box, WORK, trace=trace)
    assert (file["path"], file["found_at"], rows[REST]["text"]) == (
        "/nowhere/src/Program.cs", None, None)

    box.mkdir("src")
    box.write("src/Program.cs", SOURCE.read_text().replace("a quarter", "a secret"))
    shown = box.selftrace("report", trace, "lines", "--method", WORK).stdout
    assert "has changed since the build" in shown and "Spin(" not in shown
    assert re.search(rf"^ *[\d.]+% .* {REST}$", shown, re.MULTILINE)

    box.copy(SOURCE, "src/Program.cs")
    shown = box.selftrace("report", trace, "lines", "--method", WORK).stdout
    assert re.search(rf"^ *[\d.]+% .* {REST} +Spin\(time \* 3 / 4\);", shown, re.MULTILINE)
    assert "static void Work" in shown


@pytest.mark.parametrize("mark, end", [("", "\r\n"), ("\ufeff", "\n"), ("\ufeff", "\r\n")])
def test_a_checkout_may_have_other_line_ends_and_a_byte_order_mark(recorded, box, mark, end):
    box.write("Program.cs", (mark + SOURCE.read_text().replace("\n", end)).encode())
    _, rows = lines(box, WORK, trace=recorded.path / "run.nettrace")
    assert rows[QUARTER]["text"] == SOURCE.read_text().splitlines()[QUARTER - 1]


def test_a_symbol_server_gives_pdbs_and_only_the_right_one_is_kept(recorded, box):
    pdb = (recorded.path / "symbols/Lines.pdb").read_bytes()
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            key = re.fullmatch(r"/(\w+)/lines.pdb/[0-9a-f]{32}FFFFFFFF/lines.pdb", self.path)
            asked.append(key and key[1])
            self.send_response(200 if key else 404)
            self.end_headers()
            self.wfile.write(pdb if asked[-1] == "good" else b"<html>Please log in</html>")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert "no PDB of that build" in box.selftrace(
            "report", recorded.output, "lines", "--method", WORK, "--symbol-server", f"{url}/wrong",
            status=1).stderr
        for _ in range(2):
            assert_quarters(box, "--symbol-server", f"{url}/good", trace=recorded.output)
        server.shutdown()
    assert asked.count("good") == 1


def test_source_text_cannot_steer_the_terminal(recorded, box):
    box.copy(SOURCE)
    shown = box.selftrace("report", recorded.path / "run.nettrace", "lines", "--method",
                          WORK).stdout
    assert "\x1b" in SOURCE.read_text()
    assert "\x1b" not in shown and r"\u001b[0m" in shown


def test_a_finding_ends_in_its_line(recorded):
    (finding,) = [each for each in recorded.report("summary", trace="run.nettrace")["findings"]
                  if each["id"] == "cpu_hot_spot"]
    assert (finding["method"], finding["file"], finding["line"]) == (
        "Lines!Lines.Program.Spin", "/nowhere/src/Program.cs", line_of("// the loop"))
    assert f"Blame  {at('Spin', '// the loop')}\n" in recorded.selftrace(
        "report", "run.nettrace").stdout
    assert "One line takes" in recorded.selftrace("report", "run.nettrace", "--lines").stdout


def test_diff_compares_lines_where_both_sides_have_them(recorded):
    def compare(other):
        return recorded.selftrace("diff", "run.nettrace", other, "--lines")

    recorded.selftrace("collect", "-o", "short.nettrace", "--", "dotnet",
                       line_programs.beside(recorded), 0.2)
    assert at("Spin", "// the loop") in compare("short.nettrace").stdout
    without = compare(recorded.output)
    assert "Program.cs" not in without.stdout
    assert "no line of Lines is known" in without.stderr


def test_pprof_and_speedscope_have_files_and_lines(recorded):
    for format, name in [("pprof", "a.pb.gz"), ("speedscope", "a.json")]:
        recorded.selftrace("convert", "run.nettrace", "--format", format, "-o", name)
    assert f"{WORK} /nowhere/src/Program.cs:{REST}" in pprof(
        recorded.path / "a.pb.gz", "-top", "-lines", "-cum")
    assert {"name": WORK, "file": "/nowhere/src/Program.cs", "line": REST} in json.loads(
        (recorded.path / "a.json").read_text())["shared"]["frames"]


def test_redact_keeps_a_source_files_name_and_drops_its_folders(recorded):
    assert f"{WORK} Program.cs:{REST}" in pprof(recorded.path / "redacted.pb.gz", "-top", "-lines",
                                                "-cum")
    for trace, flags in [("run.nettrace", []), (recorded.output, ["--symbols", "symbols"])]:
        for format in ("speedscope", "html", "nettrace"):
            recorded.selftrace("convert", trace, "--format", format, "--redact", *flags,
                               "-o", "shared.file")
            written = (recorded.path / "shared.file").read_bytes().replace(b"\0", b"")
            assert b"Program.cs" in written and b"nowhere" not in written
        assert_quarters(recorded, trace="shared.file")
        assert recorded.trace_event("shared.file")["events"]["Selftrace/Place"] == (
            recorded.trace_event("run.nettrace")["events"]["Selftrace/Place"])


def test_collect_puts_in_the_lines_of_a_single_file_program(box):
    program = box.copy(line_programs.bundled(box))
    box.selftrace("collect", "-o", "run.nettrace", "--", program, 0.8)
    file, rows = lines(box, WORK)
    assert file["found_at"] is None and "// a quarter" in rows[QUARTER]["text"]  # from its PDB
    program.unlink()
    assert set(lines(box, WORK)[1]) >= {QUARTER, REST}


def native_at(name, comment):
    return f"inlined_calls!{name} inlined_calls.c:{line_of(comment, NATIVE_SOURCE)}"


def test_native_code_has_inlined_functions_by_default_and_lines(box):
    program = box.copy(box.program("inlined_calls"))
    box.selftrace("collect", "-o", "run.nettrace", "--", program, 1)
    program.unlink()

    def heaviest(*flags):
        stacks = box.folded("run.nettrace", *flags)
        return [re.sub(r"\.(constprop|isra)\.\d+", "", frame)
                for frame in max(stacks, key=stacks.get)]

    assert heaviest()[-3:] == ["inlined_calls!work", "inlined_calls!count_for",
                               "inlined_calls!count_to"]
    assert heaviest("--physical")[-1] == "inlined_calls!work"
    assert heaviest("--lines")[-4:-1] == [
        native_at("main", "// the outer call"), native_at("work", "// three quarters"),
        native_at("count_for", "// the inner call")]
    _, rows = lines(box, "!work")
    assert rows[line_of("// a quarter", NATIVE_SOURCE)]["percent"] == pytest.approx(25, abs=6)
    box.selftrace("convert", "run.nettrace", "--format", "pprof")
    assert "inlined_calls!count_to (inline)" in pprof(box.path / "run.pb.gz", "-top")


def test_push_sends_lines_from_a_debug_file_beside_the_program(box):
    program = box.copy(box.program("inlined_calls"))
    box.run(["objcopy", "--only-keep-debug", program, "kept.debug"])
    box.run(["objcopy", "--strip-debug", "--add-gnu-debuglink=kept.debug", program])
    box.traced([program, 0.3])
    with Pyroscope() as server:
        box.selftrace("push", box.output, "--server", server.url, "--once")
    (profile,) = server.profiles
    assert f"inlined_calls.c:{line_of('// the inner call', NATIVE_SOURCE)} (inline)" in pprof(
        box.write("sent.pb.gz", profile.raw), "-top", "-lines", "-cum")
