#include "agent/store/output.h"

#include <errno.h>

#include "agent/core/log.h"
#include "agent/encode/context.h"
#include "agent/store/lock_events.h"
#include "agent/store/snapshot_queue.h"
#include "lib/base/clock.h"
#include "lib/base/utf16.h"
#include "lib/events/lock_fields.h"

/* Whoever looks for the samples of this much work needs the notes that say why there are none. */
#define TELLING_UNSAMPLED_NS (100 * NS_PER_MS)

static const uint64_t unsampled_frame = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNSAMPLED);

struct output {
    struct pending pending;
    struct encoder encoder;
    struct snapshot_queue snapshots;
    struct lock_types lock_types;
    size_t pending_limit;
    size_t backlog_limit;
    uint64_t flush_due;
    bool wanted;                 /* the run is worth a file */
    struct sample unsampled;     /* the sum of what came before it was */
    uint64_t hosts_unsampled_ns; /* that, without the agent's own */
    bool warned_of_backlog;
};

struct output *output_open(const struct output_options *options, struct error *error)
{
    struct output *output = calloc(1, sizeof *output);
    if (!output || !encoder_init(&output->encoder, options)) {
        if (output)
            encoder_release(&output->encoder);
        free(output);
        error_set_system(error, ENOMEM, "cannot start the trace");
        return NULL;
    }
    /* The last quarter is for the encoder's and the compressor's buffers. */
    output->pending_limit = output->backlog_limit = options->memory_limit / 8 * 3;
    output->flush_due = options->start_time + options->settings->flush_interval_ns;
    output->wanted =
        options->outlet || (options->flags & (SELFTRACE_CHUNK_DOTNET | SELFTRACE_CHUNK_COLLECTED));
    return output;
}

static bool writer_has_room(const struct output *output)
{
    const struct sink *sink = output->encoder.sink;
    return (sink->outlet ? sink->outlet->backlog : sink->backlog) <= output->backlog_limit;
}

static void encode_oldest(struct output *output)
{
    encoder_write(&output->encoder, pending_oldest(&output->pending));
    pending_remove_oldest(&output->pending);
}

/* Encodes ahead of the horizon if it must: a few events out of order beat lost ones. */
static bool make_room(struct output *output, struct tally arrival)
{
    while (pending_memory(&output->pending) + output->encoder.relay.stacks_size >
               output->pending_limit &&
           pending_oldest(&output->pending)) {
        if (writer_has_room(output)) {
            encode_oldest(output);
            continue;
        }
        bool has_outlet = output->encoder.sink->outlet != NULL;
        journal_lose(&output->encoder.journal, has_outlet ? "client_slow" : "disk_slow", arrival);
        if (!output->warned_of_backlog && !has_outlet)
            log_warn("the trace comes faster than %s takes it; raise max_memory, trace fewer "
                     "events or set a faster output. What is dropped is counted.",
                     output->encoder.settings->output);
        output->warned_of_backlog = true;
        return false;
    }
    return true;
}

static void lose_to_memory(struct output *output, struct tally arrival)
{
    journal_lose(&output->encoder.journal, sink_failure_cause(SINK_OUT_OF_MEMORY), arrival);
}

static void queue_sample(struct output *output, const struct sample *sample)
{
    const struct tally one = {.samples = 1};
    if (!make_room(output, one))
        return;
    size_t frames_size = sample->frame_count * sizeof *sample->frames;
    struct sample *copy =
        pending_add(&output->pending, sample->time, RECORD_SAMPLE,
                    sizeof *copy + frames_size + sample_context_size(sample->context));
    if (!copy) {
        lose_to_memory(output, one);
        return;
    }
    *copy = *sample;
    if (frames_size > 0)
        copy->frames = memcpy(copy + 1, sample->frames, frames_size);
    copy->context = sample_context_copy((char *)(copy + 1) + frames_size, sample->context);
    context_identify(copy->context, sample_stack_time(sample));
}

static void want_file(struct output *output)
{
    if (output->wanted)
        return;
    output->wanted = true;
    if (output->unsampled.frame_count > 0)
        queue_sample(output, &output->unsampled);
}

void output_sample(struct output *output, const struct sample *sample)
{
    if (!output->wanted && sample->kind == SAMPLE_CPU && sample->frame_count > 0 &&
        sample->frames[sample->frame_count - 1] == unsampled_frame) {
        uint64_t earlier_ns = output->unsampled.weight_ns;
        output->unsampled = *sample;
        output->unsampled.frames = &unsampled_frame;
        output->unsampled.frame_count = 1;
        output->unsampled.weight_ns += earlier_ns;
        output->hosts_unsampled_ns += sample->frame_count == 1 ? sample->weight_ns : 0;
        if (output->hosts_unsampled_ns >= TELLING_UNSAMPLED_NS)
            want_file(output);
        return;
    }
    want_file(output);
    queue_sample(output, sample);
}

static const struct definition lock_type = SELFTRACE_DEFINITION(LOCK_TYPE, "LockType");

static void tell_lock_type(struct output *output, const struct nettrace_event *event)
{
    SCOPED(buf) payload = {0};
    if (lock_types_tell(&output->lock_types, event, &payload))
        output_own_event(output, &(struct own_event){&lock_type, event->timestamp,
                                                     SELFTRACE_NO_THREAD, .payload = payload.data,
                                                     .payload_size = payload.size});
}

void output_event(struct output *output, const struct nettrace_event *event)
{
    const struct tally one = {.events = 1};
    struct lock_event room;
    tell_lock_type(output, event);
    event = lock_event_mend(event, &room);
    want_file(output);
    if (make_room(output, one) &&
        !relay_queue(&output->encoder.relay, &output->pending, RECORD_EVENT, event))
        lose_to_memory(output, one);
}

void output_own_event(struct output *output, const struct own_event *event)
{
    const struct tally one = {.events = 1};
    if (event->is_routine && !output->wanted)
        return;
    want_file(output);
    if (!make_room(output, one))
        return;
    struct own_event *copy = event->payload_size > OWN_EVENT_LIMIT
                                 ? NULL
                                 : pending_add(&output->pending, event->time, RECORD_OWN,
                                               sizeof *copy + event->payload_size);
    if (!copy) {
        lose_to_memory(output, one);
        return;
    }
    *copy = *event;
    if (event->payload_size > 0)
        copy->payload = memcpy(copy + 1, event->payload, event->payload_size);
}

static const struct definition mark = SELFTRACE_DEFINITION(MARK, "Mark");

void output_mark(struct output *output, uint64_t time, uint32_t thread_id, const char *text)
{
    SCOPED(buf) payload = {0};
    buf_put_u64(&payload, thread_id);
    utf16_write(&payload, text);
    if (payload.failed)
        lose_to_memory(output, (struct tally){.events = 1});
    else
        output_own_event(output, &(struct own_event){.definition = &mark,
                                                     .time = time,
                                                     .thread_id = SELFTRACE_NO_THREAD,
                                                     .payload = payload.data,
                                                     .payload_size = payload.size});
}

struct snapshot *output_snapshot(struct output *output, const struct snapshot_request *request,
                                 struct error *error)
{
    struct snapshot *snapshot =
        snapshot_queue_add(&output->snapshots, &output->encoder, request, error);
    if (snapshot && !request->without_trace)
        want_file(output);
    return snapshot;
}

uint64_t output_snapshot_due(const struct output *output)
{
    return snapshot_queue_due(&output->snapshots);
}

uint64_t output_usage_due(const struct output *output)
{
    return snapshot_queue_usage_due(&output->snapshots);
}

void output_new_stream(struct output *output)
{
    relay_new_stream(&output->encoder.relay);
}

void output_loss(struct output *output, const char *cause, const char *unit, uint64_t count)
{
    bool samples = strcmp(unit, "samples") == 0;
    journal_lose(&output->encoder.journal, cause,
                 samples ? (struct tally){.samples = count} : (struct tally){.events = count});
}

void output_list_losses(const struct output *output,
                        void (*tell)(void *context, const char *cause, const char *unit,
                                     uint64_t count),
                        void *context)
{
    const struct journal *journal = &output->encoder.journal;
    for (const struct journal_loss *loss = journal->losses;
         loss < journal->losses + journal->loss_count; loss++)
        tell(context, loss->cause, loss->samples ? "samples" : "events", loss->total);
}

void output_note(struct output *output, const char *topic, const char *text)
{
    journal_note(&output->encoder.journal, &output->encoder.chunk, topic, text);
}

void output_thread_name(struct output *output, uint32_t thread_id, const char *name)
{
    timeline_name_thread(&output->encoder.timeline, &output->encoder.chunk, thread_id, name);
}

void output_usage(struct output *output, const struct cpu_usage *usage)
{
    snapshot_queue_see_usage(&output->snapshots, usage->time);
    /* It waits its turn among the samples, so that both land in the same chunk. */
    struct cpu_usage *copy = writer_has_room(output) ? pending_add(&output->pending, usage->time,
                                                                   RECORD_USAGE, sizeof *copy)
                                                     : NULL;
    if (copy)
        *copy = *usage;
    else
        journal_count_usage(&output->encoder.journal, usage);
}

void output_advance(struct output *output, uint64_t horizon, uint64_t now)
{
    const struct pending_record *oldest;
    while ((oldest = pending_oldest(&output->pending)) && oldest->time < horizon &&
           writer_has_room(output))
        encode_oldest(output);
    uint64_t reached = MIN(horizon, now);
    if (oldest)
        reached = MIN(reached, oldest->time);
    if (writer_has_room(output))
        snapshot_queue_advance(&output->snapshots, &output->encoder, reached);
    if (now < output->flush_due)
        return;

    /* Keeps the beat, or rounds that come a little early would make every interval longer. */
    uint64_t interval = output->encoder.settings->flush_interval_ns;
    output->flush_due += interval;
    if (output->flush_due <= now)
        output->flush_due = now + interval;
    if (output->wanted && writer_has_room(output))
        encoder_flush(&output->encoder, reached);
    /* Behind a stalled disk, ended threads must not pile up: their events then lack a name. */
    timeline_sweep(&output->encoder.timeline, MIN(horizon, now));
}

void output_bequeath(struct output *output)
{
    output->encoder.sink->bequeaths = true;
}

void output_close(struct output *output, const char *how, int code)
{
    /* A record takes less room encoded than queued, so the backlog may grow by these. */
    while (pending_oldest(&output->pending))
        encode_oldest(output);
    if (output->wanted)
        encoder_finish(&output->encoder, clock_now(), how, code);
    snapshot_queue_finish(&output->snapshots, &output->encoder);
    encoder_release(&output->encoder);
    pending_release(&output->pending);
    free(output);
}
