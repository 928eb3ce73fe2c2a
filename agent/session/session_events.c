#include "agent/session/session_events.h"

#include "agent/core/budget.h"
#include "agent/core/notes.h"
#include "agent/kernel/user_events.h"
#include "agent/runtime/names_feed.h"
#include "agent/session/live_heap.h"
#include "agent/session/request_feed.h"
#include "config/providers.h"
#include "config/words.h"
#include "lib/base/clock.h"
#include "lib/events/cut_stack.h"

#define PUBLISHED_PREFIX "selftrace_dotnet_"

void session_record_event(struct session *session, const struct nettrace_event *event)
{
    session->event_count++;
    thrown_see_event(&session->thrown, event);
    output_event(session->output, event);
}

void session_take_event(void *session, const struct nettrace_event *event)
{
    if (observers_event(session, event))
        session_record_event(session, event);
}

static void take_tapped_event(void *context, const struct nettrace_event *event)
{
    struct session *session = context;
    if (!session->events.meters || meter_feed_see(session->events.meters, event))
        session_take_event(session, event);
}

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    (void)error;
    struct session *session = context;
    session->newest_event = event->timestamp;
    struct cut_stack room;
    session_take_event(session, cut_stack_mark(event, &room));
    return true;
}

static void on_lost(void *context, uint64_t count)
{
    session_count_loss(context, "runtime_buffer_full", "events", count);
}

static void on_tapped_lost(void *context, const char *cause, uint64_t count)
{
    session_count_loss(context, cause, "events", count);
}

void session_tell_lack(struct session *session, const char *topic, const char *lack,
                       struct error cause)
{
    error_prefix(&cause, "%s", lack);
    if (!session->options.lacks) {
        notes_add(LOG_LEVEL_WARN, topic, "%s", cause.message);
        return;
    }
    output_note(session->output, topic, cause.message);
    session->options.lacks(session->options.context, cause.message);
}

static void events_failed(struct session *session, const struct error *error)
{
    session_tell_lack(session, "runtime_events", "the runtime's events are off", *error);
}

static void stacks_stay_managed(struct session *session, const struct error *error)
{
    session_tell_lack(session, "event_stacks", "the stacks of events have managed frames only",
                      *error);
}

static void publishing_failed(struct session *session, const struct error *error)
{
    session_tell_lack(session, "user_events", "the runtime's events do not go to user_events",
                      *error);
}

/* The runtime looks for a tracepoint by the name of the event's provider, and must find one. */
static bool check_tracepoints(const struct settings *settings, struct error *error)
{
    VEC_FOREACH (provider, &settings->runtime_providers)
        if (strcmp(provider->name, "*") == 0)
            return error_set(error, "the provider * cannot be used for that; name each provider");
    return true;
}

static char *published_name(const char *provider)
{
    struct buf name = {0};
    buf_put_text(&name, PUBLISHED_PREFIX);
    for (; *provider; provider++)
        buf_put_u8(&name, is_letter(*provider) || is_digit(*provider) ? (uint8_t)*provider : '_');
    return buf_take_text(&name);
}

/* `options` says where the events go. */
static bool start_feed(struct session *session, struct feed *feed, struct stream_options options,
                       struct error *error)
{
    static const struct nettrace_callbacks callbacks = {.event = on_event, .lost = on_lost};
    const struct settings *settings = &session->settings;
    bool publishes = feed == &session->published;
    size_t count = settings->runtime_providers.count;
    struct ipc_provider *providers = calloc(count, sizeof *providers);
    bool ok = providers != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        const struct provider *provider = &settings->runtime_providers.items[i];
        providers[i] = (struct ipc_provider){
            provider->name, provider->keywords, provider->level, provider->arguments,
            publishes ? published_name(provider->name) : session->tap.tracepoint};
        if (strcmp(provider->name, RUNTIME_PROVIDER) == 0)
            providers[i].keywords &= ~always_on_keywords(settings);
        ok = providers[i].tracepoint != NULL;
    }
    options.tracing = (struct ipc_tracing){.buffer_mb = budget_runtime_mb(settings),
                                           .to_tracepoints = options.open_device != NULL,
                                           .left_out = always_on_left_out(settings),
                                           .providers = providers,
                                           .provider_count = count};
    options.queue_limit = budget_queue(settings);
    options.callbacks = &callbacks;
    options.context = session;
    ok = ok ? feed_start(feed, &options, error) : error_set(error, "out of memory");
    for (size_t i = 0; publishes && providers && i < count; i++)
        free((char *)providers[i].tracepoint);
    free(providers);
    return ok;
}

static void open_tap(struct session *session)
{
    const struct settings *settings = &session->settings;
    /* The runtime has no buffer for such a session, and the tap takes its share. */
    struct tap_options options = {.max_depth = settings->max_depth,
                                  .budget = (size_t)budget_runtime_mb(settings) << 20,
                                  .event = take_tapped_event,
                                  .lost = on_tapped_lost,
                                  .context = session};
    struct error error;
    if (!check_tracepoints(settings, &error) || !tap_open(&session->tap, &options, &error))
        stacks_stay_managed(session, &error);
}

bool session_has_event_sources(const struct session *session)
{
    VEC_FOREACH (provider, &session->settings.runtime_providers)
        if (strcasecmp(provider->name, RUNTIME_PROVIDER) != 0)
            return true;
    return false;
}

static void start_recording(struct session *session)
{
    struct error error;
    struct stream_options options = {0};
    tap_close(&session->tap);
    output_new_stream(session->output);
    if (session->settings.event_stacks == EVENT_STACKS_MIXED)
        open_tap(session);
    if (session->tap.channel != 0)
        options =
            (struct stream_options){.open_device = tap_device_open, .may_stream_instead = true};
    if (!start_feed(session, &session->events, options, &error))
        events_failed(session, &error);
    else if (session_has_event_sources(session) || session->settings.requests)
        names_feed_move_last();
}

static bool choose_device(const struct settings *settings, struct error *error)
{
    return user_events_choose_device(settings->user_events_device) ||
           error_set(error, "out of memory");
}

static void start_publishing(struct session *session)
{
    struct error error;
    struct stream_options options = {.open_device = user_events_open_device};
    feed_abandon(&session->published);
    if (!check_tracepoints(&session->settings, &error) ||
        !choose_device(&session->settings, &error) ||
        !start_feed(session, &session->published, options, &error))
        publishing_failed(session, &error);
}

void session_start_events(struct session *session)
{
    if (session->settings.runtime_providers.count == 0 || session->events.stream ||
        session->events.failed)
        return;
    request_feed_join(session);
    live_heap_join(session);
    start_recording(session);
    always_on_start(session);
    if (session->settings.publish == PUBLISH_ALL && !session->published.failed)
        start_publishing(session);
}

/* The first session starts before the collector, which holds the device and drops it to pause. */
static void keep_publishing(struct session *session)
{
    const struct settings *settings = &session->settings;
    struct error error;
    if (!choose_device(settings, &error) || !user_events_open(&error)) {
        /* Most kernels have none, which is news only to a user who asked for more. */
        bool asked = settings->publish == PUBLISH_ALL || *settings->user_events_device;
        if (asked && session->options.lacks)
            session_tell_lack(session, "user_events", "nothing is published", error);
        else
            notes_add(asked ? LOG_LEVEL_WARN : LOG_LEVEL_INFO, "user_events", "%s", error.message);
        session->device_refused = true;
    } else if (!session->announced) {
        session->announced = true;
        user_events_session_start(session->id, settings->output);
    }
}

void session_pump_events(struct session *session)
{
    struct error error;
    if (session->settings.publish != PUBLISH_OFF && !session->device_refused)
        keep_publishing(session);
    const struct stream *stream = session->events.stream;
    if (session->tap.channel != 0 && stream && stream->streams_instead) {
        tap_close(&session->tap);
        stacks_stay_managed(session, &stream->obstacle);
    }
    /* Before a pause, which takes the port away. */
    if (stream && stream->stop_wanted)
        feed_abandon(&session->published);
    bool flows = session->state == SESSION_RUNNING && stream && stream->state >= STREAM_OPEN;
    tap_pump(&session->tap);
    always_on_pump(session);
    if (!feed_pump(&session->events, &error))
        events_failed(session, &error);
    if (flows)
        thrown_read(&session->thrown, clock_now());
    thrown_write(&session->thrown, session->output);
    if (!feed_pump(&session->published, &error))
        publishing_failed(session, &error);
}

void session_stop_events(struct session *session)
{
    const struct stream *stream = session->events.stream;
    if (stream && stream->state >= STREAM_OPEN)
        thrown_read(&session->thrown, session->stopped_at);
    /* A tap has each event as it is raised, so there is no rest to wait for. */
    if (session->tap.channel != 0 && stream && stream->state == STREAM_OPEN &&
        !stream->streams_instead && !session->events.meters)
        feed_abandon(&session->events);
    feed_stop(&session->events);
    feed_abandon(&session->published);
}

void session_end_events(struct session *session)
{
    if (session->events.stream && session->tap.channel == 0)
        output_note(session->output, "last_events",
                    "the runtime did not send its last events in time, and they are not counted");
    tap_close(&session->tap);
    /* Only now may a short program's first event have come, and its end has stopped the count. */
    if (strcmp(session->how, "stopped") != 0 && session->thrown.events > 0)
        thrown_read(&session->thrown, session->stopped_at);
    always_on_end(session);
    thrown_write(&session->thrown, session->output);
    feed_abandon(&session->events);
    feed_abandon(&session->published);
}
