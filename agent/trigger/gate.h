/* A trigger's `for`, `cooldown` and `max`, on whatever clock it is given. */
#pragma once

#include "config/trigger.h"

/* How long a condition has held. All zeros is one that does not hold. */
struct streak {
    bool holds;
    uint64_t since;
    uint64_t until;
};

/*
 * The condition held from `begin` to `end`. After a gap of more than `longest_gap_ns`, of which
 * nothing is known, the streak starts again. Returns its length.
 */
uint64_t streak_extend(struct streak *streak, uint64_t begin, uint64_t end,
                       uint64_t longest_gap_ns);

/* All zeros has never fired. */
struct gate {
    uint32_t count;
    uint64_t fired_at;
};

/* Whether a condition that has held for `held_ns` at `time` fires the trigger. */
bool gate_is_open(const struct gate *gate, const struct trigger *trigger, uint64_t time,
                  uint64_t held_ns);
void gate_pass(struct gate *gate, uint64_t time);
