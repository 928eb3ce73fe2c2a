/* Follows a folder of chunks, and sends each period of each run once. */
#pragma once

#include <stdatomic.h>

#include "cli/push/ledger.h"
#include "cli/push/pyroscope.h"

/* The sender writes these, and any thread may read them. */
struct push_tally {
    _Atomic uint64_t sent;
    _Atomic uint64_t refused;
    _Atomic uint64_t failures;
    _Atomic uint64_t lost_chunks;
    _Atomic uint64_t last_sent_unix_s;
};

struct sender {
    const char *folder;
    uint64_t period_ns;
    struct pyroscope *server;
    struct ledger ledger;
    struct push_tally tally;
    uint64_t passes;
    bool is_last_pass; /* it sends periods that are not over, too */
};

/*
 * Takes note of the folder, and if it `sends`, sends what is due until the first failure. It says
 * what is lost or refused.
 */
bool sender_pass(struct sender *sender, bool sends, struct error *error);
