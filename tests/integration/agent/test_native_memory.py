"""The profile native-memory, against programs that know what they keep."""

import ctypes.util
import signal

import pytest

from harness import ANY, wait_until
from pyroscope import Pyroscope, weights_by_labels
from service import Service
from triggering import trigger

ON = "[trace]\nprocesses = *\nprofiles = native-memory\n[storage]\nflush_interval = 100ms\n"
MB = 10**6
C_WAYS = "malloc calloc realloc aligned posix dlsym library half_a_mapping remapped".split()
CPP_WAYS = ["new", "nothrow"]


def live(box, *flags, trace=None):
    return box.folded(trace, "--view", "native-live", *flags)


def about(megabytes):
    return pytest.approx(megabytes * MB, rel=0.1)


def test_the_keeper_is_told_from_the_dropper(box):
    box.traced(box.native("native_memory", "known"), ON)
    kept = live(box)
    assert kept.ending_in("!keeps_little").total == about(200)
    assert kept.share("!drops_much") < 0.02
    assert box.folded(None, "--view", "native-alloc").ending_in("!drops_much").total == about(4000)


def test_large_blocks_add_nothing_to_the_small_ones_between_them(box):
    box.traced(box.native("native_memory", "large"), ON)
    assert live(box).ending_in("!keeps_little").total == about(200)


def test_a_library_that_is_bound_deeply_keeps_its_own_allocator(box):
    libraries = [box.program(name).name for name in ("libdeep_keeper.so", "libnative_keeper.so")]
    box.traced(box.native("native_memory", "deep", *libraries), ON)
    assert live(box).ending_in("!library_keeps").total == about(50)


@pytest.mark.parametrize("allocator", ["libc", "jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_every_way_to_allocate_is_followed_to_its_free(box, allocator):
    other = "" if allocator == "libc" else ctypes.util.find_library(allocator)
    assert other is not None, "run scripts/setup"
    order = [other, box.library] if allocator == "mimalloc" else [box.library, other]
    assert_follows(box, CPP_WAYS + C_WAYS, ["libnative_keeper.so", "libcpp_keeper.so"],
                   {"LD_PRELOAD": " ".join(map(str, order))})


def test_the_ways_of_c_are_followed_under_either_libc(box):
    assert_follows(box, C_WAYS, ["libnative_keeper.so"])


def assert_follows(box, ways, libraries, env=None):
    run = box.traced(box.native("native_memory", "ways", *map(box.program, libraries)), ON, env)
    assert run.stderr == ""
    kept, allocated = live(box), box.folded(None, "--view", "native-alloc")
    by_way = {way: kept.through(f"!keeps_{way}").total for way in ways}
    assert by_way == dict.fromkeys(ways, about(50))
    assert kept.total == about(50 * len(ways))
    assert kept.through("!drops_").total < MB
    for way in ways[:-2]:
        assert allocated.through(f"!drops_{way}").total == about(50), way


def test_a_free_past_the_hooks_is_found_out_when_the_address_is_used_again(box):
    box.traced(box.native("native_memory", "unseen"), ON)
    assert live(box).through("!drops_unseen").total < MB


def test_sums_hold_beyond_the_blocks_that_are_followed(box):
    box.traced(box.native("native_memory", "many"), ON)
    assert live(box).through("!keeps_many").total == about(20000 * 130 * 1024 / MB)
    last = box.chunks()[-1]
    assert last.stat().st_size < MB


def test_a_leak_is_charged_to_its_managed_caller_and_the_runtimes_memory_is_apart(box):
    box.traced(box.dotnet("NativeLeak"), ON)
    kept = live(box)
    users = kept.where(lambda stack: "the runtime's own" not in stack[-1])
    share = pytest.approx(50 * MB, rel=0.25)  # 400 samples, so five times their noise
    for way in ("Libc", "Library", "Marshal", "NativeMemory"):
        assert users.through(f"NativeLeak.KeepsBy{way}").total == share, kept
    assert users.through("NativeLeak.KeepsByLibrary").ending_in("!library_keeps").total == share
    assert users.through("NativeLeak.Drops").total == 0
    assert kept.total - users.total > MB / 2 and users.total == about(200)
    assert live(box, "--redact") == kept
    assert live(box, "--lines").through("NativeLeak.KeepsByLibc NativeLeak.cs:").total == share


def test_a_leak_has_its_route(box):
    service = Service(box, ON)
    for _ in range(30):
        service.get("/native-leak?megabytes=1")
    service.stop()
    leaked = live(box, "--split", "route").through("RenderThumbnails")
    assert leaked.total == about(30)
    assert leaked.share("route!GET /native-leak") > 0.5


class Keeper:
    """Keeps 50 MB more with each `keep`."""

    def __init__(self, box, ini):
        self.box = box
        self.process = box.start(box.native("native_memory"), box.preload(ini))

    def do(self, command):
        self.process.stdin.write(f"{command}\n".encode())
        self.process.stdin.flush()
        assert self.process.read_line() == "done"

    def settles_at(self, megabytes):
        """Returns a time of the trace at which it has."""
        def has_settled():
            run = self.box.selftrace("report", self.box.output, "topN", "--view", "native-live",
                                     "--format", "json", status=ANY)
            return run.status == 0 and run.json()["total_bytes"] == about(megabytes)
        wait_until(has_settled, f"{megabytes} MB to be alive")
        return self.box.report("summary")["processes"][0]["duration_us"]


def test_a_live_view_is_as_of_the_end_of_the_selected_time_in_diffs_too(box):
    host = Keeper(box, ON)
    times = []
    for command, megabytes in (("keep", 50), ("keep", 100), ("free", 50)):
        host.do(command)
        times.append(host.settles_at(megabytes))
    host.process.wait()
    ends = [f"{time // 1000 + 1}ms" for time in times]
    assert [live(box, "--to", end).total for end in ends] == [about(50), about(100), about(50)]
    assert live(box, "--from", ends[0], "--to", ends[1]).total == about(100)
    totals = box.selftrace("diff", box.output, box.output, "--view", "native-live", "--per-second",
                           "--format", "json").json()["totals"]
    assert [row["a_bytes"] for row in totals if row["measure"] == "native-live"] == [about(50)]


def test_the_last_chunk_alone_knows_what_is_alive_after_sigkill(box):
    host = Keeper(box, ON + "chunk_duration = 1s\n")
    host.do("keep")
    wait_until(lambda: len(box.chunks()) >= 2 and box.chunks(suffix=".part"), "a third chunk")
    host.process.send(signal.SIGKILL)
    host.process.wait(-signal.SIGKILL)
    alone = box.mkdir("alone")
    last = max(chunk for chunk in box.output.glob("*.nettrace*") if chunk.stat().st_size > 0)
    box.copy(last, f"alone/{last.name}")
    assert live(box, trace=alone).ending_in("!keeps_malloc").total == about(50)


def test_a_restart_or_a_reload_does_not_count_memory_twice(box):
    box.traced(box.native("native_memory"), ON, input="keep\nkeep\nkeep\n")
    host = Keeper(box, ON)
    host.do("keep")
    host.settles_at(50)
    box.write("run1.ini", ON + "chunk_duration = 1h\n")
    wait_until(lambda: len(box.chunks()) == 2, "the reload")
    host.do("keep")
    host.process.wait()
    assert len(box.chunks()) == 3 and live(box).total == about(100)


def test_push_sends_what_is_in_use(box):
    box.traced(box.native("native_memory"), ON, input="keep\nkeep\nfree\n")
    with Pyroscope() as server:
        box.selftrace("push", box.output, "--server", server.url, "--once")
    sums = {each.type: sum(weights_by_labels(each.raw).values()) for each in server.profiles}
    assert sums == {"memory:inuse_space:bytes:space:bytes": about(50),
                    "memory:alloc_space:bytes:space:bytes": about(100)}


def test_a_later_session_has_what_was_allocated_before_where_a_trigger_names_the_profile(box):
    host = Keeper(box, "[trace]\nprocesses = *\n" +
                  trigger("cpu > 1000%", do="profile", profiles="native-memory"))
    host.do("keep")
    box.selftrace("collect", "-p", host.process.pid, "--profile", "native-memory", "--duration",
                  "200ms", "-o", "later.nettrace")
    assert live(box, trace="later.nettrace").ending_in("!keeps_malloc").total == about(50)


def test_it_is_refused_where_it_was_not_named_at_the_start(box):
    host = Keeper(box, "[trace]\nprocesses = *\n")
    host.do("keep")
    run = box.selftrace("collect", "-p", host.process.pid, "--profile", "native-memory",
                        "--duration", "200ms", status=1)
    assert "native-memory cannot be turned on in a running process" in run.stderr
