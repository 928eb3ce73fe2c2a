/*
 * Another process's .NET runtime, over its diagnostics port. Each command takes one connection.
 * Every wait has a deadline, and a failure's message names the process and the likely cause.
 */
#pragma once

#include "cli/target/target.h"
#include "lib/ipc/message.h"

#define RUNTIME_TIMEOUT_MS 4000

struct runtime {
    struct target target;
    int listener;    /* the port that the runtime connects to, or -1 */
    int waiting;     /* a connection from it that has had no command yet, or -1 */
    bool suspended;  /* it may be waiting for runtime_resume */
    char *port_path; /* of `listener`; removed on release */
    uint8_t greeting[IPC_GREETING_SIZE]; /* tells the runtime from others that connect */
};

/* Fails, saying why, where the process is not .NET or has no socket. */
bool runtime_init(struct runtime *runtime, const struct target *target, struct error *error);
/* Opens a port at `path`, for a runtime that starts with DOTNET_DiagnosticPorts=PATH. */
bool runtime_listen(struct runtime *runtime, const char *path, struct error *error);
/* When `listener` is readable: lets other runtimes go on, which would wait at the port for ever. */
void runtime_tend_port(struct runtime *runtime);
/* By the one TARGET_OPTIONS flag that was given. With a port to listen on, says so and waits. */
bool runtime_from_flags(struct runtime *runtime, const struct arguments *arguments,
                        struct error *error);
/* Also after a failure of the calls above. */
void runtime_release(struct runtime *runtime);

struct runtime_reply {
    struct buf payload; /* the caller releases it */
    uint32_t refusal;   /* the HRESULT, where the runtime refused */
};

/* A connection on which a message of lib/ipc has been sent, or -1. */
int runtime_send(struct runtime *runtime, const struct buf *message, struct error *error);
/*
 * Sends one and reads the reply. A refusal fails. `connection` may be NULL; else
 * it gets the socket, on which a stream follows, and the caller closes it.
 */
bool runtime_ask(struct runtime *runtime, const struct buf *message, int timeout_ms,
                 struct runtime_reply *reply, int *connection, struct error *error);
/* Its second half, which takes over what runtime_send gave. */
bool runtime_receive(struct runtime *runtime, int socket, int timeout_ms,
                     struct runtime_reply *reply, int *connection, struct error *error);

/* Appends a version such as "10.0.1". */
bool runtime_version(struct runtime *runtime, int timeout_ms, struct buf *version,
                     struct error *error);
/* `major` is 0 for a runtime that is older than the question. */
bool runtime_major(struct runtime *runtime, uint32_t *major, struct error *error);
/* Lets a runtime that waits at its start go on. Does nothing for any other. */
bool runtime_resume(struct runtime *runtime, struct error *error);
