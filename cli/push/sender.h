/* Follows a folder of chunks, and sends each period of each run once. */
#pragma once

#include "cli/export/sample_labels.h"
#include "cli/push/outbox.h"

struct sender {
    const char *folder;
    uint64_t period_ns;
    struct pyroscope *server;
    struct model_options loading; /* without an observer */
    struct sample_labeller labeller;
    struct ledger ledger;
    struct push_tally tally;
    uint64_t passes;
    bool told_of_estimates;
    bool is_last_pass; /* it sends periods that are not over, too */
};

/*
 * Takes note of the folder, and if it `sends`, sends what is due of each run until that run's first
 * failure. It says what is lost or refused.
 */
bool sender_pass(struct sender *sender, bool sends, struct error *error);
