/* What the profile `requests` tells of one process: its requests, and the calls that each made. */
#pragma once

#include "cli/analyses/net.h"
#include "cli/analyses/request_windows.h"

/* All zeros is an empty one. */
struct served {
    struct net_log log;
    struct request_windows windows;

    bool is_redacted;
    VEC(struct routing) routings;
    struct map last_of_ef; /* by thread, an index into the operations */
};

void served_release(struct served *served);
