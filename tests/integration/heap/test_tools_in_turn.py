"""One incident takes several commands, each on what another has left."""

from copied import Copied
from hoard import Hoard


def test_a_process_that_was_attached_to_is_dumped_from_a_copy(box):
    """From Linux 6.13, the agent's mappings have guard pages inside them."""
    host = Copied(box, holdings={"sellers": 700})
    box.selftrace("stacks", "-p", host.pid)
    box.selftrace("dump", "collect", "-p", host.pid, "--no-pause", "--type", "Heap", "-o", "core")
    (row,) = box.selftrace("gcdump", "report", "core", "--type", "Scenarios.Copied+Seller+Address",
                           "--format", "json").json()["types"]
    assert row["count"] == 700
    assert "core is a dump and not a trace; `selftrace report` reads it" in box.selftrace(
        "convert", "core", "--format", "html", status=1).stderr


def test_a_report_of_a_heap_snapshot_names_the_command_for_it(box):
    box.selftrace("gcdump", "collect", "-p", Copied(box).pid, "-t", 100, "-o", "heap")
    assert "`selftrace gcdump report` reads it" in box.selftrace(
        "report", "heap.gcdump", status=1).stderr


def test_the_report_of_a_dump_names_the_static_field_behind_a_holder(box):
    host = Hoard(box, invoices=400_000)
    box.selftrace("dump", "collect", "-p", host.pid, "--no-pause", "--type", "Heap", "-o", "core")
    (finding,) = box.selftrace("report", "core", "--format", "json").json()["findings"]
    assert {"label": "Root", "text": "[static var Scenarios.Hoard.UnpaidInvoices]"} in (
        finding["details"])
