/* Every thread's stack at one moment, as the agent takes it and the command shows it. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/map.h"

enum stacks_frame_kind {
    STACKS_FRAME_NATIVE,
    STACKS_FRAME_MANAGED,
    STACKS_FRAME_MARKER, /* such as "[truncated]" */
};

/* No text is NULL. */
struct stacks_function {
    uint8_t kind;          /* enum stacks_frame_kind */
    const char *module;    /* a path */
    const char *name;      /* as the symbol table or the runtime has it; "" where there is none */
    const char *type_name; /* these two: of a managed method */
    const char *signature;
    uint64_t file_address; /* of a native function */
};

struct stacks_thread {
    uint32_t id;
    uint8_t state; /* enum selftrace_thread_state */
    const char *name;
    const char *call;     /* the system call that a blocked thread is in, or "" */
    uint32_t lock_holder; /* the thread that holds the lock that this one waits for, or 0 */
    uint64_t cpu_ns;
    uint32_t first_frame; /* in `frames` */
    uint32_t frame_count;
};

/* All zeros is an empty one. */
struct stacks {
    VEC(struct stacks_function) functions;
    VEC(struct stacks_thread) threads;
    VEC(uint32_t) frames;  /* indexes of functions, each thread's leaf first */
    const char *shortfall; /* what is missing and why; NULL or "" for nothing */
    struct map texts;      /* owns all of them */
};

void stacks_release(struct stacks *stacks);
/* A copy that lives as long as `stacks`; "" for NULL, and without memory. */
const char *stacks_keep_text(struct stacks *stacks, const char *text);

void stacks_write(const struct stacks *stacks, struct buf *out);
/* Release `stacks` either way. */
bool stacks_read(struct stacks *stacks, struct cursor *cursor, struct error *error);

/* Appends a function's name. */
typedef void stacks_name_fn(const struct stacks_function *function, struct buf *out);
/* As "module!Type.Method" or "module!symbol", with no demangler. */
stacks_name_fn stacks_plain_name;
/* Appends text for a person: deadlocks, then equal stacks in groups. Control characters become ?.
 */
void stacks_print(const struct stacks *stacks, stacks_name_fn *name, struct buf *out);
