"""Routes and spans as labels, in `push` and in pprof files."""

import gzip
import time

import pytest

from browser import output_of
from made_requests import ORDER, SEARCH, Service
from pyroscope import Pyroscope, weights_by_labels, write_as_of

GET = "Shop!Orders.Get"
SPAN = 0x00f067aa0ba902b7
SAMPLE_NS = 10**7


def shop():
    return (Service().resumed(ORDER, GET, trace=1, span=SPAN, times=3).resumed(SEARCH, GET, times=2)
            .cpu([GET]).labels("route=mine\ntenant=a").resumed(ORDER, GET, times=4))


LABELLED = {(("route", ORDER), ("span_id", f"{SPAN:016x}")): 3 * SAMPLE_NS,
            (("route", SEARCH),): 2 * SAMPLE_NS, (): SAMPLE_NS,
            (("route", "mine"), ("tenant", "a")): 4 * SAMPLE_NS}


def pushed(box, service, *flags):
    box.mkdir("traces")
    write_as_of(box, time.gmtime(time.time() - 30), service.whole())
    with Pyroscope() as server:
        box.selftrace("push", box.output, "--server", server.url, "--once", *flags)
        (profile,) = server.profiles
    return weights_by_labels(profile.raw)


def test_push_sends_routes_and_spans_and_a_programs_own_route_wins(box):
    assert pushed(box, shop()) == LABELLED


@pytest.mark.parametrize("label, left", [("route", "span_id"), ("span_id", "route")])
def test_push_can_leave_either_out(box, label, left):
    service = Service().resumed(ORDER, GET, trace=1, span=SPAN)
    (labels,) = pushed(box, service, "--label", f"{label}=")
    assert list(dict(labels)) == [left]


def test_push_bounds_the_number_of_routes(box):
    service = Service()
    for number in range(250):
        service.resumed(f"GET /{number}", GET)
    weights = pushed(box, service)
    assert len(weights) == 201 and weights[(("route", "(others)"),)] == 50 * SAMPLE_NS


def test_push_leaves_out_the_route_rather_than_have_too_many_labels(box):
    service = Service().labels("\n".join(f"own{i}=x" for i in range(8))).resumed(ORDER, GET)
    (labels,) = pushed(box, service, *(f"--label=given{i}=x" for i in range(16)))
    assert len(labels) == 8


def test_a_pprof_file_has_them_too_unless_it_is_redacted(box):
    trace = box.write("shop.nettrace", shop().whole())
    box.selftrace("convert", trace, "--format", "pprof", "-o", "shop.pb.gz")
    assert weights_by_labels((box.path / "shop.pb.gz").read_bytes()) == LABELLED
    assert SEARCH in output_of("go", "tool", "pprof", "-tags", box.path / "shop.pb.gz")
    safe = box.selftrace("convert", trace, "--format", "pprof", "--redact", "-o", "-").raw_stdout
    assert b"/api/" not in gzip.decompress(safe) and b"span_id" not in gzip.decompress(safe)
