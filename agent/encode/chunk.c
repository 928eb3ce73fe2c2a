#include "agent/encode/chunk.h"

#include <sched.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/utf16.h"
#include "lib/events/live_fields.h"
#include "lib/events/place_fields.h"
#include "lib/events/runtime_events.h"
#include "lib/events/universal_events.h"
#include "lib/secrets/text.h"

/* In bytes as written. No event has more than three long strings. */
#define MAX_TEXT_SIZE 20000U
/* What the runtime's events have on Linux; a row is shorter when it is the same. */
#define UNKNOWN_PROCESSOR UINT32_MAX

/* Version 4 has no type codes for the Universal providers' fields: readers know them by name. */
static const struct definition definitions[OWN_TYPE_COUNT] = {
    [OWN_CHUNK] = SELFTRACE_DEFINITION(CHUNK, "Chunk"),
    [OWN_PROVIDER] = SELFTRACE_DEFINITION(PROVIDER, "Provider"),
    [OWN_LOSS] = SELFTRACE_DEFINITION(LOSS, "Loss"),
    [OWN_NOTE] = SELFTRACE_DEFINITION(NOTE, "Note"),
    [OWN_THREAD_NAME] = SELFTRACE_DEFINITION(THREAD_NAME, "ThreadName"),
    [OWN_END] = SELFTRACE_DEFINITION(END, "End"),
    [OWN_USAGE] = SELFTRACE_DEFINITION(USAGE, "Usage"),
    [OWN_THREAD_STATE] = SELFTRACE_DEFINITION(THREAD_STATE, "ThreadState"),
    [OWN_PERF_SAMPLE] = SELFTRACE_DEFINITION(PERF_SAMPLE, "PerfSample"),
    [OWN_THREAD_LABELS] = SELFTRACE_DEFINITION(THREAD_LABELS, "ThreadLabels"),
    [OWN_ASSEMBLY] = SELFTRACE_DEFINITION(ASSEMBLY, "Assembly"),
    [OWN_CONTEXT] = SELFTRACE_DEFINITION(CONTEXT, "Context"),
    [OWN_CPU] = {UNIVERSAL_EVENTS_PROVIDER, "cpu", .event_id = 1},
    [OWN_CSWITCH] = {UNIVERSAL_EVENTS_PROVIDER, "cswitch", .event_id = 2},
    [OWN_THREAD_SAMPLE] = {SAMPLE_PROFILER_PROVIDER, "", SAMPLE_PROFILER_SAMPLE, .level = 5},
    [OWN_PROCESS] = {UNIVERSAL_SYSTEM_PROVIDER, "ExistingProcess",
                     .event_id = SYSTEM_EXISTING_PROCESS},
    [OWN_MAPPING] = {UNIVERSAL_SYSTEM_PROVIDER, "ProcessMapping", .event_id = SYSTEM_MAPPING},
    [OWN_SYMBOL] = {UNIVERSAL_SYSTEM_PROVIDER, "ProcessSymbol", .event_id = SYSTEM_SYMBOL},
    [OWN_MAPPING_METADATA] = {UNIVERSAL_SYSTEM_PROVIDER, "ProcessMappingMetadata",
                              .event_id = SYSTEM_MAPPING_METADATA},
    [OWN_MANAGED_MODULE] = {RUNDOWN_PROVIDER, "", RUNDOWN_MODULE_AT_START, .version = 1, .level = 4,
                            .keywords = 0x8},
    [OWN_MANAGED_METHOD] = {RUNDOWN_PROVIDER, "", RUNDOWN_METHOD_AT_START, .version = 1, .level = 4,
                            .keywords = 0x30},
    [OWN_PLACE] = SELFTRACE_DEFINITION(PLACE, "Place"),
    [OWN_PDB] = SELFTRACE_DEFINITION(PDB, "Pdb"),
    [OWN_LIVE_READING] = SELFTRACE_DEFINITION(LIVE_READING, "LiveReading"),
    [OWN_LIVE_SITE] = SELFTRACE_DEFINITION(LIVE_SITE, "LiveSite"),
    [OWN_LIVE_BLOCK] = SELFTRACE_DEFINITION(LIVE_BLOCK, "LiveBlock"),
    [OWN_NATIVE_ALLOCATION] = SELFTRACE_DEFINITION(NATIVE_ALLOCATION, "NativeAllocation"),
};

void chunk_release(struct chunk *chunk)
{
    chunk_drop(chunk);
    buf_release(&chunk->payload);
}

uint64_t chunk_unix_time(uint64_t time)
{
    return clock_read(CLOCK_REALTIME) - clock_now() + time;
}

uint32_t chunk_processor_count(void)
{
    cpu_set_t sets[8];
    if (sched_getaffinity(getpid(), sizeof sets, sets) != 0)
        return 1;
    return (uint32_t)CPU_COUNT_S(sizeof sets, sets);
}

bool chunk_begin(struct chunk *chunk, uint32_t sample_rate)
{
    /* The header's UTC time is in whole milliseconds, and TraceEvent ignores a sample at time 0. */
    uint64_t unix_time = chunk_unix_time(chunk->time) - 1;
    uint64_t lead = MIN(unix_time % NS_PER_MS + 1, chunk->time);
    chunk->writer = nettrace_writer_new(&(struct nettrace_header){
        .start_unix_ms = unix_time / NS_PER_MS,
        .start_ticks = chunk->time - lead,
        .ticks_per_second = NS_PER_S,
        .process_id = (uint32_t)getpid(),
        .processor_count = chunk_processor_count(),
        .sampling_period_ns = sample_rate ? (uint32_t)(NS_PER_S / sample_rate) : 0,
    });
    if (!chunk->writer)
        return false;
    chunk->sequence++;
    memset(chunk->type_ids, 0, sizeof chunk->type_ids);
    return true;
}

void chunk_drop(struct chunk *chunk)
{
    nettrace_writer_free(chunk->writer);
    chunk->writer = NULL;
    chunk->unsent = (struct tally){0};
}

/* 0 without memory. */
static uint32_t define_type(struct chunk *chunk, const struct definition *definition)
{
    SCOPED(buf) bytes = {0};
    definition_write(definition, &bytes);
    return bytes.failed ? 0 : nettrace_writer_type(chunk->writer, bytes.data, bytes.size);
}

static void write_payload(struct chunk *chunk, uint32_t type_id, uint64_t time, uint64_t thread_id,
                          uint32_t stack_id)
{
    struct nettrace_event event = {
        .timestamp = time,
        .thread_id = thread_id,
        .processor = UNKNOWN_PROCESSOR,
        .payload = chunk->payload.data,
        .payload_size = (uint32_t)chunk->payload.size,
    };
    if (type_id == 0 || chunk->payload.failed)
        nettrace_writer_output(chunk->writer)->failed = true;
    else
        nettrace_writer_event_on_stack(chunk->writer, type_id, stack_id, &event);
    buf_clear(&chunk->payload);
}

/* In our own events every text starts at an even byte, and no run of numbers spells a name. */
static void mask_payload(struct chunk *chunk)
{
    secrets_mask((struct secret_text){chunk->payload.data, chunk->payload.size, .is_utf16 = true});
}

void chunk_write_for_thread(struct chunk *chunk, enum own_type type, uint64_t time,
                            uint64_t thread_id, uint32_t stack_id)
{
    if (chunk->type_ids[type] == 0)
        chunk->type_ids[type] = define_type(chunk, &definitions[type]);
    if (type == OWN_CHUNK || type == OWN_NOTE || type == OWN_THREAD_NAME ||
        type == OWN_THREAD_LABELS)
        mask_payload(chunk);
    write_payload(chunk, chunk->type_ids[type], time, thread_id, stack_id);
}

void chunk_write_own(struct chunk *chunk, const struct own_event *event)
{
    buf_put(&chunk->payload, event->payload, event->payload_size);
    mask_payload(chunk);
    write_payload(chunk, define_type(chunk, event->definition), event->time, event->thread_id, 0);
}

void chunk_write(struct chunk *chunk, enum own_type type)
{
    chunk_write_for_thread(chunk, type, chunk->time, SELFTRACE_NO_THREAD, 0);
}

void chunk_write_thread_sample(struct chunk *chunk, uint64_t thread_id, uint32_t stack_id,
                               bool on_cpu)
{
    buf_put_u32(&chunk->payload, on_cpu ? THREAD_SAMPLE_MANAGED : THREAD_SAMPLE_EXTERNAL);
    chunk_write_for_thread(chunk, OWN_THREAD_SAMPLE, chunk->time, thread_id, stack_id);
}

void chunk_put_utf8(struct chunk *chunk, const char *text)
{
    size_t size = strnlen(text, MAX_TEXT_SIZE);
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    buf_put_u16(&chunk->payload, (uint16_t)size);
    buf_put(&chunk->payload, text, size);
}

void chunk_put_utf16(struct chunk *chunk, const char *text)
{
    size_t limit = chunk->payload.size + MAX_TEXT_SIZE;
    utf16_write(&chunk->payload, text ? text : "");
    if (chunk->payload.size > limit) {
        chunk->payload.size = limit;
        buf_put_u16(&chunk->payload, 0);
    }
}
