/* Adds up profiles, providers, clrevents and perf_events. */
#include "config/counters.h"
#include "config/draft.h"
#include "config/perf_events.h"
#include "config/profiles.h"
#include "config/providers.h"

static void add_group(struct draft *draft, struct user_profile *group, struct settings *settings);

static bool explain_unknown_profile(const struct draft *draft, struct span name,
                                    struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct profile *profile = builtin_profiles; profile->name; profile++)
        suggestion_offer(&suggestion, profile->name);
    for (size_t i = 0; i < draft->profile_count; i++)
        suggestion_offer(&suggestion, draft->profiles[i].name);
    error_set(error, "unknown profile '%.*s'", SPAN_SHOWN(name));
    return suggestion_append(&suggestion,
                             span_has_any(name, " ;+") ? "put commas between profiles"
                                                       : "see `selftrace list-profiles`",
                             error);
}

static bool add_profile(struct draft *draft, struct span name, struct settings *settings,
                        struct error *error)
{
    const struct profile *builtin = profile_find(name);
    struct user_profile *own = draft_find_profile(draft, name);
    /* A profile that shadows a built-in one may include it. */
    if (builtin && (!own || own->state == PROFILE_OPEN)) {
        settings->cpu_sampling |= builtin->sampler != PROFILE_NO_SAMPLER;
        settings->thread_time |= builtin->sampler == PROFILE_THREAD_TIME;
        settings->requests |= builtin->has_requests;
        settings->live_heap |= builtin->has_live_heap;
        settings->native_memory |= builtin->has_native_memory;
        return builtin->is_always_on ? providers_add_always_on(settings, error)
                                     : providers_add(settings, span_of(builtin->providers), error);
    }
    if (!own)
        return explain_unknown_profile(draft, name, error);
    if (own->state == PROFILE_OPEN)
        return error_set(error, "the profile '%s' includes itself", own->name);
    if (own->state == PROFILE_UNSEEN)
        add_group(draft, own, settings);
    return true;
}

static bool add_profiles(struct draft *draft, struct span names, struct settings *settings,
                         struct error *error)
{
    while (names.size > 0) {
        struct span name = span_split(&names, ",");
        if (name.size > 0 && !add_profile(draft, name, settings, error))
            return false;
    }
    return true;
}

static bool add_assignment(struct draft *draft, const struct assignment *assignment,
                           uint32_t *clr_level, struct settings *settings, struct error *error)
{
    switch (assignment->setting->kind) {
    case SETTING_PROFILES:
        return add_profiles(draft, assignment->value, settings, error);
    case SETTING_CLR_LEVEL:
        return provider_level_parse(assignment->value, clr_level, error);
    case SETTING_CLR_EVENTS:
        return providers_add_clr_events(settings, assignment->value, *clr_level, error);
    case SETTING_PERF_EVENTS:
        return perf_events_add(settings, assignment->value, error);
    default:
        return providers_add(settings, assignment->value, error);
    }
}

/* Adds the keys of one [profile.NAME], or with NULL those of [trace] and the later layers. */
static void add_group(struct draft *draft, struct user_profile *group, struct settings *settings)
{
    /* Providers come after profiles, so that their arguments replace a profile's. */
    static const enum setting_kind order[] = {SETTING_PROFILES, SETTING_CLR_LEVEL,
                                              SETTING_CLR_EVENTS, SETTING_PROVIDERS,
                                              SETTING_PERF_EVENTS};
    struct error error;
    uint32_t clr_level = PROVIDER_DEFAULT_LEVEL;
    if (group)
        group->state = PROFILE_OPEN;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        VEC_FOREACH (assignment, &draft->assignments) {
            if (assignment->profile == group && assignment->setting->kind == order[i] &&
                draft_holds(draft, assignment) &&
                !add_assignment(draft, assignment, &clr_level, settings, &error))
                draft_fail_at(draft, assignment, &error);
        }
    }
    if (group)
        group->state = PROFILE_ADDED;
}

/* A mistake in a profile must not wait for the day on which it is first used. */
static void check_unused_profiles(struct draft *draft)
{
    for (size_t i = 0; i < draft->profile_count; i++) {
        struct settings scratch = {0};
        if (draft->profiles[i].state == PROFILE_UNSEEN)
            add_group(draft, &draft->profiles[i], &scratch);
        settings_release(&scratch);
    }
}

/* Without activity ids, nothing in these events pairs a start with its stop. */
static bool has_network_events(const struct settings *settings)
{
    static const char family[] = "System.Net.";
    VEC_FOREACH (provider, &settings->runtime_providers) {
        if (word_is((struct span){provider->name, strnlen(provider->name, strlen(family))}, family))
            return true;
    }
    return false;
}

static void add_activity_ids(struct draft *draft, struct settings *settings)
{
    struct error error;
    if (has_network_events(settings) && !providers_add(settings, span_of(ACTIVITY_IDS), &error))
        draft_fail(draft, &error);
}

void draft_add_up_group(struct draft *draft, struct user_profile *group, struct settings *settings)
{
    /* A profile that an earlier group took is wanted again. */
    for (size_t i = 0; i < draft->profile_count; i++)
        draft->profiles[i].state = PROFILE_UNSEEN;
    add_group(draft, group, settings);
    if (providers_remove(settings, SAMPLE_PROFILER_PROVIDER))
        settings->cpu_sampling = settings->thread_time = true;
    add_activity_ids(draft, settings);
    struct error error;
    if (settings->requests && !providers_add_requests(settings, &error))
        draft_fail(draft, &error);
}

void draft_add_up_events(struct draft *draft, struct settings *settings)
{
    struct error error;
    draft_add_up_group(draft, NULL, settings);
    bool is_empty = !settings_name_events(settings);
    if (is_empty && !add_profiles(draft, span_of(DEFAULT_PROFILES), settings, &error))
        draft_fail(draft, &error);
    settings->replaces_runtime_sampler = is_empty;
    check_unused_profiles(draft);

    struct buf counters = {0};
    buf_put_text(&counters, settings->counters);
    draft_add_triggers(draft, settings, &counters);
    add_activity_ids(draft, settings);
    if (!counters_add_providers(settings, span_of(buf_text(&counters)), &error))
        draft_fail(draft, &error);
    buf_release(&counters);
}
