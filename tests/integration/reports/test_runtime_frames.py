"""The runtime's frames are folded or named, and the summary leads with the user's code."""

import re

import pytest

from builds import Build, command_of
from harness import DOTNET_MAJOR
from made_requests import ORDER, SEARCH, Service
from nettrace_builder import RUNDOWN, RUNTIME, Stream, definition, text, u32, u64

PATHS = {"libc": "/lib/libc.so.6", "clr": "/dotnet/libcoreclr.so", "jit": "/dotnet/libclrjit.so",
         "fxr": "/dotnet/libhostfxr.so", "app": "/app/Shop", "hook": "/lib/libselftrace.so",
         "zip": "/app/libzip.so", "cxx": "/lib/libstdc++.so.6", "marker": "selftrace"}
ASSEMBLIES = ["Shop", "Npgsql", "System.Private.CoreLib"]
START = "app libc!__libc_start_main app fxr fxr!hostfxr_main clr!coreclr_execute_assembly clr"
THREAD = "libc!clone3 libc hook clr clr"


class Samples:
    """A frame is a key of PATHS, with `!symbol` or without, or the full name of a method."""

    def __init__(self, version=2):
        self.stream = Stream().chunk(version=version)
        self.addresses = {}
        for index, name in enumerate(ASSEMBLIES, 1):
            self.stream.module(index, f"{name}.dll")
        for index, path in enumerate(PATHS.values(), 1):
            self.stream.mapping(index << 20, index + 1 << 20, path)

    def address(self, frame):
        file, _, symbol = frame.partition("!")
        base = list(PATHS).index(file) + 1 << 20 if file in PATHS else 1 << 30
        if frame not in self.addresses:
            start = self.addresses[frame] = base + 0x100 * len(self.addresses)
            if symbol:
                self.stream.symbol(start, symbol)
            elif file not in PATHS:
                owner, _, name = frame.rpartition(".")
                module = [frame[:4] == each[:4] for each in ASSEMBLIES].index(True) + 1
                self.stream.event(definition(RUNDOWN, 144), u64(0, module, start) + u32(16, 0, 8)
                                  + text(owner) + text(name) + text("void  ()") + bytes(2))
        return self.addresses[frame]

    def add(self, frames, microseconds=1000):
        self.stream.cpu(microseconds, [self.address(frame) for frame in reversed(frames.split())])
        return self

    def collecting(self, frames, microseconds=1000, kind=0):
        self.stream.event(definition(RUNTIME, 1), u32(1, 2, 0, kind))
        self.add(frames, microseconds).stream.event(definition(RUNTIME, 2), u32(1, 2))
        return self

    def save(self, box):
        return box.write("t.nettrace", self.stream.whole())


def names(box, samples, *flags):
    (stack,) = box.folded(samples.save(box), *flags)
    return " ".join(re.sub(r"^0x.*", "?", frame.partition("!")[2]) for frame in stack)


@pytest.mark.parametrize("frames, shown", [
    (f"{START} Shop.A.Main", "[thread start] Shop.A.Main"),
    (f"{THREAD} System.Threading.Thread.StartCallback Shop.A.Run", "[thread start] Shop.A.Run"),
    (f"{THREAD} jit clr jit libc!memset", "[thread start] [JIT] memset"),
    (f"{THREAD} libc!poll", "[thread start] [runtime] poll"),
    ("Shop.A.Run clr libc!qsort libc clr libc Shop.A.Init", "Shop.A.Run [runtime] Shop.A.Init"),
    ("Shop.A.Run clr System.Runtime.EH.DispatchEx clr!SfiNext clr Shop.A.Catch",
     "Shop.A.Run [exception dispatch] Shop.A.Catch"),
    ("Shop.A.Run clr clr cxx!__cxa_throw", "Shop.A.Run [exception dispatch] __cxa_throw"),
    ("Shop.A.Run clr!Thread_Sleep clr clr", "Shop.A.Run Thread_Sleep [runtime]"),
    ("Shop.A.Run marker![stub]", "Shop.A.Run"),
    ("Shop.A.Run zip zip hook!dlclose libc!dlclose", "Shop.A.Run ? ? dlclose"),
    ("Shop.A.Run hook!sigaction", "Shop.A.Run sigaction"),
    ("app libc!__libc_start_main app!main", "? __libc_start_main main"),
    ("app app!main clr Shop.A.Run", "? main [runtime] Shop.A.Run"),
    ("marker![broken] clr clr Shop.A.Run", "[broken] [runtime] Shop.A.Run"),
])
def test_frames_that_tell_nothing_are_folded_unless_physical_stacks_are_asked_for(box, frames,
                                                                                  shown):
    samples = Samples().add(frames)
    assert names(box, samples) == names(box, Samples(version=1).add(frames)) == shown
    assert names(box, samples, "--physical").split() == [
        "?" if frame in PATHS else frame.split("!")[-1] for frame in frames.split()]


def test_a_thread_collects_between_the_events_but_not_for_a_background_collection(box):
    frames = "Shop.A.Run clr clr libc!memset"
    assert names(box, Samples().collecting(frames)) == "Shop.A.Run [GC] memset"
    assert names(box, Samples().collecting(frames, kind=1)) == "Shop.A.Run [runtime] memset"


@pytest.fixture
def shop(box):
    samples = Samples().collecting("Shop.A.Main Shop.A.Load clr libc!memset", 8000)
    for frames, weight in [
        ("Shop.A.Main Shop.A.Load", 4), ("Shop.A.Main Shop.A.Load marker![stub]", 1),
        ("Shop.A.Main Shop.A.Load Npgsql.Reader.Read", 21),
        ("Shop.A.Main Shop.A.Load Npgsql.Reader.Read System.String.Concat", 10),
        ("Shop.A.Main Shop.A.Sort System.List.Sort System.Helper.Swap", 15),
        ("Shop.A.Main Shop.A.Sort zip libc!memset", 7),
        ("Shop.A.Main clr System.Runtime.EH.DispatchEx clr", 6), ("Shop.A.Main clr", 3),
        (f"{THREAD} jit libc!munmap", 14),
        (f"{THREAD} System.Threading.LowLevelSpinWaiter.Wait clr libc!sched_yield", 11),
    ]:
        samples.add(frames, weight * 1000)
    return samples.save(box)


def test_mine_charges_each_sample_to_the_users_innermost_method(box, shop):
    top = box.report("topN", "--mine", trace=shop)
    assert [(row["name"], row["exclusive_percent"], row["inclusive_percent"])
            for row in top["functions"]] == [
        ("Shop!Shop.A.Load", 44, 44), ("Shop!Shop.A.Sort", 22, 22), ("Shop!Shop.A.Main", 9, 75)]
    assert top["outside_us"] == 25_000
    top = box.report("topN", "--mine", "--by", "module", "--my-code", "Npgsql,libzip*", trace=shop)
    assert [(row["name"], row["exclusive_percent"]) for row in top["modules"]] == [
        ("Npgsql", 31), ("libzip.so", 7)]


def test_an_inclusive_top_without_the_users_code_leads_to_it(box):
    trace = Samples().add("Npgsql.Pool.Run Shop.A.Load").add("Npgsql.Pool.Run").save(box)
    assert ["--mine --inclusive" in box.selftrace("report", trace, "topN", "--inclusive", "-n",
                                                  rows).stdout for rows in (1, 2)] == [True, False]


def test_the_summary_leads_with_the_users_methods_and_splits_the_time(box, shop):
    summary = box.report("summary", trace=shop)
    assert summary["split_percent"] == {
        "own_code": 5, "packages": 21, "framework": 25, "gc": 8, "jit": 14, "exceptions": 6,
        "spinning": 11, "runtime": 3, "native": 7, "unsampled": 0}
    assert [(row["name"], row["percent"], {p["name"]: p["percent"] for p in row["beneath"]})
            for row in (*summary["own_methods"], summary["outside_own_code"])] == [
        ("Shop!Shop.A.Load", 44, {"Npgsql": 31, "GC": 8, "itself": 5}),
        ("Shop!Shop.A.Sort", 22, {"List.Sort": 15, "libzip.so": 7}),
        ("Shop!Shop.A.Main", 9, {"exceptions": 6, "runtime": 3}),
        (None, 25, {"JIT": 14, "spinning": 11})]
    assert summary["events"] and summary["functions"]
    shown = box.selftrace("report", shop, "-n", 2).stdout
    places = [shown.index(part) for part in (
        "No findings", "44.0%  Shop!Shop.A.Load\n", "Npgsql 31.0%, GC 8.0%, itself 5.0%",
        " 9.0%  (your other methods)", "own code 5%, packages 21%", "Top 2 Functions")]
    assert places == sorted(places)


def test_a_library_that_the_runtime_passes_a_call_to_is_not_the_runtimes_time(box):
    samples = Samples().add("Shop.A.Sort System.String.Compare clr zip libc!memset", 3000)
    summary = box.report("summary", trace=samples.add("Shop.A.Sort clr libc!memset").save(box))
    assert [(part["name"], part["percent"]) for part in summary["own_methods"][0]["beneath"]] == [
        ("String.Compare", 75), ("runtime", 25)]
    assert summary["split_percent"]["native"] == 75


def test_the_summary_has_the_routes_between_the_methods_and_the_split(box):
    service = Service().cpu(["Shop!A.Get"], 3, route=ORDER).cpu(["Shop!A.Find"], 6, route=SEARCH)
    trace = box.write("t.nettrace", service.cpu(["Shop!A.Sweep"]).whole())
    routes = box.report("summary", trace=trace)["routes"]
    assert [(row["percent"], row["cpu_us"]) for row in routes] == [
        (60, 60_000), (30, 30_000), (10, 10_000)]
    shown = box.selftrace("report", trace).stdout
    places = [shown.index(part) for part in (
        "60.0%  Shop!A.Find", f"60.0%  {SEARCH}\n30.0%  {ORDER}", "Spent in")]
    assert places == sorted(places)


def test_a_real_runtime_shows_no_address_and_nothing_of_ours_in_the_hosts_time(box):
    box.traced(["dotnet", box.stage.project("samples/faults"), "GcTime"],
               "[sampler]\nrate = 1000", {"DOTNET_GCgen0size": "400000"})
    stacks = box.folded()
    assert not [frame for frame in stacks.frames
                if re.match(r"lib(coreclr|clrjit).so!0x|selftrace!\[stub", frame)]
    mine = stacks.through("Faults.GcTime").where(lambda stack: "broken" not in stack[0])
    assert {stack[0] for stack in mine} == {"libcoreclr.so![thread start]"}
    assert stacks.share("![GC]") > 0.2


def test_a_stub_is_charged_to_its_caller_and_named_by_its_kind(box):
    box.traced(box.dotnet("Shapes", 0.7, "Interfaces"), "[sampler]\nrate = 1000")
    (row,) = [row for row in box.report("summary")["own_methods"]
              if row["name"].endswith("Shapes.Interfaces")]
    physical = box.folded(None, "--physical")
    in_stubs = physical.through("Shapes.Interfaces").ending_in("selftrace![stub]").total
    beneath = {part["name"]: part["percent"] for part in row["beneath"]}
    assert 50 * in_stubs / physical.total < beneath["interface dispatch"] <= row["percent"]


@pytest.mark.skipif(DOTNET_MAJOR >= 11, reason="it sleeps without entering the runtime")
def test_an_entry_point_of_the_runtime_has_the_name_in_its_tables(box):
    box.traced(["dotnet", box.stage.project("samples/faults"), "Contention"],
               "[trace]\nprofiles = thread-time")
    asleep = box.folded(None, "--view", "wall").through("Thread.Sleep").ending_in("[blocked")
    name = "ThreadNative_Sleep" if DOTNET_MAJOR >= 9 else "Thread::SleepInternal"
    assert asleep.share(f"libcoreclr.so!{name}") > 0.9


@pytest.mark.skipif(DOTNET_MAJOR != 10, reason="this build brings its own runtime")
def test_the_runtime_inside_a_single_file_program_is_folded_too(box):
    box.traced([*command_of(box, Build(9, "single_file")), 0.3, "JsonAndLinq"])
    stacks = box.folded().through("Shapes.JsonAndLinq")
    assert stacks.share("![thread start]") > 0.9 and not stacks.through("Builds!0x")
