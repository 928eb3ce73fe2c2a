"""`selftrace diff` of two files of counters."""

import json

import pytest

HEADER = "Timestamp,Provider,Counter Name,Counter Type,Mean/Increment\n"


def csv_file(box, name, *rows):
    return box.write(name, HEADER + "".join(f"01/02/2026 03:04:05,{row}\n" for row in rows))


@pytest.fixture
def files(box):
    before = csv_file(
        box, "a.csv",
        "System.Runtime,Allocation Rate (B / 1 sec),Rate,900",
        "System.Runtime,Allocation Rate (B / 1 sec),Rate,1100",
        "Shop,level (%)[a=1;b=2],Metric,40",
        "Shop,level (%)[a=1;b=2],Metric,60",
        "Shop,Queue, long,Metric,3",
        "Shop,odd[say=two\nlines],Metric,1",
        "'=Odd,\"'=\"\"1\"\",2\",Metric,5",
        "Gone,gauge,Metric,1")
    events = [
        ("System.Runtime", "Allocation Rate (B / 5 sec)", "", "Rate", 6000),
        ("System.Runtime", "Allocation Rate (B / 5 sec)", "", "Rate", 6000),
        ("System.Runtime", "dotnet.exceptions (Count / 5 sec)", "type=X", "Rate", 20),
        ("Shop", "level (%)", "a=1,b=2", "Metric", 25),
        ("Shop", "Queue, long", "", "Metric", 3),
        ("Shop", "odd", "say=two\nlines", "Metric", 1),
        ("=Odd", '="1",2', "", "Metric", 5)]
    keys = ("provider", "name", "tags", "counterType", "value")
    after = box.write("b.json", json.dumps(
        {"TargetProcess": "dotnet", "Events": [dict(zip(keys, event)) for event in events]}))
    return before, after


def test_means_are_compared_whatever_the_format_and_the_interval(box, files):
    counters = box.selftrace("diff", *files, "--format", "json").json()["counters"]
    assert {row["name"]: (row["a"], row["b"], row["change_percent"]) for row in counters} == {
        "Shop/level (%)[a=1;b=2]": (50, 25, -50),
        "System.Runtime/Allocation Rate (B / sec)": (1000, 1200, 20),
        "Shop/Queue, long": (3, 3, 0),
        "Shop/odd[say=two\\nlines]": (1, 1, 0),
        '=Odd/="1",2': (5, 5, 0),
        "System.Runtime/dotnet.exceptions (Count / sec)[type=X]": (None, 2, None),
        "Gone/gauge": (1, None, None)}
    lines = box.selftrace("diff", *files).stdout.splitlines()
    assert lines[4].split()[:4] == ["50", "25", "-50.0%", "Shop/level"]


@pytest.mark.parametrize("rule, status", [
    ("alloc-rate>19%", 3), ("alloc-rate>20%", 0), ("allocation rate > 199", 3),
    ("Allocation>200", 0), ("level>0", 0), ("level<49%", 3), ("level<25", 0),
    ("dotnet.exceptions>1000%", 3), ("dotnet.exceptions>2", 0),
    ("nothing>1", 1), ("gauge>1", 1), ("level>1MB", 2), ("level", 2), (">1", 2)])
def test_a_rule_bounds_a_rise_or_a_fall(box, files, rule, status):
    result = box.selftrace("diff", *files, "--fail-on", rule, status=status)
    assert ("FAIL" in result.stdout) == (status == 3)
    assert (rule in result.stderr) == (status in (1, 2))


def test_bad_files_are_named(box, files):
    def failure(other, *flags, status=1):
        return box.selftrace("diff", files[0], other, *flags, status=status).stderr

    assert "bad.csv: line 3 " in failure(csv_file(box, "bad.csv", "A,b,Metric,1", "A,b,Metric,x"))
    assert "holds no values" in failure(csv_file(box, "empty.csv"))
    assert "cut.json: line 1" in failure(box.write("cut.json", '{"TargetProcess": "a", "Ev'))
    assert "not a file of counters" in failure(box.write("other.txt", "text"))
    assert "would replace" in failure(files[1], "-o", files[1], status=2)
    assert "traces" in failure(files[1], "--format", "html", status=2)
