/* What the agent adds to the runtime's Contention/Start. For the collector only. */
#pragma once

#include "lib/base/buf.h"
#include "lib/nettrace/event.h"

struct lock_event {
    struct nettrace_event event;
    uint8_t payload[64];
};

/*
 * From .NET 11 it names a lock's owner by its managed id, which no reader could follow from one
 * chunk. Returns the event, or a copy in `room` that has the OS's id, as from earlier runtimes.
 * That is 0 where the owner has ended since.
 */
const struct nettrace_event *lock_event_mend(const struct nettrace_event *event,
                                             struct lock_event *room);

/* When locks were last looked at, which bounds the work for a flood of waits. */
struct lock_types {
    struct {
        uint64_t lock;
        uint64_t time;
    } recent[61];
};

/* Fills the empty `payload` for a LockType event, if one is due for this event of the runtime. */
bool lock_types_tell(struct lock_types *types, const struct nettrace_event *event,
                     struct buf *payload);
