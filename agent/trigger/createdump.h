/*
 * Starts the runtime's createdump on a process that is ending, whose runtime takes no more
 * commands. A host that goes on must not get a child that it does not know.
 */
#pragma once

#include <sys/types.h>

#include "lib/dump/request.h"

/* The child's id, or 0. It takes no lock of libc, which a crashed thread may hold. */
pid_t createdump_start(const char *path, enum dump_type type, struct error *error);
bool createdump_has_ended(pid_t child);
/* Ends one that has not. */
void createdump_stop(pid_t child);
