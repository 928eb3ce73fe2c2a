/* Distinct stacks of locations, each with what it weighs in every view. */
#pragma once

#include "cli/model/view.h"
#include "lib/base/map.h"

#define STACK_NONE UINT32_MAX

enum frame_kind {
    FRAME_PHYSICAL, /* it was on the thread */
    FRAME_INLINED,  /* into the frame before it, whose place is then that of the call */
    FRAME_AWAITING, /* an async caller, which was on no thread */
};

/* "physical", "inlined", "awaiting" */
extern const char *const frame_kind_names[];
/* Follows the name of an inlined function, where there is only text. */
#define INLINED_MARK " (inline)"

/* One frame of a stack. With only its function set, it is physical and its place is unknown. */
struct location {
    uint32_t function;
    uint32_t file; /* from model_add_file, or 0 */
    uint32_t line; /* or 0 */
    enum frame_kind kind;
    uint8_t stub;         /* the selftrace_stub that was left out above it; kept as lines are */
    uint8_t returns_task; /* only while a stack is named, to tell an async method's stub */
    uint8_t is_handler;   /* the same, to find the frame of the method that it is a block of */
    uint8_t is_work_item; /* a logical stack's root, where the thread pool's loop was left out */
};

/* What the model keeps of locations. Stacks that differ only in what is left out become one. */
struct stack_detail {
    bool with_lines;
    bool physical_only;
    unsigned without_inlined; /* a bit for each enum code_origin whose inlined functions go */
};

struct weights {
    uint64_t of[VIEW_COUNT]; /* in the unit of the view */
};

/* All zeros is an empty one. */
struct stack_table {
    struct stack_detail detail;  /* may be set before the first stack is added */
    unsigned has_inlined;        /* as `without_inlined`: what the traces told of */
    VEC(struct weights) weights; /* by a stack's id */
    struct map frames;
    struct map locations; /* of the stacks that tell more than their functions */
    struct buf key;
};

/* Finds or adds a stack, and gives its dense id. Root first; at least one is physical. Overwrites
 * the array. */
uint32_t stack_table_add(struct stack_table *table, struct location *locations, size_t count);
const uint32_t *stack_table_functions(const struct stack_table *table, size_t id, size_t *depth);
struct location stack_table_location(const struct stack_table *table, size_t id, size_t index);
void stack_table_release(struct stack_table *table);

/* Sums stop at the largest value, so that an absurd trace cannot give a small, likely one. */
static inline void add_saturating(uint64_t *sum, uint64_t amount)
{
    if (__builtin_add_overflow(*sum, amount, sum))
        *sum = UINT64_MAX;
}
