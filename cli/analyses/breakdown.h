/* Weights summed by stack and by what they concern: a type, a message, a lock. */
#pragma once

#include "cli/model/lines.h"

/* Beyond this many pairs of a name and a detail, new details become BREAKDOWN_OTHER_DETAILS. */
#define BREAKDOWN_LABELS 20000
#define BREAKDOWN_OTHER_DETAILS "(others)"

struct breakdown_row {
    uint32_t stack; /* or STACK_NONE */
    uint32_t label; /* see breakdown_name and breakdown_detail */
    uint64_t count;
    uint64_t weight;
    uint64_t largest;
};

/* All zeros is an empty one. */
struct breakdown {
    VEC(struct breakdown_row) rows;
    uint64_t count;
    uint64_t weight;
    uint64_t largest;
    struct map row_indexes;
    struct map labels;
    struct buf key;
};

enum breakdown_key {
    BREAKDOWN_BY_NAME,
    BREAKDOWN_BY_DETAIL, /* and name */
    BREAKDOWN_BY_STACK,
    BREAKDOWN_BY_METHOD, /* the one to blame */
    BREAKDOWN_BY_PATH,   /* as stack_path gives it */
};

/* Sums of rows, the heaviest first. Each has the stack and label of its heaviest row. */
struct breakdown_groups {
    VEC(struct breakdown_row) rows;
};

/* Returns the index of its row. */
size_t breakdown_add(struct breakdown *breakdown, uint32_t stack, const char *name,
                     const char *detail, uint64_t weight);
void breakdown_group(const struct breakdown *breakdown, const struct model *model,
                     enum breakdown_key key, struct breakdown_groups *groups);
/* Sets the heaviest method, or NULL where no stack tells, and its weight. */
void breakdown_blame(const struct breakdown *breakdown, const struct model *model,
                     const char **method, uint64_t *weight);
/* The heaviest line of the method, in the stacks that blame it. */
struct heaviest_line breakdown_blamed_line(const struct breakdown *breakdown,
                                           const struct model *model, const char *method);
/* Keeps the rows whose stack passes the test. Nothing may be added afterwards. */
void breakdown_keep(struct breakdown *breakdown, const struct model *model,
                    bool (*test)(const struct model *model, uint32_t stack));
const char *breakdown_name(const struct breakdown *breakdown, const struct breakdown_row *row);
const char *breakdown_detail(const struct breakdown *breakdown, const struct breakdown_row *row);
void breakdown_release(struct breakdown *breakdown);

/* The name of the method to blame; NULL for STACK_NONE and for a stack of markers. */
const char *stack_blamed_name(const struct model *model, uint32_t stack);
typedef VEC(uint32_t) function_ids;

/*
 * A stack without the frameworks around the user's code, innermost first: what the method to blame
 * calls, that method, and the user's methods under it. Empty for STACK_NONE.
 */
void stack_path(const struct model *model, uint32_t stack, function_ids *path);
/* Whether a function's name holds `text`. False for STACK_NONE. */
bool stack_mentions(const struct model *model, uint32_t stack, const char *text);
