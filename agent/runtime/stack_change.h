/*
 * A saved stack, kept as the words in which it differs from an earlier one. A thread that raises a
 * flood of events from code without rules has nearly the same stack each time, and whole copies
 * would fill their memory before a collector that waits for a CPU has learned those rules.
 */
#pragma once

#include <stdatomic.h>

#include "agent/unwind/walk.h"

struct stack_base;
struct stack_change;

/* The last whole stack of one thread. All zeros is an empty one. */
struct stack_history {
    struct stack_base *_Atomic base;
};

/* For the history's thread. It frees `saved`. NULL without memory. */
struct stack_change *stack_change_make(struct stack_history *history, struct saved_stack *saved);

/* The rest is for any thread. */

/* Frees the change, which may be NULL. NULL then, and without memory. */
struct saved_stack *stack_change_apply(struct stack_change *change);
void stack_history_forget(struct stack_history *history);
/* The memory of all changes and histories. */
size_t stack_changes_size(void);
