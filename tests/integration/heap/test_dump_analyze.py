"""`dump analyze` beside the real dotnet-dump, and against what Postmortem.cs is known to hold."""

import os
import random
import re
import resource
import shutil
import signal
import struct

import pytest

from dump_prompt import check_prompt
from harness import ANY, DOTNET_MAJOR, REPO
from real_programs import need_ptrace

SOURCE = (REPO / "tests/programs/dotnet/Postmortem.cs").read_text().splitlines()
SERVER = {"DOTNET_gcServer": 1, "DOTNET_GCDynamicAdaptationMode": 1}
COLLECTORS = {"workstation": {}, "server": SERVER, "segments": {"DOTNET_GCName": "libclrgc.so"}}
# SELFTRACE_ALL_DUMPS=1 takes every type under every collector, and waits for the deadline.
DUMPS = [(collector, kind) for collector in COLLECTORS
         for kind in ("Heap", "Full", "Mini", "Triage")]
if not os.environ.get("SELFTRACE_ALL_DUMPS"):
    DUMPS = [("workstation", "Heap"), ("server", "Full"), ("workstation", "Mini")]
# What only that tool says: its progress, its caveats, and what is for Windows or is not so.
ITS_OWN = re.compile(r"Loading core|Caching GC|Subsequent runs|Calculating live|DATAS|Warning: .NET"
                     r"|The dump async|SyncBlock RCW|0{12} 0{12}|SyncBlocks to be|.* Interfaces to"
                     r"|generation \d has")


@pytest.fixture(scope="module", autouse=True)
def ptrace_is_allowed():
    need_ptrace()


def flags(commands):
    return [word for command in (*commands, "exit") for word in ("-c", command)]


class Dump:
    def __init__(self, box, collector="workstation", kind="Heap", path=None):
        self.box, self.collector, self.has_heap = box, collector, kind in ("Heap", "Full")
        self.path = path or box.path / f"{collector}-{kind}.dmp"
        if not self.path.exists():
            host = box.start(box.dotnet("Postmortem"), COLLECTORS[collector])
            assert host.read_line() == "ready"
            box.selftrace("dump", "collect", "-p", host.pid, "--type", kind, "-o", self.path)
            host.send(signal.SIGKILL)

    def run(self, *commands, **options):
        return self.box.selftrace("dump", "analyze", self.path, *flags(commands), **options)

    def ours(self, *commands):
        return self.run(*commands).stdout

    def theirs(self, *commands):
        return self.box.dotnet_tool("dotnet-dump", "analyze", self.path, *flags(commands),
                                    status=ANY).stdout

    def find(self, name):
        """The address and the method table of the first object of a type."""
        row = re.search(rf"^(\w+) .* {re.escape(name)}$",
                        self.ours(f"dumpheap -stat -type {name}"), re.M)
        return self.ours(f"dumpheap -short -mt {row[1]}").split()[0], row[1]

    def counts(self, flag):
        shown = self.ours(f"dumpheap -stat {flag}")
        return {name: int(count.replace(",", "")) for count, name
                in re.findall(r"^\w+ +([\d,]+) +[\d,]+ Scenarios.Postmortem\+(\w+)$", shown, re.M)}

    def compare(self, *commands):
        """Line by line, but for spaces and the order of rows with equal sums."""
        divider = self.ours("threads")
        divided = [word for command in commands for word in ("setthread 0", "threads", command)]

        def parts(text):
            return [sorted(line for raw in part.splitlines()
                           if (line := " ".join(raw.split())) and not ITS_OWN.match(line))
                    for part in text.split(divider)[1:]]
        ours, theirs = parts(self.ours(*divided)), parts(self.theirs(*divided))
        assert len(ours) == len(theirs) == len(commands)
        for command, our_lines, their_lines in zip(commands, ours, theirs):
            assert our_lines and our_lines == their_lines, command


@pytest.fixture(scope="module", params=DUMPS, ids="-".join)
def dump(module_box, request):
    return Dump(module_box, *request.param)


@pytest.fixture(scope="module", params=[one for one in DUMPS if one[1] in ("Heap", "Full")],
                ids="-".join)
def heap(module_box, request):
    return Dump(module_box, *request.param)


@pytest.fixture(scope="module")
def plain(module_box):
    return Dump(module_box)


def test_threads_and_stacks_are_dotnet_dumps(dump):
    dump.compare("clrthreads", "clrstack -all -n", "clrstack -c 2")
    line = next(i for i, text in enumerate(SOURCE, 1) if "holds the gate" in text)
    if dump.has_heap:
        assert re.search(rf"Postmortem.Hold\(\) \[.*Postmortem.cs @ {line}\]",
                         dump.ours("clrstack -all"))
    else:
        assert "--type Heap or Full" in dump.run("dumpheap -stat", status=1).stderr


def test_the_heap_is_dotnet_dumps(heap):
    sample, sample_type = heap.find("Scenarios.Postmortem+Sample")
    exception = re.search(r"InvalidOperationException (\w+)", heap.ours("clrthreads"))[1]
    arrays = [heap.find(f"Scenarios.Postmortem+{name}")[0] for name in ("Sample[,]", "Point[]")]
    heap.compare("dumpheap", "dumpheap -stat",
                 "dumpheap -stat -type Postmortem", f"dumpheap -mt {sample_type}",
                 "dumpheap -min 1000", "dumpheap -strings -stat -min 46 -max 46",
                 "dumpheap -gen loh", "dumpheap -live -type Postmortem+Node -stat",
                 f"objsize {sample}", f"dumpmt {sample_type}", "finalizequeue", "syncblk",
                 "threadpool", "dumpasync", "dumpasync --stats", "dumpasync --coalesce",
                 "dumpasync --type Both", "clrstack -all",
                 *(f"dumparray {array}" for array in arrays),
                 *["gcheapstat", "eeheap -gc"] * (heap.collector != "segments"),
                 *["gchandles"] * (heap.collector != "server"))
    thread = re.search(rf"^ *(\d+) .*{exception}", heap.ours("clrthreads"), re.M)[1]
    nested = (f"setthread {thread}", "pe -nested -lines")
    assert heap.theirs(*nested).split("\n", 1)[1].split() == heap.ours(*nested).split()
    assert re.findall(r"Message: +(\w+)", heap.ours("pe -all -nested")) == ["second", "first"]


def test_an_object_shows_its_fields_and_its_text_steers_no_terminal(heap):
    sample, sample_type = heap.find("Scenarios.Postmortem+Sample")
    shown = heap.ours(f"do {sample}")
    values = {name: value for value, name
              in re.findall(r"(?:instance|static) +(\S+) (\w+)$", shown, re.M)}
    assert values.items() >= {"Id": "-5", "Flag": "1", "Letter": "78", "Small": "-3",
                              "Large": "4000000000", "Ratio": "1.500000", "Half": "0.500000",
                              "Colour": "2", "Made": "13", "Nothing": "0" * 16}.items()
    assert "String:      static\n" in heap.ours(f"do {values['Motto']}")
    texts = heap.ours(f"do {values['Text']}", "dumpheap -strings -stat")
    assert texts.count(r"evil\u001b[2J\u0007text") == 2 and "\x1b" not in texts
    assert re.findall(r"instance +(\d) X", heap.ours(f"da -details {values['Points']}")) == [*"23"]
    module = re.search(r"Module: +(\w+)", heap.ours(f"dumpmt {sample_type}"))[1]
    assert re.search(rf"^0*{sample_type} 0x02\w+ Scenarios.Postmortem\+Sample$",
                     heap.ours(f"dumpmodule -mt {module}"), re.M)
    maps = [re.findall(r"^(?:\w+Map|Assembly|BaseAddress|MetaData.*): .*",
                       show(f"dumpmodule {module}"), re.M)
            for show in (heap.ours, heap.theirs)]
    assert maps[0] and maps[0] == maps[1]
    if DOTNET_MAJOR == 8:  # on later runtimes that tool's dumpobj crashes
        heap.compare(f"do {sample}", f"do {values['Numbers']}")


def test_all_that_is_rooted_is_live_also_where_dotnet_dump_misses_it(heap):
    live, dead = heap.counts("-live"), heap.counts("-dead")
    assert live.items() >= {"Node": 1000, "OnStack": 1, "InThreadStatic": 1, "Dependent": 1,
                            "Handled": 50, "Finalizable": 5}.items()
    assert dead["Garbage"] >= 99 and dead["Garbage"] + live.get("Garbage", 0) == 100
    assert heap.ours("dumpheap -stat -live") == heap.ours("dumpheap -stat -live -min 1")

    def roots(name):
        return heap.ours(f"gcroot {heap.find('Scenarios.Postmortem+' + name)[0]}")
    assert "Postmortem.Hold()" in roots("OnStack")
    assert "(dependent handle)" in roots("Dependent")
    assert "(static variable: Scenarios.Postmortem.kept)" in roots("Node")
    assert "(thread statics)" in roots("InThreadStatic") or DOTNET_MAJOR == 8
    assert "(strong handle)" in roots("Handled")
    assert roots("Garbage") == "Found 0 unique roots.\n"


def test_arguments_and_locals_are_dotnet_dumps(plain):
    """But that tool shows zeros for a structure of more than a word."""
    commands = ("clrstack -all -a", "clrstack -p", "clrstack -l -c 3")
    ours, theirs = plain.ours(*commands), plain.theirs(*commands).split("\n", 1)[1]
    assert re.sub(r"<\d+ bytes>", "0x" + "0" * 16, ours).lower().split() == theirs.lower().split()
    arguments = re.search(r"Postmortem.Run\(.*\n +PARAMETERS:\n +args .*", ours)
    assert arguments and plain.find("Scenarios.Postmortem+OnStack")[0] in ours


def test_a_types_methods_are_dotnet_dumps(plain):
    plain.compare(*(f"dumpmt -MD {plain.find(name)[1]}"
                    for name in ("Scenarios.Postmortem+Finalizable", "System.Threading.Thread")))


def test_finalizequeue_counts_what_each_generation_has(heap):
    """dotnet-dump is one generation off. The queue has the oldest first, and the ready last."""
    queue = iter(heap.ours("finalizequeue -short").split())
    shown = heap.ours("finalizequeue -stat")
    objects = [set(heap.ours(f"dumpheap -short -gen gen{age}").split()) for age in range(3)]
    ready, ages = 0, set()
    for *counts, own_ready in re.findall(r"0 has (\d+).*\n.*1 has (\d+).*\n.*2 has (\d+).*\n"
                                         r"Ready for finalization (\d+)", shown):
        for age in 2, 1, 0:
            for _ in range(int(counts[age])):
                assert next(queue) in objects[age]
                ages.add(age)
        ready += len([next(queue) for _ in range(int(own_ready))])
    assert ready >= 4 and len(ages) >= 2 and not list(queue)


def test_reading_a_dump_closes_no_other_file_and_needs_few(plain):
    """Its libraries' files stand in for the pages that it lacks."""
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (12, 12))
    commands = ("clrstack -all", "dumpheap -stat", "dumpasync")
    assert plain.run(*commands, preexec_fn=few_files).stdout == plain.ours(*commands)
    plain.box.selftrace("diff", plain.path, "/dev/stdin", stdin=plain.path.open("rb"))


def test_gcroot_is_dotnet_dumps(plain):
    plain.compare(*(f"gcroot {plain.find('Scenarios.Postmortem+' + name)[0]}"
                    for name in ("OnStack", "Handled", "Garbage")))


def test_the_dump_of_a_crash_starts_on_its_exception(box):
    path = box.path / "crash.dmp"
    box.run(box.dotnet("Postmortem", "crash"), status=-signal.SIGABRT,
            env={"DOTNET_DbgEnableMiniDump": 1, "DOTNET_DbgMiniDumpName": path})
    crash = Dump(box, path=path)
    assert re.search(r"Message: +fatal\nInnerException: +System.FormatException", crash.ours("pe"))
    crash.compare("pe -nested", "clrthreads", "clrstack -all", "dumpheap -stat")


def test_dumpasync_names_the_runtime_async_methods_of_dotnet_11(box):
    root = box.stage.dotnet_root(11)
    box.env["DOTNET_ROOT"] = root
    host = box.start([root / "dotnet", "--roll-forward", "LatestMajor",
                      *box.dotnet("Postmortem", "pipe")[1:]])
    host.read_line()
    box.selftrace("dump", "collect", "-p", host.pid, "--type", "Heap", "-o", "pipe.dmp")
    assert re.search(r"PipeStream.ReadAsyncCore\(.* <- System.IO.StreamReader.ReadToEndAsync",
                     Dump(box, path=box.path / "pipe.dmp").ours("dumpasync --type PipeStream"))


def test_other_commands_are_refused_by_name_and_the_rest_still_run(plain):
    run = plain.run("dumpil 1234", "threads", status=2)
    assert '"dumpil" is not a command' in run.stderr and run.stdout.startswith("*0 ")
    assert "-f is not available" in plain.run("clrstack -f", status=2).stderr
    assert plain.run("eeheap", status=1).stdout == plain.ours("eeheap -gc")
    assert "no object at 10" in plain.run("do 10", status=1).stderr
    assert "not an address" in plain.run("gcroot xyz", status=1).stderr
    piped = plain.box.selftrace("dump", "analyze", plain.path, input="help\nquit\nthreads\n")
    assert "dumpasync" in piped.stdout and "*0" not in piped.stdout


def test_the_prompt_completes_and_remembers(plain):
    check_prompt(plain.box, plain.box.command, plain.path)


def test_a_dump_does_not_choose_the_code_that_is_loaded(box):
    """Its runtime is a private copy with a build id of its own."""
    version = f"shared/Microsoft.NETCore.App/{DOTNET_MAJOR}.*"
    installed = max(box.stage.sdk.glob(version))
    root = box.mkdir("private")
    runtime = shutil.copytree(installed, root / installed.relative_to(box.stage.sdk))
    shutil.copytree(box.stage.sdk / "host", root / "host")
    image = bytearray((runtime / "libcoreclr.so").read_bytes())
    image[image.index(struct.pack("<III", 4, 20, 3) + b"GNU\0") + 16] ^= 1
    (runtime / "libcoreclr.so").write_bytes(image)
    host = box.start([shutil.copy(box.stage.sdk / "dotnet", root), *box.dotnet("Postmortem")[1:]])
    host.read_line()
    box.selftrace("dump", "collect", "-p", host.pid, "--type", "Mini", "-o", "own.dmp")

    def analyze(*more, status):
        return box.selftrace("dump", "analyze", "own.dmp", "-c", "clrstack", *more, status=status)
    assert "with --dac if you trust it" in analyze(status=1).stderr
    assert "another build" in analyze("--dac", installed, status=1).stderr
    assert "Postmortem.Run" in analyze("--dac", runtime, status=0).stdout


def test_a_cut_or_foreign_file_is_told_as_such(plain):
    with open(plain.path, "rb") as file:
        start = file.read(1 << 20)
    for content, cause in [(start, "cut off after 1048576 bytes"), (b"MDMP" * 99, "of Windows"),
                           (b"", "not a dump"), (start[:18] + b"\3\0" + start[20:], "neither")]:
        path = plain.box.write("bad.dmp", content)
        assert cause in plain.box.selftrace("dump", "analyze", path, status=1).stderr
    assert "cannot read" in plain.box.selftrace("dump", "analyze", "none", status=1).stderr


def test_damage_never_gives_a_short_count_in_silence_nor_ends_the_command(plain):
    content = bytearray(plain.path.read_bytes())
    node_type = struct.pack("<Q", int(plain.find("Scenarios.Postmortem+Node")[1], 16))
    places = [found.start() for found in re.finditer(re.escape(node_type), content)]
    content[places[len(places) // 2]] ^= 0x48
    damaged = Dump(plain.box, path=plain.box.write("damaged.dmp", bytes(content)))
    assert "this is incomplete" in damaged.run("dumpheap -stat", status=1).stderr

    chance = random.Random(1)
    for place in chance.sample(range(1 << 16, len(content) - 8, 8), 20000):
        content[place:place + 8] = chance.randbytes(8)
    plain.box.write("damaged.dmp", bytes(content))
    run = damaged.run("clrstack -all", "dumpheap -live", "dumpasync", "gchandles", status=ANY)
    assert run.status == 0 or (run.status == 1 and "selftrace: " in run.stderr)


def test_a_dac_that_crashes_or_hangs_ends_only_its_child(plain):
    analyze = ("dump", "analyze", plain.path, "--dac", plain.box.program("libbad_dac.so"))
    assert "reader crashed" in plain.box.selftrace(*analyze, status=1).stderr
    if os.environ.get("SELFTRACE_ALL_DUMPS"):
        assert "no answer in 30 s" in plain.box.selftrace(*analyze, env={"BAD_DAC_HANGS": 1},
                                                          status=1).stderr
