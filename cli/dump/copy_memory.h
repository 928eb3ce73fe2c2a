/*
 * The memory of a forked copy, fetched over its socket when it is first read. The copy gives up
 * what it has sent, so the two together never hold more than the process did.
 */
#pragma once

#include <sys/types.h>

#include "cli/dump/target.h"
#include "lib/base/copy_request.h"
#include "lib/proc/maps.h"

#define COPY_CHUNK (UINT64_C(64) << 10)

struct copy_region {
    uint64_t start; /* again, to be searched by */
    struct maps_entry entry;
    uint8_t *bytes;  /* or NULL; only fetched chunks take memory */
    uint8_t *states; /* of its chunks */
    uint64_t fetched_count;
};

/* Shared between the command and the child that reads. */
struct copy_reader {
    _Atomic pid_t pid; /* of that child, or 0 */
    _Atomic bool is_lost;
};

struct copy_memory {
    int socket;
    pid_t owner;
    struct copy_reader *reader;
    struct buf maps;                 /* which has the regions' names */
    VEC(struct copy_region) regions; /* the readable ones; they ascend */
};

/* Takes over `socket`, and lets the process go on as soon as its shared types are read. */
bool copy_memory_init(struct copy_memory *memory, int socket);
void copy_memory_release(struct copy_memory *memory);
/* For a request that has no answer. */
bool copy_memory_tell(const struct copy_memory *memory, enum copy_request_kind kind);
/* Once the copy is lost these fail in the command, and end a child, lest it go on with zeros. */
struct dump_range copy_memory_view(struct copy_memory *memory, uint64_t address);
bool copy_memory_read(struct copy_memory *memory, uint64_t address, void *to, size_t size);
/* Frees the chunks that lie wholly between the two, and gives where the last of them ends. */
uint64_t copy_memory_forget(struct copy_memory *memory, uint64_t start, uint64_t end);
/* The chunk at `offset` for the last time, without keeping it. Its size, or 0. */
size_t copy_memory_take(struct copy_memory *memory, const struct copy_region *region,
                        uint64_t offset, uint8_t to[COPY_CHUNK]);
