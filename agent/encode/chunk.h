/* The chunk that is being encoded, and the types of the events that the agent itself writes. */
#pragma once

#include "agent/core/records.h"
#include "lib/nettrace/writer.h"

enum own_type {
    OWN_CHUNK,
    OWN_PROVIDER,
    OWN_LOSS,
    OWN_NOTE,
    OWN_THREAD_NAME,
    OWN_END,
    OWN_USAGE,
    OWN_THREAD_STATE,
    OWN_PERF_SAMPLE,
    OWN_THREAD_LABELS,
    OWN_ASSEMBLY,
    OWN_CONTEXT,
    OWN_CPU,
    OWN_CSWITCH,
    OWN_THREAD_SAMPLE,
    OWN_PROCESS,
    OWN_MAPPING,
    OWN_MAPPING_METADATA,
    OWN_SYMBOL,
    OWN_MANAGED_MODULE,
    OWN_MANAGED_METHOD,
    OWN_PLACE,
    OWN_PDB,
    OWN_LIVE_READING,
    OWN_LIVE_SITE,
    OWN_LIVE_BLOCK,
    OWN_NATIVE_ALLOCATION,
    OWN_TYPE_COUNT,
};

/* What is lost with a stretch of a chunk: its contents, and the losses that it reports. */
struct tally {
    uint64_t events;
    uint64_t samples;
};

/* All zeros is a run before its first chunk. */
struct chunk {
    struct nettrace_writer *writer; /* NULL between chunks */
    uint32_t sequence;              /* from 1. What is cached for one chunk is tagged with it. */
    uint64_t time;                  /* the newest so far, which the agent's own events get */
    struct tally unsent;
    struct buf payload; /* of the next own event */
    uint32_t type_ids[OWN_TYPE_COUNT];
};

void chunk_release(struct chunk *chunk);
/* Starts the next chunk at `time`. False without memory. */
bool chunk_begin(struct chunk *chunk, uint32_t sample_rate);
/* Frees the writer and whatever it still holds. */
void chunk_drop(struct chunk *chunk);
/* Writes `payload` as an event of the process as a whole, and clears it. */
void chunk_write(struct chunk *chunk, enum own_type type);
void chunk_write_for_thread(struct chunk *chunk, enum own_type type, uint64_t time,
                            uint64_t thread_id, uint32_t stack_id);
void chunk_write_own(struct chunk *chunk, const struct own_event *event);
/* At the chunk's time. dotnet-trace charges it with the time until the thread's next one. */
void chunk_write_thread_sample(struct chunk *chunk, uint64_t thread_id, uint32_t stack_id,
                               bool on_cpu);
/* Appends a string of the Universal providers to `payload`: a 16-bit length and UTF-8. */
void chunk_put_utf8(struct chunk *chunk, const char *text);
/* Appends NUL-terminated UTF-16. Both cut a long text, since readers take 64 KiB an event. */
void chunk_put_utf16(struct chunk *chunk, const char *text);
/* Those that the process may run on. */
uint32_t chunk_processor_count(void);
/* The UTC time, in nanoseconds, of a recent clock_now(). */
uint64_t chunk_unix_time(uint64_t time);
