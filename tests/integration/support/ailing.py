"""tests/programs/ailing: a service in which each request plants a fault."""

import socket
import urllib.request

from harness import REPO, TIMEOUT, wait_until

SOURCE = (REPO / "tests/programs/ailing/Program.cs").read_text().splitlines()


def line_of(comment):
    (number,) = [i for i, text in enumerate(SOURCE, 1) if text.endswith(f"// {comment}")]
    return number


class Ailing:
    def __init__(self, box, env=None):
        self.box, self.hanging = box, []
        self.process = box.start(["dotnet", box.stage.project("tests/programs/ailing"), "--urls",
                                  "http://127.0.0.1:0"], env)
        while "Now listening on" not in (line := self.process.read_line()):
            pass
        self.url = line.split()[-1]
        self.client = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path):
        with self.client.open(self.url + path, timeout=TIMEOUT) as response:
            return response.read()

    def send(self, path):
        """Without waiting for an answer."""
        self.hanging.append(socket.create_connection(("127.0.0.1", int(self.url.split(":")[-1]))))
        self.hanging[-1].sendall(f"GET {path} HTTP/1.1\r\nHost: test\r\n\r\n".encode())

    def hang(self, *paths):
        for path in paths:
            self.send(path)
            wait_until(lambda: int(self.get("/arrived")) == len(self.hanging), path)

    def dump(self, name, kind="Heap"):
        path = self.box.path / name
        self.box.selftrace("dump", "collect", "-p", self.process.pid, "--type", kind, "-o", path)
        return path
