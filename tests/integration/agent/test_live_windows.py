"""Memory that was allocated before a recorder's window, and before a reload."""

import time

import pytest

from harness import needs_dotnet_10, wait_until

RECORDER = ("[trace]\nprocesses = *\nprofiles = live-heap, native-memory\n"
            "[storage]\nflush_interval = 100ms\n[recorder]\nwindow = 1s\n")


@pytest.mark.parametrize("view", [pytest.param("live", marks=needs_dotnet_10), "native-live"])
def test_a_window_knows_what_is_older_than_itself_and_than_a_reload(box, view):
    is_managed = view == "live"
    host = box.start(box.dotnet("Hoard") if is_managed else box.native("native_memory"),
                     box.preload(RECORDER, {"DOTNET_GCgen0size": "400000"}))
    if is_managed:
        host.read_line()
    for line in ["invoices 1200000"] if is_managed else ["keep"] * 4:
        host.stdin.write(f"{line}\n".encode())
        host.stdin.flush()
        host.read_line()

    box.write("run0.ini", RECORDER + "window_size = 8M\n")
    wait_until(lambda: "reloaded 1 time" in box.selftrace("status", "-p", host.pid).stdout,
               "the reload")
    time.sleep(2)  # for the window to move past the reload
    snapshot = box.selftrace("snapshot", "-p", host.pid).stdout.strip()
    kept = box.folded(snapshot, "--view", view)
    assert kept.total == pytest.approx(200e6, rel=0.2)
    assert kept.share("Hoard" if is_managed else "!keeps_malloc") > 0.5
