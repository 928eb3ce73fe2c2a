/* What guesses have in common on all architectures. */
#include "agent/unwind/guess.h"

#include "agent/unwind/ahead.h"

bool guess_ahead(const struct walker *walker, struct module_place place, uint64_t time,
                 uint32_t epoch, struct frame_rule *rule)
{
    const struct registers *registers = &walker->registers;
    struct ahead ahead = {.image = place.image,
                          .start = place.image ? place.offset : registers->value[REGISTER_PC],
                          .interrupted = registers->interrupted,
                          .budget = AHEAD_FAR};
    if (place.image && !ahead.interrupted && ahead_is_root(place.image, place.offset)) {
        *rule = (struct frame_rule){.kind = RULE_ROOT};
        return true;
    }
    if (!ahead_find_rule(&ahead, rule))
        return false;
    struct registers caller = *registers;
    struct stack_view stack = walker->stack;
    struct step step = step_from_rule(rule);
    return step.kind == STEP_CALLER && step_over_call(step, &caller, &stack) &&
           guess_call_site(caller.value[REGISTER_PC], registers_address(registers), time, epoch) !=
               CALL_SITE_NONE;
}
