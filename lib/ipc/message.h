/* Messages of the .NET diagnostics protocol (ipc-protocol.md in dotnet/diagnostics). */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/error.h"

/* A runtime that connects to a port says this much first. */
enum {
    IPC_GREETING_SIZE = 34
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
    bool without_stacks; /* needs .NET 8 */
    /* Needs .NET 10, and a descriptor of user_events_data after the message. Nothing streams. */
    bool to_tracepoints;
    const struct ipc_provider *providers;
    size_t provider_count;
};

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
    size_t size;         /* of the whole reply */
    uint64_t session_id; /* where it was accepted */
    uint32_t code;       /* an HRESULT, where it was refused */
};

/* Reads the reply to a tracing command from the first bytes that came back. */
enum ipc_answer ipc_read_tracing_reply(const void *bytes, size_t size, struct ipc_reply *reply);
/* Reads the reply to ipc_write_process_info, and appends a version such as "10.0.1+abc". */
enum ipc_answer ipc_read_runtime_version(const void *bytes, size_t size, struct buf *version);
