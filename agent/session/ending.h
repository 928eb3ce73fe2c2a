/* Closing the traces as the process ends, in a bounded time. */
#pragma once

#include <stdint.h>

#include "agent/core/phase.h"
#include "loader/bridge.h"

/* What the end of the process may cost the host: the runtime's share, the disk's, and in all. */
struct ending_limits {
    const char *how;
    uint64_t runtime_ns;
    uint64_t disk_ns;
    uint64_t total_ns;
};

const struct ending_limits *ending_limits(enum ending ending);

/* For the host's threads, and async-signal-safe: `finish` and `carry_on` of struct agent_api. */
void ending_finish(enum ending ending, int code);
void ending_call_off(void);

/* For the collector. */
bool ending_is_wanted(void);
/* The signal with which the host is crashing, or 0. */
int ending_crash_signal(void);
void ending_close_traces(void);
/* Has the host wait for work that the user asked for and that may take until `deadline`. */
void ending_extend(uint64_t deadline);
/* From now on a crash waits long enough for a trigger to fire. */
void ending_expect_triggers(void);
/* Has a host that crashes or exits wait longer for the disk. */
void ending_await_snapshot(void);
