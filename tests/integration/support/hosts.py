"""Runs a host untraced and traced, and compares the two."""


# With native-memory, which does all that the default does to a host, and more.
SETTINGS = "[trace]\nprocesses = *\nprofiles = always-on, native-memory\n[sampler]\nrate = 1000\n"
TIMEOUT = 60
# Half of the CPU time that one call of the marked function uses.
SAMPLED_MICROSECONDS = 75_000


def variables(box, **extra):
    """The variables of the untraced and of the traced run, which differ only in the preload."""
    programs = box.program("host_static_state").parent
    traced = box.preload(SETTINGS, {"PROGRAMS": programs, **extra})
    return {**traced, "LD_PRELOAD": ""}, traced


def compare(box, command, may_warn=False, **extra):
    untraced, traced = (box.run(command, env, timeout=TIMEOUT) for env in variables(box, **extra))
    assert traced.stdout.splitlines() == untraced.stdout.splitlines()
    assert [line for line in traced.stderr.splitlines()
            if not (may_warn and line.startswith("selftrace"))] == untraced.stderr.splitlines()
    return traced


def assert_sampled(box, frame="!must_be_sampled"):
    stacks = box.folded()
    assert stacks.through(frame).total >= SAMPLED_MICROSECONDS, stacks
    return stacks
