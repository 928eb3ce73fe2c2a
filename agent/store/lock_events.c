#include "agent/store/lock_events.h"

#include "agent/code/own_runtime.h"
#include "agent/core/task_files.h"
#include "lib/base/clock.h"
#include "lib/base/utf16.h"
#include "lib/clr/monitor.h"
#include "lib/events/runtime_events.h"

/* After the flags, the runtime's instance, the lock and its object. */
#define OWNER_OFFSET (sizeof(uint8_t) + sizeof(uint16_t) + 2 * sizeof(void *))
#define REMEMBERED_THREADS 256
#define TELL_AGAIN_NS NS_PER_S
#define GIVE_WAY_NS (100 * NS_PER_MS) /* to another lock */
#define MAX_TYPE_NAME 2000

/* Events come late, and the runtime gives an ended thread's managed id to a new one. */
static bool had_started(uint32_t tid, uint64_t time)
{
    static struct {
        uint32_t tid;
        uint64_t started;
    } remembered[REMEMBERED_THREADS], *slot;
    slot = &remembered[tid % REMEMBERED_THREADS];
    if (slot->tid != tid && !task_read_start((pid_t)tid, &slot->started))
        return false;
    slot->tid = tid;
    return slot->started <= time;
}

static bool is_wait(const struct nettrace_event *event)
{
    return event_is_of(event->type, RUNTIME_PROVIDER, CLR_CONTENTION_START);
}

const struct nettrace_event *lock_event_mend(const struct nettrace_event *event,
                                             struct lock_event *room)
{
    if (!is_wait(event) || event->payload_size > sizeof room->payload)
        return event;
    uint64_t owner = decode_contention_start(event).LockOwnerThreadID;
    const struct clr *clr = owner != 0 ? own_runtime(event->timestamp) : NULL;
    uint32_t tid = clr ? clr_lock_owner(clr, (uint32_t)owner) : 0;
    if (!clr || tid == owner)
        return event;
    owner = tid != 0 && had_started(tid, event->timestamp) ? tid : 0;
    room->event = *event;
    room->event.payload = memcpy(room->payload, event->payload, event->payload_size);
    memcpy(room->payload + OWNER_OFFSET, &owner, sizeof owner);
    return &room->event;
}

bool lock_types_tell(struct lock_types *types, const struct nettrace_event *event,
                     struct buf *payload)
{
    if (!is_wait(event))
        return false;
    struct contention_start_fields wait = decode_contention_start(event);
    typeof(types->recent[0]) *last = &types->recent[wait.LockID % COUNT_OF(types->recent)];
    if (wait.AssociatedObjectID == 0 ||
        event->timestamp < last->time + (last->lock == wait.LockID ? TELL_AGAIN_NS : GIVE_WAY_NS))
        return false;
    /* Where a collection has moved the object, a later wait tells its new place. */
    last->lock = 0;
    last->time = event->timestamp;
    const struct clr *clr = own_runtime(event->timestamp);
    SCOPED(buf) name = {0};
    if (!clr || !clr_monitor_put_type(clr, wait.LockID, wait.AssociatedObjectID, &name) ||
        name.size > MAX_TYPE_NAME)
        return false;
    last->lock = wait.LockID;
    buf_put_u64(payload, wait.LockID);
    utf16_write(payload, buf_text(&name));
    return !payload->failed;
}
