/* The Prometheus endpoint. It has a thread of its own, so that a slow server delays no scrape. */
#pragma once

#include <pthread.h>

#include "cli/push/sender.h"
#include "cli/push/tails.h"

#define ENDPOINT_CLIENTS 32

struct endpoint_client {
    int socket; /* -1 for a free place */
    uint64_t deadline;
    bool is_answered;
    struct buf bytes; /* the request, and then the reply */
    size_t sent;
};

struct endpoint {
    int listener;
    int stop; /* an eventfd */
    pthread_t thread;
    const struct push_tally *tally;
    /* Only the thread uses these. */
    struct tails tails;
    struct endpoint_client clients[ENDPOINT_CLIENTS];
};

/*
 * `address` is HOST:PORT, :PORT for every interface, or PORT for this machine alone. `tally` is
 * NULL where nothing is sent. It says where it listens. Stop it only after a success.
 */
bool endpoint_start(struct endpoint *endpoint, const char *address, const char *folder,
                    const struct push_tally *tally, struct error *error);
void endpoint_stop(struct endpoint *endpoint);
