/*
 * Times the agent's walks, and unw_backtrace on the same samples; they take turns to go first.
 * The sums are in the file that STOPWATCH_FILE names, which the benchmark reads while the host
 * runs.
 */
#define UNW_LOCAL_ONLY
#include <fcntl.h>
#include <libunwind.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "agent/unwind/walk.h"
#include "lib/base/clock.h"

enum {
    SAMPLES,
    HANDLER_NS,
    DEFERRED_NS,
    BACKTRACE_NS,
    SUM_COUNT
};

static _Atomic uint64_t *sums;

__typeof__(walk_in_handler) __real_walk_in_handler, __wrap_walk_in_handler;
__typeof__(walk_rest_take) __real_walk_rest_take, __wrap_walk_rest_take;
__typeof__(walk_finish) __real_walk_finish, __wrap_walk_finish;

__attribute__((constructor)) static void open_sums(void)
{
    const char *path = getenv("STOPWATCH_FILE");
    sums = mmap(NULL, SUM_COUNT * sizeof *sums, PROT_READ | PROT_WRITE, MAP_SHARED,
                path ? open(path, O_RDWR) : -1, 0);
    if (sums == MAP_FAILED)
        abort();
}

static void time_backtrace(void)
{
    void *frames[128];
    uint64_t start = clock_now();
    unw_backtrace(frames, COUNT_OF(frames));
    sums[BACKTRACE_NS] += clock_now() - start;
}

void __wrap_walk_in_handler(const ucontext_t *context, struct stack_bounds bounds, uint64_t *frames,
                            uint32_t capacity, struct walk *walk)
{
    bool ours_first = sums[SAMPLES]++ % 2;
    if (!ours_first)
        time_backtrace();
    uint64_t start = clock_now();
    __real_walk_in_handler(context, bounds, frames, capacity, walk);
    sums[HANDLER_NS] += clock_now() - start;
    if (ours_first)
        time_backtrace();
}

struct walk_rest *__wrap_walk_rest_take(uint32_t ticket)
{
    uint64_t start = clock_now();
    struct walk_rest *rest = __real_walk_rest_take(ticket);
    sums[DEFERRED_NS] += clock_now() - start;
    return rest;
}

void __wrap_walk_finish(struct walk *walk, struct walk_rest *rest, uint64_t *frames,
                        uint32_t capacity, uint64_t time, bool last_try)
{
    uint64_t start = clock_now();
    __real_walk_finish(walk, rest, frames, capacity, time, last_try);
    sums[DEFERRED_NS] += clock_now() - start;
}
