// Times unw_backtrace in each sample.
// link: unwind
#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "tests/bench/programs/stopwatch.h"
#include "tests/bench/programs/timers.h"

static void on_timer(int number)
{
    (void)number;
    void *frames[256];
    uint64_t start = clock_now();
    unw_backtrace(frames, sizeof frames / sizeof *frames);
    sums[HANDLER_NS] += clock_now() - start;
    sums[SAMPLES]++;
}
