"""Types at the prompt of `dump analyze`."""

import os
import pty
import re
import select
from pathlib import Path

from harness import wait_until


def check_prompt(box, command, dump):
    """It must complete and remember. Gives the path of the library that did so."""
    ours, theirs = pty.openpty()
    shell = box.start([command, "dump", "analyze", dump], {"TERM": "xterm"},
                      stdin=theirs, stdout=theirs)
    shown = bytearray()

    def answer(count, keys):
        def has_prompt():
            while select.select([ours], [], [], 0)[0]:
                shown.extend(os.read(ours, 65536))
            return shown.count(b"ThreadCount:") == count and shown.endswith(b"> ")
        wait_until(has_prompt, "the prompt", 20)
        os.write(ours, keys)
    answer(0, b"clrth\t\n")
    answer(1, b"\x1b[A\n")
    answer(2, b"nonsense\n")
    wait_until(lambda: "nonsense" in shell.result().stderr, "the refusal", 20)
    maps = Path(f"/proc/{shell.pid}/maps").read_text()
    answer(2, b"exit\n")
    assert "dumb terminal" not in shell.wait().stderr + shown.decode()
    os.close(ours), os.close(theirs)
    return Path(re.search(r"/\S*/libedit\.so\S*", maps)[0])
