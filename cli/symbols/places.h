/* What one process's events say of the places in its functions. All zeros is an empty one. */
#pragma once

#include "lib/base/map.h"
#include "lib/events/known_events.h"
#include "lib/events/place_fields.h"

struct place_step {
    uint64_t function; /* an address that has its name */
    int32_t offset;    /* as in the event */
};

/* Its steps are the inlined methods, innermost first, and then the physical function. */
struct place {
    uint64_t address;
    enum place_kind kind;
    uint32_t step_count;
    size_t first_step;
};

struct place_module {
    char *path;
    char *pdb_id; /* NULL for a module without a PDB */
    char *pdb_path;
    char *bundle;      /* the single-file program that holds it, or "" */
    bool is_ambiguous; /* its id has had another path or PDB */
};

struct places {
    VEC(struct place) all;
    VEC(struct place_step) steps;
    struct map by_address; /* to an index of those */
    struct map modules;    /* by id, to a struct place_module */
};

/* An event of another role, or a malformed one, is ignored. */
void places_take_event(struct places *places, enum event_role role,
                       const struct nettrace_event *event);
/* NULL for an address that stands only for its function. */
const struct place *places_find(const struct places *places, uint64_t address);
/* NULL unless it has one PDB. */
const struct place_module *places_module(const struct places *places, uint64_t id);
void places_release(struct places *places);
