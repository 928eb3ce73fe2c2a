#include "agent/runtime/managed_frames.h"

#include "agent/code/code_map.h"
#include "lib/base/vec.h"
#include "lib/events/selftrace_events.h"

static bool stays(const struct nettrace_event *event, uint32_t index)
{
    struct code_name name;
    uint64_t id = code_map_identify(event->frames[index] - 1, event->timestamp, CODE_EPOCH_UNKNOWN);
    if (id >= SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_COUNT))
        return code_map_describe(id, &name) && !name.module;
    return index + 1 == event->frame_count ||
           id == SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNKNOWN_CODE);
}

void managed_frames_keep(struct nettrace_event *event, uint16_t *kept)
{
    static VEC(uint64_t) frames;
    if (!VEC_RESERVE(&frames, event->frame_count))
        return;
    uint32_t count = 0, kept_before = kept ? *kept : 0;
    for (uint32_t i = 0; i < event->frame_count; i++) {
        if (stays(event, i))
            frames.items[count++] = event->frames[i];
        else if (i < kept_before)
            --*kept;
    }
    event->frames = frames.items;
    event->frame_count = count;
}
