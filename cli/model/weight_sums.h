/*
 * Adds a process's weights to the model. In a first pass it sums them by stack of addresses,
 * to be named at the end; in a second, each goes straight to its stack and to the observer.
 */
#pragma once

#include "cli/model/contexts.h"

struct process_loader;

struct weighing {
    enum view view;
    enum thread_state state;
    uint32_t stack;
    uint32_t leaf;   /* from weight_sums_leaf, or 0 */
    uint32_t labels; /* their id, or 0 */
    uint64_t thread_id;
    uint64_t timestamp;
    uint64_t weight;
    bool is_span; /* it starts at `timestamp`, lasts `weight`, and is cut to --from and --to */
    bool in_gc;
    bool is_estimate;
    bool is_history; /* it is only for that call of an observer */
    struct block_life life;
    struct request_tag request;
    uint64_t lock;
    uint64_t lock_owner;
};

/* The weights of nearly all samples, which need no lookup beyond their stack's. */
struct usual_weights {
    uint64_t cpu;
    uint64_t estimated_cpu;
    uint64_t estimated_wall;
};

/* All zeros is an empty one. */
struct weight_sums {
    struct map addresses; /* an entry's index is a stack's id in a first pass */
    VEC(struct usual_weights) usual;
    struct map others; /* by struct shape */
    struct map leaves; /* the names of frames that go on top of a stack */
    struct map shaped; /* from a shape to the model's stack */
    struct left_out left_out[VIEW_COUNT];
};

uint32_t weight_sums_stack(struct weight_sums *sums, const uint64_t *frames, size_t count);
/* Stands for the frame `selftrace![TEXT]`. */
uint32_t weight_sums_leaf(struct weight_sums *sums, const char *text);
void weight_sums_add(struct process_loader *loader, const struct weighing *weighing);
/* Names what a first pass has summed, and adds it to the model. */
void weight_sums_settle(struct process_loader *loader);
void weight_sums_release(struct weight_sums *sums);
