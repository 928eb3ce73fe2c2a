/* The session that the host's settings ask for. For the collector, or the thread that starts it. */
#pragma once

#include "config/settings.h"
#include "loader/bridge.h"

/* Takes over `settings`, which start no session unless they are enabled. */
bool standing_start(const struct loader_services *services, struct settings *settings,
                    struct error *error);
/* In each round. Returns when it needs the next, or UINT64_MAX. */
uint64_t standing_follow(void);

struct standing_report {
    const char *file; /* "" where none is followed */
    uint32_t reload_count;
    const char *error; /* why the file, as it is now, is not in force; or "" */
};

struct standing_report standing_report(void);
