/* The one reader of /proc/PID/maps, which runs to megabytes. A `pid` of 0 is this process. */
#pragma once

#include <sys/types.h>

#include "lib/base/lines.h"

struct maps_entry {
    uint64_t start, end; /* it is never empty */
    uint64_t offset;     /* in its file */
    bool readable, writable, executable, shared;
    /* A path, which " (deleted)" may follow; a name in brackets; or "". It lasts until the next. */
    const char *name;
};

/* Close it with lines_close, which tells of any failure. */
void maps_open(struct lines *maps, pid_t pid);
/* In the order of their addresses. False after the last. */
bool maps_next(struct lines *maps, struct maps_entry *entry);
/* False for a line that is not a mapping's. */
bool maps_parse(const char *line, struct maps_entry *entry);
/* Appends the first name that contains `part`, or nothing. False where the maps cannot be read. */
bool maps_find(pid_t pid, const char *part, struct buf *name, struct error *error);
