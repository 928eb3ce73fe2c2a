// Sums in the file that STOPWATCH_FILE names, which the benchmark reads while the host runs.
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/base/clock.h"

enum {
    SAMPLES,
    HANDLER_NS,
    DEFERRED_NS,
    DEFERRED_SAMPLES,
    SUM_COUNT
};

static _Atomic uint64_t *sums;

__attribute__((constructor(101))) static void open_sums(void)
{
    const char *path = getenv("STOPWATCH_FILE");
    sums = mmap(NULL, SUM_COUNT * sizeof *sums, PROT_READ | PROT_WRITE, MAP_SHARED,
                path ? open(path, O_RDWR) : -1, 0);
    if (sums == MAP_FAILED)
        abort();
}
