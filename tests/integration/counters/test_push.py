"""`selftrace push` to a stand-in for Pyroscope."""

import base64
import gzip
import itertools
import shutil
import signal
import socket
import threading
import time

import pytest

from harness import wait_until
from made_incidents import BLOCKED, METHODS, Incident
from nettrace_builder import MS, chunk_name
from pyroscope import RATE_LIMIT, SERIES_LIMIT, Pyroscope, fields, write_as_of
from system_call_filter import only_unix_sockets

SMALL_CHUNKS = "[storage]\nflush_interval = 50ms\nchunk_duration = 100ms"


@pytest.fixture
def server():
    with Pyroscope() as made:
        yield made


@pytest.fixture
def chunks(box):
    """A run that was killed in its fifth chunk, as box.output."""
    box.mkdir("traces")
    began = time.time() - 5
    made = []
    for sequence in range(1, 6):
        chunk = Incident(sequence).run(0, 10 * sequence, "Pay")
        data, suffix = (chunk.whole(), "") if sequence < 5 else (bytes(chunk.data), ".part")
        made.append(write_as_of(box, time.gmtime(began + sequence), data, sequence=sequence,
                                suffix=suffix))
    return made


def push(box, url, *flags, **options):
    return box.selftrace("push", box.output, "--server", url, "--once", *flags, **options)


def follow(box, server, *flags, **options):
    return box.start([box.command, "push", box.output, "--server", server.url, "--period", "1s",
                      *flags], **options)


def stop(process, status=0):
    process.send(signal.SIGTERM)
    return process.wait(status)


def total_in_trace(box, view):
    path = box.path / f"{view}.pb.gz"
    box.selftrace("convert", box.output, "--format", "pprof", "--view", view, "-o", path)
    return sum(fields(sample)[2][0] for sample in fields(gzip.decompress(path.read_bytes()))[2])


def assert_all_arrived_once(box, server, name="process_cpu", view="cpu"):
    ids = [profile.id for profile in server.profiles]
    assert len(set(ids)) == len(ids)
    assert sum(profile.total for profile in server.of_type(name)) == total_in_trace(box, view) > 0


def test_each_kind_of_profile_arrives_whole_with_its_labels(box, server):
    run = box.traced(box.dotnet("Indiscreet", 20, 20),
                     "[trace]\nprofiles = thread-time, alloc, exceptions\n" + SMALL_CHUNKS)
    push(box, server.url, "--period", "1s", "--service", "checkout", "--label", "zone=eu 1",
         "--tenant", "shop", env={"POD_NAME": "checkout-1", "POD_NAMESPACE": "prod"})

    assert {profile.type for profile in server.profiles} >= {
        "process_cpu:cpu:nanoseconds:cpu:nanoseconds", "wall:wall:nanoseconds:cpu:nanoseconds",
        "exception:exception:count:cpu:nanoseconds", "alloc:alloc_size:bytes:cpu:nanoseconds"}
    assert server.of_type("wall")[0].labels == {
        "__name__": "wall", "__delta__": "false", "service_name": "checkout", "zone": "eu 1",
        "program": "Scenarios", "hostname": socket.gethostname(), "pod": "checkout-1",
        "namespace": "prod", "pid": str(run.pid)}
    assert server.requests[0]["X-Scope-OrgID"] == "shop"
    assert "Authorization" not in server.requests[0]
    for name, view in (("process_cpu", "cpu"), ("wall", "wall"), ("alloc", "alloc"),
                       ("exception", "exceptions")):
        assert_all_arrived_once(box, server, name, view)
        functions = server.pprof_top(name, box.path)
        assert sum(functions.values()) == sum(each.total for each in server.of_type(name))
    assert any("Scenarios.Indiscreet" in function for function in functions)

    assert "sent 0 profiles" in push(box, server.url).stderr


def test_an_open_chunk_is_followed_through_an_outage_and_restarts(box, server):
    process = follow(box, server)
    wait_until(box.output.exists, "the folder")
    host = box.start(box.native("heartbeat"), box.preload(
        "[trace]\nprofiles = thread-time\n[storage]\nflush_interval = 100ms"))
    wait_until(lambda: server.of_type("process_cpu"), "a profile of the open chunk")
    assert server.profiles[0].duration_ns == 10**9 and not box.chunks()

    # The outage begins between two profiles of one period, and outlasts this push.
    server.answer = lambda _, profile: profile.type.startswith("wall") and (503, "unavailable")
    wait_until(lambda: "HTTP 503: as told; trying again" in process.result().stderr, "a failure")
    assert "another push" in push(box, server.url, status=1).stderr
    process.send(signal.SIGKILL)
    process.wait(-signal.SIGKILL)
    process = follow(box, server)
    wait_until(lambda: "trying again" in process.result().stderr, "another failure")
    server.answer = lambda *_: None
    wait_until(lambda: "takes profiles again" in process.result().stderr, "the recovery")
    stop(process)

    host.send(signal.SIGKILL)
    host.wait(-signal.SIGKILL)
    push(box, server.url)
    assert_all_arrived_once(box, server)
    periods = server.of_type("wall")
    assert all(a.start_ns + a.duration_ns <= b.start_ns for a, b in zip(periods, periods[1:]))


def test_late_samples_long_waits_and_labels_land_in_their_periods(box, server):
    box.mkdir("traces")
    started = time.gmtime()
    chunk = Incident().labels(0, "http.route=/cart\npod=mine").run(0, 10, "Pay")
    chunk.state(500, 2200, BLOCKED, "Pay", thread=2).run(2280, 2300, "Audit")
    part = write_as_of(box, started, bytes(chunk.data), suffix=".part")
    push(box, server.url, "--period", "1s")
    part.unlink()
    write_as_of(box, started, chunk.run(60, 100, "Price").run(2420, 2500, "Pay").whole())
    push(box, server.url, "--period", "1s")

    def periods(name):
        return [((each.start_ns - server.profiles[0].start_ns) // MS, each.duration_ns // MS,
                 each.total // MS) for each in server.of_type(name)]

    assert periods("process_cpu") == [(0, 1000, 10), (2000, 300, 20), (2300, 200, 40 + 80)]
    assert periods("wall") == [(0, 1000, 10 + 500), (1000, 1000, 1000), (2000, 300, 200 + 20),
                               (2300, 200, 120)]
    assert server.profiles[0].sample_labels == {("http_route", "/cart"), ("tag_pod", "mine")}


def test_labels_arrive_without_their_secrets(box, server):
    box.mkdir("traces")
    chunk = Incident().labels(0, "api_key=hunter2\nqueue=amqp://u:hunter2@q").run(0, 10, "Pay")
    write_as_of(box, time.gmtime(), chunk.whole())
    push(box, server.url)
    [profile] = server.profiles
    assert profile.sample_labels == {("api_key", "*******"), ("queue", "amqp://u:*******@q")}


def test_no_profile_can_be_taken_for_a_copy_of_another(box, server):
    """Two workers start together, and a chunk of one ends just after a period does."""
    box.mkdir("traces")
    now = time.time()
    chunk = Incident().run(0, 10, "Pay").run(990, 1000, "Pay").mark(1001, "last").whole()
    for pid in (42, 43):
        write_as_of(box, time.gmtime(now), chunk, pid=pid)
    write_as_of(box, time.gmtime(now + 1), Incident(2).run(0, 30, "Pay").whole(), sequence=2)
    push(box, server.url, "--period", "1s")
    assert sorted((each.labels["pid"], each.total // MS) for each in server.profiles) == [
        ("42", 20), ("42", 30), ("43", 20)]


def test_the_most_labels_leave_room_for_a_programs_own(box, server):
    box.mkdir("traces")
    own = "\n".join(f"own{index}=x" for index in range(8))
    write_as_of(box, time.gmtime(), Incident().labels(0, own).run(0, 10, "Pay").whole())
    flags = [f"--label=more{index}=x" for index in range(17)]  # and hostname
    assert "limit of 17 labels" in push(box, server.url, *flags, status=2).stderr
    push(box, server.url, *flags[1:])
    [profile] = server.profiles
    assert len(profile.labels) + len(profile.sample_labels) == 30


def test_a_period_that_is_too_large_for_the_server_goes_in_parts(box, server):
    box.mkdir("traces")
    chunk = Incident()
    for frames in itertools.islice(itertools.product(METHODS, repeat=7), 17000):
        chunk.run(0, 1, *frames)
    write_as_of(box, time.gmtime(), chunk.whole())
    push(box, server.url)
    assert len({each.start_ns // MS for each in server.profiles}) == len(server.profiles) > 1
    assert sum(server.pprof_top("process_cpu", box.path).values()) == 17000 * MS


def test_so_does_one_whose_names_are_too_long_for_it(box, server):
    box.mkdir("traces")
    chunk = Incident()
    for index in range(2000):
        address = 0x100000 + 0x100 * index
        chunk.method(address, f"Method{index}".ljust(1200, "x"))
        chunk.cpu(1000, [address], MS)
    write_as_of(box, time.gmtime(), chunk.whole())
    push(box, server.url)
    assert len(server.profiles) == 3
    assert sum(each.total for each in server.profiles) == 2000 * MS


def test_a_profile_whose_answer_never_came_is_repeated_as_it_was(box, server, chunks):
    taken, killed = [], threading.Event()

    def hang(_, profile):
        taken.append(profile)
        return killed.wait() and (503, None)

    server.answer = hang
    process = follow(box, server)
    wait_until(lambda: taken, "a request")
    process.send(signal.SIGKILL)
    process.wait(-signal.SIGKILL)
    server.answer = lambda *_: None
    killed.set()
    with open(box.output / "push.state", "a") as state:
        state.write("a torn li")
    push(box, server.url)
    assert server.profiles[0] == taken[0]
    assert_all_arrived_once(box, server)


def test_what_rotation_took_is_told(box, server, chunks):
    chunks[0].unlink()
    chunks[1].unlink()
    chunks[3].unlink()
    said = push(box, server.url, status=1).stderr
    assert "chunks 1 to 2 of app_" in said and "chunk 4 of" in said
    assert "3 chunks lost" in said
    assert_all_arrived_once(box, server)

    for chunk in box.output.glob("app_*"):
        chunk.unlink()
    assert "0 chunks lost" in push(box, server.url).stderr
    assert "app_" not in (box.output / "push.state").read_text()


def test_a_run_that_went_during_an_outage_is_told(box, server, chunks):
    server.answer = lambda *_: (400, None)  # as from a proxy, so nothing is given up
    process = follow(box, server)
    wait_until(lambda: server.requests, "a request")
    assert "goes on from here" in stop(process, status=1).stderr
    for chunk in chunks:
        chunk.unlink()
    assert f"chunks 1 to {len(chunks)} of" in push(box, server.url, status=1).stderr


def test_a_refused_profile_and_a_damaged_chunk_hold_up_nothing(box, server, chunks):
    chunks[1].write_bytes(b"garbage")
    box.write(f"traces/{chunk_name(pid=43, suffix='.part')}", "")  # killed before its first flush
    server.answer = lambda *_: len(server.requests) == 1 and (400, "invalid_argument")
    said = push(box, server.url, status=1).stderr
    assert "will not take the cpu profile" in said and chunks[1].name in said
    assert len(server.profiles) == len(server.requests) - 1 > 0
    push(box, server.url)


def write_workers(box, count, seconds):
    """Each has a cpu and a wall profile for each second."""
    box.mkdir("traces")
    chunk = Incident().state(0, 1000 * seconds - 100, BLOCKED, "Pay", thread=2)
    for second in range(seconds):
        chunk.run(1000 * second, 1000 * second + 10, "Pay")
    for pid in range(1, count + 1):
        write_as_of(box, time.gmtime(), chunk.whole(), pid=pid)


def test_a_server_that_holds_each_profile_gets_every_process_at_once(box, server):
    write_workers(box, 8, 20)
    segment = threading.Barrier(8 * 2, timeout=60)  # it is stored once all have come
    server.answer = lambda *_: segment.wait() and None
    push(box, server.url, "--period", "1s")
    assert len(server.profiles) == 8 * 2 * 20
    assert_all_arrived_once(box, server)


@pytest.mark.parametrize("limit, refused", [(SERIES_LIMIT, 3), (RATE_LIMIT, 0)])
def test_a_limit_on_one_series_holds_up_no_other_process(box, server, limit, refused):
    write_workers(box, 40, 3)
    server.answer = lambda _, each: each.labels["pid"] == "1" and "process" in each.type and limit
    said = push(box, server.url, "--period", "1s", status=1).stderr
    assert f"{refused} were refused" in said
    assert len([each for each in server.profiles if each.labels["pid"] != "1"]) == 39 * 2 * 3

    server.answer = lambda *_: None
    push(box, server.url, "--period", "1s")
    assert len({each.id for each in server.profiles}) == len(server.profiles) == 240 - refused


def test_tls_checks_both_sides_and_secrets_come_from_files_or_variables(box, chunks):
    box.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
             "key.pem", "-out", "cert.pem"])
    both = box.write("both.pem", b"".join((box.path / name).read_bytes()
                                          for name in ("cert.pem", "key.pem")))
    tls = ["--ca-file", "cert.pem", "--cert-file", "cert.pem", "--key-file", "key.pem"]
    basic = "Basic " + base64.b64encode(b"me:pass word").decode()
    with Pyroscope("/prefix", both, wants_client_certificate=True) as server:
        for flags in (tls[2:], tls[:2]):
            process = follow(box, server, *flags)
            wait_until(lambda: "trying again" in process.result().stderr, "a failed handshake")
            stop(process, status=1)
        assert not server.requests

        box.write("password", "pass word\n")
        for index, (flags, env, header) in enumerate([
                ([], {"SELFTRACE_PUSH_TOKEN": "t0"}, "Bearer t0"),
                (["--user", "me", "--password-file", "password"], {}, basic),
                ([], {"SELFTRACE_PUSH_USER": "me", "SELFTRACE_PUSH_PASSWORD": "pass word"},
                 basic)]):
            push(box, server.url + "/", *tls, "--state", index, *flags, env=env)
            assert server.requests[-1]["Authorization"] == header

        server.answer = lambda headers, _: headers["Authorization"] != "Bearer new" and (401, None)
        server.profiles.clear()
        process = follow(box, server, *tls, "--token-file", box.write("token", "stale\n"))
        wait_until(lambda: "check the token" in process.result().stderr, "a refusal")
        box.write("token", "new\n")
        wait_until(lambda: server.profiles, "the new token to be used")
        assert "stale" not in stop(process).stderr
        assert_all_arrived_once(box, server)


def test_a_traced_process_opens_no_network_socket(box, server):
    box.run(["/usr/bin/python3", "-c", "import socket; socket.socket()"], status=-signal.SIGSYS,
            preexec_fn=only_unix_sockets())
    box.traced(box.dotnet("Spin", 0.2), env={"SELFTRACE_PUSH_SERVER": server.url},
               preexec_fn=only_unix_sockets())
    assert box.folded().through("Spin.Burn") and not server.requests


def test_no_other_command_loads_libcurl(box):
    assert "curl" not in box.run([shutil.which("ldd"), box.command]).stdout


NOWHERE = ["--server", "http://127.0.0.1:0", "--once"]


@pytest.mark.parametrize("flags, status, message", [
    ([], 2, "give --server URL"),
    (["--once"], 2, "--once needs --server"),
    (["--server", "file:///tmp"], 2, "--server is like"),
    (["--server", "http://me:secret@127.0.0.1:0"], 2, "--password-file"),
    ([*NOWHERE, "--user", "me"], 2, "--user goes with"),
    ([*NOWHERE, "--label", "a-b=c"], 2, "not a label's name"),
    ([*NOWHERE, "--tenant", "a\r\nb: c"], 2, "plain text"),
    ([*NOWHERE, "--period", "10ms"], 2, "1s to 1h"),
    ([*NOWHERE, "--token-file", "missing"], 1, "missing"),
    ([*NOWHERE, "--token-file", "two-lines"], 1, "more than one line"),
    ([*NOWHERE, "--state", "two-lines"], 1, "not a state of push"),
    (["--prometheus", "port"], 1, "--prometheus is like"),
])
def test_mistakes_are_named(box, flags, status, message):
    box.write("two-lines", "a\nb\n")
    said = box.selftrace("push", box.path, *flags, status=status).stderr
    assert message in said and "secret" not in said
