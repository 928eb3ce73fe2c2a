#include "agent/session/fatal_exception.h"

#include "agent/census/crash.h"
#include "agent/runtime/managed_frames.h"
#include "agent/runtime/unhandled.h"
#include "lib/events/runtime_events.h"
#include "lib/nettrace/definition.h"
#include "lib/nettrace/metadata.h"

static struct nettrace_type *new_type(void)
{
    static const struct definition definition = {
        RUNTIME_PROVIDER, "", CLR_EXCEPTION, .version = 1, .level = 2, .keywords = 0x200008000};
    struct buf bytes = {0};
    struct error out_of_memory;
    definition_write(&definition, &bytes);
    struct nettrace_type *type = nettrace_type_parse(bytes.data, bytes.size, &out_of_memory);
    buf_release(&bytes);
    if (type)
        type->index = FOREIGN_TYPE_INDEX;
    return type;
}

void fatal_exception_tell(uint64_t time, uint32_t max_depth,
                          void (*take)(void *context, const struct nettrace_event *event),
                          void *context)
{
    struct buf payload = {0};
    pid_t thread = unhandled_read(&payload);
    struct nettrace_type *type = thread && !payload.failed ? new_type() : NULL;
    if (type) {
        /* The runtime aborts before it unwinds, so the thread still has the stack of the throw. */
        struct sample crash;
        uint64_t *frames = crash_walk(max_depth, &crash);
        bool has_stack = frames && crash.thread_id == (uint32_t)thread;
        struct nettrace_event event = {.type = type,
                                       .timestamp = time,
                                       .thread_id = (uint64_t)thread,
                                       .processor = UINT32_MAX,
                                       .frames = frames,
                                       .payload = payload.data,
                                       .payload_size = (uint32_t)payload.size,
                                       .pointer_size = sizeof(void *)};
        while (has_stack && event.frame_count < crash.frame_count)
            frames[event.frame_count++]++; /* an event's frames are return addresses */
        managed_frames_keep(&event, NULL);
        take(context, &event);
        free(frames);
        nettrace_type_free(type);
    }
    buf_release(&payload);
}
