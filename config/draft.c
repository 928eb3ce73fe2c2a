#include "config/draft.h"

/* A file that is not meant for us must not flood a host's log. */
#define MOST_MISTAKES_TOLD 10

void draft_release(struct draft *draft)
{
    for (size_t i = 0; i < draft->profile_count; i++)
        free(draft->profiles[i].name);
    for (size_t i = 0; i < draft->trigger_count; i++) {
        free(draft->triggers[i]->events.name);
        free(draft->triggers[i]);
    }
    VEC_RELEASE(&draft->assignments);
    ini_release(&draft->ini);
}

static void tell(struct draft *draft, struct error *error)
{
    text_make_printable(error->message);
    if (!draft->report || draft->mistakes > MOST_MISTAKES_TOLD)
        return;
    bool is_last = draft->mistakes++ == MOST_MISTAKES_TOLD;
    draft->report(draft->context, is_last ? "the settings have more mistakes" : error->message);
}

void draft_warn(struct draft *draft, struct error *error)
{
    if (draft->is_strict)
        draft_fail(draft, error);
    else
        tell(draft, error);
}

void draft_fail(struct draft *draft, struct error *error)
{
    if (draft->first_error && !draft->failed) {
        *draft->first_error = *error;
        text_make_printable(draft->first_error->message);
    } else {
        tell(draft, error);
    }
    draft->failed = true;
}

void draft_fail_at(struct draft *draft, const struct assignment *assignment, struct error *error)
{
    if (assignment->layer == LAYER_FILE)
        error_prefix(error, "%s:%u: %s", assignment->place, assignment->line,
                     assignment->setting->key);
    else
        error_prefix(error, "%s", assignment->place);
    draft_fail(draft, error);
}

void draft_assign(struct draft *draft, struct assignment assignment)
{
    struct error error;
    if (assignment.value.size > INI_VALUES_LIMIT) {
        error_set(&error, "the value is over the limit of 128K");
    } else if (!VEC_PUSH(&draft->assignments, assignment)) {
        error_set(&error, "out of memory");
    } else {
        if (!assignment.profile)
            draft->top_layer[assignment.setting - setting_table] = assignment.layer;
        return;
    }
    draft_fail_at(draft, &assignment, &error);
}

struct user_profile *draft_find_profile(struct draft *draft, struct span name)
{
    for (size_t i = 0; i < draft->profile_count; i++) {
        if (word_is(name, draft->profiles[i].name))
            return &draft->profiles[i];
    }
    return NULL;
}
