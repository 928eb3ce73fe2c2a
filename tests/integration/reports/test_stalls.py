"""`report stalls` on traces in which every cause's time is known."""

import random

from made_incidents import BLOCKED, READY, Incident
from nettrace_builder import u64


def stalls(box, incident, *flags):
    trace = box.write("t.nettrace", incident.end(20_000).whole())
    [process] = box.report("stalls", *flags, trace=trace)["processes"]
    return process


def parts(stall):
    return {part["cause"]: part["time_us"] / 1000 for part in stall["parts"]}


def method(stall, cause):
    return next(part["method"] for part in stall["parts"] if part["cause"] == cause)


def test_each_moment_of_a_request_goes_to_one_cause(box):
    incident = Incident().request(1000, 2000, "/pay", 1).request(3000, 3001, "/", 2)
    incident.lock(1100, 1500, holder=2, frames=("Host", "Pay")).pause(1400, 1550)
    incident.state(1100, 1500, BLOCKED, "Host", "Pay").state(1550, 1650, BLOCKED, "Host", "Audit")
    incident.state(1650, 1700, READY, "Host", "Pay").run(1700, 1900, "Host", "Price")
    incident.run(1000, 1300, "Audit", thread=2).run(1000, 2000, "Price", thread=3)
    found = stalls(box, incident)
    assert [request["target"] for request in found["requests"]] == ["GET /pay", "GET /"]
    slowest = found["requests"][0]
    assert parts(slowest) == {"lock": 300, "gc": 150, "blocked": 100, "waiting_for_cpu": 50,
                              "running": 200, "unexplained": 200}
    assert (slowest["lock_holder"], slowest["lock_holder_method"]) == (2, "Shop!Shop.Cart.Audit")
    assert [method(slowest, cause) for cause in ("lock", "blocked", "running")] == [
        "Shop!Shop.Cart.Pay", "Shop!Shop.Cart.Audit", "Shop!Shop.Cart.Price"]
    assert [(pause["kind"], parts(pause)) for pause in found["pauses"]] == [
        ("lock", {"lock": 300, "gc": 100}), ("gc", {"gc": 150}),
        ("waiting_for_cpu", {"waiting_for_cpu": 50})]
    assert set(found["not_recorded"]) == {"jit", "starved_pool", "throttled"}


def test_a_lock_that_was_changing_hands_is_held_by_the_next_to_get_it(box):
    incident = Incident().request(1000, 1500, "/pay", 1).lock(1000, 1500)
    incident.lock(900, 1001, lock=5, thread=4).lock(800, 1002, thread=2).lock(850, 1200, thread=3)
    incident.state(800, 1020, BLOCKED, "Pay", thread=2).run(1020, 1100, "Audit", thread=2)
    incident.run(1200, 1500, "Price", thread=2).request(2000, 2100, "/alone", 2).lock(2000, 2100)
    assert [(each["lock_holder"], each["lock_holder_method"])
            for each in stalls(box, incident)["requests"]] == [
        (2, "Shop!Shop.Cart.Audit"), (None, None)]


def test_a_holder_is_not_shown_where_it_was_before_or_after_it_held_the_lock(box):
    incident = Incident().lock(1000, 1020, holder=2).run(1015, 1025, "Price", thread=2)
    incident.lock(2000, 2020, holder=2).run(2009, 2019, "Price", thread=2)
    incident.lock(3000, 3020, holder=2).state(2990, 3002, READY, "Price", thread=2)
    incident.lock(4000, 4100, holder=2).lock(3990, 4010, thread=3)
    incident.run(4010, 4020, "Price", thread=2)
    pauses = stalls(box, incident, "-n", "20")["pauses"]
    assert [(each["lock_holder"], each["lock_holder_method"])
            for each in pauses if each["thread"] == 1] == 4 * [(2, None)]


def test_a_request_that_awaits_is_not_charged_with_its_threads_other_work(box):
    incident = Incident().request(0, 1000, "/await", 1, stop_thread=2).request(300, 700, "/next", 2)
    incident.run(0, 50, "Host", "Pay").run(100, 250, "Audit").run(300, 700, "Host", "Price")
    incident.lock(800, 900, thread=2, activity=1).lock(720, 780, thread=2, activity=7)
    waiting, following = stalls(box, incident)["requests"]
    assert parts(waiting) == {"running": 50, "lock": 100, "unexplained": 850}
    assert parts(following) == {"running": 400}


def test_a_request_that_is_stuck_when_the_trace_ends_is_listed(box):
    incident = Incident().request(0, 10, "/", 1).request(5000, None, "/stuck", 2)
    incident.runtime(6000, 81, bytes(3) + u64(1, 2, 7), frames=("Host", "Pay"))
    stuck, other = stalls(box, incident)["requests"]
    assert (stuck["ended"], other["ended"], stuck["lock_holder"]) == (False, True, 7)
    assert parts(stuck) == {"lock": 14_000, "unexplained": 1000}


def test_a_wait_for_a_task_is_the_pools_fault_only_while_that_is_starved(box):
    incident = Incident().request(0, 3000, "/task", 1).request(0, 2900, "/sleep", 2, 2, 2)
    incident.state(0, 3000, BLOCKED, "Host", "Pay", "InternalWait")
    incident.state(0, 2900, BLOCKED, "Host", "Audit", thread=2).starve(1500, 3).starve(2500, 4)
    found = stalls(box, incident)
    assert [parts(each) for each in found["requests"]] == [
        {"starved_pool": 1500, "blocked": 1500}, {"blocked": 2900}]
    assert [(each["kind"], each["time_us"]) for each in found["pauses"]] == [
        ("starved_pool", 1_500_000)]


def throttled_for_three_quarters():
    incident = Incident().request(1000, 2000, "/work", 1).request(1000, 1900, "/idle", 2, 2, 2)
    for second in range(4):
        incident.gauges(1000 * second, millicores=250, period=100_000, periods=10 * second,
                        throttled=10 * second, throttled_us=750_000 * second)
    return incident.run(1800, 2000, "Host", "Price")


def test_throttling_is_taken_out_of_the_wait_for_a_cpu(box):
    incident = throttled_for_three_quarters().state(1000, 1800, READY, "Host")
    work, idle = stalls(box, incident)["requests"]
    assert parts(work) == {"throttled": 750, "waiting_for_cpu": 50, "running": 200}
    assert parts(idle) == {"unexplained": 900} and not work["throttling_is_estimated"]


def test_without_thread_time_throttling_is_estimated_from_when_the_thread_ran(box):
    incident = throttled_for_three_quarters().run(1000, 1010, "Host").run(1090, 1100, "Host")
    work, idle = stalls(box, incident)["requests"]
    assert parts(work) == {"throttled": 0.75 * (100 + 300), "running": 220, "unexplained": 480}
    assert parts(idle) == {"unexplained": 900} and work["throttling_is_estimated"]
    said = box.selftrace("report", "t.nettrace", "stalls").stdout
    assert "an estimate" in said and "(profile thread-time)" in said


def test_the_parts_make_the_whole_however_the_spans_overlap(box):
    chance = random.Random(8)
    incident = throttled_for_three_quarters()
    for number in range(400):
        start = chance.randrange(3000)
        span = (start, start + chance.randrange(1, 300))
        thread = chance.randrange(1, 4)
        chance.choice([
            lambda: incident.request(*span, "/", 10 + number, thread, chance.randrange(1, 4)),
            lambda: incident.lock(*span, holder=2, thread=thread, activity=9 + number),
            lambda: incident.run(*span, "Host", "Price", thread=thread),
            lambda: incident.state(*span, chance.choice([READY, BLOCKED]), "Host", "InternalWait",
                                   thread=thread),
            lambda: incident.starve(start, number).pause(start, start + 5)])()
    found = stalls(box, incident, "-n", "1000")
    assert len(found["requests"]) == found["request_count"] > 50
    for stall in found["requests"] + found["pauses"]:
        assert 0 <= stall["time_us"] - sum(part["time_us"] for part in stall["parts"]) < 10
