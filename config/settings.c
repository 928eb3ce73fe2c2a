#include "config/settings.h"

#include "config/perf_events.h"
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
    *settings = (struct settings){0};
}

/* Every profile but the samplers, and clrevents, appear as the providers that they come to. */
static void print_value(const struct setting *setting, const struct settings *settings,
                        struct buf *out)
{
    if (setting->kind == SETTING_PROFILES) {
        buf_put_text(out, settings->thread_time    ? "thread-time"
                          : settings->cpu_sampling ? "cpu-sampling"
                                                   : "");
    } else if (setting->kind == SETTING_PERF_EVENTS) {
        perf_events_print(settings, out);
    } else if (setting->kind == SETTING_PROVIDERS) {
        for (size_t i = 0; i < settings->runtime_providers.count; i++) {
            buf_put_text(out, i > 0 ? ", " : "");
            provider_print(&settings->runtime_providers.items[i], out);
        }
    } else {
        setting_print(setting, settings, out);
    }
}

static void print_all(const struct settings *settings, bool with_paths, struct buf *out)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        if (i == 0 || strcmp(setting->section, setting[-1].section) != 0)
            buf_printf(out, "%s[%s]\n", i == 0 ? "" : "\n", setting->section);
        if (setting->kind == SETTING_CLR_EVENTS || setting->kind == SETTING_CLR_LEVEL ||
            (setting->kind == SETTING_PATH && !with_paths))
            continue;
        buf_printf(out, "%s = ", setting->key);
        size_t start = out->size;
        print_value(setting, settings, out);
        if (out->size == start && !out->failed)
            out->size--;
        buf_put_u8(out, '\n');
    }
}

void settings_print(const struct settings *settings, struct buf *out)
{
    print_all(settings, true, out);
}

void settings_print_shareable(const struct settings *settings, struct buf *out)
{
    print_all(settings, false, out);
}
