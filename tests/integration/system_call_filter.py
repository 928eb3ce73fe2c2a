"""A seccomp filter as systemd makes it of `SystemCallFilter=@system-service`."""

import ctypes

from real_programs import need

ALLOW, KILL_PROCESS = 0x7fff0000, 0x80000000


def calls_of(box, group):
    calls = set()
    for line in box.run(["systemd-analyze", "syscall-filter", group]).stdout.splitlines()[1:]:
        word = line.strip()
        if word and not word.startswith("#"):
            calls |= calls_of(box, word) if word.startswith("@") else {word}
    return calls


def system_service(box):
    """A `preexec_fn`, after which any other call kills the process."""
    need("systemd-analyze")
    seccomp = ctypes.CDLL("libseccomp.so.2")  # which systemd needs too
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ctypes.c_uint32(KILL_PROCESS)))
    for name in calls_of(box, "@system-service"):
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        seccomp.seccomp_rule_add(rules, ALLOW, number, 0)

    def load():
        assert seccomp.seccomp_load(rules) == 0

    return load
