"""samples/store, the large service, on a PostgreSQL of its own.

    with running_store(box) as store:             # or running_store(box, box.preload())
        with store.loaded():                      # or store.loaded(HEALTHY)
            box.selftrace("collect", "-p", store.process.pid, "--duration", "5")
        store.process, store.url, store.get("/api/orders/1"), store.stop()
"""

import json
import os
import signal
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from harness import ANY, REPO, TIMEOUT, wait_until
from stage import copy_readable

HEALTHY = ["/api/orders/{id}", "/api/orders", "/api/products/{id}", "/api/customers/{id}",
           "/api/reports/sales", "/health"]
SEARCH = "/api/products/search?q=frosted+glas+reeding+lamp+{id}"
HOT_METHOD = "Store.Spelling.Distance"  # which SEARCH calls


@contextmanager
def postgres(box):
    """A server that listens only on a socket in its own folder. Gives a connection string."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    folder = box.mkdir("postgres")
    box.run([programs / "initdb", "--no-sync", "--auth=trust", "--username=store", folder])
    # Its shared memory is in files of that folder, so that even a kill leaves next to nothing.
    server = box.start([programs / "postgres", "-D", folder, "-k", folder, "--listen_addresses=",
                        "--fsync=off", "--shared_buffers=16MB", "--jit=off",
                        "--dynamic_shared_memory_type=mmap"])
    try:
        wait_until(lambda: "ready to accept" in server.result().stderr or not server.running,
                   "PostgreSQL")
        assert server.running, server.result()
        yield f"Host={folder};Database=store;Username=store"
    finally:
        server.send(signal.SIGQUIT)  # it ends its children, which are in groups of their own
        server.wait(ANY)


class Store:
    def __init__(self, box, database, env, name, **options):
        self.box = box
        self.name = name
        program = box.stage.project("samples/store").with_name(name)
        copy_readable(program.with_name("Store"), program)
        self.process = box.start([program, "--urls", "http://127.0.0.1:0",
                                  "--ConnectionStrings:Store", database], env, **options)
        while "Now listening on" not in (line := self.process.read_line()):
            pass
        self.url = line.split()[-1]
        self._client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self._script = box.copy(REPO / "samples/store/load.lua")

    def get(self, path):
        with self._client.open(self.url + path, timeout=TIMEOUT) as response:
            return json.load(response)

    def await_work(self, seconds):
        """Until it has used this much more CPU time."""
        def used():
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
            return sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")

        enough = used() + seconds
        wait_until(lambda: used() >= enough, "the service to work")

    def requests_served(self):
        return self.process.result().stdout.count(" responded 20")

    @contextmanager
    def loaded(self, paths=(*HEALTHY, SEARCH), warm_up=300):
        """Under wrk, which has had `warm_up` answers, and must get no error."""
        enough = self.requests_served() + warm_up
        wrk = self.box.start(["wrk", "-t1", "-c4", "-d5m", "--timeout", "2m", "-s", self._script,
                              self.url, "--", *paths])
        try:
            wait_until(lambda: self.requests_served() >= enough, "the service to warm up")
            yield
        finally:
            wrk.send(signal.SIGINT)
        summary = wrk.wait().stdout
        assert "Non-2xx" not in summary and "Socket errors" not in summary, (
            summary + self.process.result().stdout.partition(" ERR] ")[2][:3000])

    def stop(self):
        self.process.send(signal.SIGTERM)
        return self.process.wait()


@contextmanager
def running_store(box, env=None, name="Store", **options):
    """A test that finds it by name needs a `name` that no other test has meanwhile."""
    with postgres(box) as database:
        store = Store(box, database, env, name, **options)
        try:
            yield store
        finally:
            store.process.send(signal.SIGKILL)
