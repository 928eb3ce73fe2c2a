/* What .NET 10 writes to a tracepoint of user_events (ipc-protocol.md in dotnet/diagnostics). */
#pragma once

#include "lib/base/cursor.h"

/* It points into the bytes that were read. */
struct ipc_user_event {
    /* As in struct nettrace_type. The runtime sends it until one write has taken every byte. */
    struct cursor definition;
    struct cursor payload;
    uint8_t activity_id[16];
    uint8_t related_activity_id[16];
};

/* `bytes` start after the write index. */
bool ipc_read_user_event(const void *bytes, size_t size, struct ipc_user_event *event);
