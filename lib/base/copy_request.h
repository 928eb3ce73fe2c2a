/*
 * What the command and a forked copy of a process tell each other. The process connects to the
 * command's socket before it forks, and the copy sends its own memory, so nobody needs ptrace.
 */
#pragma once

#include <stdint.h>

#define COPY_PROCESS_NAME "selftrace-copy"
/* In the command's message, where nothing else should be tried. */
#define COPY_GIVEN_UP "the copy was given up"
/* The copy ends once it has heard nothing for so long, since nobody watches the memory then. */
#define COPY_LEASE_SECONDS 3

enum copy_request_kind {
    COPY_STAY,   /* no answer */
    COPY_RESUME, /* no answer: the process, which waits a moment for this, may go on */
    COPY_MAPS,   /* pieces of its maps, each after a uint64_t size; the last is empty */
    COPY_READ,   /* the bytes, and a uint64_t: how many are zeros in place of lost ones */
    COPY_TAKE,   /* the same, and the copy gives the pages up */
};

struct copy_request {
    uint64_t kind;
    uint64_t address, size; /* of whole pages */
};
