/* The runtime's code by address. Pieces may overlap, since an address can be used again. */
#pragma once

#include "lib/base/map.h"

#define STILL_LOADED UINT64_MAX

enum code_kind {
    CODE_JIT,
    CODE_PRECOMPILED, /* from an event, its size is 1 until the image has been asked */
    CODE_HELPER,      /* a stub that the runtime named */
    CODE_STUB,        /* one instruction of a stub that it did not */
};

/* A place that a stack has had. A frame's distance is its index + 1. */
struct known_place {
    int32_t il;
    uint32_t inlined; /* as in struct clr_span */
    bool in_handler;
};

struct managed_code {
    uint64_t start;
    uint64_t id; /* 0 until one is given out */
    uint64_t method_id;
    uint64_t module_id;  /* 0 where the event had none */
    uint64_t debug_info; /* as in struct clr_code; 0 from an event */
    uint64_t loaded;
    uint64_t unloaded;
    /* These two are for code that is read from memory and can be freed: see managed_lookup.h. */
    uint64_t seen; /* when it was last known to be there; STILL_LOADED for other code */
    uint64_t settles;
    struct known_place *places;
    uint32_t place_count;
    uint32_t size;
    uint32_t token;
    uint32_t flags;
    uint32_t type_name; /* these three are indexes of shared strings */
    uint32_t signature;
    uint32_t module_path; /* "" where events tell the module */
    uint8_t kind;         /* enum code_kind */
    bool load_unseen : 1; /* it was loaded at some time before `loaded` */
    bool rules_cached : 1;
    bool from_memory : 1; /* and not from an event: the lives of the two kinds are kept apart */
    char name[];
};

#define CODE_PAGE_SHIFT 12

/* All the code that touches one page. */
struct code_page {
    uint32_t count;
    uint32_t capacity;
    struct managed_code *codes[];
};

struct code_index {
    struct map pages; /* from an address >> CODE_PAGE_SHIFT to a struct code_page */
};

void managed_code_free(struct managed_code *code);
/* Frees the code too. */
void code_index_release(struct code_index *index);
/* These two are false, and change nothing, without memory. */
bool code_index_add(struct code_index *index, struct managed_code *code);
bool code_index_grow(struct code_index *index, struct managed_code *code, uint32_t size);
void code_index_remove(struct code_index *index, const struct managed_code *code);
/* Never NULL. Valid until the index changes. */
const struct code_page *code_index_page(const struct code_index *index, uint64_t page);
/* Visits each piece once. */
void code_index_each(struct code_index *index, void (*visit)(struct managed_code *, void *),
                     void *context);

static inline uint64_t code_first_page(const struct managed_code *code)
{
    return code->start >> CODE_PAGE_SHIFT;
}

static inline uint64_t code_last_page(const struct managed_code *code)
{
    return (code->start + code->size - 1) >> CODE_PAGE_SHIFT;
}
