/* Messages of the .NET diagnostics protocol (ipc-protocol.md in dotnet/diagnostics). */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/cursor.h"
#include "lib/base/error.h"

enum {
    IPC_HEADER_SIZE = 20,
    IPC_GREETING_SIZE = 34 /* a runtime that connects to a port says this much first */
};
/* What a runtime answers to a command that is newer than itself. */
#define IPC_UNKNOWN_COMMAND UINT32_C(0x80131385)

struct ipc_provider {
    const char *name;
    uint64_t keywords;
    uint32_t level;
    const char *arguments;
    const char *tracepoint; /* for `to_tracepoints` */
};

struct ipc_tracing {
    uint32_t buffer_mb;
    bool rundown;
    uint64_t rundown_keywords; /* unless 0, what the rundown lists; needs .NET 9 */
    bool without_stacks;       /* needs .NET 9 */
    /* Needs .NET 10, and a descriptor of user_events_data after the message. Nothing streams. */
    bool to_tracepoints;
    const uint32_t *left_out; /* NULL, or ids of the runtime's events, up to a 0; needs .NET 10 */
    const uint32_t *only;     /* the same, for the events to take */
    const struct ipc_provider *providers;
    size_t provider_count;
};

/* Empties `out` and starts a message. `command` is the set, with the command in its high byte. */
void ipc_begin(struct buf *out, uint16_t command);
/* A count of UTF-16 units, the NUL included; 0 for no text at all. */
void ipc_put_string(struct buf *out, const char *text);
void ipc_finish(struct buf *out);

/* These replace the contents of `out`. A message has at most 65,535 bytes. */
bool ipc_write_start_tracing(struct buf *out, const struct ipc_tracing *tracing,
                             struct error *error);
void ipc_write_stop_tracing(struct buf *out, uint64_t session_id);
void ipc_write_resume(struct buf *out);
void ipc_write_process_info(struct buf *out);

bool ipc_is_greeting(const uint8_t bytes[IPC_GREETING_SIZE]);

enum ipc_answer {
    IPC_INCOMPLETE,
    IPC_ACCEPTED,
    IPC_REFUSED,
    IPC_MALFORMED
};

struct ipc_reply {
    size_t size;           /* of the whole reply */
    struct cursor payload; /* into the bytes that it was read from */
    uint64_t session_id;   /* where a tracing command was accepted */
    uint32_t code;         /* an HRESULT, where it was refused */
};

/* These read a reply from the first bytes that came back. */
enum ipc_answer ipc_read_reply(const void *bytes, size_t size, struct ipc_reply *reply);
enum ipc_answer ipc_read_tracing_reply(const void *bytes, size_t size, struct ipc_reply *reply);
/* From the reply to ipc_write_process_info, appends a version such as "10.0.1+abc". */
bool ipc_read_runtime_version(struct cursor payload, struct buf *version);
