"""samples/service under the agent, and the cgroups that its incidents need."""

import os
import signal
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness import ANY, TIMEOUT, wait_until

MB = 1_000_000


class Service:
    def __init__(self, box, ini=None, env=None, group=None):
        self.box = box
        command = ["dotnet", box.stage.project("samples/service"), "--urls", "http://127.0.0.1:0"]
        # The shell waits until it has been moved, so that the agent starts inside the group.
        self.process = box.start(["sh", "-c", 'read -r _ && exec "$@"', "-", *command],
                                 box.preload(ini, env))
        if group:
            (group / "cgroup.procs").write_text(str(self.process.pid))
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        while "Now listening on" not in (line := self.process.read_line()):
            pass
        self.url = line.split()[-1]
        self.client = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path, at_once=1):
        def once(_):
            with self.client.open(self.url + path, timeout=TIMEOUT) as response:
                return response.read()

        with ThreadPoolExecutor(at_once) as pool:
            return list(pool.map(once, range(at_once)))

    def readings(self):
        """Those that have reached the disk so far."""
        run = self.box.run([self.box.command, "report", self.box.output, "container", "--list",
                            "--format", "json"], status=ANY)
        return run.json()["processes"][0]["readings"] if run.status == 0 else []

    def repeat_until(self, path, condition, what):
        return wait_until(lambda: self.get(path) and condition(), what)

    def stop(self):
        self.process.send(signal.SIGTERM)
        return self.process.wait()

    def kill(self):
        self.process.send(signal.SIGKILL)
        return self.process.wait(status=-signal.SIGKILL)


def stand_in(box, **files):
    """Writes cgroup files, such as memory_max, each at one stroke. Returns the variables."""
    folder = box.path / "cgroup"
    if not folder.exists():
        box.mkdir("cgroup")
    for name, content in files.items():
        box.write("next", f"{content}\n").rename(folder / name.replace("_", ".", 1))
    return {"SELFTRACE_CONTAINER_CGROUP": folder}


def own_group(controller):
    """This process's group that can have children with the controller, or None."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        folder = Path("/sys/fs/cgroup", controllers, path.lstrip("/"))
        passed_on = folder / "cgroup.subtree_control"
        if controller in controllers.split(",") or (
                not controllers and passed_on.exists()
                and controller in passed_on.read_text().split()):
            return folder if os.access(folder, os.W_OK) else None
    return None


@contextmanager
def child_group(controller):
    """A new group below this process's own, or None. What was put in it is killed last."""
    parent = own_group(controller)
    if not parent:
        yield None
        return
    group = Path(tempfile.mkdtemp(prefix="selftrace-test-", dir=parent))
    try:
        group.chmod(0o755)
        yield group
    finally:
        for pid in (group / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        wait_until(lambda: not (group / "cgroup.procs").read_text(), "the group to empty")
        group.rmdir()


def limit_cpu(group, quota_us):
    """In each period of 100 ms."""
    if (group / "cpu.max").exists():
        (group / "cpu.max").write_text(f"{quota_us} 100000")
    else:
        (group / "cpu.cfs_quota_us").write_text(str(quota_us))


LIMIT_FILES = {"memory": ("memory.max", "memory.limit_in_bytes"), "pids": ("pids.max",)}


@contextmanager
def limited_group(controller, limit):
    """Options that start a program in a new group, whose parent has the limit."""
    with child_group(controller) as parent:
        if not parent:
            pytest.skip(f"cannot make a cgroup with the {controller} controller")
        for name in LIMIT_FILES[controller]:
            if (parent / name).exists():
                (parent / name).write_text(str(limit))
        (parent / "inner").mkdir()
        members = parent / "inner/cgroup.procs"
        try:
            with open(members, "wb", buffering=0) as file:
                yield {"preexec_fn": lambda: file.write(b"0")}
        finally:
            for pid in members.read_text().split():
                (parent / "cgroup.procs").write_text(pid)
            members.parent.rmdir()
