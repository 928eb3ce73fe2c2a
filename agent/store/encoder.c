#include "agent/store/encoder.h"

#include <unistd.h>

#include "agent/store/writer_thread.h"
#include "lib/events/selftrace_events.h"

/* Each frame starts with an empty window of 64 KiB, which costs little in a frame of this size. */
#define MAX_PART_SIZE ((size_t)256 * 1024)
/* Or the smallest chunks would hold their preamble and one event each. */
#define MIN_PART_SIZE ((size_t)16 * 1024)
/* A window lets go of a chunk at a time, and each chunk repeats the names that it uses. */
#define CHUNKS_IN_WINDOW 8

bool encoder_init(struct encoder *encoder, const struct output_options *options)
{
    const struct settings *settings = options->settings;
    encoder->settings = settings;
    encoder->flags = options->flags;
    encoder->size_limit = settings->chunk_size ? settings->chunk_size : UINT64_MAX;
    /* The cap cannot delete an open chunk, and should leave a closed one beside it. */
    if (settings->max_disk)
        encoder->size_limit = MIN(encoder->size_limit, settings->max_disk / 2);
    encoder->duration_limit =
        settings->chunk_duration_ns ? settings->chunk_duration_ns : UINT64_MAX;
    if (settings->window_ns && !options->outlet) {
        encoder->size_limit = MIN(encoder->size_limit, settings->window_size / CHUNKS_IN_WINDOW);
        encoder->duration_limit =
            MIN(encoder->duration_limit, settings->window_ns / CHUNKS_IN_WINDOW);
    }
    encoder->part_size = MIN(MAX_PART_SIZE, options->memory_limit / 16);
    encoder->part_size = MAX(MIN(encoder->part_size, encoder->size_limit / 4), MIN_PART_SIZE);
    encoder->chunk.time = options->start_time;
    encoder->journal.sampled_since_ns = -(int64_t)options->owed_cpu_ns;
    encoder->relay.sampling = settings->cpu_sampling;
    encoder->timeline.has_states = settings->thread_time;
    encoder->timeline.keeps_stacks =
        settings->thread_time || settings->native_memory || settings->perf_events.count > 0;
    encoder->program = strdup(options->program);
    encoder->sink = writer_thread_add_sink(options);
    return encoder->program && encoder->sink;
}

void encoder_release(struct encoder *encoder)
{
    if (encoder->sink)
        writer_thread_remove_sink(encoder->sink);
    chunk_release(&encoder->chunk);
    names_release(&encoder->names);
    timeline_release(&encoder->timeline);
    relay_release(&encoder->relay);
    journal_release(&encoder->journal);
    for (size_t kind = 0; kind < LIVE_KINDS; kind++)
        live_reading_release(&encoder->live[kind]);
    free(encoder->program);
}

static void write_preamble(struct encoder *encoder, uint32_t sample_rate)
{
    struct chunk *chunk = &encoder->chunk;
    char run_id[CHUNK_NAME_SIZE];
    chunk_name_run_id(&encoder->sink->run, run_id);
    SCOPED(buf) settings = {0};
    settings_print_shareable(encoder->settings, &settings);

    buf_put_u32(&chunk->payload, SELFTRACE_FORMAT_VERSION);
    chunk_put_utf16(chunk, SELFTRACE_VERSION);
    chunk_put_utf16(chunk, run_id);
    buf_put_u32(&chunk->payload, chunk->sequence);
    chunk_put_utf16(chunk, encoder->program);
    buf_put_u32(&chunk->payload, encoder->flags);
    buf_put_u32(&chunk->payload, sample_rate);
    chunk_put_utf16(chunk, buf_text(&settings));
    chunk_write(chunk, OWN_CHUNK);
    VEC_FOREACH (provider, &encoder->settings->runtime_providers) {
        chunk_put_utf16(chunk, provider->name);
        buf_put_u64(&chunk->payload, provider->keywords);
        buf_put_u32(&chunk->payload, provider->level);
        chunk_write(chunk, OWN_PROVIDER);
    }

    /* TraceEvent takes this for the process's start. An older event, as a later chunk can hold,
     * would make it see a second process and lose the names of frames. */
    if (chunk->sequence == 1) {
        buf_put_varuint(&chunk->payload, (uint64_t)getpid());
        chunk_put_utf8(chunk, encoder->program);
        chunk_put_utf8(chunk, ""); /* the namespace */
        chunk_write(chunk, OWN_PROCESS);
    }
    journal_write_notes(&encoder->journal, chunk);
}

static void write_live_memory(struct encoder *encoder)
{
    const bool wanted[] = {[LIVE_MANAGED] = encoder->settings->live_heap,
                           [LIVE_NATIVE] = encoder->settings->native_memory};
    for (enum live_kind kind = 0; kind < LIVE_KINDS; kind++)
        if (wanted[kind])
            live_reading_write(&encoder->live[kind], kind, &encoder->chunk, &encoder->names);
}

static bool begin_chunk(struct encoder *encoder)
{
    uint32_t sample_rate = encoder->settings->cpu_sampling ? encoder->settings->rate : 0;
    if (!chunk_begin(&encoder->chunk, sample_rate))
        return false;
    encoder->bytes = nettrace_writer_output(encoder->chunk.writer);
    encoder->began_at = encoder->chunk.time;
    encoder->sent_size = 0;
    names_forget(&encoder->names);
    write_preamble(encoder, sample_rate);
    timeline_begin_chunk(&encoder->timeline, &encoder->chunk, &encoder->names);
    size_t size = nettrace_writer_size(encoder->chunk.writer);
    write_live_memory(encoder);
    encoder->live_size = nettrace_writer_size(encoder->chunk.writer) - size;
    return true;
}

static void lose_to_memory(struct encoder *encoder, struct tally lost)
{
    journal_lose(&encoder->journal, sink_failure_cause(SINK_OUT_OF_MEMORY), lost);
}

/* Sends the writer's output, which must hold every event so far. False if that ended the chunk. */
static bool send_part(struct encoder *encoder, bool ends_chunk)
{
    struct chunk *chunk = &encoder->chunk;
    struct sink_part part = {
        .sequence = chunk->sequence,
        .ends_chunk = ends_chunk,
        .in_flood = encoder->bytes->size >= encoder->part_size,
        .tally = chunk->unsent,
        .begin = encoder->began_at,
        .end = chunk->time,
        .bytes = encoder->bytes->data,
        .size = encoder->bytes->size,
    };
    if (encoder->bytes->failed || !writer_thread_submit(encoder->sink, &part)) {
        lose_to_memory(encoder, chunk->unsent);
        ends_chunk = true;
    }
    encoder->sent_size += part.size;
    chunk->unsent = (struct tally){0};
    buf_clear(encoder->bytes);
    if (ends_chunk)
        chunk_drop(chunk);
    return !ends_chunk;
}

static void collect_losses(struct encoder *encoder)
{
    for (enum sink_failure failure = 0; failure < SINK_FAILURE_COUNT; failure++) {
        struct tally lost = {
            .events = atomic_exchange(&encoder->sink->lost_events[failure], 0),
            .samples = atomic_exchange(&encoder->sink->lost_samples[failure], 0),
        };
        journal_lose(&encoder->journal, sink_failure_cause(failure), lost);
    }
}

/* Opens a chunk if there is none, or if the writer thread gave up the last. */
static bool have_chunk(struct encoder *encoder)
{
    struct chunk *chunk = &encoder->chunk;
    if (!chunk->writer)
        return begin_chunk(encoder);
    if (atomic_load_explicit(&encoder->sink->failed_sequence, memory_order_acquire) !=
        chunk->sequence)
        return true;
    /* Sent only to be counted, under the cause that the writer thread has for this chunk. */
    nettrace_writer_flush(chunk->writer);
    send_part(encoder, true);
    return begin_chunk(encoder);
}

static void write_counts(struct encoder *encoder)
{
    collect_losses(encoder);
    journal_write_counts(&encoder->journal, &encoder->chunk);
}

static bool rotation_is_due(const struct encoder *encoder)
{
    /* With this part, and another like it, so that a chunk ends under its limit and not over. */
    uint64_t encoded = encoder->sent_size + 2 * encoder->bytes->size;
    /* Or small chunks would do nothing but repeat what is alive. */
    bool has_news = encoder->sent_size + encoder->bytes->size >= 2 * encoder->live_size;
    return (has_news && encoded * encoder->sink->ratio / SINK_RATIO_ONE >= encoder->size_limit) ||
           encoder->chunk.time - encoder->began_at >= encoder->duration_limit ||
           encoder->sink->crowded_sequence == encoder->chunk.sequence;
}

static void send_or_rotate(struct encoder *encoder, bool wrote_counts)
{
    nettrace_writer_flush(encoder->chunk.writer);
    bool rotate = rotation_is_due(encoder);
    if (rotate) {
        timeline_end_chunk(&encoder->timeline, &encoder->chunk, &encoder->names);
        if (!wrote_counts)
            write_counts(encoder);
        nettrace_writer_finish(encoder->chunk.writer);
    }
    send_part(encoder, rotate);
}

static void write_record(struct encoder *encoder, const struct pending_record *record)
{
    struct chunk *chunk = &encoder->chunk;
    if (record->time < chunk->time)
        encoder->journal.late_count++;
    nettrace_writer_trim(chunk->writer);
    timeline_advance(&encoder->timeline, chunk, &encoder->names, record->time);
    if (record->kind == RECORD_SAMPLE) {
        const struct sample *sample = (const struct sample *)record->body;
        timeline_write_sample(&encoder->timeline, chunk, &encoder->names, sample);
        journal_count_sample(&encoder->journal, sample);
        chunk->unsent.samples++;
    } else if (record->kind == RECORD_OWN) {
        chunk_write_own(chunk, (const struct own_event *)record->body);
        chunk->unsent.events++;
    } else {
        relay_write(&encoder->relay, chunk, &encoder->names, &encoder->timeline, record);
        chunk->unsent.events++;
    }
    if (nettrace_writer_size(chunk->writer) >= encoder->part_size || encoder->bytes->failed)
        send_or_rotate(encoder, false);
}

void encoder_write(struct encoder *encoder, const struct pending_record *record)
{
    bool is_sample = record->kind == RECORD_SAMPLE;
    if (record->kind == RECORD_USAGE)
        journal_count_usage(&encoder->journal, (const struct cpu_usage *)record->body);
    else if (have_chunk(encoder))
        write_record(encoder, record);
    else
        lose_to_memory(encoder, (struct tally){.events = !is_sample, .samples = is_sample});
    if (record->kind == RECORD_EVENT)
        relay_release_record(&encoder->relay, record);
}

void encoder_flush(struct encoder *encoder, uint64_t time)
{
    if (!have_chunk(encoder))
        return;
    timeline_advance(&encoder->timeline, &encoder->chunk, &encoder->names, time);
    timeline_flush(&encoder->timeline, &encoder->chunk, &encoder->names);
    write_live_memory(encoder);
    write_counts(encoder);
    send_or_rotate(encoder, true);
}

/* Writes all that a chunk's end needs but the End event. False without a chunk. */
static bool wind_up(struct encoder *encoder, uint64_t time)
{
    if (!have_chunk(encoder))
        return false;
    timeline_advance(&encoder->timeline, &encoder->chunk, &encoder->names, time);
    timeline_end_chunk(&encoder->timeline, &encoder->chunk, &encoder->names);
    write_live_memory(encoder);
    write_counts(encoder);
    return true;
}

static void write_end(struct chunk *chunk, const char *how, int code)
{
    chunk_put_utf16(chunk, how);
    buf_put_u32(&chunk->payload, (uint32_t)code);
    chunk_write(chunk, OWN_END);
    nettrace_writer_finish(chunk->writer);
}

void encoder_cut(struct encoder *encoder, uint64_t time, struct buf *ending)
{
    if (!wind_up(encoder, time))
        return;
    nettrace_writer_flush(encoder->chunk.writer);
    if (!send_part(encoder, false))
        return;
    write_end(&encoder->chunk, "snapshot", 0);
    buf_put(ending, encoder->bytes->data, encoder->bytes->size);
    ending->failed |= encoder->bytes->failed;
    chunk_drop(&encoder->chunk);
}

void encoder_finish(struct encoder *encoder, uint64_t time, const char *how, int code)
{
    if (!wind_up(encoder, time))
        return;
    write_end(&encoder->chunk, how, code);
    send_part(encoder, true);
}
