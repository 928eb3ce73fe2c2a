/* Names each frame once in a chunk, before its first use. All zeros has named nothing. */
#pragma once

#include "agent/code/places.h"
#include "agent/encode/chunk.h"
#include "lib/base/map.h"

/* A stack that can be written again, in any chunk. All zeros is an empty one. */
struct function_ids {
    struct code_frame *items;
    size_t count;
    size_t capacity;
};

/* Leaves `ids` empty without memory. */
void function_ids_copy(struct function_ids *ids, const struct function_ids *from);
bool function_ids_equal(const struct function_ids *a, const struct function_ids *b);

struct names {
    struct map functions;       /* by id, and their places by address */
    struct map native_modules;  /* by serial, to the mapping's id */
    struct map managed_modules; /* by module id, to a hash of the path: the runtime reuses ids */
    uint64_t marker_mapping;
    uint64_t last_id; /* of a mapping or symbol; not reused in a run, so chunks can be joined */
    struct function_ids ids; /* of the addresses that were identified last */
    VEC(uint64_t) addresses; /* of the stack that is being written */
};

struct stack_origin {
    uint64_t time;
    uint32_t epoch;
    bool return_addresses; /* as opposed to addresses inside an instruction */
};

void names_release(struct names *names);
/* For a new chunk. */
void names_forget(struct names *names);
/* Finds the functions and places for `ids`, and writes the names that the chunk lacks. */
void names_identify(struct names *names, struct chunk *chunk, const uint64_t *addresses,
                    uint32_t count, struct stack_origin origin);
/* Does that, and returns the id of the stack of functions. */
uint32_t names_write_stack(struct names *names, struct chunk *chunk, const uint64_t *addresses,
                           uint32_t count, struct stack_origin origin);
/* The same for functions that were identified earlier. It leaves `ids` alone. */
uint32_t names_write_ids(struct names *names, struct chunk *chunk, const struct function_ids *ids);
/* Writes the names that one such frame lacks, and returns the address that stands for it. */
uint64_t names_write_frame(struct names *names, struct chunk *chunk, struct code_frame frame);
/* As names_write_stack, for a stack of one marker. */
uint32_t names_write_marker(struct names *names, struct chunk *chunk, unsigned marker);
/* As "[truncated]"; NULL for the id of anything but a marker. */
const char *names_of_marker(uint64_t id);
