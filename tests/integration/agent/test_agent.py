"""Sessions, clocks, and what the loader and the agent bring into a host."""

import contextlib
import errno
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import IS_ROOT, wait_until
from stage import BUILD, REPO


def count_of(box, name, trace=None):
    return sum(event["count"] for event in box.report("events", trace=trace)["events"]
               if event["name"] == name)


def open_streams(pid):
    """The runtime has one connection to the port for each stream, and one that waits."""
    held = set()
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            held.add(os.readlink(fd))
    sockets = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()[1:]]
    return sum(len(fields) == 7 and f"socket:[{fields[6]}]" in held for fields in sockets) - 1


def test_two_sessions_share_the_sources_and_keep_their_own_settings(box):
    second = box.path / "second"
    settings = (f"[trace]\nprofiles = cpu-sampling, exceptions\noutput = {second}\n"
                "[sampler]\nmax_depth = 8\n")
    host = box.start(box.dotnet("TwoSessions", settings), box.preload())
    wait_until(lambda: open_streams(host.pid) >= 2, "the second session's stream")
    assert host.wait().stderr == ""

    whole, late = box.folded(), box.folded(second)
    assert whole.through("TwoSessions.Before").total > 400_000
    assert whole.through("TwoSessions.After").total > 400_000
    assert whole.through("TwoSessions.After").through("[truncated]").total < 20_000
    assert count_of(box, "Exception/Start") == 100

    assert not late.through("TwoSessions.Before")
    assert late.through("TwoSessions.After").through("Spin.Burn").total > 400_000
    assert max(len(stack) for stack in box.folded(second, "--physical")) == 9
    assert count_of(box, "Exception/Start", second) == 70
    assert count_of(box, "Loader/AssemblyLoad", second) == 0


@pytest.mark.parametrize("call, result", [("setuid", "0"), ("exec", "-1")])
def test_a_managed_host_is_traced_on_after_a_call_that_stops_the_agent(box, call, result):
    not_a_program = box.write("empty", "")
    not_a_program.chmod(0o755)
    assert box.traced(box.dotnet("Interrupted", call, not_a_program)).stdout == result + "\n"
    stacks = box.folded().through("Interrupted.After").through("Interrupted.Run")
    assert stacks.through("Spin.Burn").total > 400_000
    assert count_of(box, "Exception/Start") == 70


@pytest.mark.parametrize("command, status", [
    ("dies_in_malloc", -signal.SIGABRT),
    ("dies_in_malloc handled", 3),
    ("dies_in_malloc_no_pie handled", 3),
])
def test_a_host_that_dies_holding_mallocs_only_lock_leaves_a_whole_trace(box, command, status):
    env = box.preload(env={"MALLOC_ARENA_MAX": 1, "SELFTRACE_SAMPLER_RATE": 1000})
    host = box.start(box.native(*command.split()), env)
    wait_until(lambda: box.chunks(suffix=".part"), "the first flush")
    host.wait(status)
    assert len(box.chunks()) == 1 and box.folded().through("burn")
    assert box.folded().through("libm.so.6!")


@pytest.mark.parametrize("rate", [99, 1000])
def test_system_calls_and_unequal_threads_get_their_shares(box, rate):
    own = box.traced(box.native("system_time"), env={"SELFTRACE_SAMPLER_RATE": rate}).json()
    stacks = box.folded()
    for name, seconds in own.items():
        assert stacks.share(name) == pytest.approx(seconds / sum(own.values()), abs=0.03)


def symbols(path, *flags):
    listed = subprocess.run(["nm", "-P", *flags, path], capture_output=True, text=True, check=True)
    return {line.split()[0] for line in listed.stdout.splitlines()}


def test_the_handlers_objects_import_only_what_is_async_signal_safe(tmp_path):
    objects = [*BUILD.glob("agent/**/*_handler.c.o"), *BUILD.glob("agent/**/bell.c.o")]
    assert {"sample_handler.c.o", "bell.c.o"} < {path.name for path in objects}
    # What they call of lib/ is linked in as far as they reach it.
    roots = set().union(*(symbols(path, "--defined-only", "--extern-only") for path in objects))
    subprocess.run(["ld", "-shared", "--gc-sections", *(f"-u{name}" for name in roots), *objects,
                    BUILD / "lib/libst_lib.a", "-o", tmp_path / "handlers.so"], check=True)
    imported = symbols(tmp_path / "handlers.so", "-D", "--undefined-only")
    safe = {"memcpy", "memmove", "memset", "clock_gettime", "syscall", "__stack_chk_fail",
            "__popcountdi2", "_GLOBAL_OFFSET_TABLE_"}
    assert imported - safe == set()


def dynamic_section(path):
    return subprocess.run(["readelf", "-d", path], capture_output=True, text=True,
                          check=True).stdout


def test_the_loader_needs_only_libc_and_the_agent_exports_only_its_entry(box):
    agent = box.library.with_name("libselftrace-agent.so")
    needed = re.findall(r"Shared library: \[(lib\w+)", dynamic_section(box.library))
    assert "libc" in needed and set(needed) <= {"libc", "libdl", "libpthread"}
    assert symbols(agent, "-D", "--defined-only") == {"selftrace_agent_1"}
    assert "nanosleep" not in symbols(box.library, "-D", "--defined-only")
    for library in (box.library, agent):
        assert "NOW" in dynamic_section(library), "a handler must not bind lazily"
        assert "__tls_get_addr" not in str(symbols(library, "-D", "--undefined-only"))


def mapped_libraries(box, env):
    maps = box.run(["cat", "/proc/self/maps"], env).stdout
    return set(re.findall(r"/(lib[\w-]+)\.so", maps))


def test_a_host_gets_no_library_but_ours_and_what_they_need(box):
    plain = mapped_libraries(box, {})
    assert mapped_libraries(box, box.preload()) - plain == {"libselftrace"}
    traced = mapped_libraries(box, box.preload(env={"SELFTRACE_PROCESSES": "cat"})) - plain
    assert "libselftrace-agent" in traced
    assert all(re.match("lib(selftrace|unwind|urcu|lzma|lz4|inih)", name) for name in traced)


def test_a_set_uid_program_takes_nothing_from_the_environment(box):
    if not IS_ROOT:
        pytest.skip("making a program set-uid to another user needs root")
    # The dynamic loader ignores LD_PRELOAD there, so this one is linked with the library.
    source = box.write("linked.c", "#include <selftrace.h>\nint main(void) {\n"
                       "int session = selftrace_start(NULL);\n"
                       "for (volatile int i = 0; i < 200000000; i++) {}\n"
                       "return session < 0 ? -session : 0; }\n")
    program = box.path / "linked"
    subprocess.run(["cc", source, "-o", program, "-Wl,--no-as-needed", box.library,
                    f"-Wl,-rpath,{box.library.parent}", "-I", REPO / "include"], check=True)
    box.run([program], {"SELFTRACE_OUTPUT": box.output})
    assert len(box.chunks()) == 1
    os.chmod(program, 0o4755)
    box.run([program], {"SELFTRACE_OUTPUT": box.output}, status=errno.EPERM)
    assert len(box.chunks()) == 1
