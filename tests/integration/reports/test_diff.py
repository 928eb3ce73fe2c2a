"""selftrace diff: what it calls a change, and what --fail-on lets through."""

import itertools
import random
import re

import pytest

from harness import ANY
from made_traces import indiscreet, sampled


def made(box, name, **counts):
    return box.write(name, sampled([("main", function) for function, count in counts.items()
                                    for _ in range(count)]))


def diff(box, *words, status=0):
    return box.selftrace("diff", *words, "--format", "json", status=status).json()


def names(functions):
    return [function["name"] for function in functions]


@pytest.fixture(scope="module")
def pair(module_box):
    return (made(module_box, "a.nettrace", parse=400, copy=300, gone=300),
            made(module_box, "b.nettrace", parse=800, copy=310, rare=2, fresh=88))


def test_tells_growth_from_noise(module_box, pair):
    result = diff(module_box, *pair)
    assert names(result["grew"]) == ["app!parse", "app!fresh"]
    assert names(result["shrank"]) == ["app!gone"]
    assert names(result["within_noise"]) == ["app!copy", "app!rare"]
    assert result["grew"][1]["change_percent"] is None
    assert result["totals"] == [{
        "measure": "cpu", "a_us": 10_000_000, "b_us": 12_000_000, "change_us": 2_000_000,
        "change_percent": 20, "noise_us": pytest.approx(25_000, rel=0.1), "verdict": "grew"}]
    inclusive = diff(module_box, *pair, "--inclusive", "-n", 2)
    assert names(inclusive["grew"]) == ["app!parse", "app!main"]
    lines = [line.split() for line in module_box.selftrace("diff", *pair).stdout.splitlines()]
    assert [line[:7] for line in lines if line[-1:] == ["app!parse"]] == [
        ["4.00", "s", "8.00", "s", "+4.00", "s", "+100.0%"]]


def test_names_the_method_whose_callees_hold_the_change(box):
    def trace(name, under_map):
        chance = random.Random(name)
        served = [("main", "serve", "query", f"q{chance.randrange(300)}") for _ in range(440)]
        mapped = [("main", "serve", "map", f"s{chance.randrange(40)}", f"m{chance.randrange(300)}")
                  for _ in range(under_map)]
        return box.write(name, sampled(served + mapped))

    slow, fixed = trace("slow.nettrace", 600), trace("fixed.nettrace", 20)
    result = diff(box, slow, fixed)
    assert result["shrank"] == result["grew"] == result["grew_with_callees"] == []
    assert names(result["shrank_with_callees"]) == ["app!map"]
    assert names(diff(box, fixed, slow)["grew_with_callees"]) == ["app!map"]
    shown = box.selftrace("diff", slow, fixed).stdout
    assert "app!map" in shown and "app!serve" not in shown and "No function" not in shown
    assert "No function" in box.selftrace("diff", slow, trace("again.nettrace", 640)).stdout


def test_a_frame_that_only_came_or_went_is_no_change(box):
    inlined = box.write("a.nettrace", sampled([("main", "sort", "compare")] * 500))
    apart = box.write("b.nettrace", sampled([("main", "sort", "key_of", "compare")] * 500))
    assert "No function" in box.selftrace("diff", inlined, apart).stdout
    assert "No function" in box.selftrace("diff", apart, inlined).stdout


@pytest.mark.parametrize("nameless", ["0x4b0210", "dynamicClass.lambda_method7"])
def test_a_fix_comes_first_and_nameless_frames_give_way_to_their_callers(box, nameless):
    def trace(name, searches, orders):
        chance = random.Random(name)
        placed = [("main", "place", nameless, f"q{chance.randrange(300)}") for _ in range(orders)]
        return box.write(name, sampled([("main", "search")] * searches + placed))

    slow, fixed = trace("slow.nettrace", 900, 100), trace("fixed.nettrace", 20, 600)
    assert re.findall(r"app!\S+", box.selftrace("diff", slow, fixed).stdout) == [
        "app!search", "app!place"]


def test_a_compiled_expression_with_another_number_is_no_change(box):
    a, b = (box.write(f"{n}.nettrace", sampled([("main", f"dynamicClass.lambda_method{n}")] * 500))
            for n in (7, 12))
    for flags in (), ("--inclusive",):
        assert "No function" in box.selftrace("diff", a, b, *flags).stdout


def test_redact_leaves_out_paths_and_warnings(box, pair):
    cut = box.write("hunter2.nettrace", sampled([("main", "parse")] * 100)[:-1])
    for format in ("text", "json", "html"):
        plain, redacted = (box.selftrace("diff", cut, pair[1], "--format", format, "-o", "-",
                                         *flags).stdout for flags in ((), ("--redact",)))
        assert "hunter2" in plain and "hunter2" not in redacted and "parse" in redacted


def test_draws_from_one_profile_show_no_change(box):
    chance = random.Random(1)
    stacks = [("main", f"f{rank}") for rank in range(200)]
    weights = [1 / (rank + 1) for rank in range(200)]
    traces = [box.write(f"{run}.nettrace", sampled(chance.choices(stacks, weights, k=5000)))
              for run in range(21)]
    results = [diff(box, a, b) for a, b in itertools.pairwise(traces)]
    assert all(result["within_noise"] for result in results)
    assert sum(len(result[key]) for key in ("grew", "shrank", "grew_with_callees",
                                            "shrank_with_callees") for result in results) == 0


@pytest.mark.parametrize("rule, status", [
    ("cpu>10%", 3), ("cpu>20%", 0), (" CPU > 19.9 % ", 3), ("cpu>1900ms", 3), ("cpu>2s", 0),
    ("cpu>0", 3), ("method:PARSE>99%", 3), ("method:parse>100%", 0), ("method:app!main>10%", 3),
    ("method:fresh>1000%", 3), ("method:gone>0%", 0), ("method:copy>1%", 0), ("method:rare>5%", 0)])
def test_a_rule_bounds_growth(module_box, pair, rule, status):
    (judged,) = diff(module_box, *pair, "--fail-on", rule, status=status)["rules"]
    assert judged["failed"] == (status == 3)


def test_any_rule_fails_the_job_and_one_within_noise_warns(module_box, pair):
    run = module_box.selftrace("diff", *pair, "--fail-on", "cpu>10%", "--fail-on", "method:copy>1%",
                               status=3)
    failed, passed = run.stdout.splitlines()[-2:]
    assert failed.startswith("FAIL  cpu>10%: ") and failed.endswith("+4.00 s, is in app!parse")
    assert passed.startswith("pass  method:copy>1%: ") and passed.endswith("within noise")
    assert "too few samples to judge 'method:copy>1%'" in run.stderr


@pytest.mark.parametrize("rule, status, cause", [
    ("cpu", 2, "in quotes"), ("cpus>1%", 2, "cpu"), ("cpu>ten", 2, "the limit must be"),
    ("cpu>-1%", 2, "the limit must be"), ("cpu>10", 2, "50ms"), ("alloc>1s", 2, "20MB"),
    ("method:>1%", 2, "name a method"), ("method:parse>1MB", 2, "50ms"),
    ("method:List<int>.Typo>1%", 1, "no function"), ("alloc>1%", 1, "--profile alloc"),
    ("gc-pause>1ms", 1, "--profile gc-collect"), ("exceptions>0", 1, "did not record")])
def test_a_rule_that_cannot_be_judged_never_passes(module_box, pair, rule, status, cause):
    run = module_box.selftrace("diff", *pair, "--fail-on", rule, status=status)
    assert cause in run.stderr and rule in run.stderr and not run.stdout


def test_per_second_compares_rates(box):
    short, long = made(box, "a.nettrace", x=100, y=300), made(box, "b.nettrace", x=300, y=900)
    assert "--per-second" in diff(box, short, long, "--fail-on", "cpu>10%", status=3)["warnings"][0]
    rates = diff(box, short, long, "--fail-on", "cpu>10%", "--per-second")
    assert rates["totals"][0]["b_us"] == 1_000_000
    assert rates["grew"] == rates["shrank"] == rates["warnings"] == []


def test_the_output_replaces_neither_trace(module_box, pair):
    for trace in pair:
        run = module_box.selftrace("diff", *pair, "-o", trace, status=2)
        assert "the trace itself" in run.stderr
    assert "two traces" in module_box.selftrace("diff", pair[0], status=2).stderr


def test_equal_work_passes_and_a_planted_regression_is_named(box):
    def run(name, varying):
        box.selftrace("collect", "-o", name, "--", *box.native("two_parts", 0.4, varying))
        return name

    equal = [run(f"{number}.nettrace", 0.2) for number in range(5)]
    assert [box.selftrace("diff", a, b, "--fail-on", "cpu>10%", status=ANY).status
            for a, b in itertools.permutations(equal, 2)] == [0] * 20
    slower = run("slower.nettrace", 0.32)
    for before in equal:
        (rule,) = diff(box, before, slower, "--fail-on", "cpu>10%", status=3)["rules"]
        assert rule["culprit"] == "two_parts!varying"


def test_gates_on_allocation_gc_and_exceptions(box):
    before, after = indiscreet(box, "a.nettrace", 0, 20), indiscreet(box, "b.nettrace", 100, 400)
    rules = [word for rule in ("alloc>50%", "exceptions>99", "gc-pause>0", "exceptions>100")
             for word in ("--fail-on", rule)]
    alloc, exceptions, pause, lenient = diff(box, before, after, *rules, status=3)["rules"]
    assert alloc["change_bytes"] == pytest.approx(380 * 1024 * 1000, rel=0.1)
    assert alloc["culprit"] == "Scenarios!Scenarios.Indiscreet.Allocate"
    assert (exceptions["a_count"], exceptions["b_count"]) == (0, 100)
    assert exceptions["culprit"] == "Scenarios!Scenarios.Indiscreet.Throw"
    assert pause["b_us"] == box.report("gc", trace=after)["processes"][0]["pause_us"]
    assert pause["failed"] == (pause["b_us"] > pause["a_us"])
    assert alloc["failed"] and exceptions["failed"] and not lenient["failed"]
