/* The agent as the loader sees it. */
#include <errno.h>

#include "agent/embed/labels.h"
#include "agent/embed/marks.h"
#include "agent/embed/program_sessions.h"
#include "agent/runtime/held_start.h"
#include "agent/runtime/port.h"
#include "agent/runtime/runtime_image.h"
#include "agent/sampler/registry.h"
#include "agent/session/collector.h"
#include "agent/session/ending.h"
#include "agent/session/log.h"
#include "agent/session/pause.h"

static const struct loader_services *loader;
static struct settings settings;

/* Kept until the settings have said where messages go, and whether the host is traced at all. */
static void keep_warning(void *warnings, const char *message)
{
    buf_put(warnings, message, strlen(message) + 1);
}

static bool load_settings(void)
{
    struct error error;
    struct buf warnings = {0};
    bool loaded = settings_load_for_host(&settings, loader->default_settings, keep_warning,
                                         &warnings, &error);
    if (loader->late) {
        log_configure(settings.log, settings.log_file);
        buf_release(&warnings);
        settings.enabled = false;
        return true;
    }
    bool selected = loader->selects(settings.processes ? settings.processes : "auto");
    log_configure(settings.log, settings.log_file);
    for (size_t at = 0; selected && at < warnings.size;
         at += strlen((char *)warnings.data + at) + 1)
        log_warn("%s", (char *)warnings.data + at);
    buf_release(&warnings);

    /* `collect` removes its settings as it ends, and its command's descendants may go on. */
    bool outlived_collect = !loaded && error.code == ENOENT && getenv("SELFTRACE_COLLECT_PID");
    if (!loaded && selected && !outlived_collect)
        log_warn("%s; %s runs untraced", error.message, loader->program);
    /* The file may turn tracing on later, unless the environment has the last word. */
    return loaded && selected && (settings.enabled || !getenv("SELFTRACE_ENABLED"));
}

static bool prepare(const struct loader_services *services)
{
    struct error error;
    loader = services;
    bool traced = load_settings();
    if (traced && !unwind_init(&error)) {
        log_warn("%s; %s runs untraced", error.message, loader->program);
        traced = false;
    }
    if (!traced)
        settings_release(&settings);
    return traced;
}

static bool start(void)
{
    return collector_start(loader, &settings);
}

__attribute__((visibility("default"))) const struct agent_api selftrace_agent_1 = {
    .prepare = prepare,
    .start = start,
    .wants_runtime = collector_wants_runtime,
    .port_address = port_address,
    .join_runtime = port_join_runtime,
    .redirect_runtime = runtime_image_try_redirect,
    .await_session = held_start_await,
    .owns_signal = sampler_owns_signal,
    .take_sample = sampler_take_sample,
    .thread_begin = registry_begin,
    .thread_end = registry_end,
    .thread_block = registry_block,
    .thread_forbid = registry_forbid,
    .thread_signal_stack = registry_signal_stack,
    .start_session = program_sessions_start,
    .stop_session = program_sessions_stop,
    .snapshot = program_sessions_snapshot,
    .mark = marks_add,
    .label = labels_set,
    .before_unload = unwind_before_unload,
    .after_unload = unwind_after_unload,
    .pause = pause_begin,
    .resume = pause_end,
    .finish = ending_finish,
    .carry_on = ending_call_off,
};
