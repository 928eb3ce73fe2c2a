/*
 * Starts the runtime's createdump on this process. The runtime would do so too, but not once it is
 * ending, and only after a fork and with the host's stdout.
 */
#pragma once

#include <sys/types.h>

#include "lib/dump/request.h"

/* All zeros is none. */
struct createdump {
    pid_t pid;
    int complaints; /* a pipe from its stderr, or 0 */
};

/* As in a single-file program, where only the runtime can start it, and only for a full dump. */
bool createdump_is_linked_in(void);
/* It takes no lock of libc, which a crashed thread may hold. */
bool createdump_start(struct createdump *child, const char *path, enum dump_type type,
                      struct error *error);
/* Once it has, `child` is none, and `error` is set if it failed and said why. */
bool createdump_has_ended(struct createdump *child, struct error *error);
/* Gives one that has not a moment to end, and then kills it. */
void createdump_stop(struct createdump *child);
