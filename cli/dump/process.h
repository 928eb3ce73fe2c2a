/* The managed side of a target: its threads, types and fields. heap.h has its objects. */
#pragma once

#include "cli/dump/dac.h"
#include "cli/dump/dac_data.h"
#include "cli/symbols/debug_files.h"
#include "lib/clr/members.h"
#include "lib/clr/object.h"

#define DUMP_TYPE_CACHE 4096

struct dump_thread {
    uint64_t address;
    int index; /* among the target's threads, or -1 where it has ended */
    struct dac_thread data;
};

/* A run of references in an object. In an array of structures the runs repeat. */
struct dump_run {
    uint64_t offset; /* from the object; where they repeat, the bytes after this run */
    uint64_t size;   /* to be added to the object's size; where they repeat, as it is */
};

struct managed_type {
    uint64_t address;
    uint32_t index; /* in the order of their discovery */
    uint32_t base_size, item_size;
    uint64_t repeats_from;  /* or 0 */
    uint64_t loader_object; /* which its objects keep alive, where it can be unloaded */
    VEC(struct dump_run) runs;
    struct dac_type data;
    char *name;       /* see dump_type_name */
    struct map found; /* fields by name, each with its offset + 1, or 0 */
};

/* It may not move, and lasts as long as the child that opened it. */
struct dump_process {
    const struct dump_target *target;
    struct dac dac;
    struct clr clr;
    struct dac_common_types common;
    struct dac_thread_store store;
    VEC(struct dump_thread) threads;
    struct map types; /* by address; NULL for what is no type */
    struct managed_type *recent_types[DUMP_TYPE_CACHE];
    struct dump_range window; /* that was viewed last */
    bool lacks_names;         /* of some type */
    struct warnings warnings;
    struct debug_files debug_files;
    struct map places, owners; /* see places.h */
};

/* `dac` is what --dac named, or NULL. Call it in a child: see guard.h. */
bool dump_process_open(struct dump_process *process, const struct dump_target *target,
                       const char *dac, struct error *error);
/* Of up to 8 bytes. 0 where the target lacks that memory, as for all readers below. */
uint64_t dump_number(struct dump_process *process, uint64_t address, size_t size);
struct managed_type *dump_type_load(struct dump_process *process, uint64_t address);
/* As ClrMD has it: "Space.Outer<System.Int32, System.String>+Inner[]". */
const char *dump_type_name(struct dump_process *process, struct managed_type *type);
/* A field of the type or its bases. */
bool dump_field_find(struct dump_process *process, uint64_t type, const char *name,
                     struct dac_field *field);
/* Of an instance's field, and cached. `type` may be NULL. */
bool dump_field_offset(struct dump_process *process, struct managed_type *type, const char *name,
                       uint32_t *offset);
/* `size` bytes of an object's field; 0 where it has no such field. */
uint64_t dump_field(struct dump_process *process, uint64_t object, const char *name, size_t size);
/* Appends at most `limit` units. */
void dump_string_put(struct dump_process *process, uint64_t string, uint32_t limit,
                     struct buf *out);
static inline uint64_t dump_word(struct dump_process *process, uint64_t address)
{
    uint64_t at = address - process->window.start, word;
    if (at >= process->window.size || process->window.size - at < sizeof word)
        return dump_number(process, address, sizeof word);
    memcpy(&word, process->window.bytes + at, sizeof word);
    return word;
}

/* NULL for what is no type. */
static inline struct managed_type *dump_type(struct dump_process *process, uint64_t address)
{
    struct managed_type **recent = &process->recent_types[address / 8 % DUMP_TYPE_CACHE];
    return *recent && (*recent)->address == address ? *recent
                                                    : (*recent = dump_type_load(process, address));
}

/* NULL for what is no object. A collection keeps its marks in the low bits. */
static inline struct managed_type *dump_type_of(struct dump_process *process, uint64_t object)
{
    return dump_type(process, dump_word(process, object) & ~UINT64_C(7));
}

static inline uint32_t dump_length(struct dump_process *process, uint64_t object)
{
    return (uint32_t)dump_word(process, object + CLR_OBJECT_LENGTH);
}

static inline uint64_t dump_reference(struct dump_process *process, uint64_t object,
                                      const char *name)
{
    return dump_field(process, object, name, sizeof object);
}
