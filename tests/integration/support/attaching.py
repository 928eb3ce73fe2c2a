"""Running hosts, and commands that attach to them."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import wait_until
from real_programs import need_namespaces


def await_message(process, text):
    def has_said():
        running = process.running
        if text in process.result().stderr:
            return True
        if not running:
            pytest.fail(f"it ended without saying '{text}': {process.result()}")
        return False
    wait_until(has_said, f"'{text}' from {process.command}")


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])


class Namespace:
    """A PID namespace, so that a command that looks at every process finds only the test's own."""

    def __init__(self, box):
        need_namespaces(box)
        self.box = box
        holder = box.start(["unshare", "--map-root-user", "--pid", "--fork", "--kill-child",
                            "--mount-proc", "sh", "-c", "echo ready; exec cat"])
        holder.read_line()
        self.first = child_of(holder.pid)
        seen = list(filter(str.isdigit, self.start(["ls", "/proc"]).wait().stdout.split()))
        assert len(seen) == 2, "the namespace holds more than its first process and `ls`"

    def start(self, command, env=None):
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        return self.box.start(["nsenter", "--target", self.first, "--user", "--pid", "--mount",
                               "--preserve-credentials", "--wd", "env", *variables, *command])

    def selftrace(self, *args):
        return self.start([self.box.command, *args])

    @staticmethod
    def interrupt(process):
        os.kill(child_of(process.pid), signal.SIGINT)
        return process.wait()


class Host:
    """The scenario Attached. `pid` is as it sees itself."""

    def __init__(self, box, env=None, space=None, wrapper=(), wait=True):
        self.process = (space or box).start([*wrapper, *box.dotnet("Attached")], env)
        self.pid = self.process.pid
        if wait:
            self.await_start()

    def await_start(self):
        while not (line := self.process.read_line()).isdigit():
            pass  # a runtime that waits at its start says so
        self.pid = int(line)

    def do(self, *commands):
        """Returns the answer to the last."""
        for command in commands:
            self.process.stdin.write(f"{command}\n".encode())
            self.process.stdin.flush()
            answer = self.process.read_line()
        return answer

    def end(self):
        assert self.process.wait().stderr == ""


def attach(box, *flags, command="collect", **options):
    """Returns once it traces, into run.nettrace unless `flags` say otherwise."""
    output = [] if "-o" in flags else ["-o", "run.nettrace"]
    process = box.start([box.command, command, *output, *flags], **options)
    await_message(process, "selftrace: tracing Scenarios")
    return process


def interrupt(process):
    process.send(signal.SIGINT)
    return process.wait()


def counts(box, trace="run.nettrace"):
    return {event["name"]: event["count"]
            for event in box.report("events", trace=box.path / trace)["events"]}


def assert_mixed_stacks(box, trace="run.nettrace"):
    burnt = box.folded(box.path / trace, "--physical").through("Spin.Burn")
    whole = burnt.where(lambda stack: re.search(
        r"_start.*Program\.Main.*Attached\.Early(.*trampoline_bounce){3}.*Spin\.Burn",
        ";".join(stack)))
    assert burnt.total > 100_000
    assert whole.total > 0.8 * burnt.total
