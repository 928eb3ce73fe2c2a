/*
 * A frozen copy of a running .NET process, for which that stops only for a fork. It needs no ptrace
 * and writes no file. A thread watches the memory limits, and gives the copy up before one is met.
 *
 *     struct dump_copy copy;
 *     bool ok = dump_copy_open(&copy, runtime, 30, error) &&
 *               dump_examine(&copy.target, &(struct dump_question){copy.dac, ...}, error);
 *     ok = dump_copy_close(&copy, ok, error);
 */
#pragma once

#include <pthread.h>

#include "cli/dump/copy_memory.h"
#include "cli/target/runtime.h"
#include "lib/proc/container.h"

/* It may not move. One child may read it, once, since what is read moves there. */
struct dump_copy {
    struct dump_target target; /* its threads have no registers */
    char *dac;                 /* the process's own where that can be trusted, or else NULL */
    uint32_t pause_ms;
    uint64_t unix_ms;

    struct copy_memory memory;
    struct container groups[2]; /* the process's and this command's */
    uint64_t deadline;
    pthread_t watcher;
    bool is_watched;
    _Atomic bool is_closing;
    struct error given_up; /* by the watcher; no message: it was not */
};

/* Close `copy` either way. The error is a reason, to follow "since". */
bool dump_copy_open(struct dump_copy *copy, struct runtime *runtime, uint32_t timeout_s,
                    struct error *error);
/*
 * Gives `ok`. After a failure, `error` gets the true cause where the copy was lost, with the code
 * ECANCELED where it was given up for memory or time.
 */
bool dump_copy_close(struct dump_copy *copy, bool ok, struct error *error);
