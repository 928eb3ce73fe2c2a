#include "lib/ipc/user_event.h"

enum {
    FORMAT_VERSION = 1,
    LABEL_DEFINITION = 1,
    LABEL_ACTIVITY = 2,
    LABEL_RELATED_ACTIVITY = 3,
};

/* A __rel_loc word: the size in its high half, and in the low one the distance from its end. */
static struct cursor read_located(struct cursor *in)
{
    uint32_t location = cursor_u32(in);
    struct cursor after = *in;
    cursor_take(&after, location & UINT16_MAX);
    return cursor_split(&after, location >> 16);
}

bool ipc_read_user_event(const void *bytes, size_t size, struct ipc_user_event *event)
{
    struct cursor in = cursor_over(bytes, size);
    uint8_t version = cursor_u8(&in);
    cursor_u16(&in); /* the low half of the id, which the definition has in full */
    struct cursor extension = read_located(&in);
    *event = (struct ipc_user_event){.payload = read_located(&in)};
    while (extension.left > 0) {
        uint8_t label = cursor_u8(&extension);
        if (label == LABEL_DEFINITION)
            event->definition = cursor_split(&extension, cursor_u32(&extension));
        else if (label == LABEL_ACTIVITY)
            cursor_copy(&extension, event->activity_id, sizeof event->activity_id);
        else if (label == LABEL_RELATED_ACTIVITY)
            cursor_copy(&extension, event->related_activity_id, sizeof event->related_activity_id);
        else
            break; /* a later runtime's, of unknown size */
    }
    return version == FORMAT_VERSION && !extension.failed && !event->payload.failed;
}
