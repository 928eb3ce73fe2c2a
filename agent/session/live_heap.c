#include "agent/session/live_heap.h"

#include "agent/code/code_map.h"
#include "agent/core/budget.h"
#include "agent/core/pages.h"
#include "agent/encode/live_table.h"
#include "agent/runtime/raised_events.h"
#include "agent/runtime/survivors.h"
#include "agent/session/session_events.h"
#include "agent/session/sessions.h"
#include "lib/base/clock.h"
#include "lib/events/runtime_events.h"

/* AllocationSampling, GCHeapSurvivalAndMovement and GC. */
#define KEYWORDS UINT64_C(0x80000400001)
#define PRIVATE_GC_KEYWORD 0x1
/* The tap has delivered an event by then, or never will. */
#define LONGEST_DELAY_NS NS_PER_S

enum {
    PIECE_OF_ID = 1,
    MOST_PIECES = 12,
    RECORDS = 4096,
    KEPT_FOR_TRUST = 16,
};

/* How an object was allocated. The frames are followed by the context and the type's name. */
struct birth {
    struct sample sample;
    const char *type_name;
    uint64_t frames[];
};

/* Never unmapped, since a thread of the host may be in it at any time. */
static struct survivors *survivors;

static struct {
    struct tap tap;
    struct feed feed;
    uint32_t private_channel;
    struct record {
        uint64_t site;
        uint8_t kept; /* in a row */
    } * records; /* by a site's hash: what became of its latest objects at their first collection */
    struct buf text;
    struct entry {
        struct birth *birth; /* until it is listed */
        uint64_t site;       /* a hash of its stack and type, until its first collection; or 0 */
        bool is_listed;      /* it was given to the table */
    } * entries;             /* by slot */
} shared;

static uint16_t id_of(const struct iovec *pieces)
{
    uint16_t id;
    memcpy(&id, pieces[PIECE_OF_ID].iov_base, sizeof id);
    return id;
}

static bool sift_private(uint32_t channel, uint32_t depth, const struct iovec *pieces, size_t count)
{
    (void)channel;
    (void)depth;
    (void)count;
    if (id_of(pieces) == PRIVATE_BACKGROUND_MARKED)
        survivors_see_marks(survivors);
    return true;
}

/* On the runtime's threads. Only a sample goes on, with its tag in place of its AllocationKind. */
static bool sift(uint32_t channel, uint32_t depth, const struct iovec *pieces, size_t count)
{
    uint16_t id = id_of(pieces);
    const struct iovec *last = &pieces[count - 1];
    struct cursor payload = cursor_over(last->iov_base, last->iov_len);
    if (id != CLR_ALLOCATION_SAMPLE) {
        survivors_see(survivors, id, payload);
        return true;
    }
    const struct survivor *taken = survivors_adopt(survivors, payload);
    if (!taken || count >= MOST_PIECES)
        return true;
    uint32_t tag = taken->tag;
    struct iovec tagged[MOST_PIECES];
    memcpy(tagged, pieces, (count - 1) * sizeof *pieces);
    tagged[count - 1] = (struct iovec){&tag, sizeof tag};
    tagged[count] = (struct iovec){(char *)last->iov_base + sizeof tag, last->iov_len - sizeof tag};
    return raised_add(channel, depth, tagged, count + 1);
}

static bool listens(const struct session *session)
{
    return session_is_open(session) && session->settings.live_heap;
}

static void tell(const char *topic, const char *lack, struct error cause)
{
    SESSIONS_FOREACH (session)
        if (listens(session))
            session_tell_lack(session, topic, lack, cause);
}

static void record_look(uint64_t site, bool was_kept)
{
    struct record *record = &shared.records[site % RECORDS];
    /* Most sites keep nothing, and must not push out those that do. */
    if (record->site != site && !was_kept)
        return;
    if (record->site != site)
        *record = (struct record){.site = site};
    record->kept = was_kept ? (uint8_t)MIN(record->kept + 1, KEPT_FOR_TRUST) : 0;
}

/*
 * What no collection has looked at is mostly garbage, but not where all that came from the same
 * place was kept. Leaving that out would hide a leak's last hundreds of megabytes.
 */
static bool keeps_all(uint64_t site)
{
    const struct record *record = &shared.records[site % RECORDS];
    return site != 0 && record->site == site && record->kept == KEPT_FOR_TRUST;
}

static void take_birth(void *context, const struct nettrace_event *event)
{
    (void)context;
    struct allocation_sample_fields told = decode_allocation_sample(event);
    uint32_t slot = told.AllocationKind % SURVIVOR_SLOTS;
    struct entry *entry = &shared.entries[slot];
    uint8_t state = survivors->states[slot];
    if (state < SURVIVOR_NEW || entry->birth || entry->is_listed ||
        survivors->slots[slot].tag != told.AllocationKind)
        return;
    size_t frames_size = event->frame_count * sizeof *event->frames;
    entry->site = map_hash(event->frames, frames_size) + told.TypeID / 8;
    if (state == SURVIVOR_DEAD)
        return;
    const char *name = event_text_in(&shared.text, told.TypeName);
    size_t context_size = sample_context_size(event->context);
    struct birth *birth = malloc(sizeof *birth + frames_size + context_size + strlen(name) + 1);
    if (!birth)
        return;
    char *rest = mempcpy(birth->frames, event->frames, frames_size);
    birth->sample = (struct sample){.time = event->timestamp,
                                    .thread_id = (uint32_t)event->thread_id,
                                    .epoch = CODE_EPOCH_UNKNOWN,
                                    .frame_count = event->frame_count,
                                    .frames = birth->frames,
                                    .context = sample_context_copy(rest, event->context)};
    birth->type_name = memcpy(rest + context_size, name, strlen(name) + 1);
    entry->birth = birth;
}

/* Such an object is followed all the same, and counts without a stack. */
static void count_lost(void *context, const char *cause, uint64_t count)
{
    (void)context;
    SESSIONS_FOREACH (session)
        if (listens(session))
            session_count_loss(session, cause, "events", count);
}

static void list(uint32_t slot)
{
    const struct survivor *one = &survivors->slots[slot];
    struct entry *entry = &shared.entries[slot];
    struct birth birth = entry->birth ? *entry->birth : (struct birth){.sample.time = one->born};
    birth.sample.count = one->bytes;
    entry->is_listed =
        live_table_add(LIVE_MANAGED, &(struct live_birth){.sample = &birth.sample,
                                                          .return_addresses = true,
                                                          .type_name = birth.type_name,
                                                          .handle = slot});
    if (entry->is_listed) {
        free(entry->birth);
        entry->birth = NULL;
    }
}

static void update_records(void)
{
    /* Deaths come last, so that one of them outweighs all that the same collection kept. */
    for (int state = SURVIVOR_ALIVE; state <= SURVIVOR_DEAD; state++) {
        for (uint32_t slot = 0; slot < SURVIVOR_SLOTS; slot++) {
            struct entry *entry = &shared.entries[slot];
            if (survivors->states[slot] != state || entry->site == 0)
                continue;
            record_look(entry->site, state == SURVIVOR_ALIVE);
            entry->site = 0;
        }
    }
}

static bool is_due(uint32_t slot, uint8_t state, uint64_t now)
{
    const struct survivor *one = &survivors->slots[slot];
    const struct entry *entry = &shared.entries[slot];
    if (state == SURVIVOR_NEW)
        return entry->birth && keeps_all(entry->site);
    return state == SURVIVOR_ALIVE && !entry->is_listed && one->era == survivors->era &&
           (entry->birth || one->born + LONGEST_DELAY_NS < now);
}

/* Brings the table up to the last collection. */
static void read_verdicts(uint64_t now)
{
    bool some_died = false;
    update_records();
    for (uint32_t slot = 0; slot < SURVIVOR_SLOTS; slot++) {
        uint8_t state = survivors->states[slot];
        struct entry *entry = &shared.entries[slot];
        if (state == SURVIVOR_DEAD) {
            some_died |= entry->is_listed;
            free(entry->birth);
            *entry = (struct entry){0};
            survivors_free(survivors, slot);
        } else if (is_due(slot, state, now)) {
            list(slot);
        }
    }
    if (!some_died)
        return;
    struct live_blocks blocks = live_table_blocks(LIVE_MANAGED);
    for (size_t i = 0; i < blocks.count; i++)
        if (!shared.entries[blocks.items[i].handle].is_listed)
            blocks.items[i].bytes = 0;
    live_table_sweep(LIVE_MANAGED);
}

static void stop(void)
{
    feed_abandon(&shared.feed);
    tap_close(&shared.tap);
    if (shared.private_channel != 0)
        tap_channel_close(shared.private_channel);
    for (uint32_t slot = 0; shared.entries && slot < SURVIVOR_SLOTS; slot++)
        free(shared.entries[slot].birth);
    free(shared.entries);
    free(shared.records);
    buf_release(&shared.text);
    memset(&shared, 0, sizeof shared);
}

static bool start(const struct settings *settings, struct error *error)
{
    static const struct nettrace_callbacks none;
    if (!survivors)
        survivors = pages_map(sizeof *survivors);
    shared.entries = calloc(SURVIVOR_SLOTS, sizeof *shared.entries);
    shared.records = calloc(RECORDS, sizeof *shared.records);
    if (!survivors || !shared.entries || !shared.records)
        return error_set(error, "out of memory");
    survivors->era++;
    survivors->is_lost = survivors->has_marked = false;
    char private_tracepoint[TAP_NAME_SIZE];
    shared.private_channel = tap_channel_open(0, sift_private, private_tracepoint);
    if (shared.private_channel == 0)
        return error_set(error, "too many sessions have mixed stacks");
    struct tap_options options = {.max_depth = settings->max_depth,
                                  .budget = (size_t)budget_runtime_mb(settings) << 20,
                                  .raiser = sift,
                                  .event = take_birth,
                                  .lost = count_lost};
    struct ipc_provider providers[] = {
        {RUNTIME_PROVIDER, KEYWORDS, 4, "", shared.tap.tracepoint},
        {PRIVATE_PROVIDER, PRIVATE_GC_KEYWORD, 4, "", private_tracepoint}};
    return tap_open(&shared.tap, &options, error) &&
           feed_start(&shared.feed,
                      &(struct stream_options){.tracing = {.buffer_mb = 1,
                                                           .to_tracepoints = true,
                                                           .providers = providers,
                                                           .provider_count = COUNT_OF(providers)},
                                               .queue_limit = budget_queue(settings),
                                               .callbacks = &none,
                                               .open_device = tap_device_open},
                      error);
}

static void give_up(const struct error *error)
{
    stop();
    live_table_close(LIVE_MANAGED);
    tell("live_heap", "live-heap is off", *error);
}

void live_heap_join(struct session *session)
{
    struct error error;
    if (!session->settings.live_heap || shared.feed.stream)
        return;
    stop();
    live_table_close(LIVE_MANAGED);
    if (!start(&session->settings, &error))
        give_up(&error);
}

static void *begin(struct session *session, uint64_t now)
{
    (void)now;
    return session->settings.live_heap ? session : NULL;
}

static uint64_t run_round(void *state, uint64_t now)
{
    (void)state;
    struct error error;
    const struct stream *stream = shared.feed.stream;
    if (stream && stream->state >= STREAM_OPEN && stream->session_id != 0 &&
        !live_table_is_open(LIVE_MANAGED))
        live_table_open(LIVE_MANAGED, NULL);
    tap_pump(&shared.tap);
    if (!feed_pump(&shared.feed, &error))
        give_up(&error);
    if (!shared.entries || !live_table_is_open(LIVE_MANAGED))
        return UINT64_MAX;
    if (!survivors->is_lost) {
        read_verdicts(now);
        return UINT64_MAX;
    }
    error_set(&error, "a collection could not be followed, as with another collector than the "
                      "runtime's own; the view `live` ends here");
    give_up(&error);
    return UINT64_MAX;
}

/* Collections go on unseen, so nothing that was known holds afterwards. */
static void pause_following(void *state)
{
    (void)state;
    struct error cause;
    error_set(&cause, "the agent stopped while the host changed its user or namespaces");
    if (live_table_is_open(LIVE_MANAGED))
        tell("live_heap_gap", "live-heap has started afresh, and lacks older objects", cause);
    stop();
    live_table_close(LIVE_MANAGED);
}

static void end(void *state)
{
    bool is_shared = false;
    SESSIONS_FOREACH (session)
        is_shared |= listens(session) && session != state;
    run_round(state, clock_now());
    if (!is_shared)
        stop();
}

const struct observer live_heap_observer = {
    .begin = begin, .round = run_round, .pause = pause_following, .end = end};
