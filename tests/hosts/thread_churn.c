/* Starts threads by the ten thousand, ends them in every way, and checks that nothing piles up. */
#include "tests/hosts/host.h"

enum {
    BATCH = 20,
    ALLOWED_GROWTH_KB = 16 * 1024
};

static void *end_somehow(void *way)
{
    if ((size_t)way % 3 == 1)
        pthread_exit(way);
    if ((size_t)way % 3 == 2) {
        pthread_cancel(pthread_self());
        pthread_testcancel();
    }
    return way;
}

static void churn(int count)
{
    for (; count > 0; count -= BATCH) {
        pthread_t threads[BATCH];
        for (size_t i = 0; i < BATCH; i++)
            threads[i] = start_thread(end_somehow, (void *)i);
        for (size_t i = 0; i < BATCH; i++) {
            void *result = NULL;
            CHECK(pthread_join(threads[i], &result) == 0);
            CHECK(result == (i % 3 == 2 ? PTHREAD_CANCELED : (void *)i));
        }
    }
}

/* The lines that start with `prefix`, or with `sum`, the total of the numbers after it. */
static long scan(const char *path, const char *prefix, bool sum)
{
    char line[512];
    long total = 0;
    FILE *file = fopen(path, "r");
    CHECK(file);
    while (fgets(line, sizeof(line), file)) {
        if (strncmp(line, prefix, strlen(prefix)) == 0)
            total += sum ? strtol(line + strlen(prefix), NULL, 10) : 1;
    }
    fclose(file);
    return total;
}

static void scenario(void)
{
    churn(5000);
    long memory = scan("/proc/self/status", "VmRSS:", true);
    long mappings = scan("/proc/self/maps", "", false);
    churn(20000);
    join_thread(start_thread(sampled_thread, NULL));
    sleep(1); /* cleaning up may be deferred */
    CHECK(scan("/proc/self/status", "VmRSS:", true) < memory + ALLOWED_GROWTH_KB);
    CHECK(scan("/proc/self/maps", "", false) < mappings + 1000);
    if (access("/proc/self/timers", R_OK) == 0)
        CHECK(scan("/proc/self/timers", "ID:", false) < 100);
}

int main(void)
{
    return host_main(scenario);
}
