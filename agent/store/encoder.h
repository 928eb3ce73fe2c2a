/* Turns records, in time order, into a run's chunks, and decides where one ends. */
#pragma once

#include "agent/encode/journal.h"
#include "agent/encode/live_reading.h"
#include "agent/store/relay.h"
#include "agent/store/sink.h"

enum record_kind {
    RECORD_EVENT,  /* as relay_queue makes it */
    RECORD_SAMPLE, /* a struct sample, followed by its frames */
    RECORD_OWN,    /* a struct own_event, followed by its payload */
    RECORD_USAGE,  /* a struct cpu_usage */
};

struct encoder {
    const struct settings *settings;
    char *program;
    uint32_t flags;
    uint64_t size_limit;     /* of a chunk on disk */
    uint64_t duration_limit; /* likewise */
    size_t part_size; /* what may collect between flushes before it goes to the writer thread */
    struct sink *sink;

    struct chunk chunk;
    struct buf *bytes;  /* the open chunk's output */
    uint64_t began_at;  /* the chunk's time at its start */
    uint64_t sent_size; /* of the open chunk, before compression */
    uint64_t live_size; /* of the reading of live memory that it begins with */
    struct live_reading live[LIVE_KINDS];
    struct names names;
    struct timeline timeline;
    struct relay relay;
    struct journal journal;
};

/* `encoder` is all zeros. False without memory; release it either way. */
bool encoder_init(struct encoder *encoder, const struct output_options *options);
void encoder_release(struct encoder *encoder);
/* Writes the record or counts it as lost. Either way it may then leave the queue. */
void encoder_write(struct encoder *encoder, const struct pending_record *record);
/* Sends all so far to the disk; nothing older than `time` is expected any more. May rotate. */
void encoder_flush(struct encoder *encoder, uint64_t time);
/*
 * Sends all so far, and leaves the chunk for sink_cut to close. `ending` gets another end for it,
 * which says that a snapshot stops here.
 */
void encoder_cut(struct encoder *encoder, uint64_t time, struct buf *ending);
/* Closes the run's last chunk. */
void encoder_finish(struct encoder *encoder, uint64_t time, const char *how, int code);
