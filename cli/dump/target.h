/* A process that stands still: its memory and its threads. A core file is one. */
#pragma once

#include "lib/base/vec.h"
#include "lib/clr/target.h"

#define DUMP_REGISTER_COUNT 34

struct dump_range {
    uint64_t start;
    uint64_t size;
    const uint8_t *bytes;
};

struct dump_os_thread {
    uint32_t id;
    int signal;                              /* that it died of, or 0 */
    uint64_t registers[DUMP_REGISTER_COUNT]; /* as ptrace has them */
};

/* It may not move, since `memory.context` leads back to it. */
struct dump_target {
    struct clr_target memory;
    /* All that can be viewed in place around an address, for a walk to be quick; or no bytes. */
    struct dump_range (*view)(void *context, uint64_t address);
    /* Or NULL. Offers a libcoreclr.so, whose pages may stand in for those that are left out. */
    void (*offer_runtime)(void *context, const char *path);
    /* Or NULL. Offers a thread that the runtime lists, where the target knows none by itself. */
    void (*add_thread)(void *context, uint32_t id);
    /* Or NULL. Frees what it can of memory that will not be read again, and tells how far. */
    uint64_t (*forget)(void *context, uint64_t start, uint64_t end);
    bool has_all_memory;
    VEC(struct dump_os_thread) threads; /* createdump has the main one first */
    uint64_t runtime;                   /* where libcoreclr is, or the program that has it inside */
    const char *runtime_path;           /* only to be shown */
};
