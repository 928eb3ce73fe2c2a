"""What the manual shows works, and what the command offers is in the manual.

Each command line of the pages runs in a folder of its own. The traces that it names are the stored
one, and the process that it names is a .NET host called Api, alone in a PID namespace.
"""

import copy
import json
import os
import re
import shlex
import subprocess
import sys

import pytest

import pages
from attaching import Namespace
from controlling import await_socket
from harness import ANY, REPO, wait_until
from made_requests import ORDER, Service
from nettrace_builder import chunk_name, lz4
from pages import PAGES, name_of
from real_programs import need_ptrace

DOCS = REPO / "docs"
STORED = sorted((REPO / "tests/data/format-1-shop").iterdir())
COMMANDS_PAGE = "packaging/manual/commands_page.py"

# Lines that are only parsed, and why.
NOT_RUN = {
    r"--(symbol-)?server|--debuginfod": "it names another machine; see test_push, test_stack_views",
    r"^docker ": "it needs a container engine; test_deploy.py has bare roots",
    r"^(mount|chgrp|chmod|perf|echo) ": "it needs root and user_events; see tests/kernel/run",
    r"^(samples/demo|tests/|scripts/|\.ci/)": "it runs these tests, or takes minutes",
    r"^(cmake|cpack|tar|packaging/tarball\.py) ?": "it builds or installs; see test_packages.py",
    r"^dotnet build ": "the tests of that sample build it",
    r"\b(wrk|curl) ": "it loads samples/service; see test_planted_incidents.py",
    r" lines --method ": "the stored trace has no lines; see test_lines.py",
    r"grow\.nettrace (live|--format)": "the stored trace has no live memory; see test_leaks.py",
    r"page-faults": "a kernel may refuse perf events; see test_perf_events.py",
    r"--view native-": "the stored trace has no native memory; see test_native_memory.py",
    r"^dotnet-symbol ": "it downloads from Microsoft's symbol server",
    r" dump analyze ": "it needs a dump; see test_dump_analyze.py",
    r"--async -n Service": "it needs samples/service; see test_planted_incidents.py",
    r"^(lz4|dotnet-trace) ": "it is another tool's; see test_end_to_end.py",
}

# What stands in for the reader's own programs, paths, names and patience. They apply in turn.
STAND_INS = [
    (r"^sleep \d+; | &$", ""),
    (r"(/opt/selftrace|build)/bin/selftrace", "selftrace"),
    (r"(/opt/selftrace|\$PWD/build)/lib/libselftrace\.so", "$LIBRARY"),
    (r"build/samples/", "$SAMPLES/"),
    (r"(?<= )/(tmp/|var/tmp/)?(?=traces|\w+\.\w+)", ""),
    (r"(?<= )(dotnet (run|build|exec|\S+\.dll)|\./(Api|server))\b.*", "$PROGRAM"),
    (r"(-p|--process-id) \d+", r"\1 $PID"),
    (r"(-n|--name) Scenarios", r"\1 Api"),
    (r"(--duration (\d\d:)+)\d\d", r"\g<1>01"),
    (r"--duration \d+(?!\S)", "--duration 0.2"),
    (r"^(?!.*(--duration| -- |--probe|--diagnostic-port))"
     r"(selftrace (collect|collect-linux|counters monitor) .*)", r"\2 --duration 0.2"),
    (r"--diagnostic-port ([\w.]+)$", r"\g<0> & DOTNET_DiagnosticPorts=\1 $PROGRAM; wait $!"),
    (r"--from \w+ --to \w+", "--from 0.1s --to 3s"),
    (r"Cart\.Add\b", "Cart.Price"),
    (r"route=/api/", "tenant=ac"),
    (r"-p csc\b", "-p Shop"),
    (r"flamegraph\.pl", "cat"),
]


def each(extract):
    return [pytest.param(item, id=f"{name_of(page)}:{number}")
            for page in PAGES for number, item in enumerate(extract(page), 1)]


def is_run(line):
    return not any(re.search(pattern, line) for pattern in NOT_RUN)


class Api:
    """The host, with two of each kind of file that was taken from it."""

    def __init__(self, box):
        self.box = box
        self.space = Namespace(box)
        for suffix in (".dll", ".runtimeconfig.json"):
            box.copy(box.dotnet("")[1].with_suffix(suffix), f"Api{suffix}")
        self.host = self.space.start(["sh", "-c", "echo $$; exec dotnet Api.dll Hoard"],
                                     box.preload("[recorder]\nwindow = 1m\n"))
        self.pid = self.host.read_line()
        assert self.host.read_line() == "ready"
        await_socket(box.output)
        for side in ("before", "after"):
            self.host.stdin.write(b"invoices 2000\n")
            self.host.stdin.flush()
            assert self.host.read_line() == "ready"
            self.ask("gcdump", "collect", "-o", f"{side}.gcdump")
        self.count("before.csv", "csv")
        self.count("counters.json", "json")

    def ask(self, *words, status=0):
        return self.space.selftrace(*words, "-p", self.pid).wait(status)

    def count(self, name, form):
        """Until the file holds a reading, however slow the machine is."""
        reader = self.space.selftrace("counters", "collect", "-p", self.pid, "--format", form, "-o",
                                      name, "--counters", "System.Runtime[alloc-rate]")
        file = self.box.path / name
        wait_until(lambda: not reader.running
                   or file.exists() and "Allocation Rate" in file.read_text(), "a reading")
        self.space.interrupt(reader)


@pytest.fixture(scope="module")
def api(module_box):
    return Api(module_box)


@pytest.fixture(scope="module")
def plain_trace(module_box):
    module_box.selftrace("convert", put_stored(module_box, "stored"), "--format", "nettrace", "-o",
                         "stored.nettrace")
    return module_box.path / "stored.nettrace"


def put_stored(box, name):
    folder = box.mkdir(name)
    for chunk in STORED:
        box.copy(chunk, folder / chunk.name)
    return folder


def put_service(box, name):
    """The stored trace has no routes."""
    service = Service().resumed(ORDER, "Shop!Orders.Get").allocation(9, ["Shop!A.B"], route=ORDER)
    return box.write(box.mkdir(name) / chunk_name(), lz4(service.whole()))


def put_inputs(box, line, api, plain_trace):
    """Makes each file that the line reads."""
    words = set(re.split(r"[\s=]", re.sub(r"(-o|--output|>) \S+", "", line)))
    for word in words | {"traces/"}:
        if word.endswith(".nettrace"):
            box.copy(plain_trace, word)
        elif word.endswith(".gcdump"):
            box.copy(api.box.path / ("before.gcdump" if "before" in word else "after.gcdump"), word)
        elif word.endswith(".dmp"):
            need_ptrace()
            api.ask("dump", "collect", "--type", "Heap", "-o", box.path / word)
        elif word.endswith(".csv"):
            box.copy(api.box.path / "before.csv", word)
        elif word.endswith(".ini"):
            box.write(word, "[sampler]\nrate = 250\n")
        elif re.fullmatch(r"\w+/|TRACE|symbols", word):
            has_routes = re.search(r" requests\b|[- ']route\b(?!=)", line)
            (put_service if has_routes else put_stored)(box, word)


def files_in(box):
    return {path for path in box.path.rglob("*") if path.is_file() and path.stat().st_size > 0}


@pytest.mark.parametrize("line", each(lambda page: filter(is_run, pages.shell_lines(page))))
def test_each_command_line_runs_and_gives_a_result(box, api, plain_trace, line):
    for pattern, stand_in in STAND_INS:
        line = re.sub(pattern, stand_in, line)
    assert re.search(r"selftrace|\$LIBRARY", line), "NOT_RUN must say why this line is not run"
    if " dump collect" in line:
        need_ptrace()
    put_inputs(box, line, api, plain_trace)
    before = files_in(box)
    variables = {"PATH": f"{box.command.parent}:{box.env['PATH']}", "SELFTRACE_OUTPUT": box.output,
                 "PID": api.pid, "LIBRARY": box.library, "PROGRAM": shlex.join(
                     map(str, box.dotnet("Spin", 0.02))),
                 "SAMPLES": box.stage.built("samples/checkout").parent}
    space = copy.copy(api.space)
    space.box = box
    run = space.start(["bash", "-o", "pipefail", "-c", f"cd {box.path} || exit; {line}"],
                      variables).wait(ANY)
    # The pages show a failed rule and a failed check on purpose.
    statuses = {0, 3} if "--fail-on" in line else {0, 1} if " doctor" in line else {0}
    assert run.status in statuses, str(run)
    # A moment may pass without a reading; test_counters.py waits for them.
    assert run.stdout or files_in(box) - before or " monitor " in line, str(run)


def assert_calls_parse(box, line):
    """The parser stops at its first fault, so a fault put last shows that none came before."""
    for words in pages.calls(line):
        words = [re.sub(r"^(PID|N|\$PID)$", "1", word) for word in words]
        run = box.selftrace(*words, "--last-word", status=2)
        assert "unknown flag '--last-word'" in run.stderr, str(run)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_lines_that_are_not_run_are_valid(box, page):
    for line in pages.shell_lines(page):
        if not is_run(line):
            box.run(["bash", "-n", "-c", line])
            assert_calls_parse(box, line)
            for script in re.findall(r"^(?:samples|tests|scripts|packaging|\.ci)/\S+", line):
                assert os.access(REPO / script, os.X_OK), script
    if page.name != "commands.md":
        for span in re.findall(r"`(selftrace [a-z][^`]*)`", pages.prose(page)):
            if not re.search(r"--help|[\[(]", span):
                assert_calls_parse(box, span)


def test_the_examples_in_the_help_are_valid(box):
    names = re.findall(r"^## (.*)", (DOCS / "commands.md").read_text(), re.MULTILINE)
    assert len(names) > 15
    for name in ["", "counters", "gcdump", "dump", *names]:
        examples = box.selftrace(*name.split(), "--help").stdout.partition("\nExamples:\n")[2]
        assert pages.calls(examples), name
        for line in examples.splitlines():
            assert_calls_parse(box, line)


@pytest.mark.parametrize("text", each(lambda page: pages.blocks(page, "ini")))
def test_each_ini_block_loads_without_a_warning(box, text):
    run = box.selftrace("config", box.write("page.ini", text))
    assert run.stderr == "" and run.stdout != box.selftrace("config").stdout


def test_each_link_leads_to_a_file_and_a_heading():
    links = [(page, *link) for page in PAGES for link in pages.links(page)]
    broken = [f"{name_of(page)}: {target}#{anchor}" for page, target, anchor in links
              if not target.exists() or anchor and anchor not in pages.sections(target)]
    assert len(links) > 100 and broken == []


def test_the_index_names_every_page():
    named = {target for target, _ in pages.links(DOCS / "README.md")}
    assert [name_of(page) for page in PAGES if page not in named and page.name != "README.md"] == []


def test_the_page_of_commands_is_made_from_todays_help(box):
    made = subprocess.run([sys.executable, REPO / COMMANDS_PAGE, box.command], check=True,
                          stdout=subprocess.PIPE, text=True).stdout
    assert (DOCS / "commands.md").read_text() == made, (
        f"run {COMMANDS_PAGE} build/bin/selftrace > docs/commands.md")


def keys_of(value):
    """But for those in an event's `fields`, which are the traced program's."""
    if isinstance(value, dict):
        return set(value).union(*(keys_of(value[key]) for key in value if key != "fields"))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def assert_documented(command, *outputs):
    """In the sections to which the command's row in json.md leads."""
    page = DOCS / "json.md"
    [row] = [row for row in page.read_text().splitlines()
             if row.startswith("| ") and command in row.split("|")[1]]
    text = "".join(pages.sections(target)[anchor] for target, anchor in pages.links(page, row))
    code = " ".join(re.findall(r"`([^`]*)`", text))
    known = {"lost", "losses", "warnings"} if command.startswith("`report ") else set()
    for unit in ("us", "bytes", "count"):
        known |= set(re.findall(r"\w+", code.replace("_UNIT", f"_{unit}")))
        if "every `_us` is" in text:
            known |= set(re.findall(r"\w+", code.replace("_us", f"_{unit}")))
    keys = keys_of(list(outputs))
    assert keys and sorted(keys - known) == [], command


def test_the_json_of_each_report_is_documented(box):
    put_stored(box, "traces")
    names = re.findall(r"^  (\w+)  ", box.selftrace("report", "--help").stdout, re.MULTILINE)
    assert len(names) > 15
    more = {"topN": ["--by module", "--by kind", "--callers Cart.Price", "--callees Cart.Main",
                     "--view alloc", "--view exceptions"],
            "events": ["--list"], "counters": ["--list"]}
    box.selftrace("collect", "-o", "lines.nettrace", "--", *box.native("inlined_calls", 0.2))
    assert_documented("`report lines`", box.report("lines", "--method", "count_for",
                                                   trace="lines.nettrace"))
    names.remove("lines")
    assert_documented("`report requests`", box.report("requests", "--route", ORDER,
                                                      trace=put_service(box, "service")))
    names.remove("requests")
    box.selftrace("collect", "-o", "live.nettrace", "--profile", "live-heap,native-memory", "--",
                  *box.dotnet("Keeper", 20, "background"))
    assert_documented("`report live`", box.report("live", trace="live.nettrace"))
    names.remove("live")
    for name in names:
        assert_documented(f"`report {name}`", *(box.report(name, *flags.split())
                                                for flags in ["", *more.get(name, [])]))
    cut = box.report("summary", trace=box.chunks()[0])
    assert_documented("`report summary`", cut)


def test_the_json_of_each_kind_of_diff_is_documented(box, api):
    def diff(a, b, *flags):
        return box.selftrace("diff", a, b, "--format", "json", *flags, status=ANY).json()

    first, second = box.chunks(put_stored(box, "traces"))
    traces = diff(second, first, "--fail-on", "cpu>1%", "--fail-on", "alloc>1%")
    heaps = diff(api.box.path / "before.gcdump", api.box.path / "after.gcdump",
                 "--fail-on", "heap>1%")
    counters = diff(api.box.path / "before.csv", api.box.path / "counters.json",
                    "--fail-on", "alloc-rate>1%")
    assert traces["grew"] and heaps["leaks"] and counters["rules"]
    assert_documented("`diff` of traces", traces)
    assert_documented("`diff` of heaps", heaps)
    assert_documented("`diff` of counters", counters)


@pytest.mark.parametrize("command", ["status", "stacks", "snapshot", "doctor", "counters list",
                                     "gcdump report"])
def test_the_json_about_a_process_is_documented(api, command):
    run = api.ask(*command.split(), "--format", "json", status=ANY if command == "doctor" else 0)
    assert_documented(f"`{command}`", run.json())


def test_the_json_of_ps_and_of_a_file_of_counters_is_documented(api):
    listed = api.space.selftrace("ps", "--format", "json").wait().json()
    assert "Api" in [row["program"] for row in listed["processes"]]
    assert_documented("`ps`", listed)
    written = json.loads((api.box.path / "counters.json").read_text())
    assert_documented("`counters collect`", written)
