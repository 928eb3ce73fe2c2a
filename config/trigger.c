#include "config/trigger.h"

#include <inttypes.h>

#include "config/settings.h"
#include "config/values.h"
#include "lib/base/clock.h"

#define DEFAULT_COOLDOWN_NS (600 * NS_PER_S)
#define DEFAULT_MAX 5
#define DEFAULT_PROFILE_NS (30 * NS_PER_S)
#define LONGEST_NS (NS_PER_S * 3650 * 24 * 3600)

const char *const trigger_keys[] = {"when",     "for", "do",        "after",
                                    "cooldown", "max", "dump_type", NULL};
/* Each stands for the bit of its index. */
static const char *const action_names[] = {"snapshot", "stacks", "profile", "dump",
                                           "heap",     "async",  NULL};

bool trigger_init(struct trigger *trigger, struct span name)
{
    *trigger = (struct trigger){.name = strndup(name.at, name.size),
                                .actions = DO_SNAPSHOT,
                                .cooldown_ns = DEFAULT_COOLDOWN_NS,
                                .max = DEFAULT_MAX,
                                .dump_type = DUMP_HEAP};
    return trigger->name != NULL;
}

void trigger_release(struct trigger *trigger)
{
    free(trigger->name);
    condition_release(&trigger->when);
    if (trigger->profile)
        settings_release(trigger->profile);
    free(trigger->profile);
    *trigger = (struct trigger){0};
}

static bool assign_duration(uint64_t *field, struct span text, uint64_t least_s,
                            struct error *error)
{
    return duration_parse(text, field, error) &&
           ((*field >= least_s * NS_PER_S && *field <= LONGEST_NS) ||
            error_set(error, "'%.*s' is out of range; use %" PRIu64 "s to 3650d", SPAN_SHOWN(text),
                      least_s));
}

static bool assign_actions(unsigned *field, struct span text, struct error *error)
{
    unsigned actions = 0;
    while (text.size > 0) {
        size_t index;
        struct span word = span_split(&text, ",");
        if (word.size > 0 && !word_choose(word, action_names, "action", &index, error))
            return false;
        actions |= word.size > 0 ? 1U << index : 0;
    }
    *field = actions ? actions : DO_SNAPSHOT;
    return true;
}

static bool assign_max(uint32_t *field, struct span text, struct error *error)
{
    uint64_t count;
    if (!number_parse(text, &count, error))
        return false;
    *field = (uint32_t)count;
    return count <= UINT32_MAX ||
           error_set(error, "'%.*s' is too many; use 0 for no limit", SPAN_SHOWN(text));
}

bool trigger_assign(struct trigger *trigger, enum trigger_key key, struct span text,
                    struct error *error)
{
    size_t index;
    if (text.size == 0)
        return key != TRIGGER_WHEN || error_set(error, "it is empty; write it like cpu > 80%%");
    switch (key) {
    case TRIGGER_WHEN:
        condition_release(&trigger->when);
        return condition_parse(&trigger->when, text, error);
    case TRIGGER_FOR:
        return assign_duration(&trigger->for_ns, text, 0, error);
    case TRIGGER_DO:
        return assign_actions(&trigger->actions, text, error);
    case TRIGGER_AFTER:
        return assign_duration(&trigger->after_ns, text, 0, error);
    case TRIGGER_COOLDOWN:
        return assign_duration(&trigger->cooldown_ns, text, 1, error);
    case TRIGGER_MAX:
        return assign_max(&trigger->max, text, error);
    default:
        if (!word_choose(text, dump_type_names, "type", &index, error))
            return false;
        trigger->dump_type = (enum dump_type)index;
        return true;
    }
}

bool trigger_settle(struct trigger *trigger, enum trigger_key *blamed, struct error *error)
{
    bool is_crash = trigger->when.kind == CONDITION_CRASH;
    *blamed = TRIGGER_FOR;
    if (trigger->for_ns != 0 && !condition_can_hold(&trigger->when))
        return error_set(error, "this condition fires at once, and cannot hold for a time");
    *blamed = TRIGGER_DO;
    if (is_crash && (trigger->actions & (DO_PROFILE | DO_HEAP | DO_ASYNC)))
        return error_set(error, "after a crash there can only be snapshot, stacks and dump");
    *blamed = TRIGGER_AFTER;
    if (is_crash && trigger->after_ns != 0)
        return error_set(error, "nothing comes after a crash");
    if (trigger->after_ns != 0 && !(trigger->actions & (DO_SNAPSHOT | DO_PROFILE)))
        return error_set(error, "it is the length of a snapshot or a profile; add one to 'do'");
    if (trigger->after_ns == 0 && (trigger->actions & DO_PROFILE))
        trigger->after_ns = DEFAULT_PROFILE_NS;
    return true;
}

void trigger_print_actions(unsigned actions, struct buf *out)
{
    const char *separator = "";
    for (unsigned i = 0; action_names[i]; i++) {
        if (actions & 1U << i) {
            buf_printf(out, "%s%s", separator, action_names[i]);
            separator = ", ";
        }
    }
}

static void print_duration(enum trigger_key key, uint64_t ns, struct buf *out)
{
    buf_printf(out, "\n%s = ", trigger_keys[key]);
    duration_print(ns, out);
}

void trigger_print(const struct trigger *trigger, struct buf *out)
{
    buf_printf(out, "\n[trigger.%s]\nwhen = ", trigger->name);
    condition_print(&trigger->when, out);
    if (condition_can_hold(&trigger->when))
        print_duration(TRIGGER_FOR, trigger->for_ns, out);
    buf_put_text(out, "\ndo = ");
    trigger_print_actions(trigger->actions, out);
    print_duration(TRIGGER_AFTER, trigger->after_ns, out);
    print_duration(TRIGGER_COOLDOWN, trigger->cooldown_ns, out);
    buf_printf(out, "\nmax = %" PRIu32 "\n", trigger->max);
    if (trigger->actions & DO_DUMP)
        buf_printf(out, "dump_type = %s\n", dump_type_names[trigger->dump_type]);
}
