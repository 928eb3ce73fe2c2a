"""`gcdump report` and `diff` take dumps."""

import signal

from real_programs import need_ptrace


def dump_of(box, nodes):
    host = box.start(box.dotnet("Postmortem", nodes))
    assert host.read_line() == "ready"
    path = box.path / f"{nodes}.dmp"
    box.selftrace("dump", "collect", "-p", host.pid, "--type", "Heap", "-o", path)
    host.send(signal.SIGKILL)
    return path


def test_dumps_are_reported_and_compared_as_heap_snapshots(box):
    need_ptrace()
    small, large = dump_of(box, 1000), dump_of(box, 50_000)
    report = box.selftrace("gcdump", "report", large, "--format", "json").json()
    counts = {kind["name"].removeprefix("Scenarios.Postmortem+"): kind["count"]
              for kind in report["types"] if kind["module"] == "Scenarios"}
    assert counts.items() >= {"Node": 50_000, "OnStack": 1, "InThreadStatic": 1, "Dependent": 1,
                              "Handled": 50}.items()
    assert "Garbage" not in counts and report["warnings"] == []
    assert report["paths"][0]["steps"][0]["name"] == "[static var Scenarios.Postmortem.kept]"
    grown = box.selftrace("diff", small, large, "--fail-on", "heap>1MB", status=3).stdout
    assert "Scenarios.Postmortem+Node" in grown and "Scenarios.Postmortem.kept" in grown
    assert "--dac" in box.selftrace("gcdump", "report", small, "--dac", "none", status=1).stderr
