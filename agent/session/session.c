#include "agent/session/session.h"

#include "agent/kernel/user_events.h"
#include "agent/session/agent_thread.h"
#include "agent/session/budget.h"
#include "agent/session/log.h"
#include "agent/session/notes.h"
#include "lib/base/clock.h"
#include "lib/nettrace/selftrace_events.h"

/* Waiting longer for a backlog would put more than two seconds at the mercy of a SIGKILL. */
#define LONGEST_BACKLOG_NS (700 * NS_PER_MS)
/* Less unsampled time than this waits for the next account. */
#define SMALLEST_UNSAMPLED_NS NS_PER_MS

void session_init(struct session *session, uint32_t id, struct settings *settings, uint64_t now)
{
    uint64_t start_at = now + settings->delay_ns;
    *session = (struct session){
        .id = id,
        .settings = *settings,
        .start_at = start_at,
        .stop_at = settings->duration_ns ? start_at + settings->duration_ns : UINT64_MAX,
    };
    *settings = (struct settings){0};
}

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    (void)error;
    struct session *session = context;
    session->newest_event = event->timestamp;
    output_event(session->output, event);
    return true;
}

static void on_lost(void *context, uint64_t count)
{
    session_count_loss(context, "runtime_buffer_full", "events", count);
}

static void events_failed(const struct error *error)
{
    notes_add(LOG_LEVEL_WARN, "runtime_events", "the runtime's events are off: %s", error->message);
}

void session_start_events(struct session *session)
{
    static const struct nettrace_callbacks callbacks = {.event = on_event, .lost = on_lost};
    const struct settings *settings = &session->settings;
    if (settings->runtime_providers.count == 0 || session->events.stream || session->events.failed)
        return;
    VEC(struct ipc_provider) providers = {0};
    struct error error;
    bool ok = VEC_RESERVE(&providers, settings->runtime_providers.count) ||
              error_set(&error, "out of memory");
    VEC_FOREACH (provider, &settings->runtime_providers)
        ok =
            ok && VEC_PUSH(&providers, (struct ipc_provider){provider->name, provider->keywords,
                                                             provider->level, provider->arguments});
    struct ipc_tracing tracing = {.buffer_mb = budget_runtime_mb(settings),
                                  .providers = providers.items,
                                  .provider_count = providers.count};
    output_new_stream(session->output);
    if (!ok || !feed_start(&session->events, &tracing, budget_queue(settings), &callbacks, session,
                           &error))
        events_failed(&error);
    VEC_RELEASE(&providers);
}

void session_start(struct session *session, const struct host *host, uint64_t now)
{
    struct error error;
    session->output =
        output_open(&(struct output_options){.settings = &session->settings,
                                             .program = host->program,
                                             .flags = host->flags,
                                             .start_time = now,
                                             .memory_limit = budget_output(&session->settings),
                                             .chunk_closed = user_events_chunk_written},
                    &error);
    if (!session->output) {
        log_warn("%s is not traced: %s", host->program, error.message);
        session->state = SESSION_ENDED;
        return;
    }
    session->state = SESSION_RUNNING;
    session->start_at = now;
    session->stopped_at = UINT64_MAX;
    session->notes_given = 0;
    session->first_account = cpu_account_read();
    session->unsampled_ns = 0;
    session->process_ns = session->first_account.process_ns;
    session->agent_ns = agent_thread_cpu_time();
    if (host->has_runtime)
        session_start_events(session);
    user_events_session_start(session->id, session->settings.output);
    log_info("tracing %s into %s", host->program, session->settings.output);
}

void session_pump_events(struct session *session)
{
    struct error error;
    if (!feed_pump(&session->events, &error))
        events_failed(&error);
}

void session_take_sample(struct session *session, const struct sample *sample)
{
    if (!session->settings.cpu_sampling || sample->time < session->start_at ||
        sample->time > session->stopped_at)
        return;
    if (sample->frame_count <= session->settings.max_depth + 1) {
        output_sample(session->output, sample);
        return;
    }
    /* Another session wants deeper stacks than this one. */
    VEC(uint64_t) frames = {0};
    struct sample cut = *sample;
    cut.frame_count = session->settings.max_depth + 1;
    if (!VEC_RESERVE(&frames, cut.frame_count) || !frames.items) {
        session_count_loss(session, "out_of_memory", "samples", 1);
        return;
    }
    cut.frames = memcpy(frames.items, sample->frames, cut.frame_count * sizeof *frames.items);
    frames.items[cut.frame_count - 1] = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_TRUNCATED);
    output_sample(session->output, &cut);
    VEC_RELEASE(&frames);
}

void session_count_loss(struct session *session, const char *cause, const char *unit,
                        uint64_t count)
{
    output_loss(session->output, cause, unit, count);
    user_events_loss(cause, count);
}

static int64_t unsampled_of(const struct cpu_account *account, bool with_owed)
{
    return (int64_t)(account->process_ns - account->sampled_ns -
                     (with_owed ? 0 : account->owed_ns));
}

void session_account(struct session *session, const struct cpu_account *account, uint64_t now)
{
    uint64_t agent_ns = agent_thread_cpu_time();
    agent_ns = MAX(agent_ns, session->agent_ns);
    output_usage(session->output, account->process_ns - session->process_ns,
                 agent_ns - session->agent_ns);
    session->process_ns = account->process_ns;
    session->agent_ns = agent_ns;

    /* At the end there are no more samples, so what they were owed is unsampled too. */
    bool last = session->state != SESSION_RUNNING;
    int64_t unsampled = unsampled_of(account, last) - unsampled_of(&session->first_account, true) -
                        (int64_t)session->unsampled_ns;
    if (!session->settings.cpu_sampling || unsampled < (int64_t)(last ? 1 : SMALLEST_UNSAMPLED_NS))
        return;
    session->unsampled_ns += (uint64_t)unsampled;
    uint64_t marker = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNSAMPLED);
    output_sample(session->output, &(struct sample){.time = now,
                                                    .weight_ns = (uint64_t)unsampled,
                                                    .frame_count = 1,
                                                    .frames = &marker});
}

void session_advance(struct session *session, uint64_t horizon, uint64_t now)
{
    if (session->newest_event != 0 && now > LONGEST_BACKLOG_NS)
        horizon = MIN(horizon, MAX(session->newest_event, now - LONGEST_BACKLOG_NS));
    session->newest_event = 0;
    notes_give(session->output, &session->notes_given);
    output_advance(session->output, horizon, now);
}

void session_stop(struct session *session, const char *how, int code, uint64_t now)
{
    session->state = SESSION_STOPPING;
    session->how = how;
    session->code = code;
    session->stopped_at = now;
    struct cpu_account account = cpu_account_read();
    session_account(session, &account, now);
    feed_stop(&session->events);
}

void session_close(struct session *session)
{
    notes_give(session->output, &session->notes_given);
    if (session->events.stream)
        output_note(session->output, "last_events",
                    "the runtime did not send its last events in time, and they are not counted");
    feed_abandon(&session->events);
    output_close(session->output, session->how, session->code);
    session->output = NULL;
    session->state = SESSION_ENDED;
    user_events_session_stop(session->id, session->how);
}
