/* A snapshot is the folder OUTPUT/snapshots/PROGRAM_YYYYMMDDTHHMMSSZ_PID_RANDOM.REASON. */
#pragma once

#include "lib/nettrace/chunk_name.h"

#define SNAPSHOT_FOLDER "snapshots"
/* What it may hold beside chunks: files, and three folders of chunks. */
#define SNAPSHOT_STACKS "stacks.txt"
#define SNAPSHOT_AWAITS "async.txt"
#define SNAPSHOT_DUMP "core.dmp"
#define SNAPSHOT_GCDUMP SNAPSHOT_HEAP ".gcdump"
#define SNAPSHOT_EARLIER "earlier"
#define SNAPSHOT_HEAP "heap"
#define SNAPSHOT_PROFILES "profiles"

enum {
    SNAPSHOT_REASON_SIZE = 48, /* these include the NUL */
    SNAPSHOT_NAME_SIZE = CHUNK_NAME_SIZE + SNAPSHOT_REASON_SIZE,
};

/* A long reason is cut, and all in it but letters, digits, '-' and '_' becomes '_'. */
void snapshot_name_format(const struct chunk_name *moment, const char *reason,
                          char text[SNAPSHOT_NAME_SIZE]);
/* True only for a name that snapshot_name_format could have given. */
bool snapshot_name_is_valid(const char *text);
