"""A stand-in for Pyroscope, which no package manager has.

It holds each request to push.proto and to the checks in the server's pkg/validation, at their
default limits. The server's queries and compaction keep one profile for each series and
millisecond, so a second one is a fault here. What it takes, the real pprof reads.
"""

import gzip
import http.server
import json
import re
import ssl
import struct
import threading
import time
import uuid
from dataclasses import dataclass

from browser import output_of
from nettrace_builder import chunk_name, lz4

CALL = "/push.v1.PusherService/Push"
# As pkg/ingester and pkg/distributor answer.
SERIES_LIMIT = (429, "resource_exhausted", "Maximum active series limit exceeded (5000/5000)")
RATE_LIMIT = (429, "resource_exhausted", "push rate limit (4.0 MiB) exceeded while adding 1 KiB")


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def fields(data):
    """A protocol buffer, as lists of values by field number."""
    found, at = {}, 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        assert key & 7 in (0, 2)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        found.setdefault(key >> 3, []).append(value)
    assert at == len(data)
    return found


def write_as_of(box, started, data, **name):
    """The server takes only what is recent."""
    date = [started.tm_year, started.tm_mon, 0, *started[2:6], 0]
    data = data.replace(struct.pack("<8H", 2026, 1, 5, 2, 3, 4, 5, 0), struct.pack("<8H", *date), 1)
    return box.write(f"traces/{chunk_name(**name)}", lz4(data))


def weights_by_labels(gzipped):
    """Of a pprof file. Each key is a tuple of pairs."""
    profile = fields(gzip.decompress(gzipped))
    strings = [text.decode() for text in profile[6]]
    weights = {}
    for sample in map(fields, profile[2]):
        labels = tuple((strings[label[1][0]], strings[label[2][0]])
                       for label in map(fields, sample.get(3, [])))
        weights[labels] = weights.get(labels, 0) + sample[2][0]
    return weights


@dataclass
class Profile:
    id: str
    labels: dict
    type: str  # as Pyroscope's queries name it
    start_ns: int
    duration_ns: int
    total: int
    sample_labels: set
    raw: bytes


def read_profile(body):
    (series,) = map(fields, fields(body)[1])
    pairs = [(label[1][0].decode(), label[2][0].decode()) for label in map(fields, series[1])]
    labels = dict(pairs)
    assert len(labels) == len(pairs) and labels["service_name"]
    (sample,) = map(fields, series[2])
    plain = gzip.decompress(sample[1][0])
    profile = fields(plain)
    strings = [text.decode() for text in profile[6]]
    kinds = [strings[fields(profile[field][0])[part][0]] for field in (1, 11) for part in (1, 2)]
    samples = [fields(each) for each in profile[2]]
    assert strings[0] == "" and "-" not in kinds[0]
    assert len(plain) <= 2 << 20 and 0 < len(samples) <= 16000
    label_sets = set(weights_by_labels(sample[1][0]))
    # The server adds a sample's labels to those of its series, and checks them again.
    for merged in ([*pairs, *more] for more in label_sets):
        assert len(dict(merged)) <= 30
        assert all(re.fullmatch(r"[A-Za-z_]\w*", name) and len(value.encode()) <= 2048
                   for name, value in merged)
    assert -600 < time.time() - profile[9][0] / 1e9 < 3600
    return Profile(str(uuid.UUID(sample[2][0].decode())), labels,
                   ":".join([labels["__name__"], *kinds]), profile[9][0], profile[10][0],
                   sum(each[2][0] for each in samples), set().union(*label_sets), sample[1][0])


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        size = int(self.headers.get("Content-Length", 1))
        body = self.rfile.read(size)
        if len(body) < size:  # a test has killed the sender
            return
        try:
            assert self.path == server.prefix + CALL
            assert self.headers["Content-Type"] == "application/proto"
            profile = read_profile(body)
            place = (profile.type, *sorted(profile.labels.items()), profile.start_ns // 10**6)
            assert server.ids.setdefault(place, profile.id) == profile.id, place
        except Exception as fault:
            server.faults.append(fault)
            raise
        server.requests.append(self.headers)
        status, code, *message = server.answer(self.headers, profile) or (200, None)
        if status == 200:
            server.profiles.append(profile)
        fault = {"code": code, "message": "".join(message) or "as told"}
        reply = json.dumps(fault).encode() if code else b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


class Pyroscope(http.server.ThreadingHTTPServer):
    """`answer(headers, profile)` gives None to take it, or a status, a Connect error code and
    perhaps a message."""

    request_queue_size = 256

    def __init__(self, prefix="", certificate=None, wants_client_certificate=False):
        super().__init__(("127.0.0.1", 0), Handler)
        self.prefix, self.profiles, self.requests, self.faults = prefix, [], [], []
        self.ids = {}
        self.answer = lambda headers, profile: None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            if wants_client_certificate:
                context.load_verify_locations(certificate)
                context.verify_mode = ssl.CERT_REQUIRED
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}{prefix}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.faults

    def handle_error(self, *_):
        """A sender may go at any time, and a bad request is in `faults`."""

    def of_type(self, name):
        return [profile for profile in self.profiles if profile.labels["__name__"] == name]

    def pprof_top(self, name, folder):
        """The real pprof's sum of those profiles, and each function's own share of it."""
        paths = []
        for profile in self.of_type(name):
            paths.append(folder / f"{name}{len(paths)}.pb.gz")
            paths[-1].write_bytes(profile.raw)
        unit = {"nanoseconds": "ns", "bytes": "B"}.get(profile.type.split(":")[2], "minimum")
        text = output_of("go", "tool", "pprof", "-top", "-nodefraction=0", f"-unit={unit}", *paths)
        rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +\S+ +\S+% +(.*)$", text, re.M)
        return {function: int(weight) for weight, function in rows}
