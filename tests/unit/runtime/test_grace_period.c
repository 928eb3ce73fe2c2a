#include "tests/unit/unit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "agent/runtime/grace_period.h"
#include "lib/base/clock.h"

static _Atomic pid_t spinner;
static atomic_bool is_over;

static void *spin(void *unused)
{
    spinner = gettid();
    while (!is_over)
        continue;
    return unused;
}

/* As when the runtime ends one tapped session after another. */
static void each_subject_waits_for_a_running_thread(void **state)
{
    (void)state;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, spin, NULL), 0);
    while (!spinner)
        usleep(100);
    uint64_t least_ns = UINT64_MAX;
    for (int subject = 1; subject <= 4; subject++) {
        uint64_t before = thread_cpu_time(spinner);
        grace_period_wait(subject);
        uint64_t run_ns = thread_cpu_time(spinner) - before;
        least_ns = run_ns < least_ns ? run_ns : least_ns;
    }
    is_over = true;
    pthread_join(thread, NULL);
    assert_true(least_ns >= 200 * NS_PER_US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_subject_waits_for_a_running_thread)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
