#include "agent/runtime/names_feed.h"

#include "agent/runtime/feed.h"
#include "agent/runtime/held_start.h"
#include "agent/runtime/method_names.h"
#include "agent/runtime/port.h"
#include "agent/session/notes.h"
#include "lib/base/clock.h"

/* A rundown holds up the runtime's compiler, so a host that keeps losing names gets few. */
#define RUNDOWN_INTERVAL_NS (30 * NS_PER_S)

static struct feed live;
static struct feed replaced; /* until it has sent its rest */
static struct feed rundown;
static bool wanted;
static bool names_missing;
static bool move_wanted;
static uint64_t next_rundown;
static uint32_t stream_buffer_mb;
static size_t stream_queue_limit;

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    (void)context;
    (void)error;
    method_names_take(event);
    return true;
}

static void on_lost(void *context, uint64_t count)
{
    (void)context;
    (void)count;
    names_missing = true;
    notes_add(LOG_LEVEL_INFO, "method_names_lost",
              "the runtime dropped some methods' names, which were then asked for again; frames "
              "may be unnamed until then, and a larger max_memory prevents it");
}

static void failed(const struct error *error)
{
    notes_add(LOG_LEVEL_WARN, "method_names",
              "managed frames went without names, which each new session asks for again: %s",
              error->message);
}

static void start(struct feed *feed, uint64_t keywords)
{
    static const struct nettrace_callbacks callbacks = {.event = on_event, .lost = on_lost};
    struct ipc_provider provider = {METHOD_NAMES_PROVIDER, keywords, METHOD_NAMES_LEVEL, "", NULL};
    struct ipc_tracing tracing = {.buffer_mb = stream_buffer_mb,
                                  .rundown = feed == &rundown,
                                  .without_stacks = true,
                                  .providers = &provider,
                                  .provider_count = 1};
    struct error error;
    if (!feed_start(feed,
                    &(struct stream_options){.tracing = tracing,
                                             .queue_limit = stream_queue_limit,
                                             .callbacks = &callbacks},
                    &error))
        failed(&error);
}

void names_feed_start(uint32_t buffer_mb, size_t queue_limit)
{
    if (wanted && !live.failed && !rundown.failed)
        return;
    wanted = true;
    rundown.failed = false;
    stream_buffer_mb = buffer_mb;
    stream_queue_limit = queue_limit;
    names_missing = port_has_met_runtime() && !held_start_is_on();
    next_rundown = 0;
    method_names_expect();
    feed_abandon(&live);
    start(&live, METHOD_NAMES_KEYWORDS);
}

static void move_if_wanted(void)
{
    if (!move_wanted || replaced.stream)
        return;
    move_wanted = false;
    if (!wanted || !live.stream)
        return;
    replaced = live;
    start(&live, METHOD_NAMES_KEYWORDS);
    feed_stop(&replaced);
}

void names_feed_move_last(void)
{
    move_wanted = true;
    move_if_wanted();
}

bool names_feed_pump(void)
{
    enum {
        LOADER_KEYWORD = 0x8
    };
    struct error error;
    if (!feed_pump(&replaced, &error) || !feed_pump(&live, &error) || !feed_pump(&rundown, &error))
        failed(&error);
    move_if_wanted();
    if (names_missing && wanted && live.stream && !rundown.stream && !rundown.failed &&
        clock_now() >= next_rundown) {
        names_missing = false;
        next_rundown = clock_now() + RUNDOWN_INTERVAL_NS;
        start(&rundown, LOADER_KEYWORD);
        feed_stop(&rundown);
    }
    return live.stream || replaced.stream || rundown.stream;
}

bool names_feed_is_behind(void)
{
    return rundown.stream || (names_missing && live.stream && next_rundown == 0);
}

void names_feed_stop(void)
{
    wanted = false;
    feed_stop(&live);
}

void names_feed_abandon(void)
{
    wanted = false;
    feed_abandon(&live);
    feed_abandon(&replaced);
    feed_abandon(&rundown);
}
