/* The agent as the loader sees it. */
#include "agent/census/crash.h"
#include "agent/code/modules.h"
#include "agent/container/observer.h"
#include "agent/control/control.h"
#include "agent/control/listener.h"
#include "agent/core/limits.h"
#include "agent/core/log.h"
#include "agent/core/memory_lock.h"
#include "agent/embed/marks.h"
#include "agent/embed/program_sessions.h"
#include "agent/runtime/diagnostics_switch.h"
#include "agent/runtime/port.h"
#include "agent/runtime/runtime_image.h"
#include "agent/sampler/labels.h"
#include "agent/sampler/registry.h"
#include "agent/session/always_on.h"
#include "agent/session/collector.h"
#include "agent/session/ending.h"
#include "agent/session/features.h"
#include "agent/session/live_heap.h"
#include "agent/session/pause.h"
#include "agent/session/request_feed.h"
#include "agent/session/standing.h"
#include "agent/trigger/judge.h"
#include "agent/trigger/triggers.h"

static const struct features wiring = {
    .observers = {&always_on_observer, &request_feed_observer, &live_heap_observer,
                  &container_observer, &marks_observer, &triggers_observer},
    .triggers = &triggers_observer,
    .signal_is_crash = judge_signal_is_crash,
    .control = {.init = control_init,
                .set_folder = listener_set_folder,
                .take_requests = control_take_requests,
                .send_answers = control_send_answers,
                .announce_pause = control_announce_pause,
                .close = control_close},
};

static const struct loader_services *loader;

static bool prepare(const struct loader_services *services)
{
    struct error error;
    loader = services;
    features = wiring;
    if (!standing_prepare(services))
        return false;
    if (limits_admit(services->dotnet, &error) && unwind_init(&error))
        return true;
    log_warn("%s; %s runs untraced", error.message, loader->program);
    return false;
}

static bool start(void)
{
    return collector_start(loader);
}

static bool redirect_runtime(const char *name, uintptr_t hook)
{
    runtime_image_find();
    return runtime_image_try_redirect(name, hook);
}

__attribute__((visibility("default"))) const struct agent_api selftrace_agent_1 = {
    .prepare = prepare,
    .start = start,
    .wants_runtime = collector_wants_runtime,
    .wants_inlined = standing_wants_inlined,
    .port_address = port_address,
    .join_runtime = port_join_runtime,
    .redirect_runtime = redirect_runtime,
    .runtime_refused = diagnostics_refused,
    .await_session = collector_await_session,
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
    .before_unload = modules_before_unload,
    .after_unload = modules_after_unload,
    .pause = pause_begin,
    .resume = pause_end,
    .give_way = pause_give_way,
    .lock_memory = memory_lock_all,
    .show_crash = crash_show,
    .finish = ending_finish,
    .carry_on = ending_call_off,
};
