#include "tests/unit/unit.h"

#include <unistd.h>

#include "agent/runtime/allowance.h"
#include "agent/runtime/writers.h"
#include "lib/base/clock.h"

/* An hour of a busy core, with `rate` exceptions a second. Returns how many were recorded. */
static uint64_t recorded_in_an_hour(uint64_t rate, bool threads_end)
{
    struct allowance allowance;
    struct allowance_reading now = {0};
    uint64_t recorded = 0;
    allowance_init(&allowance, TERMS_OF_EXCEPTIONS, 0.02, now);
    while (now.time < 3600 * NS_PER_S) {
        uint64_t seen = allowance.samples ? 0 : rate;
        if (allowance.samples && allowance_window_due(&allowance) <= now.time)
            seen = 1 + rate * allowance_open_window(&allowance) / NS_PER_S;
        recorded += seen;
        now.time += NS_PER_S;
        now.cpu_ns += NS_PER_S;
        now.thrown += rate;
        now.ended_writers += threads_end ? seen : 0;
        allowance_update(&allowance, now);
    }
    return recorded;
}

TEST(threads_that_stay_are_always_recorded_at_a_rate_that_is_cheap)
{
    assert_int_equal(recorded_in_an_hour(20, false), 20 * 3600);
}

TEST(threads_that_end_are_recorded_for_a_burst_and_then_one_in_ten_seconds)
{
    assert_in_range(recorded_in_an_hour(20, true), ALLOWANCE_BURST + 300, ALLOWANCE_BURST + 400);
}

TEST(a_writer_is_counted_once_when_it_is_no_longer_a_thread_of_the_process)
{
    struct writers writers = {0};
    writers_add(&writers, (uint64_t)getpid());
    assert_int_equal(writers_count_ended(&writers, NS_PER_S), 0);
    writers_add(&writers, (uint64_t)getppid());
    assert_int_equal(writers_count_ended(&writers, 2 * NS_PER_S), 1);
    assert_int_equal(writers_count_ended(&writers, 3 * NS_PER_S), 1);
    writers_release(&writers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_stay_are_always_recorded_at_a_rate_that_is_cheap),
        cmocka_unit_test(threads_that_end_are_recorded_for_a_burst_and_then_one_in_ten_seconds),
        cmocka_unit_test(a_writer_is_counted_once_when_it_is_no_longer_a_thread_of_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
