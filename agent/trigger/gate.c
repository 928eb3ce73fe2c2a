#include "agent/trigger/gate.h"

uint64_t streak_extend(struct streak *streak, uint64_t begin, uint64_t end, uint64_t longest_gap_ns)
{
    if (!streak->holds || (begin > streak->until && begin - streak->until > longest_gap_ns))
        *streak = (struct streak){.holds = true, .since = begin, .until = begin};
    streak->until = MAX(streak->until, end);
    return streak->until - streak->since;
}

static bool gate_is_spent(const struct gate *gate, const struct trigger *trigger)
{
    return trigger->max != 0 && gate->count >= trigger->max;
}

bool gate_is_open(const struct gate *gate, const struct trigger *trigger, uint64_t time,
                  uint64_t held_ns)
{
    return held_ns >= trigger->for_ns && !gate_is_spent(gate, trigger) &&
           (gate->count == 0 || time >= gate->fired_at + trigger->cooldown_ns);
}

void gate_pass(struct gate *gate, uint64_t time)
{
    gate->count += gate->count < UINT32_MAX;
    gate->fired_at = time;
}
