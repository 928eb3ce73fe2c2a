#include "config/settings.h"

#include "config/perf_events.h"
#include "config/profiles.h"
#include "config/providers.h"
#include "config/table.h"

char settings_no_text[] = "";

void settings_free_text(char *text)
{
    if (text != settings_no_text)
        free(text);
}

void settings_release(struct settings *settings)
{
    settings_free_text(settings->output);
    settings_free_text(settings->processes);
    settings_free_text(settings->log_file);
    settings_free_text(settings->container_cgroup);
    settings_free_text(settings->counters);
    settings_free_text(settings->user_events_device);
    VEC_RELEASE(&settings->perf_events);
    providers_release(settings);
    VEC_FOREACH (trigger, &settings->triggers)
        trigger_release(trigger);
    VEC_RELEASE(&settings->triggers);
    *settings = (struct settings){0};
}

bool settings_derive(struct settings *settings, const struct settings *model, const char *output,
                     struct error *error)
{
    *settings = (struct settings){
        .enabled = true,
        .output = strdup(output),
        .processes = settings_no_text,
        .log = model->log,
        .log_file = settings_no_text,
        .event_stacks = model->event_stacks,
        .max_overhead = model->max_overhead,
        .rate = model->rate,
        .max_depth = model->max_depth,
        .inlined = model->inlined,
        .flush_interval_ns = model->flush_interval_ns,
        .chunk_size = model->chunk_size,
        .chunk_duration_ns = model->chunk_duration_ns,
        .max_disk = model->max_disk,
        .max_memory = model->max_memory,
        .window_size = model->window_size,
        .max_snapshots = model->max_snapshots,
        .container_record = model->container_record,
        .container_cgroup = strdup(model->container_cgroup),
        .counters = settings_no_text,
        .counters_interval_ns = model->counters_interval_ns,
        .max_series = model->max_series,
        .max_histograms = model->max_histograms,
        .user_events_device = settings_no_text,
    };
    return (settings->output && settings->container_cgroup) || error_set(error, "out of memory");
}

bool settings_add_events(struct settings *settings, const struct settings *more,
                         struct error *error)
{
    struct buf providers = {0}, perf_events = {0};
    providers_print(more, &providers);
    perf_events_print(more, &perf_events);
    settings->cpu_sampling |= more->cpu_sampling;
    settings->thread_time |= more->thread_time;
    settings->live_heap |= more->live_heap;
    settings->native_memory |= more->native_memory;
    bool ok =
        (!more->always_on || providers_add_always_on(settings, error)) &&
        providers_add(settings, span_of(buf_text(&providers)), error) &&
        (!(settings->requests || more->requests) || providers_add_requests(settings, error)) &&
        perf_events_add(settings, span_of(buf_text(&perf_events)), error) &&
        (!(providers.failed || perf_events.failed) || error_set(error, "out of memory"));
    buf_release(&providers);
    buf_release(&perf_events);
    return ok;
}

static const char *samplers_text(const struct settings *settings)
{
    if (settings->requests)
        return settings->thread_time ? REQUESTS_PROFILE ", thread-time" : REQUESTS_PROFILE;
    if (settings->always_on)
        return settings->thread_time ? ALWAYS_ON_PROFILE ", thread-time" : ALWAYS_ON_PROFILE;
    return settings->thread_time ? "thread-time" : settings->cpu_sampling ? "cpu-sampling" : "";
}

static void print_profiles(const struct settings *settings, struct buf *out)
{
    const char *const names[] = {samplers_text(settings),
                                 settings->live_heap ? LIVE_HEAP_PROFILE : "",
                                 settings->native_memory ? NATIVE_MEMORY_PROFILE : ""};
    size_t start = out->size;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        buf_printf(out, "%s%s", names[i][0] && out->size > start ? ", " : "", names[i]);
}

/* The other profiles, and clrevents, appear as the providers that they come to. */
static void print_value(const struct setting *setting, const struct settings *settings,
                        struct buf *out)
{
    if (setting->kind == SETTING_PROFILES) {
        print_profiles(settings, out);
    } else if (setting->kind == SETTING_PERF_EVENTS) {
        perf_events_print(settings, out);
    } else if (setting->kind == SETTING_PROVIDERS) {
        providers_print(settings, out);
    } else {
        setting_print(setting, settings, out);
    }
}

static void print_line(const struct setting *setting, const struct settings *settings,
                       struct buf *out)
{
    if (setting->kind == SETTING_CLR_EVENTS || setting->kind == SETTING_CLR_LEVEL)
        return;
    buf_printf(out, "%s = ", setting->key);
    size_t start = out->size;
    print_value(setting, settings, out);
    if (out->size == start && !out->failed)
        out->size--;
    buf_put_u8(out, '\n');
}

void settings_print_trigger(const struct trigger *trigger, struct buf *out)
{
    trigger_print(trigger, out);
    for (size_t i = 0; (trigger->actions & DO_PROFILE) && i < SETTING_COUNT; i++) {
        if (setting_names_events(&setting_table[i]))
            print_line(&setting_table[i], trigger->profile, out);
    }
}

static void print_all(const struct settings *settings, bool with_paths, struct buf *out)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        if (i == 0 || strcmp(setting->section, setting[-1].section) != 0)
            buf_printf(out, "%s[%s]\n", i == 0 ? "" : "\n", setting->section);
        if (setting->kind != SETTING_PATH || with_paths)
            print_line(setting, settings, out);
    }
    VEC_FOREACH (trigger, &settings->triggers)
        settings_print_trigger(trigger, out);
}

void settings_print(const struct settings *settings, struct buf *out)
{
    print_all(settings, true, out);
}

void settings_print_shareable(const struct settings *settings, struct buf *out)
{
    print_all(settings, false, out);
}
