/*
 * Keeps a flight recording of itself, labels its work by tenant, and saves the recording when an
 * order is slow. It prints the path of the snapshot:
 *
 *     selftrace report "$(build/samples/checkout)" labels
 */
#include <limits.h>
#include <selftrace.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

static const struct order {
    const char *tenant;
    int items;
} orders[] = {{"acme", 1}, {"globex", 2}, {"acme", 1}, {"initech", 8}};

/* About 50 ms of CPU time for each item. */
__attribute__((noinline)) static void price_order(int items)
{
    volatile uint64_t total = 0;
    for (clock_t end = clock() + items * CLOCKS_PER_SEC / 20; clock() < end;)
        for (int i = 0; i < 100000; i++)
            total = total * 31 + 7;
}

static int save_recording(void)
{
    char path[PATH_MAX], error[256];
    struct selftrace_snapshot_options options =
        SELFTRACE_OPTIONS(snapshot, .name = "slow-order", .path = path, .path_size = sizeof path,
                          .error = error, .error_size = sizeof error);
    selftrace_mark("an order was slow");
    if (selftrace_snapshot(&options) < 0) {
        fprintf(stderr, "no snapshot: %s\n", error);
        return 1;
    }
    puts(path);
    return 0;
}

int main(void)
{
    char error[256];
    struct selftrace_start_options options = SELFTRACE_OPTIONS(
        start, .settings = "[recorder]\nwindow = 1m\n", .error = error, .error_size = sizeof error);
    int session = selftrace_start(&options);
    if (session < 0) {
        fprintf(stderr, "not traced: %s\n", error);
        return 1;
    }
    int status = 0;
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        selftrace_label("tenant", orders[i].tenant);
        price_order(orders[i].items);
        selftrace_label("tenant", NULL);
        if (orders[i].items > 4)
            status |= save_recording();
    }
    return selftrace_stop(session) < 0 || status;
}
