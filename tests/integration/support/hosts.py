"""Runs a host untraced and traced, and compares the two."""

import shutil

SETTINGS = "[trace]\nprocesses = *\n[sampler]\nrate = 1000\n"
WITH_NATIVE_MEMORY = SETTINGS.replace("[sampler]", "profiles = always-on, native-memory\n[sampler]")
TIMEOUT = 60
# Half of the CPU time that one call of the marked function uses.
SAMPLED_MICROSECONDS = 75_000


def variables(box, **extra):
    """The variables of the untraced and of the traced run, which differ only in the preload."""
    programs = box.program("host_static_state").parent
    traced = box.preload(SETTINGS, {"PROGRAMS": programs, **extra})
    return {**traced, "LD_PRELOAD": ""}, traced


def assert_same(traced, untraced, may_warn):
    assert traced.stdout.splitlines() == untraced.stdout.splitlines()
    assert [line for line in traced.stderr.splitlines()
            if not (may_warn and line.startswith("selftrace"))] == untraced.stderr.splitlines()


def compare(box, command, may_warn=False, has_own_malloc=False, leaves_trace=True, **extra):
    """A host that needs no variables runs with native-memory too. Only the last trace is kept."""
    plain, preloaded = variables(box, **extra)
    untraced = box.run(command, plain, timeout=TIMEOUT)
    if not extra:
        ini = preloaded["SELFTRACE_CONFIG"]
        ini.write_text(WITH_NATIVE_MEMORY)
        assert_same(box.run(command, preloaded, timeout=TIMEOUT), untraced,
                    may_warn or has_own_malloc)
        ini.write_text(SETTINGS)
        if leaves_trace:
            shutil.rmtree(box.output)
    traced = box.run(command, preloaded, timeout=TIMEOUT)
    assert_same(traced, untraced, may_warn)
    return traced


def assert_sampled(box, frame="!must_be_sampled"):
    stacks = box.folded()
    assert stacks.through(frame).total >= SAMPLED_MICROSECONDS, stacks
    return stacks
