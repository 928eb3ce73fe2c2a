"""A running .NET program that is to be copied: see tests/programs/dotnet/Copied.cs."""

import contextlib
from collections import Counter
from pathlib import Path

FROM_A_COPY = "reading a copy of"


class Copied:
    def __init__(self, box, *prefix, env=None, holdings=None, **popen):
        self.box = box
        self.process = box.start([*prefix, *box.dotnet("Copied")], env, **popen)
        self.pid = self.process.pid
        assert self.process.read_line() == "ready"
        for what, count in (holdings or {}).items():
            assert self.ask(what, count) == "ready"

    def tell(self, what, count=0):
        self.process.stdin.write(f"{what} {count}\n".encode())
        self.process.stdin.flush()

    def ask(self, what, count=0):
        self.tell(what, count)
        return self.process.read_line()

    def counts(self, *flags):
        """Of the live objects, by type."""
        summed = Counter()
        for row in self.box.selftrace("gcdump", "report", "-p", self.pid, "--timeout", 100,
                                      "--format", "json", *flags).json()["types"]:
            summed[row["name"]] += row["count"]
        return summed

    def children(self):
        """Also those that have ended and are not reaped."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(stat.read_text().rpartition(")")[2].split()[1]) == self.pid:
                    found.append(int(stat.parent.name))
        return found
