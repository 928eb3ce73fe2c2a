/*
 * The session that the host's settings ask for. When their file changes, another takes its place.
 * For the collector, or the thread that is about to start it.
 */
#pragma once

#include "lib/base/error.h"
#include "loader/bridge.h"

/* Reads the settings, and says what is wrong with them. False: the agent is not wanted here. */
bool standing_prepare(const struct loader_services *services);
/* Starts the session, if the settings enable one. */
bool standing_start(struct error *error);
/* As the settings were at the start, when a runtime decides it for good. */
bool standing_wants_inlined(void);
/* In each round. */
void standing_follow(void);

struct standing_report {
    const char *file; /* "" where there is none */
    uint32_t reload_count;
    const char *error; /* why the file, as it is now, is not in force; or "" */
};

struct standing_report standing_report(void);
